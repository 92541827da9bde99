/* Footers and their schemas: what is taken from them, and what is refused. */
#include "support/forge.h"

enum { BODY_SIZE = 300 };

static pcow_error error;
static pcow_thrift root;
static pcow_footer footer;

static int free_all(void **state) {
    pcow_footer_free(&footer);
    return forge_reset(state);
}

static pcow_status open_bytes(pcow_bytes file) {
    pcow_footer_free(&footer);
    return pcow_footer_read(forge_source(file), NULL, &footer, &error);
}

static pcow_bytes whole_file(void) {
    static const uint8_t body[BODY_SIZE];
    return forge_file(pcow_bytes_of(body, sizeof body), &root);
}

static pcow_status open_forged(void) {
    return open_bytes(whole_file());
}

static void start_schema(int columns) {
    root = pcow_thrift_new_struct();
    set_structs(&root, FILE_ROW_GROUPS, 0);
    add_group(&root, "schema", PCOW_REQUIRED, columns);
}

/* Starts a file of one column and ten rows, and returns its ColumnMetaData. */
static pcow_thrift *start_file(void) {
    start_schema(1);
    add_leaf(&root, "id", PCOW_REQUIRED, PCOW_INT64);
    return add_row_group(&root, PCOW_INT64, 10, 10, (pcow_range){4, 100});
}

static pcow_thrift *first_chunk(void) {
    const pcow_thrift *groups = pcow_thrift_list(&root, FILE_ROW_GROUPS, PCOW_THRIFT_STRUCT);
    return pcow_thrift_list(groups->items, GROUP_COLUMNS, PCOW_THRIFT_STRUCT)->items;
}

static void rows_are_counted_over_the_row_groups(void **state) {
    (void)state;
    start_file();
    add_row_group(&root, PCOW_INT64, 0, 0, (pcow_range){0});
    add_row_group(&root, PCOW_INT64, 5, 5, (pcow_range){104, 200});
    set_i64(&root, FILE_NUM_ROWS, 999);
    assert_ok(open_forged());
    assert_int_equal(footer.rows, 15);
    assert_int_equal(footer.offset, 4 + BODY_SIZE);
    assert_int_equal(footer.file_size, whole_file().size);
    assert_int_equal(pcow_footer_group_of(&footer, 9), 0);
    assert_int_equal(pcow_footer_group_of(&footer, 10), 2);
}

static void a_chunk_starts_at_its_first_page_whichever_offset_says_so(void **state) {
    (void)state;
    const int64_t dictionary_data_start[][3] = {{4, 50, 4}, {0, 50, 50}, {4, 0, 4}, {60, 50, 50}};
    for (size_t i = 0; i < PCOW_COUNT_OF(dictionary_data_start); i++) {
        pcow_thrift *meta = start_file();
        set_i64(meta, META_DICTIONARY_PAGE_OFFSET, dictionary_data_start[i][0]);
        set_i64(meta, META_DATA_PAGE_OFFSET, dictionary_data_start[i][1]);
        assert_ok(open_forged());
        assert_int_equal(footer.groups[0].chunks[0].pages.offset, dictionary_data_start[i][2]);
    }
}

static void what_is_not_a_whole_parquet_file_is_refused(void **state) {
    (void)state;
    assert_fails(open_bytes(TEXT("")), PCOW_CORRUPT, "forged: not a Parquet file: it is empty");
    assert_fails(open_bytes(TEXT("id,tip\n1,2\n3,4\n")), PCOW_CORRUPT, "not a Parquet file");
    assert_fails(open_bytes(TEXT("PAR1\xFF\xFF\xFF\xFFPAR1")), PCOW_CORRUPT, "4294967295 bytes");
    start_file();
    const pcow_bytes file = whole_file();
    for (size_t size = PCOW_MAGIC_SIZE; size < file.size; size++)
        assert_fails(open_bytes(pcow_bytes_of(file.data, size)), PCOW_CORRUPT, "truncated");
}

static void encryption_and_chunks_in_other_files_are_refused_by_name(void **state) {
    (void)state;
    assert_fails(open_bytes(TEXT("PARE\0\0\0\0PARE")), PCOW_UNSUPPORTED, "encrypted");
    start_file();
    set_struct(&root, FILE_ENCRYPTION);
    assert_fails(open_forged(), PCOW_UNSUPPORTED, "encrypted");
    start_file();
    set_struct(first_chunk(), CHUNK_CRYPTO);
    assert_fails(open_forged(), PCOW_UNSUPPORTED, "encrypted");
    start_file();
    set_text(first_chunk(), CHUNK_FILE_PATH, "part-1.parquet");
    assert_fails(open_forged(), PCOW_UNSUPPORTED, "another file");
}

static void a_chunk_that_cannot_be_true_is_refused_with_its_place(void **state) {
    (void)state;
    const struct {
        int field;
        int64_t value;
        const char *words;
    } lies[] = {
        {META_COMPRESSED_SIZE, BODY_SIZE + 1, "places the chunk outside"},
        {META_COMPRESSED_SIZE, -1, "places the chunk outside"},
        {META_COMPRESSED_SIZE, 0, "values and no pages"},
        {META_DATA_PAGE_OFFSET, INT64_MAX, "places the chunk outside"},
        {META_BLOOM_OFFSET, 4 + BODY_SIZE, "places the Bloom filter outside"},
        {META_NUM_VALUES, 9, "fewer values than rows"},
        {META_CODEC, -1, "incomplete"},
        {META_TYPE, PCOW_INT32, "not that of the schema"},
    };
    for (size_t i = 0; i < PCOW_COUNT_OF(lies); i++) {
        set_i64(start_file(), lies[i].field, lies[i].value);
        assert_fails(open_forged(), PCOW_CORRUPT, lies[i].words);
        assert_string_equal(error.column, "id");
        assert_int_equal(error.row_group, 0);
    }
}

/* id, user {email, tags: [element]} */
static void open_nested(void) {
    start_schema(2);
    set_i32(add_leaf(&root, "id", PCOW_REQUIRED, PCOW_INT64), ELEMENT_FIELD_ID, 7);
    add_group(&root, "user", PCOW_OPTIONAL, 2);
    add_leaf(&root, "email", PCOW_OPTIONAL, PCOW_BYTE_ARRAY);
    set_struct(set_struct(add_group(&root, "tags", PCOW_OPTIONAL, 1), ELEMENT_LOGICAL_TYPE),
               PCOW_LOGICAL_LIST);
    add_group(&root, "list", PCOW_REPEATED, 1);
    add_leaf(&root, "element", PCOW_REQUIRED, PCOW_INT32);
    assert_ok(open_forged());
}

static void levels_and_paths_follow_the_tree(void **state) {
    (void)state;
    open_nested();
    const pcow_leaf *leaves = footer.schema.leaves;
    assert_int_equal(footer.schema.leaf_count, 3);
    assert_int_equal(leaves[0].node->field_id, 7);
    assert_int_equal(leaves[0].max_definition, 0);
    assert_int_equal(leaves[1].max_definition, 2);
    assert_int_equal(leaves[1].max_repetition, 0);
    assert_int_equal(leaves[2].max_definition, 3);
    assert_int_equal(leaves[2].max_repetition, 1);
    assert_string_equal(leaves[2].path, "user.tags.list.element");
}

static void a_path_reaches_through_structs_and_a_wrong_one_gets_a_suggestion(void **state) {
    (void)state;
    open_nested();
    const pcow_node *node = NULL;
    assert_ok(pcow_schema_find(&footer.schema, "user.tags", &node, &error));
    assert_int_equal(node->first_leaf, 2);
    assert_null(pcow_schema_lookup(&footer.schema, "user.tags.list"));
    assert_fails(pcow_schema_find(&footer.schema, "Emial", &node, &error), PCOW_INVALID_ARGUMENT,
                 "the nearest is \"user.email\"");
}

static void a_schema_that_is_no_tree_is_refused(void **state) {
    (void)state;
    const int children[] = {-1, 2, INT32_MAX};
    for (size_t i = 0; i < PCOW_COUNT_OF(children); i++) {
        start_schema(children[i]);
        add_leaf(&root, "a", PCOW_REQUIRED, PCOW_INT32);
        assert_fails(open_forged(), PCOW_CORRUPT, "ends inside a group");
    }
    start_schema(0);
    add_leaf(&root, "a", PCOW_REQUIRED, PCOW_INT32);
    assert_fails(open_forged(), PCOW_CORRUPT, "outside its root");
    start_schema(1);
    add_leaf(&root, "a", PCOW_REQUIRED, PCOW_FIXED_LEN_BYTE_ARRAY);
    assert_fails(open_forged(), PCOW_CORRUPT, "column \"a\": a FIXED_LEN_BYTE_ARRAY has no length");
}

static const char *name_of_converted(pcow_physical physical, int converted) {
    static char name[PCOW_TYPE_NAME_SIZE];
    start_schema(1);
    pcow_thrift *element = add_leaf(&root, "a", PCOW_REQUIRED, physical);
    set_i32(element, ELEMENT_CONVERTED_TYPE, converted);
    set_i32(element, ELEMENT_PRECISION, 7);
    set_i32(element, ELEMENT_SCALE, 2);
    assert_ok(open_forged());
    return pcow_logical_name(&footer.schema.leaves[0].type, name);
}

static void converted_types_become_logical_ones_where_they_suit(void **state) {
    (void)state;
    assert_string_equal(name_of_converted(PCOW_BYTE_ARRAY, 0), "STRING");
    assert_string_equal(name_of_converted(PCOW_INT32, 5), "DECIMAL(7,2)");
    assert_string_equal(name_of_converted(PCOW_INT64, 10), "TIMESTAMP(MICROS,UTC)");
    assert_string_equal(name_of_converted(PCOW_INT32, 12), "UINT16");
    assert_string_equal(name_of_converted(PCOW_INT32, 0), "UNKNOWN");
    assert_string_equal(name_of_converted(PCOW_INT32, 99), "UNKNOWN");
    assert_null(footer.schema.leaves[0].order);
}

static void key_values_are_set_replaced_and_removed(void **state) {
    (void)state;
    start_file();
    pcow_key_value_set(&forge_arena, &root, "a", TEXT("1"));
    pcow_key_value_set(&forge_arena, &root, "b", TEXT("2"));
    pcow_key_value_set(&forge_arena, &root, "b", TEXT("3"));
    pcow_key_value_remove(&root, "a");
    assert_ok(open_forged());
    assert_null(pcow_key_value_get(&footer.thrift, "a").data);
    assert_bytes(pcow_key_value_get(&footer.thrift, "b"), TEXT("3"));
}

static void quirks_follow_the_writers_version(void **state) {
    (void)state;
    assert_true(pcow_quirks_of("parquet-mr version 1.7.0 (build a)").chains_delta_pages);
    assert_true(pcow_quirks_of("parquet-mr").chains_delta_pages);
    assert_false(pcow_quirks_of("parquet-mr version 1.16.0 (build a)").chains_delta_pages);
    assert_true(pcow_quirks_of("parquet-cpp version 1.5.1-SNAPSHOT").always_compresses_v2);
    assert_false(pcow_quirks_of("parquet-cpp-arrow version 25.0.0").always_compresses_v2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(rows_are_counted_over_the_row_groups, free_all),
        cmocka_unit_test_teardown(a_chunk_starts_at_its_first_page_whichever_offset_says_so,
                                  free_all),
        cmocka_unit_test_teardown(what_is_not_a_whole_parquet_file_is_refused, free_all),
        cmocka_unit_test_teardown(encryption_and_chunks_in_other_files_are_refused_by_name,
                                  free_all),
        cmocka_unit_test_teardown(a_chunk_that_cannot_be_true_is_refused_with_its_place, free_all),
        cmocka_unit_test_teardown(levels_and_paths_follow_the_tree, free_all),
        cmocka_unit_test_teardown(a_path_reaches_through_structs_and_a_wrong_one_gets_a_suggestion,
                                  free_all),
        cmocka_unit_test_teardown(a_schema_that_is_no_tree_is_refused, free_all),
        cmocka_unit_test_teardown(converted_types_become_logical_ones_where_they_suit, free_all),
        cmocka_unit_test_teardown(key_values_are_set_replaced_and_removed, free_all),
        cmocka_unit_test_teardown(quirks_follow_the_writers_version, free_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
