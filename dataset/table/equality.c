#include "dataset/table/equality.h"

#include "base/options.h"
#include "io/files.h"
#include "surgery/leaf_reader.h"

enum { SLICE_ROWS = 1 << 17 };

typedef pcow_equality_set equality;

static const pcow_schema *columns_of(const pcow_mapping *mapping) {
    return &mapping->model->footer.schema;
}

static bool has_same_fields(const pcow_schema *a, const pcow_schema *b) {
    for (size_t i = 0; a->leaf_count == b->leaf_count && i < a->leaf_count; i++)
        if (strcmp(a->leaves[i].path, b->leaves[i].path) != 0)
            return false;
    return a->leaf_count == b->leaf_count;
}

/* A column that a data file lacks may be its identity partition. */
static pcow_status make_view(pcow_call *call, equality *e, pcow_error *error) {
    const pcow_listing *table = &call->listing;
    pcow_listed_field *fields = PCOW_NEW(&call->arena, pcow_listed_field, table->field_count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    e->view = (pcow_listing){.format = table->format,
                             .fields = fields,
                             .field_count = table->field_count,
                             .schema = columns_of(&e->mapping),
                             .mapping = &e->mapping};
    for (size_t i = 0; i < table->field_count; i++) {
        fields[i] = table->fields[i];
        if (fields[i].source)
            fields[i].source = pcow_schema_lookup(e->view.schema, fields[i].source->path);
    }
    return PCOW_OK;
}

static pcow_status check_columns(const pcow_schema *columns, pcow_error *error) {
    for (size_t i = 0; i < columns->leaf_count; i++)
        if (columns->leaves[i].node->repetition_level > 0)
            return PCOW_FAIL_IN_COLUMN(error, columns->leaves[i].path, PCOW_UNSUPPORTED,
                                       "equality deletes cannot compare a list or a map");
    return PCOW_OK;
}

static pcow_status equality_for(pcow_call *call, const struct ArrowSchema *columns, equality **out,
                                pcow_error *error) {
    const pcow_table table = {sizeof table, columns, .matching = call->mapping.matching};
    PCOW_AUTO(pcow_mapping) mapping = {0};
    PCOW_TRY(pcow_mapping_make(&mapping, &table, error));
    for (*out = call->equalities; *out; *out = (*out)->next)
        if (has_same_fields(columns_of(&(*out)->mapping), columns_of(&mapping)))
            return PCOW_OK;
    PCOW_TRY(check_columns(columns_of(&mapping), error));
    equality *e = *out = PCOW_NEW(&call->arena, equality, 1);
    PCOW_TRY_MEMORY(e, error);
    *e = (equality){.next = call->equalities, .mapping = mapping};
    mapping = (pcow_mapping){0};
    call->equalities = e;
    pcow_buffer_append(&e->starts, &(size_t){0}, sizeof(size_t));
    PCOW_TRY(pcow_dictionary_open(&e->rows, &(pcow_values){0}, error));
    PCOW_TRY(pcow_dictionary_open(&e->paths, &(pcow_values){0}, error));
    return make_view(call, e, error);
}

/* Adds a cell to each row: 0 for a null, and else its size plus one and its bytes. */
static pcow_status join_column(pcow_values *rows, const pcow_records *column, pcow_error *error) {
    PCOW_AUTO(pcow_values) before = *rows;
    *rows = (pcow_values){0};
    PCOW_AUTO(pcow_buffer) row = {0};
    for (size_t i = 0; i < column->rows; i++) {
        const pcow_span span = pcow_records_row(column, i);
        const pcow_bytes start = before.count ? pcow_values_get(&before, i) : (pcow_bytes){0};
        const pcow_bytes cell =
            span.values ? pcow_values_get(&column->values, span.value) : (pcow_bytes){0};
        pcow_buffer_clear(&row);
        pcow_buffer_append(&row, start.data, start.size);
        pcow_buffer_append_varint(&row, span.values ? cell.size + 1 : 0);
        pcow_buffer_append(&row, cell.data, cell.size);
        PCOW_TRY(pcow_buffer_status(&row, error));
        pcow_values_append(rows, pcow_buffer_bytes(&row));
    }
    return pcow_values_status(rows, error);
}

/* A file that is open, and bears the names of the compared columns. */
typedef struct source {
    pcow_data_file listed;
    pcow_file *file;
} source;

static void source_free(source *s) {
    pcow_file_close(s->file);
}

static pcow_status source_open(source *s, pcow_data_file listed, const equality *e,
                               pcow_error *error) {
    s->listed = listed;
    s->listed.table = &e->view;
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(&s->listed, &file, error));
    s->file = file;
    return PCOW_OK;
}

static size_t slice_count(const source *s) {
    return ((size_t)s->file->footer.rows + SLICE_ROWS - 1) / SLICE_ROWS;
}

/* Spells each row of a slice as one value, with its cells in the table's types. */
static pcow_status read_rows(const source *s, size_t slice, pcow_values *rows, pcow_error *error) {
    const size_t first = slice * SLICE_ROWS;
    const size_t count = PCOW_MIN((size_t)s->file->footer.rows - first, (size_t)SLICE_ROWS);
    PCOW_AUTO(pcow_arena) arena = {0};
    int64_t *positions = PCOW_NEW(&arena, int64_t, count);
    PCOW_TRY_MEMORY(positions, error);
    for (size_t i = 0; i < count; i++)
        positions[i] = (int64_t)(first + i);
    const pcow_schema *columns = s->listed.table->schema;
    for (const pcow_leaf *leaf = columns->leaves; leaf < columns->leaves + columns->leaf_count;
         leaf++) {
        PCOW_AUTO(pcow_values) constant = {0};
        PCOW_AUTO(pcow_records) column = {0};
        pcow_conversion way;
        PCOW_TRY(pcow_mapping_conversion(&s->listed, s->file, leaf, leaf, &constant, &way, error));
        PCOW_TRY(pcow_leaf_read(s->file, &way, positions, count, false, &column, error));
        PCOW_TRY(join_column(rows, &column, error));
    }
    return PCOW_OK;
}

static pcow_status read_deletes(const pcow_call *call, equality *e, const char *path,
                                pcow_error *error) {
    PCOW_TRY(pcow_check_scheme(call->dataset->run.storage, path, error));
    PCOW_AUTO(source) s = {0};
    PCOW_TRY(source_open(&s, (pcow_data_file){.path = path, .run = &call->dataset->run}, e, error));
    for (size_t i = 0; i < e->view.schema->leaf_count; i++)
        if (!s.file->counterparts[e->view.schema->leaves[i].node->first_element])
            return PCOW_FAIL_IN_COLUMN(error, e->view.schema->leaves[i].path, PCOW_CORRUPT,
                                       "the file deletes rows by this column, and lacks it");
    for (size_t slice = 0; slice < slice_count(&s); slice++) {
        PCOW_AUTO(pcow_values) rows = {0};
        PCOW_TRY(read_rows(&s, slice, &rows, error));
        uint32_t *ids = (void *)pcow_buffer_extend(&e->ids, rows.count * sizeof *ids);
        PCOW_TRY_MEMORY(ids, error);
        PCOW_TRY(pcow_dictionary_add(&e->rows, &rows, ids, error));
    }
    pcow_buffer_append(&e->starts, &(size_t){PCOW_ITEM_COUNT(uint32_t, e->ids)}, sizeof(size_t));
    return pcow_buffer_status(&e->starts, error);
}

/* Reads the files that are new, and gives a byte for each row of the dictionary: whether one of
 * these files has it. */
static pcow_status choose_rows(const pcow_call *call, equality *e, pcow_texts paths,
                               pcow_buffer *is_chosen, pcow_error *error) {
    for (size_t i = 0; i < paths.count; i++) {
        PCOW_AUTO(pcow_values) path = {0};
        pcow_values_append(&path, pcow_bytes_of_text(paths.items[i]));
        PCOW_TRY(pcow_values_status(&path, error));
        uint32_t file;
        PCOW_TRY(pcow_dictionary_add(&e->paths, &path, &file, error));
        if (file + 1 >= PCOW_ITEM_COUNT(size_t, e->starts))
            PCOW_TRY(
                pcow_in_file(read_deletes(call, e, paths.items[i], error), error, paths.items[i]));
        pcow_buffer_fill(is_chosen, 0, e->rows.entries.count - is_chosen->size);
        PCOW_TRY(pcow_buffer_status(is_chosen, error));
        const size_t *starts = PCOW_ITEMS(size_t, e->starts);
        for (size_t at = starts[file]; at < starts[file + 1]; at++)
            is_chosen->data[PCOW_ITEMS(uint32_t, e->ids)[at]] = true;
    }
    return PCOW_OK;
}

typedef struct matching {
    const source *data;
    const equality *deletes;
    const uint8_t *is_chosen;
    pcow_buffer *found; /* by slice: its int64_t positions */
} matching;

static pcow_status match_slice(void *context, size_t slice, pcow_error *error) {
    const matching *m = context;
    PCOW_AUTO(pcow_values) rows = {0};
    PCOW_TRY(read_rows(m->data, slice, &rows, error));
    PCOW_AUTO(pcow_arena) arena = {0};
    uint32_t *ids = PCOW_NEW(&arena, uint32_t, rows.count);
    PCOW_TRY_MEMORY(ids, error);
    pcow_value_set_find_all(&m->deletes->rows.set, &rows, ids);
    for (size_t i = 0; i < rows.count; i++)
        if (ids[i] != PCOW_NONE && m->is_chosen[ids[i]])
            pcow_buffer_append(&m->found[slice], &(int64_t){(int64_t)(slice * SLICE_ROWS + i)},
                               sizeof(int64_t));
    return pcow_buffer_status(&m->found[slice], error);
}

static pcow_status match_file(const pcow_call *call, matching m, pcow_buffer *positions,
                              pcow_error *error) {
    const size_t count = slice_count(m.data);
    PCOW_AUTO(pcow_arena) arena = {0};
    m.found = PCOW_NEW(&arena, pcow_buffer, count);
    PCOW_TRY(pcow_arena_status(&arena, error));
    const pcow_status status = pcow_pool_for(call->pool, count, match_slice, &m, error);
    for (size_t i = 0; i < count; i++) {
        pcow_buffer_append(positions, m.found[i].data, m.found[i].size);
        pcow_buffer_free(&m.found[i]);
    }
    return status == PCOW_OK ? pcow_buffer_status(positions, error) : status;
}

pcow_status pcow_equality_match(pcow_call *call, const pcow_data_file *file,
                                const pcow_equality_deletes *deletes, pcow_buffer *positions,
                                pcow_error *error) {
    pcow_equality_deletes given;
    PCOW_TRY(PCOW_READ_OPTIONS(&given, deletes, error));
    if (!given.columns || given.columns->n_children == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "equality deletes must compare a column");
    equality *e;
    PCOW_TRY(equality_for(call, given.columns, &e, error));
    PCOW_AUTO(pcow_buffer) is_chosen = {0};
    PCOW_TRY(choose_rows(call, e, given.paths, &is_chosen, error));
    if (is_chosen.size == 0)
        return PCOW_OK;
    PCOW_AUTO(source) data = {0};
    PCOW_TRY(source_open(&data, *file, e, error));
    return pcow_in_file(
        match_file(call, (matching){&data, e, .is_chosen = is_chosen.data}, positions, error),
        error, file->path);
}
