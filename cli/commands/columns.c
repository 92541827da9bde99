/* pcow columns add, drop and rename. */
#include "command.h"
#include "report.h"

#include <parquet_cow/columns.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcow_change_report, pcow_change_report_free)

#define EVERY_ALTERATION                                                                 \
    (OPTION_OUTPUT | OPTION_DRY_RUN | OPTION_INDEX | OPTIONS_OF_TABLE | OPTIONS_OF_RUN | \
     OPTION_COMPRESSION_LEVEL | OPTION_JSON)

/* Arrow's format for each, and then its names, of Arrow and of SQL. */
static const char *const TYPES[] = {
    "b bool boolean",
    "c int8 tinyint",
    "s int16 smallint",
    "i int32 int integer",
    "l int64 bigint long",
    "C uint8",
    "S uint16",
    "I uint32",
    "L uint64",
    "f float32 float real",
    "g float64 double",
    "u string text varchar",
    "z binary blob",
    "tdD date date32",
    "ttu time",
    "tsu: timestamp",
    "tsu:UTC timestamptz",
};

/* NULL for a name that is no primitive type's. */
static char *format_of(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(TYPES); i++) {
        g_auto(GStrv) words = g_strsplit(TYPES[i], " ", 0);
        if (g_strv_contains((const char *const *)words + 1, name))
            return g_strdup(words[0]);
    }
    g_auto(GStrv) parts =
        g_regex_split_simple("^decimal\\((\\d{1,2}), *(\\d{1,2})\\)$", name, 0, 0);
    return g_strv_length(parts) > 2 ? g_strdup_printf("d:%s,%s", parts[1], parts[2]) : NULL;
}

static void *keep(GPtrArray *memory, void *block) {
    g_ptr_array_add(memory, block);
    return block;
}

static struct ArrowSchema *new_field(GPtrArray *memory, const char *name, const char *format,
                                     size_t children) {
    struct ArrowSchema *field = keep(memory, g_new(struct ArrowSchema, 1));
    *field = (struct ArrowSchema){format, name, .n_children = (int64_t)children,
                                  .children = keep(memory, g_new(struct ArrowSchema *, children))};
    return field;
}

static pcow_status read_type(GPtrArray *memory, const char *name, const char *given,
                             struct ArrowSchema **field, pcow_error *error) {
    char *type = keep(memory, g_ascii_strdown(given, -1));
    for (; g_str_has_prefix(type, "list<") && g_str_has_suffix(type, ">"); name = "element") {
        type[strlen(type) - 1] = '\0';
        type += strlen("list<");
        *field = new_field(memory, name, "+l", 1);
        field = (*field)->children;
    }
    *field = new_field(memory, name, keep(memory, format_of(type)), 0);
    if ((*field)->format)
        return PCOW_OK;
    return WRONG(error, "\"%s\" is not a type, such as int64, double, string or list<float>",
                 given);
}

static pcow_status read_columns(const request *asked, GPtrArray *memory,
                                struct ArrowSchema **columns, pcow_error *error) {
    const assignments *given = &asked->columns;
    *columns = new_field(memory, "", "+s", given->columns->len);
    for (guint i = 0; i < given->columns->len; i++)
        TRY(read_type(memory, given->columns->pdata[i], given->values->pdata[i],
                      &(*columns)->children[i], error));
    return PCOW_OK;
}

static pcow_status check_some(const request *asked, pcow_error *error) {
    return asked->columns.columns->len ? PCOW_OK : WRONG(error, "name a column after the path");
}

static pcow_status check_add(const request *asked, pcow_error *error) {
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    struct ArrowSchema *columns;
    TRY(check_some(asked, error));
    return read_columns(asked, memory, &columns, error);
}

static pcow_status alter(session *s, const command *chosen, pcow_change_report **report,
                         pcow_error *error) {
    const request *asked = s->asked;
    const pcow_columns_options options = {sizeof options, asked->output,
                                          request_has(asked, OPTION_DRY_RUN)};
    const GPtrArray *names = asked->columns.columns;
    if (chosen == &columns_drop_command)
        return pcow_dataset_drop_columns(s->dataset, STRINGS(names), names->len, &options, report,
                                         error);
    if (chosen == &columns_rename_command)
        return pcow_dataset_rename_columns(s->dataset, STRINGS(names),
                                           STRINGS(asked->columns.values), names->len, &options,
                                           report, error);
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    struct ArrowSchema *columns;
    TRY(read_columns(asked, memory, &columns, error));
    return pcow_dataset_add_columns(s->dataset, columns, &options, report, error);
}

static pcow_status run(session *s, const command *chosen, pcow_error *error) {
    TRY(session_open_dataset(s, error));
    console_catch_signals();
    g_autoptr(pcow_change_report) report = NULL;
    TRY(alter(s, chosen, &report, error));
    report_print(s, report, NULL);
    if (chosen == &columns_drop_command && report->has_snapshot)
        note("the table's earlier snapshots keep the values until their files are removed");
    return PCOW_OK;
}

static pcow_status run_add(session *s, pcow_error *error) {
    return run(s, &columns_add_command, error);
}

static pcow_status run_drop(session *s, pcow_error *error) {
    return run(s, &columns_drop_command, error);
}

static pcow_status run_rename(session *s, pcow_error *error) {
    return run(s, &columns_rename_command, error);
}

const command columns_add_command = {
    .name = "columns add",
    .summary = "add columns that are null in every row",
    .usage = "PATH COL=TYPE...",
    .details =
        "TYPE is bool, int8 to int64, uint8 to uint64, float, double, decimal(P,S), string,\n"
        "binary, date, time, timestamp, timestamptz or list<TYPE>. user.age adds a field to\n"
        "the struct user. To give values too, use update --add-columns.",
    .options = EVERY_ALTERATION | OPTION_COLUMN_PAIRS,
    .writes = true,
    .check = check_add,
    .run = run_add,
};

const command columns_drop_command = {
    .name = "columns drop",
    .summary = "remove columns, and their bytes from every file",
    .usage = "PATH COL...",
    .details =
        "Writes each file again without them, and copies the pages of the others. COL may be\n"
        "a field of a struct, such as user.email.",
    .options = EVERY_ALTERATION | OPTION_COLUMN_NAMES,
    .writes = true,
    .check = check_some,
    .run = run_drop,
};

const command columns_rename_command = {
    .name = "columns rename",
    .summary = "give columns other names",
    .usage = "PATH COL=NAME...",
    .details =
        "Renames all at once, so that columns can swap their names. COL may be a field of a\n"
        "struct, such as user.email.",
    .options = EVERY_ALTERATION | OPTION_COLUMN_PAIRS,
    .writes = true,
    .check = check_some,
    .run = run_rename,
};
