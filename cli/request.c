#include "request.h"

#include "console.h"
#include "fail.h"
#include "spelling.h"

enum { MOST_THREADS = 1024, MOST_HASH_BITS = 36 };

/* An option's value, which is not empty, and the field of the request that it goes to. */
typedef struct argument {
    const char *flag;
    const char *value;
    void *field;
} argument;

typedef struct option {
    unsigned bit;
    const char *name;
    const char *value; /* what help calls it; NULL when the option takes none */
    const char *help;
    pcow_status (*read)(argument given, pcow_error *error);
    size_t field;
} option;

#define FIELD(name) offsetof(request, name)

static pcow_status read_text(argument given, pcow_error *error) {
    const char **text = given.field;
    if (*text)
        return WRONG(error, "%s is given twice", given.flag);
    *text = given.value;
    return PCOW_OK;
}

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

static pcow_status read_names(argument given, pcow_error *error) {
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

static pcow_status read_assignment(argument given, pcow_error *error) {
    g_autofree char *name = take_name(&given.value, '=');
    if (!*given.value)
        return WRONG(error, "%s takes COL=VALUE, and this has no \"=\"", given.flag);
    return assign(given, name, given.value + 1, error);
}

static pcow_status read_null(argument given, pcow_error *error) {
    return assign(given, given.value, NULL, error);
}

/* A backslash makes a comma, or an equals sign in a name, a letter. */
static pcow_status read_redactions(argument given, pcow_error *error) {
    do {
        g_autofree char *item = take_name(&given.value, ',');
        const char *rest = item;
        g_autofree char *name = take_name(&rest, '=');
        TRY(assign(given, name, *rest ? rest + 1 : NULL, error));
    } while (*given.value++);
    return PCOW_OK;
}

/* It may be a secret, so no error repeats it. */
static pcow_status read_property(argument given, pcow_error *error) {
    if (given.value[0] == '=' || !strchr(given.value, '='))
        return WRONG(error, "--option takes NAME=VALUE");
    g_ptr_array_add(*(GPtrArray **)given.field, g_strdup(given.value));
    return PCOW_OK;
}

static bool parse_position(char *text, int64_t *position) {
    return g_ascii_string_to_signed(g_strstrip(text), 10, 0, INT64_MAX, position, NULL);
}

static bool parse_range(const char *text, row_range *range) {
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    return ends[0] && parse_position(ends[0], &range->first) &&
           parse_position(ends[1] ? ends[1] : ends[0], &range->last) && range->first <= range->last;
}

static pcow_status read_ranges(argument given, pcow_error *error) {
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

static pcow_status read_threads(argument given, pcow_error *error) {
    return read_number(given, MOST_THREADS, error);
}

static pcow_status read_hash_bits(argument given, pcow_error *error) {
    return read_number(given, MOST_HASH_BITS, error);
}

static pcow_status read_limit(argument given, pcow_error *error) {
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

static pcow_status read_date_order(argument given, pcow_error *error) {
    return read_either(given, "dmy", "mdy", error);
}

static pcow_status read_decimal_mark(argument given, pcow_error *error) {
    return read_either(given, "point", "comma", error);
}

static pcow_status read_duration(argument given, pcow_error *error) {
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

static pcow_status read_size(argument given, pcow_error *error) {
    static const char *const UNITS[] = {"", "K", "M", "G"};
    const size_t digits = strspn(given.value, "0123456789");
    g_autofree char *number = g_strndup(given.value, digits);
    guint64 *size = given.field;
    for (size_t i = 0; i < G_N_ELEMENTS(UNITS); i++) {
        if (g_ascii_strcasecmp(given.value + digits, UNITS[i]) == 0 &&
            g_ascii_string_to_unsigned(number, 10, 1, (guint64)INT64_MAX >> 10 * i, size, NULL)) {
            *size <<= 10 * i;
            return PCOW_OK;
        }
    }
    return WRONG(error, "%s takes bytes, or a size such as 64M or 1G, not \"%s\"", given.flag,
                 given.value);
}

static const option all_options[] = {
    {OPTION_KEY, "--key", "COL[,COL]", "the columns that identify a row", read_names, FIELD(key)},
    {OPTION_FROM, "--from", "BATCH", "a Parquet, CSV or JSON Lines file, or - for standard input",
     read_text, FIELD(from)},
    {OPTION_DATE_ORDER, "--date-order", "ORDER", "dmy or mdy: how the batch means 03/04/2024",
     read_date_order, FIELD(dialect.date_order)},
    {OPTION_DECIMAL_MARK, "--decimal-mark", "MARK", "point or comma: how the batch means 1,234",
     read_decimal_mark, FIELD(dialect.decimal_mark)},
    {OPTION_ENCODING, "--encoding", "NAME", "of a batch that is not UTF-8, such as windows-1252",
     read_text, FIELD(dialect.encoding)},
    {OPTION_WHERE, "--where", "COL=VALUE", "match rows with this value; if repeated, all must hold",
     read_assignment, FIELD(where)},
    {OPTION_SET, "--set", "COL=VALUE", "give a column this value; may be repeated", read_assignment,
     FIELD(set)},
    {OPTION_SET_NULL, "--set-null", "COL", "make a column null; may be repeated", read_null,
     FIELD(set)},
    {OPTION_ROWS, "--rows", "LIST", "rows of one file by position from 0, such as 0,5-9",
     read_ranges, FIELD(rows)},
    {OPTION_ORDER_BY, "--order-by", "COL", "apply a key's events in the order of this column",
     read_text, FIELD(order_by)},
    {OPTION_OP, "--op", "COL", "the batch's column that marks a delete, as d or true does",
     read_text, FIELD(op)},
    {OPTION_REMEMBER_DELETES, "--remember-deletes", "TIME",
     "how long a delete keeps older events out (default: 7d)", read_duration,
     FIELD(remember_deletes)},
    {OPTION_REDACT, "--redact", "COL[=VALUE]",
     "keep the rows; null or replace these, parted by commas", read_redactions, FIELD(redact)},
    {OPTION_PURGE, "--purge",
     .help = "remove a bucket's old versions or a table's history for good"},
    {OPTION_RECEIPT, "--receipt", "FILE", "write what was done and checked, as JSON", read_text,
     FIELD(receipt)},
    {OPTION_ABSENT, "--absent", .help = "check instead that no trace of these keys is left"},
    {OPTION_OUTPUT, "--output", "FILE", "write the result here, and leave the source file alone",
     read_text, FIELD(output)},
    {OPTION_TARGET_SIZE, "--target-size", "SIZE", "of merged files (default: the table's, or 512M)",
     read_size, FIELD(target_size)},
    {OPTION_DRY_RUN, "--dry-run", .help = "print the plan, and change nothing"},
    {OPTION_INDEX, "--index", "DIR", "where the index and journal live (default: PATH.pcow)",
     read_text, FIELD(index)},
    {OPTION_CATALOG, "--catalog", "NAME", "the Iceberg catalog, as pyiceberg is configured for it",
     read_text, FIELD(catalog)},
    {OPTION_PROPERTY, "--option", "NAME=VALUE",
     "a catalog's property, or a Delta table's storage option", read_property, FIELD(properties)},
    {OPTION_BRANCH, "--branch", "NAME", "work on this branch of an Iceberg table alone", read_text,
     FIELD(branch)},
    {OPTION_CREATION, "--location", "URL", "where to put it, if not where the catalog would",
     read_text, FIELD(location)},
    {OPTION_CREATION, "--property", "NAME=VALUE", "of the new table, such as format-version=3",
     read_property, FIELD(table_properties)},
    {OPTION_PARTITION_TYPE, "--partition-type", "COL=TYPE",
     "such as string or int32, for a Hive directory", read_assignment, FIELD(partition_types)},
    {OPTION_HASH_BITS, "--hash-bits", "N",
     "bits of a key's fingerprint; fewer is smaller and slower", read_hash_bits, FIELD(hash_bits)},
    {OPTION_THREADS, "--threads", "N", "how many threads work (default: one for each core)",
     read_threads, FIELD(threads)},
    {OPTION_LIMIT, "--limit", "NAME=N", "a file's largest footer_size, page_size, columns or depth",
     read_limit, FIELD(limits)},
    {OPTION_JSON, "--json", .help = "print one JSON object"},
    {OPTION_HELP, "--help", .help = "print this help"},
};
static const option *const options_end = all_options + G_N_ELEMENTS(all_options);

const char *option_name(unsigned options) {
    for (const option *each = all_options; each < options_end; each++)
        if (each->bit & options)
            return each->name;
    return "";
}

void options_print_help(unsigned options) {
    enum { HELP_COLUMN = 20 };
    for (const option *each = all_options; each < options_end; each++) {
        g_autofree char *usage = g_strjoin(" ", each->name, each->value, NULL);
        const bool fits = strlen(usage) <= HELP_COLUMN;
        if (each->bit & options)
            print("  %s%s%-*s %s\n", fits ? "" : usage, fits ? "" : "\n  ", HELP_COLUMN,
                  fits ? usage : "", each->help);
    }
}

static const option *find_option(const char *name) {
    if (g_str_equal(name, "-h"))
        name = "--help";
    for (const option *each = all_options; each < options_end; each++)
        if (g_str_equal(each->name, name))
            return each;
    return NULL;
}

static pcow_status refuse_unknown(const char *name, unsigned options, pcow_error *error) {
    spelling search = {.typed = name + strspn(name, "-")};
    for (const option *each = all_options; each < options_end; each++)
        if (each->bit & options)
            spelling_consider(&search, each->name + strlen("--"));
    if (search.nearest)
        return WRONG(error, "unknown option %s; did you mean --%s?", name, search.nearest);
    return WRONG(error, "unknown option %s", name);
}

/* Reads "--name", "--name=value" or "--name value", and leaves `at` on the last word used. */
static pcow_status read_option(const char *command, unsigned options, char ***at, request *asked,
                               pcow_error *error) {
    const char *word = **at;
    const size_t length = strcspn(word, "=");
    g_autofree char *name = g_strndup(word, length);
    const option *found = find_option(name);
    if (!found)
        return refuse_unknown(name, options, error);
    if (!(found->bit & options))
        return WRONG(error, "%s does not take %s", command, name);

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

pcow_status request_parse(const char *command, unsigned options, char **arguments, request *asked,
                          pcow_error *error) {
    *asked = (request){.limits = PCOW_INIT(pcow_limits),
                       .key = new_texts(),
                       .where = {new_texts(), new_texts()},
                       .set = {new_texts(), new_texts()},
                       .redact = {new_texts(), new_texts()},
                       .properties = new_texts(),
                       .table_properties = new_texts(),
                       .partition_types = {new_texts(), new_texts()},
                       .rows = g_array_new(FALSE, FALSE, sizeof(row_range))};
    bool takes_options = true;
    for (char **at = arguments; *at && !request_has(asked, OPTION_HELP); at++) {
        if (takes_options && g_str_equal(*at, "--"))
            takes_options = false;
        else if (takes_options && (*at)[0] == '-' && (*at)[1])
            TRY(read_option(command, options | OPTION_HELP, &at, asked, error));
        else if (asked->path && options & OPTION_NEW_TABLE && !asked->new_table)
            asked->new_table = *at;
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
    const assignments lists[] = {asked->where, asked->set, asked->redact, asked->partition_types};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_ptr_array_unref(lists[i].columns);
        g_ptr_array_unref(lists[i].values);
    }
    g_ptr_array_unref(asked->key);
    g_ptr_array_unref(asked->properties);
    g_ptr_array_unref(asked->table_properties);
    g_array_unref(asked->rows);
}
