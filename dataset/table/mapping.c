/* Reads a table's fields, and finds them in a file. */
#include "dataset/table/mapping.h"

#include "arrow/derive.h"
#include "arrow/shape.h"
#include "base/names.h"
#include "base/options.h"
#include "format/variant.h"

static pcow_bytes keep(pcow_mapping *mapping, const struct ArrowSchema *field, const char *key) {
    const pcow_bytes value = pcow_field_metadata(field, key);
    return value.data ? pcow_arena_copy(&mapping->arena, value) : value;
}

static pcow_status read_write_default(pcow_records *row, const pcow_leaf *leaf, pcow_bytes text,
                                      pcow_error *error) {
    pcow_records_reset(row, leaf, false);
    pcow_records_add_slot(row, 0, leaf->max_definition);
    ((pcow_node *)leaf->node)->fill = row;
    const pcow_status status = pcow_convert_text(text, &leaf->type, &row->values, error);
    PCOW_TRY(pcow_error_append(status, error, "; it is the table's default"));
    return pcow_records_map_rows(row, error);
}

static pcow_status read_field(pcow_mapping *mapping, pcow_shape shape,
                              const struct ArrowSchema *given, pcow_error *error) {
    const pcow_node *node = shape.node;
    const pcow_bytes stored = keep(mapping, given, PCOW_STORED_NAME_KEY);
    pcow_mapped_field *field = &mapping->fields[node->first_element];
    field->stored_name = stored.data ? (const char *)stored.data : node->name;
    field->aliases = keep(mapping, given, PCOW_ALIASES_KEY);
    if (!field->aliases.data)
        field->aliases = pcow_bytes_of_text(field->stored_name);
    field->former_names = keep(mapping, given, PCOW_FORMER_NAMES_KEY);
    field->initial_default = keep(mapping, given, PCOW_INITIAL_DEFAULT_KEY);
    field->is_always_stored = pcow_field_metadata(given, PCOW_ALWAYS_STORED_KEY).data != NULL;
    const pcow_bytes text = pcow_field_metadata(given, PCOW_WRITE_DEFAULT_KEY);
    if (node->is_leaf && text.data) {
        const pcow_leaf *leaf = &mapping->model->footer.schema.leaves[node->first_leaf];
        return pcow_in_column(read_write_default(&field->write_default, leaf, text, error), error,
                              node->path);
    }
    if (!node->is_leaf && (given->dictionary || given->format[1] == 'r'))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "the table's type for \"%s\" is encoded",
                         node->path);
    for (size_t i = 0; i < pcow_shape_child_count(&shape); i++)
        PCOW_TRY(read_field(mapping, pcow_shape_child(&shape, i), given->children[i], error));
    return PCOW_OK;
}

static pcow_shape root_of(const pcow_file *file) {
    return (pcow_shape){.kind = PCOW_SHAPE_STRUCT, .node = file->footer.schema.root};
}

static pcow_status read_lineage(pcow_mapping *mapping, const pcow_lineage *given,
                                pcow_error *error) {
    pcow_lineage ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, given, error));
    if (!ours.id_name || !ours.version_name || pcow_same_name(ours.id_name, ours.version_name))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "its lineage needs two names");
    const pcow_hidden_field fields[] = {{ours.id_name, ours.id_field},
                                        {ours.version_name, ours.version_field}};
    const pcow_node *root = root_of(mapping->model).node;
    for (size_t i = 0; i < PCOW_LINEAGE_COLUMNS; i++) {
        for (const pcow_node *at = root->children; at < root->children + root->child_count; at++)
            if (pcow_same_name(fields[i].name, mapping->fields[at->first_element].stored_name))
                return PCOW_FAIL_IN_COLUMN(error, at->path, PCOW_UNSUPPORTED,
                                           "files need its name for the lineage of rows");
        mapping->lineage[i] =
            (pcow_hidden_field){pcow_arena_string(&mapping->arena, fields[i].name), fields[i].id};
    }
    return PCOW_OK;
}

static pcow_codec_level level_of(const pcow_table *table) {
    const int number = (int)PCOW_MAX(PCOW_MIN(table->codec_level, INT16_MAX), INT16_MIN);
    for (pcow_codec codec = 0; table->codec && codec <= PCOW_ZSTD; codec++)
        if (pcow_same_name(table->codec, pcow_codec_name(codec)))
            return (pcow_codec_level){codec, number};
    return (pcow_codec_level){0};
}

pcow_status pcow_mapping_make(pcow_mapping *mapping, const pcow_table *table, pcow_error *error) {
    *mapping = (pcow_mapping){.matching = table->matching, .level = level_of(table)};
    const pcow_create_options options = {.struct_size = sizeof options, .codec = table->codec};
    PCOW_TRY(pcow_file_create(table->schema, &options, &mapping->model, error));
    const pcow_shape root = root_of(mapping->model);
    mapping->fields = PCOW_NEW(&mapping->arena, pcow_mapped_field, root.node->element_count);
    PCOW_TRY_MEMORY(mapping->fields, error);
    PCOW_TRY(read_field(mapping, root, table->schema, error));
    if (table->lineage)
        PCOW_TRY(read_lineage(mapping, table->lineage, error));
    return pcow_arena_status(&mapping->arena, error);
}

void pcow_mapping_free(pcow_mapping *mapping) {
    for (size_t i = 0; mapping->fields && i < root_of(mapping->model).node->element_count; i++)
        pcow_records_free(&mapping->fields[i].write_default);
    pcow_file_close(mapping->model);
    pcow_arena_free(&mapping->arena);
    *mapping = (pcow_mapping){0};
}

static bool is_among(const char *name, pcow_bytes names, bool in_any_case) {
    for (size_t at = 0; at < names.size;) {
        const char *one = (const char *)names.data + at;
        if (in_any_case ? pcow_same_name(name, one) : strcmp(name, one) == 0)
            return true;
        at += strlen(one) + 1;
    }
    return false;
}

bool pcow_mapping_was_named(const pcow_mapping *mapping, const pcow_node *field, const char *name) {
    const pcow_mapped_field *known = &mapping->fields[field->first_element];
    return is_among(name, known->aliases, true) || is_among(name, known->former_names, true);
}

typedef struct labelling {
    const pcow_mapping *mapping;
    pcow_naming naming;
    pcow_file *file;
    pcow_error *error;
} labelling;

typedef enum clue { BY_ID, BY_NAME, IN_ANY_CASE } clue;

static bool stands_for(const labelling *l, const pcow_node *own, const pcow_node *field, clue by) {
    const pcow_mapped_field *known = &l->mapping->fields[field->first_element];
    if (l->naming != PCOW_AS_FOUND) {
        const bool is_stored = l->naming == PCOW_AS_STORED && *known->stored_name;
        return strcmp(own->name, is_stored ? known->stored_name : field->name) == 0;
    }
    if (!*known->stored_name)
        return false;
    return by == BY_ID
               ? own->has_field_id && field->has_field_id && own->field_id == field->field_id
               : is_among(own->name, known->aliases, by == IN_ANY_CASE);
}

static bool has_ids(const pcow_node *group) {
    for (size_t i = 0; i < group->child_count; i++)
        if (group->children[i].has_field_id)
            return true;
    return false;
}

static pcow_status label(const labelling *l, pcow_shape field, pcow_shape own);

/* A node counts as dropped until a field claims it. Most stand where the table has them. */
static pcow_status label_fields(const labelling *l, const pcow_node *table, const pcow_node *group,
                                clue by) {
    size_t next = 0;
    for (const pcow_node *at = table->children; at < table->children + table->child_count; at++) {
        for (size_t i = 0; !l->file->counterparts[at->first_element] && i < group->child_count;
             i++) {
            pcow_node *own = (pcow_node *)&group->children[next++ % group->child_count];
            if (!own->is_dropped || !stands_for(l, own, at, by))
                continue;
            PCOW_TRY(label(l, pcow_shape_of(at), pcow_shape_of(own)));
            own->name = at->name;
        }
    }
    return PCOW_OK;
}

static void set_dropped(const pcow_node *node, bool is_dropped) {
    ((pcow_node *)node)->is_dropped = is_dropped;
    for (size_t i = 0; i < node->child_count; i++)
        set_dropped(&node->children[i], is_dropped);
}

/* All that is shredded is part of the value. That may have no leaf, and is where its metadata is.
 */
static pcow_status label_variant(const labelling *l, const pcow_node *field, const pcow_node *own) {
    const pcow_node *metadata = pcow_variant_part(own, "metadata");
    for (const pcow_node *at = field->children; at < field->children + field->child_count; at++) {
        const pcow_node *part = pcow_variant_part(own, at->name);
        if (!metadata || !metadata->is_leaf || metadata->repetition == PCOW_REPEATED)
            return PCOW_FAIL_IN_COLUMN(l->error, field->path, PCOW_UNSUPPORTED,
                                       "the table has a VARIANT here, and the file has none");
        PCOW_TRY(label(l, pcow_shape_of(at), pcow_shape_of(part ? part : metadata)));
    }
    set_dropped(own, false);
    return PCOW_OK;
}

static pcow_status label(const labelling *l, pcow_shape field, pcow_shape own) {
    l->file->counterparts[field.node->first_element] = own.node;
    ((pcow_node *)own.node)->is_dropped = false;
    if (own.kind == PCOW_SHAPE_PRIMITIVE && own.node->type.logical == PCOW_LOGICAL_NULL)
        return PCOW_OK;
    if (own.kind != field.kind)
        return PCOW_FAIL_IN_COLUMN(l->error, field.node->path, PCOW_UNSUPPORTED,
                                   "the file and the table do not agree on whether it is a "
                                   "primitive, a struct, a list or a map");
    if (pcow_shape_goes_by_position(&own)) {
        if (own.repeated)
            ((pcow_node *)own.repeated)->is_dropped = false;
        for (size_t i = 0; i < pcow_shape_child_count(&own); i++)
            PCOW_TRY(label(l, pcow_shape_child(&field, i), pcow_shape_child(&own, i)));
        if (own.repeated && pcow_shape_has_two_levels(&own))
            ((pcow_node *)own.repeated)->name = PCOW_TWO_LEVEL_NAME;
        return PCOW_OK;
    }
    if (pcow_is_whole_variant(field.node))
        return label_variant(l, field.node, own.node);
    if (l->mapping->matching != PCOW_MATCH_BY_NAME)
        return label_fields(l, field.node, own.node, has_ids(own.node) ? BY_ID : BY_NAME);
    PCOW_TRY(label_fields(l, field.node, own.node, BY_NAME));
    return label_fields(l, field.node, own.node, IN_ANY_CASE);
}

static pcow_status label_lineage(const labelling *l, pcow_lineage_column column) {
    const pcow_hidden_field *field = &l->mapping->lineage[column];
    const pcow_node *root = root_of(l->file).node;
    for (size_t i = 0; field->name && i < root->child_count; i++) {
        pcow_node *own = (pcow_node *)&root->children[i];
        if (!own->is_dropped || (field->id ? !own->has_field_id || own->field_id != field->id
                                           : strcmp(own->name, field->name) != 0))
            continue;
        if (!own->is_leaf || own->type.physical != PCOW_INT64 || own->repetition == PCOW_REPEATED)
            return PCOW_FAIL_IN_COLUMN(l->error, own->name, PCOW_UNSUPPORTED,
                                       "it holds the lineage of rows, and is no INT64");
        own->is_lineage = true;
        l->file->lineage[column] = own;
        break;
    }
    return PCOW_OK;
}

static void spell_paths(pcow_footer *footer, const pcow_node *group) {
    for (size_t i = 0; !footer->arena.failed && i < group->child_count; i++) {
        pcow_node *node = (pcow_node *)&group->children[i];
        node->path = group->parent
                         ? pcow_arena_printf(&footer->arena, "%s.%s", group->path, node->name)
                         : node->name;
        if (node->is_leaf)
            ((pcow_leaf *)footer->schema.leaves)[node->first_leaf].path = node->path;
        spell_paths(footer, node);
    }
}

pcow_status pcow_mapping_label(const pcow_mapping *mapping, pcow_naming naming, pcow_file *file,
                               pcow_error *error) {
    if (!mapping)
        return PCOW_OK;
    const pcow_shape table = root_of(mapping->model), own = root_of(file);
    if (naming == PCOW_AS_FOUND && mapping->matching == PCOW_MATCH_BY_ID && !has_ids(own.node))
        return PCOW_FAIL_IN_FILE(error, file->name, PCOW_UNSUPPORTED,
                                 "it has no field ids, and the table has no name mapping: no "
                                 "reader can tell its columns");
    pcow_arena *arena = &file->footer.arena;
    file->counterparts = PCOW_NEW(arena, const pcow_node *, table.node->element_count);
    PCOW_TRY(pcow_arena_status(arena, error));
    file->level = mapping->level;
    set_dropped(own.node, true);
    const labelling l = {mapping, naming, file, error};
    PCOW_TRY(pcow_in_file(label(&l, table, own), error, file->name));
    for (pcow_lineage_column column = 0; column < PCOW_LINEAGE_COLUMNS; column++)
        PCOW_TRY(pcow_in_file(label_lineage(&l, column), error, file->name));
    spell_paths(&file->footer, own.node);
    return pcow_arena_status(arena, error);
}

pcow_status pcow_mapping_label_view(const pcow_mapping *mapping, pcow_edit *edit,
                                    pcow_error *error) {
    pcow_file *view = edit->view.file;
    return view && !view->counterparts ? pcow_mapping_label(mapping, PCOW_AS_STORED, view, error)
                                       : PCOW_OK;
}
