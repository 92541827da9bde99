/* Searches a file that the dataset does not list. One in Parquet goes by the names that it has. */
#include "base/names.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/searches.h"
#include "io/source.h"

enum { WINDOW = 16 << 20, OVERLAP = 64 << 10 };

/* Its field ids may be another table's, so only names count. Gives the field's node the table's. */
static pcow_node *claim(const pcow_mapping *mapping, const pcow_node *field,
                        const pcow_node *root) {
    const pcow_node *group = field->parent->parent ? claim(mapping, field->parent, root) : root;
    for (int pass = 0; group && pass < 2; pass++) {
        for (size_t i = 0; i < group->child_count; i++) {
            pcow_node *own = (pcow_node *)&group->children[i];
            if (pass ? pcow_mapping_was_named(mapping, field, own->name)
                     : pcow_same_name(own->name, field->name)) {
                own->name = field->name;
                return own;
            }
        }
    }
    return NULL;
}

/* Tells whether the file has all of the key that the table's files would. */
static bool claim_key(const pcow_inquiry *inquiry, pcow_schema *schema) {
    const pcow_listing *table = &inquiry->call->listing;
    /* A file of position deletes may repeat the rows. */
    const pcow_node *rows = pcow_schema_lookup(schema, "row");
    if (rows && !rows->is_leaf && schema->root->child_count == 3 &&
        pcow_schema_lookup(schema, "file_path") && pcow_schema_lookup(schema, "pos"))
        schema->root = rows;
    bool has_all = true;
    for (size_t i = 0; i < inquiry->keys->part_count; i++) {
        const pcow_sought *sought = pcow_sought_at(inquiry, i);
        const pcow_node *field = pcow_schema_lookup(table->schema, sought->column);
        if (pcow_sought_is_stored(sought))
            has_all &= field && claim(table->mapping, field, schema->root) &&
                       pcow_sought_leaf(sought, schema) != SIZE_MAX;
    }
    return has_all;
}

/* It has partition values too, as in Spark's _temporary/0/day=1/. Gives a part that it lacks. */
static const char *place(const pcow_inquiry *inquiry, pcow_data_file *file, pcow_arena *arena) {
    file->partition = PCOW_NEW(arena, const char *, inquiry->call->listing.partition_column_count);
    for (size_t i = 0; file->partition && i < inquiry->keys->part_count; i++) {
        const pcow_key_part *part = &inquiry->keys->parts[i];
        if (!pcow_part_is_stored(part) && !(file->partition[part->partition_column] =
                                                pcow_value_in_path(file->path, part->name, arena)))
            return part->name;
    }
    return NULL;
}

/* It renames the file's nodes. */
static pcow_status search_stray(pcow_site at, pcow_file *file, pcow_error *error) {
    const pcow_keys *keys = at.inquiry->keys;
    const bool is_stored = pcow_part_is_stored(&keys->parts[keys->sequence[0]]);
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_data_file stray = {.path = at.path};
    const char *lacking = place(at.inquiry, &stray, &arena);
    PCOW_TRY(pcow_arena_status(&arena, error));
    at.listed = &stray;
    at.file = file;
    if (!at.inquiry->call->listing.format ||
        (claim_key(at.inquiry, &file->footer.schema) && (!lacking || is_stored)))
        return lacking
                   ? PCOW_FAIL(error, PCOW_UNSUPPORTED,
                               "its path lacks \"%s\", so its rows' keys are not known", lacking)
                   : pcow_audit_file(at, error);
    /* It is no copy of the table's rows, so a purge must leave it. */
    const pcow_finding *before = at.findings->last;
    const pcow_status status = pcow_audit_beside_rows(at, error);
    for (pcow_finding *one = before ? before->next : at.findings->first; one; one = one->next)
        if (one->trace.place != PCOW_TRACE_UNCHECKED)
            one->trace.place = PCOW_TRACE_OTHER_FILE;
    return status;
}

static pcow_status search_summary(pcow_site at, const pcow_source *source, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) bytes = {0};
    PCOW_TRY(pcow_source_load(source, 0, source->size, &bytes, error));
    const size_t end = source->size - PCOW_TAIL_SIZE, size = pcow_load_u32(bytes.data + end);
    if (size > end)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the footer is damaged");
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(bytes.data + end - size, size));
    pcow_thrift metadata;
    PCOW_TRY(pcow_thrift_read(&in, "footer", &arena, &metadata, error));
    return pcow_find_in_summary(at, &metadata, error);
}

static pcow_status search_as_text(pcow_site at, const pcow_source *source, pcow_buffer *subjects,
                                  pcow_error *error) {
    PCOW_AUTO(pcow_buffer) bytes = {0};
    const char *unread = NULL;
    for (uint64_t start = 0; !unread && start < source->size; start += WINDOW) {
        const size_t size = PCOW_MIN(source->size - start, (size_t)WINDOW + OVERLAP);
        PCOW_TRY(pcow_source_load(source, start, size, &bytes, error));
        unread = pcow_search_encoded(at.inquiry, pcow_buffer_bytes(&bytes), subjects);
        /* Beside a table lie logs and manifests, which name partitions however short. */
        if (at.inquiry->has_format && subjects->size == 0)
            pcow_subject_in_remark(at.inquiry, pcow_buffer_bytes(&bytes), subjects);
    }
    PCOW_TRY(pcow_find_in_labels(at, source, error));
    return unread
               ? PCOW_FAIL(error, PCOW_UNSUPPORTED, "it holds %s, which cannot be searched", unread)
               : PCOW_OK;
}

static pcow_status search_path(pcow_site at, pcow_error *error) {
    const pcow_run_options *run = &at.inquiry->call->dataset->run;
    PCOW_CLEANUP(pcow_source_close) pcow_source source = {0};
    PCOW_TRY(pcow_open_path(run->storage, at.path, &source, error));
    char magic[PCOW_MAGIC_SIZE] = {0};
    if (source.size >= PCOW_MAGIC_SIZE + PCOW_TAIL_SIZE)
        PCOW_TRY(pcow_source_read(&source, 0, sizeof magic, magic, error));
    if (memcmp(magic, PCOW_MAGIC, sizeof magic) != 0) {
        pcow_buffer subjects = {0};
        const pcow_status status = search_as_text(at, &source, &subjects, error);
        pcow_add_finding(at, PCOW_TRACE_OTHER_FILE, NULL, &subjects);
        return status;
    }
    if (pcow_is_summary(at.path))
        return search_summary(at, &source, error);
    pcow_source borrowed = source;
    borrowed.close = NULL;
    pcow_file *file;
    PCOW_TRY(pcow_file_open_source(&borrowed, run, &file, error));
    const pcow_status status = search_stray(at, file, error);
    pcow_file_close(file);
    return status;
}

pcow_status pcow_audit_other_file(pcow_site at, pcow_error *error) {
    pcow_error failure;
    return pcow_note_failure(at, search_path(at, &failure), &failure, error);
}
