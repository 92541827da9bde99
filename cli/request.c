#include "request.h"

#include "fail.h"

/* Reads "--name", "--name=value" or "--name value", and leaves `at` on the last word used. */
static pcow_status read_option(const char *command, option_set options, char ***at, request *asked,
                               pcow_error *error) {
    const char *word = **at;
    const size_t length = strcspn(word, "=");
    g_autofree char *name = g_strndup(word, length);
    const option *found;
    TRY(option_find(name, command, options, &found, error));

    const char *value = word[length] ? word + length + 1 : NULL;
    const char *next = (*at)[1];
    if (!value && found->value && next && !g_str_has_prefix(next, "--"))
        value = *++*at;
    asked->given |= found->bit;
    if (!found->value)
        return value ? WRONG(error, "%s takes no value", found->name) : PCOW_OK;
    if (!value || !value[0])
        return WRONG(error, "%s needs a value: %s %s", found->name, found->name, found->value);
    return found->read((argument){found->name, value, (char *)asked + found->field}, error);
}

static GPtrArray *new_texts(void) {
    return g_ptr_array_new_with_free_func(g_free);
}

pcow_status request_parse(const char *command, option_set options, char **arguments, request *asked,
                          pcow_error *error) {
    *asked = (request){.limits = PCOW_INIT(pcow_limits),
                       .key = new_texts(),
                       .where = {new_texts(), new_texts()},
                       .takes = options,
                       .strictly = {new_texts(), new_texts()},
                       .where_sql = new_texts(),
                       .set_sql = {new_texts(), new_texts()},
                       .set = {new_texts(), new_texts()},
                       .renames = {new_texts(), new_texts()},
                       .include = new_texts(),
                       .redact = {new_texts(), new_texts()},
                       .partition_by = new_texts(),
                       .properties = new_texts(),
                       .table_properties = new_texts(),
                       .partition_types = {new_texts(), new_texts()},
                       .columns = {new_texts(), new_texts()},
                       .rows = g_array_new(FALSE, FALSE, sizeof(row_range))};
    bool takes_options = true;
    for (char **at = arguments; *at && !request_has(asked, OPTION_HELP); at++) {
        if (takes_options && g_str_equal(*at, "--"))
            takes_options = false;
        else if (takes_options && (*at)[0] == '-' && (*at)[1])
            TRY(read_option(command, options | OPTION_HELP, &at, asked, error));
        else if (asked->path && options & OPTION_NEW_TABLE && !asked->new_table)
            asked->new_table = *at;
        else if (asked->path && options & OPTION_COLUMN_NAMES)
            TRY(read_names((argument){command, *at, (void *)&asked->columns.columns}, error));
        else if (asked->path && options & OPTION_COLUMN_PAIRS)
            TRY(read_assignment((argument){command, *at, &asked->columns}, error));
        else if (asked->path)
            return WRONG(error, "%s takes one path, but \"%s\" follows \"%s\"", command, *at,
                         asked->path);
        else
            asked->path = asked->name = *at;
    }
    if (!request_has(asked, OPTION_HELP) && !(asked->path && asked->path[0]))
        return WRONG(error, "%s needs a path", command);
    return PCOW_OK;
}

void request_clear(request *asked) {
    const assignments lists[] = {
        asked->where,  asked->strictly, asked->set_sql,         asked->set,
        asked->redact, asked->renames,  asked->partition_types, asked->columns};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_ptr_array_unref(lists[i].columns);
        g_ptr_array_unref(lists[i].values);
    }
    g_ptr_array_unref(asked->key);
    g_ptr_array_unref(asked->where_sql);
    g_ptr_array_unref(asked->include);
    g_ptr_array_unref(asked->partition_by);
    g_ptr_array_unref(asked->properties);
    g_ptr_array_unref(asked->table_properties);
    g_array_unref(asked->rows);
}
