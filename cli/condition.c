/* Tells whether --where gives a key or a condition, and makes the latter. */
#include "session.h"
#include "usage.h"

bool request_may_compare(const request *asked) {
    bool may = asked->strictly.columns->len || request_has(asked, OPTIONS_OF_SQL);
    for (guint i = 0; i < asked->where.columns->len; i++)
        may |= ends_in_sign(asked->where.columns->pdata[i]);
    return may;
}

static bool has_field(const struct ArrowSchema *parent, const char *path) {
    for (int64_t i = 0; i < parent->n_children; i++) {
        const struct ArrowSchema *field = parent->children[i];
        const size_t size = strlen(field->name);
        if (g_ascii_strncasecmp(path, field->name, size) == 0 &&
            (!path[size] || (path[size] == '.' && has_field(field, path + size + 1))))
            return true;
    }
    return false;
}

/* Of one file, since pruning is to spare the rest. A failure is left to the command, which meets it
 * again if it matters. */
static void glance_at_columns(const session *s, struct ArrowSchema *schema) {
    if (session_first_schema(s, schema, NULL) == PCOW_OK && !schema->release)
        (void)pcow_dataset_schema(s->dataset, schema, NULL);
}

/* In "fare > 10" the spaces belong to the sign. */
static void add_comparison(session *s, const char *name, pcow_comparator comparator,
                           const char *value) {
    char *column = g_strndup(name, strlen(name) - (comparator != PCOW_EQUAL));
    if (comparator != PCOW_EQUAL) {
        g_strchomp(column);
        value += strspn(value, " ");
    }
    g_ptr_array_add(s->batch.names, column);
    const pcow_comparison made = {sizeof made, column, comparator, value, strlen(value)};
    g_ptr_array_add(s->comparisons, g_memdup2(&made, sizeof made));
}

/* Read as it stands, "city != 'a'" would hold for every row. So would "city!=$UNSET". An equality
 * would hold for none. */
static pcow_status refuse_slips(const session *s, pcow_error *error) {
    for (guint i = 0; i < s->comparisons->len; i++) {
        const pcow_comparison *each = s->comparisons->pdata[i];
        if (each->comparator != PCOW_EQUAL && each->value_size == 0)
            return FAIL(error, PCOW_INVALID_ARGUMENT, NULL,
                        "--where compares \"%s\" with no value: for the empty text, write '' in "
                        "--where-sql",
                        each->column);
        if (each->comparator != PCOW_EQUAL &&
            g_regex_match_simple("^['\"]| (and|or) .*([<>=]| is | in | like )", each->value,
                                 G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return FAIL(error, PCOW_INVALID_ARGUMENT, NULL,
                        "--where takes one comparison, with no quotes around its value, and that "
                        "of \"%s\" looks like SQL: repeat --where, or use --where-sql",
                        each->column);
    }
    return PCOW_OK;
}

static pcow_comparator comparator_of(const char *name, bool or_equal) {
    const char sign = name[strlen(name) - 1];
    if (sign == '<')
        return or_equal ? PCOW_LESS_OR_EQUAL : PCOW_LESS;
    if (sign == '>')
        return or_equal ? PCOW_GREATER_OR_EQUAL : PCOW_GREATER;
    return PCOW_NOT_EQUAL;
}

pcow_status session_find_condition(session *s, pcow_error *error) {
    const request *asked = s->asked;
    const assignments *where = &asked->where, *strictly = &asked->strictly;
    bool compares = strictly->columns->len || request_has(asked, OPTIONS_OF_SQL);
    struct ArrowSchema schema = {0};
    for (guint i = 0; i < where->columns->len; i++) {
        const char *name = where->columns->pdata[i];
        if (ends_in_sign(name) && !schema.release)
            glance_at_columns(s, &schema);
        /* A column may be called "done!". */
        const bool is_equality =
            !ends_in_sign(name) || (schema.release && has_field(&schema, name));
        add_comparison(s, name, is_equality ? PCOW_EQUAL : comparator_of(name, true),
                       where->values->pdata[i]);
        compares |= !is_equality;
    }
    if (schema.release)
        schema.release(&schema);
    for (guint i = 0; i < strictly->columns->len; i++)
        add_comparison(s, strictly->columns->pdata[i],
                       comparator_of(strictly->columns->pdata[i], false),
                       strictly->values->pdata[i]);
    if (!compares) {
        g_ptr_array_set_size(s->batch.names, 0);
        return PCOW_OK;
    }
    if (!(asked->takes & OPTION_WHERE_SQL))
        return FAIL(error, PCOW_INVALID_ARGUMENT, NULL, NO_CONDITION);
    TRY(refuse_slips(s, error));
    s->condition = (pcow_where){sizeof s->condition,  (void *)s->comparisons->pdata,
                                s->comparisons->len,  asked->predicate,
                                s->batch.key.include, s->batch.key.include_count};
    s->where = &s->condition;
    return PCOW_OK;
}

/* The value may be a subject, so it is not shown. */
void session_explain_no_match(const session *s) {
    const assignments *where = &s->asked->where;
    for (guint i = 0; i < where->columns->len; i++) {
        const char *name = where->columns->pdata[i], *value = where->values->pdata[i];
        if (value[0] == '=')
            note("--where took the second \"=\" after \"%s\" as part of the value: write one",
                 name);
        else if (value[0] == '\'' || value[0] == '"')
            note("--where took the quotes after \"%s\" as part of the value: leave them out", name);
    }
}
