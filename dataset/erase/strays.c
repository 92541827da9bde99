#include "dataset/erase/strays.h"

#include "base/names.h"
#include "dataset/erase/audit.h"
#include "dataset/erase/mask.h"
#include "dataset/table/mapping.h"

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

/* It is no copy of the table's rows, so a purge must leave it. */
static pcow_status search_foreign(pcow_inquiry *inquiry, const pcow_data_file *stray,
                                  const pcow_file *file, pcow_findings *findings,
                                  pcow_error *error) {
    pcow_findings found = {0};
    const pcow_status status = pcow_audit_beside_rows(inquiry, stray, file, &found, error);
    for (size_t i = 0; i < pcow_finding_count(&found); i++)
        if (pcow_finding_at(&found, i)->place != PCOW_TRACE_UNCHECKED)
            pcow_finding_at(&found, i)->place = PCOW_TRACE_OTHER_FILE;
    pcow_findings_take(findings, &found);
    return status;
}

pcow_status pcow_search_stray(pcow_inquiry *inquiry, const char *path, pcow_file *file,
                              pcow_findings *findings, pcow_error *error) {
    const pcow_keys *keys = inquiry->keys;
    const bool is_in_table = inquiry->call->listing.format;
    const bool is_stored = pcow_part_is_stored(&keys->parts[keys->sequence[0]]);
    pcow_arena arena = {0};
    pcow_data_file stray = {.path = path};
    const char *lacking = place(inquiry, &stray, &arena);
    pcow_status status;
    if (arena.failed)
        status = PCOW_OUT_OF_MEMORY(error);
    else if (is_in_table && (!claim_key(inquiry, &file->footer.schema) || (lacking && !is_stored)))
        status = search_foreign(inquiry, &stray, file, findings, error);
    else if (lacking)
        status = PCOW_FAIL(error, PCOW_UNSUPPORTED,
                           "its path lacks \"%s\", so its rows' keys are not known", lacking);
    else
        status = pcow_audit_file(inquiry, &stray, file, findings, error);
    pcow_arena_free(&arena);
    return status;
}
