#include "option_values.h"

#include "fail.h"
#include "request.h"

enum { MOST_THREADS = 1024, MOST_HASH_BITS = 36 };

/* Takes a column's name, up to `stop` or the end. A backslash before `stop` makes it a letter. */
static char *take_name(const char **text, char stop) {
    GString *name = g_string_new(NULL);
    const char *at = *text;
    for (; *at && *at != stop; at++) {
        if (at[0] == '\\' && at[1] == stop)
            at++;
        g_string_append_c(name, *at);
    }
    *text = at;
    return g_string_free(name, FALSE);
}

static pcow_status add_name(GPtrArray *names, const char *name, const char *flag,
                            pcow_error *error) {
    if (!name[0])
        return WRONG(error, "%s lacks a column's name", flag);
    if (names_include(names, name))
        return WRONG(error, "%s names the column \"%s\" twice", flag, name);
    g_ptr_array_add(names, g_strdup(name));
    return PCOW_OK;
}

pcow_status read_names(argument given, pcow_error *error) {
    do {
        g_autofree char *name = take_name(&given.value, ',');
        TRY(add_name(*(GPtrArray **)given.field, name, given.flag, error));
    } while (*given.value++);
    return PCOW_OK;
}

static pcow_status assign(argument given, const char *name, const char *value, pcow_error *error) {
    assignments *list = given.field;
    g_ptr_array_add(list->values, g_strdup(value));
    return add_name(list->columns, name, given.flag, error);
}

/* In "tip = 5" the spaces belong to the sign. Whoever writes so may be writing SQL, whose quotes
 * would become part of the value. */
static pcow_status assign_spaced(argument given, char *name, const char *value, pcow_error *error) {
    if (!g_str_has_suffix(name, " ") || value[0] != ' ')
        return assign(given, name, value, error);
    value += strspn(value, " ");
    if (value[0] == '\'' || value[0] == '"')
        return WRONG(error,
                     "%s takes no quotes around a value: leave them out, or if they are part of "
                     "it, the spaces around \"=\"",
                     given.flag);
    return assign(given, g_strchomp(name), value, error);
}

pcow_status read_assignment(argument given, pcow_error *error) {
    g_autofree char *name = take_name(&given.value, '=');
    if (!*given.value)
        return WRONG(error, "%s takes COL=VALUE, and this has no \"=\"", given.flag);
    return assign_spaced(given, name, given.value + 1, error);
}

pcow_status read_renaming(argument given, pcow_error *error) {
    g_autofree char *name = take_name(&given.value, '=');
    if (!given.value[0] || !given.value[1])
        return WRONG(error, "%s takes OLD=NEW", given.flag);
    return assign_spaced(given, name, given.value + 1, error);
}

pcow_status read_repeated(argument given, pcow_error *error) {
    (void)error;
    g_ptr_array_add(*(GPtrArray **)given.field, g_strdup(given.value));
    return PCOW_OK;
}

/* It splits at the first "=", so that a name may hold "<", and with none after the first sign. */
pcow_status read_where(argument given, pcow_error *error) {
    request *asked = given.field;
    g_autofree char *name = take_name(&given.value, '=');
    if (*given.value && !ends_in_sign(name))
        return assign_spaced((argument){given.flag, .field = &asked->where}, name, given.value + 1,
                             error);
    const size_t size = *given.value ? strlen(name) - 1 : strcspn(name, "<>");
    if (size == 0 || !name[size])
        return WRONG(error,
                     "%s takes COL=VALUE, or != < <= > >= in place of the \"=\"; for any other "
                     "condition, use --where-sql",
                     given.flag);
    const assignments *list = *given.value ? &asked->where : &asked->strictly;
    const bool is_unequal = g_str_has_prefix(name + size, "<>");
    if (is_unequal)
        name[size] = '!';
    g_ptr_array_add(list->columns, g_strndup(name, size + 1));
    g_ptr_array_add(list->values,
                    g_strdup(*given.value ? given.value + 1 : name + size + 1 + is_unequal));
    return PCOW_OK;
}

/* Spaces mean nothing in SQL, so none ends the name. */
pcow_status read_formula(argument given, pcow_error *error) {
    g_autofree char *name = take_name(&given.value, '=');
    if (!*given.value)
        return WRONG(error, "%s takes COL=SQL, and this has no \"=\"", given.flag);
    return assign(given, g_strchomp(name), given.value + 1, error);
}

pcow_status read_null(argument given, pcow_error *error) {
    return assign(given, given.value, NULL, error);
}

/* A backslash makes a comma, or an equals sign in a name, a letter. */
pcow_status read_redactions(argument given, pcow_error *error) {
    do {
        g_autofree char *item = take_name(&given.value, ',');
        const char *rest = item;
        g_autofree char *name = take_name(&rest, '=');
        TRY(assign(given, name, *rest ? rest + 1 : NULL, error));
    } while (*given.value++);
    return PCOW_OK;
}

/* It may be a secret, so no error repeats it. */
pcow_status read_property(argument given, pcow_error *error) {
    if (given.value[0] == '=' || !strchr(given.value, '='))
        return WRONG(error, "--option takes NAME=VALUE");
    return read_repeated(given, error);
}

static bool parse_position(char *text, int64_t *position) {
    return g_ascii_string_to_signed(g_strstrip(text), 10, 0, INT64_MAX, position, NULL);
}

static bool parse_range(const char *text, row_range *range) {
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    return ends[0] && parse_position(ends[0], &range->first) &&
           parse_position(ends[1] ? ends[1] : ends[0], &range->last) && range->first <= range->last;
}

pcow_status read_ranges(argument given, pcow_error *error) {
    g_auto(GStrv) parts = g_strsplit(given.value, ",", 0);
    for (char **part = parts; *part; part++) {
        row_range range;
        if (!parse_range(*part, &range))
            return WRONG(error,
                         "--rows takes positions and ascending ranges, such as 0,5-9, not \"%s\"",
                         *part);
        g_array_append_val(*(GArray **)given.field, range);
    }
    return PCOW_OK;
}

static pcow_status read_number(argument given, size_t most, pcow_error *error) {
    if (g_ascii_string_to_unsigned(given.value, 10, 1, most, given.field, NULL))
        return PCOW_OK;
    return WRONG(error, "%s takes a number from 1 to %zu, not \"%s\"", given.flag, most,
                 given.value);
}

pcow_status read_threads(argument given, pcow_error *error) {
    return read_number(given, MOST_THREADS, error);
}

pcow_status read_hash_bits(argument given, pcow_error *error) {
    return read_number(given, MOST_HASH_BITS, error);
}

pcow_status read_level(argument given, pcow_error *error) {
    enum { HIGHEST = 22 };
    int64_t *level = given.field;
    if (g_ascii_string_to_signed(given.value, 10, -HIGHEST, HIGHEST, level, NULL) && *level != 0)
        return PCOW_OK;
    return WRONG(error, "%s takes a number from 1 to %d, or for zstd from -%d to -1, not \"%s\"",
                 given.flag, HIGHEST, HIGHEST, given.value);
}

pcow_status read_limit(argument given, pcow_error *error) {
    static const char *const NAMES[] = {"footer_size=", "page_size=", "columns=", "depth="};
    pcow_limits *all = given.field;
    size_t *limits[] = {&all->footer_size, &all->page_size, &all->columns, &all->depth};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        if (g_str_has_prefix(given.value, NAMES[i]))
            return read_number((argument){given.flag, given.value + strlen(NAMES[i]), limits[i]},
                               SIZE_MAX, error);
    return WRONG(error,
                 "--limit takes footer_size, page_size, columns or depth, then =N, not \"%s\"",
                 given.value);
}

/* The two stand for 1 and 2. */
static pcow_status read_either(argument given, const char *first, const char *second,
                               pcow_error *error) {
    if (!g_str_equal(given.value, first) && !g_str_equal(given.value, second))
        return WRONG(error, "%s takes %s or %s, not \"%s\"", given.flag, first, second,
                     given.value);
    *(unsigned *)given.field = g_str_equal(given.value, first) ? 1 : 2;
    return PCOW_OK;
}

pcow_status read_date_order(argument given, pcow_error *error) {
    return read_either(given, "dmy", "mdy", error);
}

pcow_status read_decimal_mark(argument given, pcow_error *error) {
    return read_either(given, "point", "comma", error);
}

pcow_status read_duration(argument given, pcow_error *error) {
    static const char UNITS[] = "smhd";
    static const int64_t SECONDS[] = {1, 60, 3600, 86400};
    const size_t digits = strlen(given.value) - 1;
    const char *unit = strchr(UNITS, given.value[digits]);
    g_autofree char *number = g_strndup(given.value, digits);
    guint64 count = 0;
    if (!g_str_equal(given.value, "0") &&
        !(unit && g_ascii_string_to_unsigned(number, 10, 0, UINT32_MAX, &count, NULL)))
        return WRONG(error,
                     "--remember-deletes takes a time such as 90m, 12h or 30d, or 0, not \"%s\"",
                     given.value);
    *(int64_t *)given.field =
        count ? (int64_t)count * SECONDS[unit - UNITS] : PCOW_REMEMBER_NO_DELETES;
    return PCOW_OK;
}

pcow_status read_size(argument given, pcow_error *error) {
    static const char *const UNITS[] = {"^ ?B?$", "^ ?K(i?B)?$", "^ ?M(i?B)?$", "^ ?G(i?B)?$"};
    const size_t digits = strspn(given.value, "0123456789");
    g_autofree char *number = g_strndup(given.value, digits);
    guint64 *size = given.field;
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++) {
        if (g_regex_match_simple(UNITS[i], given.value + digits, G_REGEX_CASELESS | G_REGEX_RAW,
                                 0) &&
            g_ascii_string_to_unsigned(number, 10, 1, (guint64)INT64_MAX >> 10 * i, size, NULL)) {
            *size <<= 10 * i;
            return PCOW_OK;
        }
    }
    return WRONG(error, "%s takes bytes, or a size such as 64M or 1G, not \"%s\"", given.flag,
                 given.value);
}
