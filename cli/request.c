#include "request.h"

#include "batch/text.h"
#include "console.h"
#include "fail.h"
#include "positions.h"
#include "spelling.h"

enum { MOST_THREADS = 1024, MOST_HASH_BITS = 36 };

typedef struct option {
    unsigned bit;
    const char *name;
    const char *value; /* what help calls it; NULL when the option takes none */
    const char *help;
    /* An option that has a reader may be repeated. Any other value is stored at `text`. */
    pcow_status (*read)(const char *value, request *asked, pcow_error *error);
    size_t text;
} option;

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

static pcow_status read_key(const char *value, request *asked, pcow_error *error) {
    do {
        g_autofree char *name = take_name(&value, ',');
        TRY(add_name(asked->key, name, "--key", error));
    } while (*value++);
    return PCOW_OK;
}

static pcow_status read_assignment(const char *text, const char *flag, assignments *list,
                                   pcow_error *error) {
    const char *rest = text;
    g_autofree char *name = take_name(&rest, '=');
    if (!*rest)
        return WRONG(error, "%s takes COL=VALUE, and this has no \"=\"", flag);
    TRY(add_name(list->columns, name, flag, error));
    g_ptr_array_add(list->values, g_strdup(rest + 1));
    return PCOW_OK;
}

static pcow_status read_where(const char *value, request *asked, pcow_error *error) {
    return read_assignment(value, "--where", &asked->where, error);
}

static pcow_status read_set(const char *value, request *asked, pcow_error *error) {
    return read_assignment(value, "--set", &asked->set, error);
}

static pcow_status read_set_null(const char *value, request *asked, pcow_error *error) {
    TRY(add_name(asked->set.columns, value, "--set-null", error));
    g_ptr_array_add(asked->set.values, NULL);
    return PCOW_OK;
}

/* A backslash makes a comma, or an equals sign in a name, a letter. */
static pcow_status read_redact(const char *value, request *asked, pcow_error *error) {
    do {
        g_autofree char *item = take_name(&value, ',');
        const char *rest = item;
        g_autofree char *name = take_name(&rest, '=');
        TRY(add_name(asked->redact.columns, name, "--redact", error));
        g_ptr_array_add(asked->redact.values, *rest ? g_strdup(rest + 1) : NULL);
    } while (*value++);
    return PCOW_OK;
}

static pcow_status read_partition_type(const char *value, request *asked, pcow_error *error) {
    return read_assignment(value, "--partition-type", &asked->partition_types, error);
}

/* It may be a secret, so no error repeats it. */
static pcow_status read_property(const char *value, request *asked, pcow_error *error) {
    if (value[0] == '=' || !strchr(value, '='))
        return WRONG(error, "--option takes NAME=VALUE");
    g_ptr_array_add(asked->properties, g_strdup(value));
    return PCOW_OK;
}

static pcow_status read_rows(const char *value, request *asked, pcow_error *error) {
    return positions_parse(value, asked->rows, error);
}

static pcow_status read_number(const char *value, const char *flag, size_t most, size_t *number,
                               pcow_error *error) {
    guint64 parsed = 0;
    if (!g_ascii_string_to_unsigned(value, 10, 1, most, &parsed, NULL))
        return WRONG(error, "%s takes a number from 1 to %zu, not \"%s\"", flag, most, value);
    *number = parsed;
    return PCOW_OK;
}

static pcow_status read_threads(const char *value, request *asked, pcow_error *error) {
    return read_number(value, "--threads", MOST_THREADS, &asked->threads, error);
}

static pcow_status read_limit(const char *value, request *asked, pcow_error *error) {
    const struct {
        const char *prefix;
        size_t *limit;
    } names[] = {{"footer_size=", &asked->limits.footer_size},
                 {"page_size=", &asked->limits.page_size},
                 {"columns=", &asked->limits.columns},
                 {"depth=", &asked->limits.depth}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_has_prefix(value, names[i].prefix))
            return read_number(value + strlen(names[i].prefix), "--limit", SIZE_MAX, names[i].limit,
                               error);
    return WRONG(error,
                 "--limit takes footer_size, page_size, columns or depth, then =N, not \"%s\"",
                 value);
}

static pcow_status read_hash_bits(const char *value, request *asked, pcow_error *error) {
    return read_number(value, "--hash-bits", MOST_HASH_BITS, &asked->hash_bits, error);
}

static pcow_status read_date_order(const char *value, request *asked, pcow_error *error) {
    if (!g_str_equal(value, "dmy") && !g_str_equal(value, "mdy"))
        return WRONG(error, "--date-order takes dmy or mdy, not \"%s\"", value);
    asked->date_order = g_str_equal(value, "dmy") ? DAY_FIRST : MONTH_FIRST;
    return PCOW_OK;
}

static pcow_status read_decimal_mark(const char *value, request *asked, pcow_error *error) {
    if (!g_str_equal(value, "point") && !g_str_equal(value, "comma"))
        return WRONG(error, "--decimal-mark takes point or comma, not \"%s\"", value);
    asked->decimal_mark = g_str_equal(value, "point") ? DECIMAL_POINT : DECIMAL_COMMA;
    return PCOW_OK;
}

static pcow_status read_remember_deletes(const char *value, request *asked, pcow_error *error) {
    static const char UNITS[] = "smhd";
    static const int64_t SECONDS[] = {1, 60, 3600, 86400};
    const size_t digits = strlen(value) - 1;
    const char *unit = strchr(UNITS, value[digits]);
    g_autofree char *number = g_strndup(value, digits);
    guint64 count = 0;
    if (!g_str_equal(value, "0") &&
        !(unit && g_ascii_string_to_unsigned(number, 10, 0, UINT32_MAX, &count, NULL)))
        return WRONG(error,
                     "--remember-deletes takes a time such as 90m, 12h or 30d, or 0, not \"%s\"",
                     value);
    asked->remember_deletes =
        count ? (int64_t)count * SECONDS[unit - UNITS] : PCOW_REMEMBER_NO_DELETES;
    return PCOW_OK;
}

static const option all_options[] = {
    {OPTION_KEY, "--key", "COL[,COL]", "the columns that identify a row", .read = read_key},
    {OPTION_FROM, "--from", "BATCH", "a Parquet, CSV or JSON Lines file, or - for standard input",
     .text = offsetof(request, from)},
    {OPTION_DATE_ORDER, "--date-order", "ORDER", "dmy or mdy: how the batch means 03/04/2024",
     .read = read_date_order},
    {OPTION_DECIMAL_MARK, "--decimal-mark", "MARK", "point or comma: how the batch means 1,234",
     .read = read_decimal_mark},
    {OPTION_ENCODING, "--encoding", "NAME", "of a batch that is not UTF-8, such as windows-1252",
     .text = offsetof(request, encoding)},
    {OPTION_WHERE, "--where", "COL=VALUE", "match rows with this value; if repeated, all must hold",
     .read = read_where},
    {OPTION_SET, "--set", "COL=VALUE", "give a column this value; may be repeated",
     .read = read_set},
    {OPTION_SET_NULL, "--set-null", "COL", "make a column null; may be repeated",
     .read = read_set_null},
    {OPTION_ROWS, "--rows", "LIST", "rows of one file by position from 0, such as 0,5-9",
     .read = read_rows},
    {OPTION_ORDER_BY, "--order-by", "COL", "apply a key's events in the order of this column",
     .text = offsetof(request, order_by)},
    {OPTION_OP, "--op", "COL", "the batch's column that marks a delete, as d or true does",
     .text = offsetof(request, op)},
    {OPTION_REMEMBER_DELETES, "--remember-deletes", "TIME",
     "how long a delete keeps older events out (default: 7d)", .read = read_remember_deletes},
    {OPTION_REDACT, "--redact", "COL[=VALUE]",
     "keep the rows; null or replace these, parted by commas", .read = read_redact},
    {OPTION_PURGE, "--purge", NULL,
     .help = "remove a bucket's old versions or a table's history for good"},
    {OPTION_RECEIPT, "--receipt", "FILE", "write what was done and checked, as JSON",
     .text = offsetof(request, receipt)},
    {OPTION_ABSENT, "--absent", .help = "check instead that no trace of these keys is left"},
    {OPTION_OUTPUT, "--output", "FILE", "write the result here, and leave the source file alone",
     .text = offsetof(request, output)},
    {OPTION_DRY_RUN, "--dry-run", .help = "print the plan, and change nothing"},
    {OPTION_INDEX, "--index", "DIR", "where the index and journal live (default: PATH.pcow)",
     .text = offsetof(request, index)},
    {OPTION_CATALOG, "--catalog", "NAME", "the Iceberg catalog, as pyiceberg is configured for it",
     .text = offsetof(request, catalog)},
    {OPTION_PROPERTY, "--option", "NAME=VALUE",
     "a catalog's property, or a Delta table's storage option", .read = read_property},
    {OPTION_LOCATION, "--location", "URL", "where to put it, if not where the catalog would",
     .text = offsetof(request, location)},
    {OPTION_PARTITION_TYPE, "--partition-type", "COL=TYPE",
     "such as string or int32, for a Hive directory", .read = read_partition_type},
    {OPTION_HASH_BITS, "--hash-bits", "N",
     "bits of a key's fingerprint; fewer is smaller and slower", .read = read_hash_bits},
    {OPTION_THREADS, "--threads", "N", "how many threads work (default: one for each core)",
     .read = read_threads},
    {OPTION_LIMIT, "--limit", "NAME=N", "a file's largest footer_size, page_size, columns or depth",
     .read = read_limit},
    {OPTION_JSON, "--json", .help = "print one JSON object"},
    {OPTION_HELP, "--help", .help = "print this help"},
};
static const option *const options_end = all_options + G_N_ELEMENTS(all_options);

static const char *first_name(unsigned options) {
    for (const option *each = all_options; each < options_end; each++)
        if (each->bit & options)
            return each->name;
    return "";
}

pcow_status request_refuse(const request *asked, unsigned these, unsigned those,
                           pcow_error *error) {
    if (!request_has(asked, these) || !request_has(asked, those))
        return PCOW_OK;
    return WRONG(error, "%s does not go with %s", first_name(asked->given & these),
                 first_name(asked->given & those));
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

static pcow_status store(const option *found, const char *value, request *asked,
                         pcow_error *error) {
    const bool is_repeated = request_has(asked, found->bit);
    asked->given |= found->bit;
    if (!found->value)
        return value ? WRONG(error, "%s takes no value", found->name) : PCOW_OK;
    if (!value || !value[0])
        return WRONG(error, "%s needs a value: %s %s", found->name, found->name, found->value);
    if (found->read)
        return found->read(value, asked, error);
    if (is_repeated)
        return WRONG(error, "%s is given twice", found->name);
    memcpy((char *)asked + found->text, &value, sizeof value);
    return PCOW_OK;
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
    return store(found, value, asked, error);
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

pcow_run_options request_run_options(const request *asked) {
    pcow_run_options options = console_run_options(asked->threads);
    options.limits = &asked->limits;
    options.storage = asked->storage;
    return options;
}

pcow_status request_open_file(const request *asked, const char *path, pcow_file **file,
                              pcow_error *error) {
    const pcow_run_options options = request_run_options(asked);
    return pcow_file_open(path, &options, file, error);
}

pcow_status request_open_source(const request *asked, const pcow_source *source, pcow_file **file,
                                pcow_error *error) {
    const pcow_run_options options = request_run_options(asked);
    return pcow_file_open_source(source, &options, file, error);
}

void request_clear(request *asked) {
    const assignments lists[] = {asked->where, asked->set, asked->redact, asked->partition_types};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_ptr_array_unref(lists[i].columns);
        g_ptr_array_unref(lists[i].values);
    }
    g_ptr_array_unref(asked->key);
    g_ptr_array_unref(asked->properties);
    g_array_unref(asked->rows);
}
