/* Opens a table's file so that the columns of a key can be compared with the table's. */
#include <stddef.h>

#include "dataset/table/call.h"
#include "dataset/table/needs.h"
#include "key/canonical.h"

/* Marks a column that has values in the file, but no chunks whose own could be compared. */
static pcow_status find_needs(const pcow_data_file *listed, const pcow_file *file,
                              const char *column, uint8_t *needs, pcow_error *error) {
    const pcow_schema *schema = listed->table->schema;
    const pcow_node *field = pcow_schema_lookup(schema, column);
    if (!field || !field->is_leaf)
        return PCOW_OK;
    const pcow_leaf *leaf = &schema->leaves[field->first_leaf];
    PCOW_AUTO(pcow_values) constant = {0};
    pcow_conversion way;
    PCOW_TRY(pcow_mapping_conversion(listed, file, leaf, leaf, &constant, &way, error));
    if (way.is_lacking ? constant.count > 0
                       : pcow_check_comparable(&way.from->type, &leaf->type, NULL) != PCOW_OK)
        needs[field->first_leaf] = PCOW_NEEDS_COMPARABLE;
    return PCOW_OK;
}

/* The context of a view's source is its extension. */
static void close_view(void *context) {
    pcow_edit *edit = (void *)((char *)context - offsetof(pcow_edit, view.extension));
    pcow_file *origin = (pcow_file *)edit->origin;
    edit->view.file = NULL;
    pcow_edit_free(edit);
    pcow_file_close(origin);
}

static pcow_status provide(const pcow_data_file *listed, const char *const *columns, size_t count,
                           pcow_file *file, pcow_edit **edit, pcow_error *error) {
    const size_t leaf_count = listed->table->schema->leaf_count;
    uint8_t *needs = PCOW_NEW(&file->footer.arena, uint8_t, leaf_count);
    PCOW_TRY_MEMORY(needs, error);
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(find_needs(listed, file, columns[i], needs, error));
    if (!memchr(needs, PCOW_NEEDS_COMPARABLE, leaf_count))
        return PCOW_OK;
    PCOW_TRY(pcow_edit_new(file, edit, error));
    return pcow_mapping_meet_needs(listed, *edit, needs, error);
}

pcow_status pcow_data_file_open_keyed(const pcow_data_file *listed, const char *const *columns,
                                      size_t count, pcow_file **file, pcow_error *error) {
    PCOW_TRY(pcow_data_file_open(listed, file, error));
    pcow_edit *edit = NULL;
    const pcow_status status =
        listed->table ? provide(listed, columns, count, *file, &edit, error) : PCOW_OK;
    if (status == PCOW_OK && edit && edit->view.file) {
        *file = edit->view.file;
        (*file)->source.close = close_view;
        return PCOW_OK;
    }
    pcow_edit_free(edit);
    if (status != PCOW_OK) {
        pcow_file_close(*file);
        *file = NULL;
    }
    return pcow_in_file(status, error, listed->path);
}
