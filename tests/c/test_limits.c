/* Files that are past a limit, or claim more than they hold, under a cap of 256 MB on memory. */
#include <sys/resource.h>

#include "page/chunk.h"
#include "support/forge.h"

static pcow_error error;
static pcow_limits limits;
static pcow_thrift root;
static pcow_source source;
static pcow_footer footer;
static pcow_buffer bytes;

static int free_all(void **state) {
    limits = (pcow_limits){0};
    root = (pcow_thrift){0};
    pcow_footer_free(&footer);
    pcow_buffer_free(&bytes);
    return forge_reset(state);
}

/* A file of `head`, then zeros, then `tail`. */
typedef struct sparse {
    pcow_bytes head;
    uint64_t zeros;
    pcow_bytes tail;
} sparse;

static pcow_status read_sparse(void *context, uint64_t offset, size_t size, void *out,
                               pcow_error *failure) {
    (void)failure;
    const sparse *file = context;
    const uint64_t tail = file->head.size + file->zeros;
    for (uint64_t at = offset; at < offset + size; at++)
        ((uint8_t *)out)[at - offset] = at < file->head.size ? file->head.data[at]
                                        : at >= tail         ? file->tail.data[at - tail]
                                                             : 0;
    return PCOW_OK;
}

static pcow_status open_sparse(pcow_bytes body, uint64_t zeros, pcow_bytes metadata, size_t size) {
    static sparse file;
    const pcow_bytes ending = forge_join(VALUE(uint32_t, (uint32_t)size), TEXT(PCOW_MAGIC));
    file = (sparse){forge_join(TEXT(PCOW_MAGIC), body), zeros, forge_join(metadata, ending)};
    limits.struct_size = sizeof limits;
    source = (pcow_source){.context = &file,
                           .name = "forged",
                           .size = file.head.size + zeros + file.tail.size,
                           .read = read_sparse};
    pcow_footer_free(&footer);
    return pcow_footer_read(&source, &limits, &footer, &error);
}

static pcow_status open_metadata(pcow_bytes metadata) {
    return open_sparse(TEXT(""), 0, metadata, metadata.size);
}

/* Groups inside each other, each with `claimed` children, and then the leaves. */
static pcow_bytes schema_of(size_t groups, const char *name, size_t claimed, size_t leaves) {
    pcow_thrift group = pcow_thrift_new_struct(), leaf = group;
    set_text(&group, ELEMENT_NAME, name);
    set_i32(&group, ELEMENT_NUM_CHILDREN, (int64_t)claimed);
    set_i32(&leaf, ELEMENT_TYPE, PCOW_INT32);
    root = pcow_thrift_new_struct();
    set_structs(&root, FILE_ROW_GROUPS, 0);
    pcow_thrift *elements = set_structs(&root, FILE_SCHEMA, groups + leaves);
    for (size_t i = 0; i < groups + leaves; i++)
        elements[i] = i < groups ? group : leaf;
    elements[groups - 1] = pcow_thrift_clone(&forge_arena, &group);
    set_i32(&elements[groups - 1], ELEMENT_NUM_CHILDREN, (int64_t)leaves);
    return forge_thrift(&root);
}

static void the_footers_size(void **state) {
    (void)state;
    assert_fails(open_sparse(TEXT(""), 3U << 30, TEXT(""), 3U << 30), PCOW_UNSUPPORTED,
                 "forged: the footer has 3221225472 bytes; if that is right, raise the limit "
                 "footer_size from 268435456");
    const pcow_bytes small = schema_of(1, "g", 1, 1);
    limits.footer_size = small.size;
    assert_ok(open_metadata(small));
    limits.footer_size--;
    assert_fails(open_metadata(small), PCOW_UNSUPPORTED, "footer_size");
}

static void the_columns(void **state) {
    (void)state;
    assert_fails(open_metadata(schema_of(1, "g", 1, 500001)), PCOW_UNSUPPORTED, "500001 columns");
    limits.columns = 3;
    assert_ok(open_metadata(schema_of(2, "g", 1, 3)));
    assert_fails(open_metadata(schema_of(2, "g", 1, 4)), PCOW_UNSUPPORTED, "limit columns from 3");
}

static void the_depth(void **state) {
    (void)state;
    assert_ok(open_metadata(schema_of(100, "g", 1, 1)));
    assert_fails(open_metadata(schema_of(101, "g", 1, 1)), PCOW_UNSUPPORTED,
                 "limit depth from 100");
    limits.depth = 200;
    assert_ok(open_metadata(schema_of(200, "g", 1, 1)));
    assert_fails(open_metadata(schema_of(100000, "g", 1, 1)), PCOW_UNSUPPORTED, "over 200 levels");
    limits.depth = 201;
    assert_fails(open_metadata(schema_of(1, "g", 1, 1)), PCOW_INVALID_ARGUMENT, "200 at most");
}

static void nested_groups_cannot_all_claim_the_same_children(void **state) {
    (void)state;
    assert_fails(open_metadata(schema_of(90, "g", 100000, 100000)), PCOW_CORRUPT, "inside a group");
}

static void nested_lists_cannot_all_claim_the_same_bytes(void **state) {
    (void)state;
    pcow_buffer_append_u8(&bytes, 0x19);
    for (int depth = 0; depth < 60; depth++) {
        pcow_buffer_append_u8(&bytes, 0xF9);
        pcow_buffer_append_varint(&bytes, 1000000);
    }
    pcow_buffer_fill(&bytes, 0, 1000000);
    assert_fails(open_metadata(pcow_buffer_bytes(&bytes)), PCOW_CORRUPT, "ends too early");
}

static void a_long_name_is_not_repeated_without_end(void **state) {
    (void)state;
    const char *name = pcow_arena_printf(&forge_arena, "%100000s", "g");
    assert_fails(open_metadata(schema_of(2, name, 1, 100000)), PCOW_UNSUPPORTED, "paths");
}

/* Reads a chunk that starts with `bytes`, in a file of 5 GB. */
static pcow_status read_chunk(int64_t values) {
    root = pcow_thrift_new_struct();
    add_group(&root, "schema", PCOW_REQUIRED, 1);
    add_leaf(&root, "n", PCOW_OPTIONAL, PCOW_INT32);
    add_row_group(&root, PCOW_INT32, values, values, (pcow_range){4, bytes.size});
    const pcow_bytes metadata = forge_thrift(&root);
    assert_ok(open_sparse(pcow_buffer_bytes(&bytes), UINT64_C(5) << 30, metadata, metadata.size));
    pcow_chunk chunk;
    pcow_workspace workspace = {0};
    pcow_status status = pcow_chunk_open(&chunk, &source, &footer, 0, 0, &error);
    if (status == PCOW_OK)
        status = pcow_chunk_read(&chunk, 0, &workspace, &error);
    pcow_workspace_free(&workspace);
    pcow_chunk_close(&chunk);
    return status;
}

/* Reads a page of ten nulls, whatever its header claims. */
static pcow_status read_page(size_t size, size_t values) {
    const pcow_page_header header = {.compressed_size = size,
                                     .uncompressed_size = size,
                                     .num_values = values,
                                     .definition_encoding = PCOW_RLE};
    pcow_buffer_clear(&bytes);
    assert_ok(pcow_page_header_write(&header, &bytes, &error));
    pcow_buffer_append(&bytes, (const uint8_t[]){2, 0, 0, 0, 20, 0}, 6);
    return read_chunk((int64_t)values);
}

static void the_size_of_a_page(void **state) {
    (void)state;
    assert_fails(read_page(INT32_MAX, 10), PCOW_UNSUPPORTED, "page 0: the page needs 2147483647");
    assert_fails(read_page(6, INT32_MAX), PCOW_UNSUPPORTED, "limit page_size from 1073741824");
    assert_fails(read_page(6, 50000000), PCOW_CORRUPT, "ends before its 50000000 levels");
    limits.page_size = 40;
    assert_ok(read_page(40, 10));
    assert_fails(read_page(41, 10), PCOW_UNSUPPORTED, "page_size");
}

static void a_page_header_cannot_claim_the_whole_file(void **state) {
    (void)state;
    pcow_buffer_append_u8(&bytes, 0x18);
    pcow_buffer_append_varint(&bytes, INT32_MAX);
    assert_fails(read_chunk(1), PCOW_CORRUPT, "never ends");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_footers_size, free_all),
        cmocka_unit_test_teardown(the_columns, free_all),
        cmocka_unit_test_teardown(the_depth, free_all),
        cmocka_unit_test_teardown(nested_groups_cannot_all_claim_the_same_children, free_all),
        cmocka_unit_test_teardown(nested_lists_cannot_all_claim_the_same_bytes, free_all),
        cmocka_unit_test_teardown(a_long_name_is_not_repeated_without_end, free_all),
        cmocka_unit_test_teardown(the_size_of_a_page, free_all),
        cmocka_unit_test_teardown(a_page_header_cannot_claim_the_whole_file, free_all),
    };
    /* A sanitizer reserves terabytes of addresses. */
    const struct rlimit cap = {256 << 20, 256 << 20};
    if (!IS_SANITIZED && setrlimit(RLIMIT_AS, &cap) != 0)
        return 1;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
