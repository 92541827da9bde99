#include "dataset/table/completion.h"

#include "format/fields.h"
#include "io/source.h"

static pcow_status copy_without_rows(const pcow_call *call, const pcow_file *file, pcow_file **copy,
                                     pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_thrift metadata = pcow_thrift_clone(&arena, &file->footer.thrift);
    PCOW_TRY(pcow_arena_status(&arena, error));
    pcow_thrift_set_i64(&arena, &metadata, FILE_NUM_ROWS, 0);
    pcow_thrift_set_structs(&arena, &metadata, FILE_ROW_GROUPS, 0);
    PCOW_TRY(pcow_arena_status(&arena, error));
    pcow_buffer bytes = {0};
    pcow_buffer_append(&bytes, PCOW_MAGIC, PCOW_MAGIC_SIZE);
    pcow_footer_write(&metadata, &bytes);
    pcow_source source;
    PCOW_TRY(pcow_source_from_memory(&bytes, file->name, &source, error));
    return pcow_file_open_source(&source, &call->dataset->run, copy, error);
}

static pcow_status graft(pcow_edit *edit, const pcow_footer *donor, const pcow_buffer *grafts,
                         pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(grafts, error));
    return pcow_edit_graft_all(edit, donor, PCOW_ITEMS(pcow_graft, *grafts),
                               PCOW_ITEM_COUNT(pcow_graft, *grafts), error);
}

/* Gives a file with no rows, and the schema that the grafts make of that of `file`. */
static pcow_status graft_copy(const pcow_call *call, const pcow_file *file,
                              const pcow_footer *donor, const pcow_buffer *grafts, pcow_file **copy,
                              pcow_error *error) {
    pcow_file *empty;
    pcow_edit *edit = NULL;
    PCOW_TRY(copy_without_rows(call, file, &empty, error));
    pcow_status status = pcow_edit_new(empty, &edit, error);
    if (status == PCOW_OK)
        status = graft(edit, donor, grafts, error);
    if (status == PCOW_OK)
        status = copy_without_rows(call, edit->file, copy, error);
    pcow_edit_free(edit);
    pcow_file_close(empty);
    return status;
}

/* Where a file leaves a partition's value to its path, a column of nulls would hide that. */
static void find_grafts(const pcow_call *call, const pcow_file *file, const pcow_file *donor,
                        pcow_buffer *grafts) {
    pcow_find_grafts(&file->footer.schema, &donor->footer.schema, grafts);
    size_t kept = 0;
    PCOW_EACH (const pcow_graft, one, *grafts)
        if (pcow_partition_column(&call->listing, one->field->path) == SIZE_MAX)
            PCOW_ITEMS(pcow_graft, *grafts)[kept++] = *one;
    grafts->size = kept * sizeof(pcow_graft);
}

pcow_status pcow_graft_whole(pcow_call *call, const pcow_footer *donor, const pcow_buffer *grafts,
                             pcow_error *error) {
    if (grafts->size == 0)
        return pcow_buffer_status(grafts, error);
    pcow_file *changed;
    PCOW_TRY(graft_copy(call, call->whole, donor, grafts, &changed, error));
    pcow_file_close(call->whole);
    call->whole = changed;
    return PCOW_OK;
}

/* Later files tend to have more fields, and wider types. */
static pcow_status make_whole(pcow_call *call, pcow_error *error) {
    PCOW_TRY(pcow_survey(call, NULL, error));
    size_t left = pcow_layout_count(call) - 1;
    PCOW_TRY(copy_without_rows(call, pcow_layout_at(call, left)->file, &call->whole, error));
    while (left-- > 0) {
        const pcow_file *other = pcow_layout_at(call, left)->file;
        PCOW_AUTO(pcow_buffer) grafts = {0};
        find_grafts(call, call->whole, other, &grafts);
        PCOW_TRY(pcow_graft_whole(call, &other->footer, &grafts, error));
    }
    return PCOW_OK;
}

pcow_status pcow_call_whole_schema(pcow_call *call, const pcow_schema **schema, pcow_error *error) {
    if (!call->listing.format && !call->whole)
        PCOW_TRY(make_whole(call, error));
    *schema = call->whole ? &call->whole->footer.schema : call->listing.schema;
    return PCOW_OK;
}

static pcow_status complete_layout(const pcow_call *call, pcow_layout *layout, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) grafts = {0};
    find_grafts(call, layout->file, call->whole, &grafts);
    if (grafts.size == 0)
        return pcow_buffer_status(&grafts, error);
    pcow_file *complete;
    PCOW_TRY(graft_copy(call, layout->file, &call->whole->footer, &grafts, &complete, error));
    layout->incomplete = layout->file;
    layout->file = complete;
    layout->schema = &complete->footer.schema;
    return PCOW_OK;
}

pcow_status pcow_complete_layouts(pcow_call *call, pcow_error *error) {
    PCOW_EACH (pcow_layout *, layout, call->layouts)
        PCOW_TRY(complete_layout(call, *layout, error));
    return PCOW_OK;
}

pcow_status pcow_complete_edit(const pcow_call *call, const pcow_data_file *listed, pcow_edit *edit,
                               pcow_error *error) {
    PCOW_AUTO(pcow_buffer) grafts = {0};
    if (!pcow_is_incomplete(listed))
        return PCOW_OK;
    find_grafts(call, edit->file, call->whole, &grafts);
    return graft(edit, &call->whole->footer, &grafts, error);
}
