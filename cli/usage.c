#include "usage.h"

#include "fail.h"

pcow_status usage_refuse(const request *asked, option_set these, option_set those,
                         pcow_error *error) {
    if (!request_has(asked, these) || !request_has(asked, those))
        return PCOW_OK;
    return WRONG(error, "%s does not go with %s", option_name(asked->given & these),
                 option_name(asked->given & those));
}

/* Only an erasure, which is what can --redact, has a use for a key beside a condition. */
static pcow_status check_condition(const request *asked, pcow_error *error) {
    const option_set of_keys = OPTION_FROM | OPTION_ROWS | OPTIONS_OF_TEXT | OPTION_ORDER_BY |
                               OPTION_OP | OPTION_REMEMBER_DELETES | OPTION_NULLS_MATCH |
                               OPTION_DELETE_MISSING |
                               (asked->takes & OPTION_REDACT ? 0 : OPTION_KEY);
    TRY(usage_refuse(asked, OPTIONS_OF_SQL, of_keys, error));
    if (request_has(asked, of_keys))
        return WRONG(error, "a comparison in --where does not go with %s",
                     option_name(asked->given & of_keys));
    if (!request_has(asked, OPTION_WHERE | OPTION_WHERE_SQL))
        return WRONG(error, "say which rows: --where or --where-sql; for all, --where-sql true");
    for (guint i = 0; i < asked->set_sql.columns->len; i++)
        if (names_include(asked->set.columns, asked->set_sql.columns->pdata[i]))
            return WRONG(error, "the column \"%s\" is set twice",
                         (const char *)asked->set_sql.columns->pdata[i]);
    return PCOW_OK;
}

pcow_status usage_check_selection(const request *asked, pcow_error *error) {
    if (asked->takes & OPTION_WHERE_SQL && request_may_compare(asked))
        return check_condition(asked, error);
    if (asked->strictly.columns->len)
        return WRONG(error, NO_CONDITION);
    if (request_has(asked, OPTION_REMEMBER_DELETES) && !asked->order_by && !asked->envelope)
        return WRONG(error, "--remember-deletes needs --order-by, to tell which events are late");
    if (!request_has(asked, OPTION_FROM))
        TRY(usage_refuse(asked, OPTIONS_OF_TEXT, OPTION_WHERE | OPTION_ROWS, error));
    TRY(usage_refuse(asked, OPTION_DELETE_MISSING, OPTION_WHERE, error));
    TRY(usage_refuse(asked, OPTION_INSERT_ONLY | OPTION_DELETE_MISSING, OPTION_OP, error));
    if (request_has(asked, OPTION_ROWS))
        return usage_refuse(asked, OPTION_ROWS,
                            OPTION_KEY | OPTION_WHERE | OPTION_ORDER_BY | OPTION_OP |
                                OPTION_INCLUDE | OPTION_NULLS_MATCH | OPTION_DELETE_MISSING,
                            error);
    if (request_has(asked, OPTION_WHERE)) {
        for (guint i = 0; i < asked->key->len; i++)
            if (!names_include(asked->where.columns, asked->key->pdata[i]))
                return WRONG(error, "no --where gives a value for the key column \"%s\"",
                             (const char *)asked->key->pdata[i]);
        return usage_refuse(asked, OPTION_WHERE, OPTION_FROM, error);
    }
    if (!request_has(asked, OPTION_KEY | OPTION_FROM))
        return WRONG(error, "say which rows: --where COL=VALUE, or --key COL --from BATCH");
    if (!request_has(asked, OPTION_KEY))
        return WRONG(error, "--from needs --key, to name the columns that identify a row");
    if (!request_has(asked, OPTION_FROM))
        return WRONG(error, "--key needs --from, to name the batch that holds the keys");
    return PCOW_OK;
}

pcow_status usage_check_keys(const request *asked, pcow_error *error) {
    TRY(usage_refuse(asked, OPTION_ROWS, OPTION_FROM, error));
    return usage_check_selection(asked, error);
}

/* A file that is yet to be made is known by its directory. */
static char *resolve(const char *path) {
    if (is_url(path))
        return g_strdup(path);
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *real_directory = realpath(directory, NULL);
    return real_directory ? g_build_filename(real_directory, name, NULL) : g_strdup(path);
}

bool is_same_place(const char *a, const char *b) {
    g_autofree char *real_a = resolve(a);
    g_autofree char *real_b = resolve(b);
    return g_str_equal(real_a, real_b);
}

bool lies_within(const char *path, const char *place) {
    g_autofree char *inner = resolve(path);
    g_autofree char *outer = resolve(place);
    const size_t size = strlen(outer) - (g_str_has_suffix(outer, "/") ? 1 : 0);
    return strncmp(inner, outer, size) == 0 && strchr("/", inner[size]);
}

static pcow_status keep_apart(const char *flag, const char *path, const char *other_flag,
                              const char *other, pcow_error *error) {
    if (!path || !other || !is_same_place(path, other))
        return PCOW_OK;
    return FAIL(error, PCOW_INVALID_ARGUMENT, path,
                "%s and %s name the same file: give %s another name", flag, other_flag, flag);
}

pcow_status usage_check_places(const request *asked, pcow_error *error) {
    const char *batch = g_strcmp0(asked->from, "-") == 0 ? "/dev/stdin" : asked->from;
    TRY(keep_apart("--output", asked->output, "--from", batch, error));
    TRY(keep_apart("--receipt", asked->receipt, "--from", batch, error));
    return keep_apart("--receipt", asked->receipt, "--output", asked->output, error);
}
