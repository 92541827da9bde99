#include "options.h"

#include "console.h"
#include "fail.h"
#include "request.h"
#include "spelling.h"

#define FIELD(name) offsetof(request, name)

static pcow_status read_text(argument given, pcow_error *error) {
    const char **text = given.field;
    if (*text)
        return WRONG(error, "%s is given twice", given.flag);
    *text = given.value;
    return PCOW_OK;
}

/* A row with no bit heads the options of one job. */
static const option all_options[] = {
    {.help = "Which rows"},
    {OPTION_KEY, "--key", "COL[,COL]", "the columns that identify a row", read_names, FIELD(key)},
    {OPTION_FROM, "--from", "BATCH", "Parquet, CSV or JSON Lines: a file, a directory, or -",
     read_text, FIELD(from)},
    {OPTION_WHERE, "--where", "COL=VALUE", "a value, or with != < <= > >= a limit; all must hold",
     read_where, 0},
    {OPTION_WHERE_SQL, "--where-sql", "SQL",
     "a condition for DuckDB, such as \"city in ('a', 'b')\"", read_repeated, FIELD(where_sql)},
    {OPTION_ROWS, "--rows", "LIST", "rows of one file by position from 0, such as 0,5-9",
     read_ranges, FIELD(rows)},
    {OPTION_NULLS_MATCH, "--nulls-match", .help = "a null in a key matches null"},
    {OPTION_INCLUDE, "--include", "GLOB", "keep to these files, as in train-*; may be repeated",
     read_repeated, FIELD(include)},

    {.help = "What to do"},
    {OPTION_SET, "--set", "COL=VALUE", "give a column this value; may be repeated", read_assignment,
     FIELD(set)},
    {OPTION_SET_NULL, "--set-null", "COL", "make a column null; may be repeated", read_null,
     FIELD(set)},
    {OPTION_SET_SQL, "--set-sql", "COL=SQL", "give a column what DuckDB computes from the row",
     read_formula, FIELD(set_sql)},
    {OPTION_INSERT_ONLY, "--insert-only", .help = "leave the rows that match as they are"},
    {OPTION_DELETE_MISSING, "--delete-missing",
     .help = "delete the rows whose key the batch lacks"},
    {OPTION_ADD_COLUMNS, "--add-columns", .help = "take in the columns and fields that PATH lacks"},
    {OPTION_CREATE, "--create", .help = "make PATH of the batch, if it does not exist"},
    {OPTION_PARTITION_BY, "--partition-by", "COL[,COL]", "the partitions of what --create makes",
     read_names, FIELD(partition_by)},
    {OPTION_REDACT, "--redact", "COL[=VALUE]",
     "keep the rows; null or replace these, parted by commas", read_redactions, FIELD(redact)},
    {OPTION_PURGE, "--purge",
     .help = "remove a bucket's old versions or a table's history for good"},
    {OPTION_ABSENT, "--absent", .help = "check instead that no trace of these keys is left"},

    {.help = "Change streams"},
    {OPTION_ENVELOPE, "--envelope", "NAME", "debezium: the batch is of its events, whole",
     read_text, FIELD(envelope)},
    {OPTION_ORDER_BY, "--order-by", "COL", "apply a key's events in the order of this column",
     read_text, FIELD(order_by)},
    {OPTION_OP, "--op", "COL", "the batch's column that marks a delete, as d or true does",
     read_text, FIELD(op)},
    {OPTION_REMEMBER_DELETES, "--remember-deletes", "TIME",
     "how long a delete keeps older events out (default: 7d)", read_duration,
     FIELD(remember_deletes)},

    {.help = "Reading the batch"},
    {OPTION_RENAME, "--rename", "OLD=NEW", "give a column of the batch this name; may be repeated",
     read_renaming, FIELD(renames)},
    {OPTION_DATE_ORDER, "--date-order", "ORDER", "dmy or mdy: how the batch means 03/04/2024",
     read_date_order, FIELD(dialect.date_order)},
    {OPTION_DECIMAL_MARK, "--decimal-mark", "MARK", "point or comma: how the batch means 1,234",
     read_decimal_mark, FIELD(dialect.decimal_mark)},
    {OPTION_ENCODING, "--encoding", "NAME", "of a batch that is not UTF-8, such as windows-1252",
     read_text, FIELD(dialect.encoding)},

    {.help = "The result"},
    {OPTION_DRY_RUN, "--dry-run", .help = "print the plan, and change nothing"},
    {OPTION_OUTPUT, "--output", "FILE", "write the result here, and leave the source alone",
     read_text, FIELD(output)},
    {OPTION_RECEIPT, "--receipt", "FILE", "write what was done and checked, as JSON", read_text,
     FIELD(receipt)},
    {OPTION_TARGET_SIZE, "--target-size", "SIZE", "of merged files (default: the table's, or 512M)",
     read_size, FIELD(target_size)},
    {OPTION_COMPRESSION_LEVEL, "--compression-level", "N",
     "of new zstd, gzip or brotli pages (default: as found)", read_level, FIELD(compression_level)},
    {OPTION_HASH_BITS, "--hash-bits", "N",
     "bits of a key's fingerprint; fewer is smaller and slower", read_hash_bits, FIELD(hash_bits)},
    {OPTION_JSON, "--json", .help = "print one JSON object"},

    {.help = "Tables"},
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

    {.help = "Running"},
    {OPTION_INDEX, "--index", "DIR", "where the index and journal live (default: PATH.pcow)",
     read_text, FIELD(index)},
    {OPTION_THREADS, "--threads", "N", "how many threads work (default: one for each core)",
     read_threads, FIELD(threads)},
    {OPTION_MEMORY, "--memory", "SIZE", "what a batch may take before it spills (default: 512M)",
     read_size, FIELD(limits.memory)},
    {OPTION_LIMIT, "--limit", "NAME=N", "a file's largest footer_size, page_size, columns or depth",
     read_limit, FIELD(limits)},
    {OPTION_HELP, "--help", .help = "print this help"},
};
static const option *const options_end = all_options + G_N_ELEMENTS(all_options);

const char *option_name(option_set options) {
    for (const option *each = all_options; each < options_end; each++)
        if (each->bit & options)
            return each->name;
    return "";
}

void options_print_help(option_set options) {
    enum { HELP_COLUMN = 20 };
    const char *heading = NULL; /* until it is printed */
    for (const option *each = all_options; each < options_end; each++) {
        if (!each->bit)
            heading = each->help;
        if (!(each->bit & options))
            continue;
        if (heading)
            print("\n%s:\n", heading);
        heading = NULL;
        g_autofree char *usage = g_strjoin(" ", each->name, each->value, NULL);
        const bool fits = strlen(usage) <= HELP_COLUMN;
        print("  %s%s%-*s %s\n", fits ? "" : usage, fits ? "" : "\n  ", HELP_COLUMN,
              fits ? usage : "", each->help);
    }
}

static pcow_status refuse_unknown(const char *flag, option_set options, pcow_error *error) {
    spelling search = {.typed = flag + strspn(flag, "-")};
    for (const option *each = all_options; each < options_end; each++)
        if (each->bit & options)
            spelling_consider(&search, each->name + strlen("--"));
    if (search.nearest)
        return WRONG(error, "unknown option %s; did you mean --%s?", flag, search.nearest);
    return WRONG(error, "unknown option %s", flag);
}

/* Two rows may have one flag, if no command takes both. */
pcow_status option_find(const char *flag, const char *command, option_set options,
                        const option **found, pcow_error *error) {
    const char *name = g_str_equal(flag, "-h") ? "--help" : flag;
    bool is_known = false;
    for (*found = all_options; *found < options_end; ++*found) {
        if (g_strcmp0((*found)->name, name) != 0)
            continue;
        if ((*found)->bit & options)
            return PCOW_OK;
        is_known = true;
    }
    if (is_known)
        return WRONG(error, "%s does not take %s", command, flag);
    return refuse_unknown(flag, options, error);
}
