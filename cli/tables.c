/* pcow hands work on a table, or with SQL, over to pcow-table, which runs the same program with a
 * host. */
#include "command.h"
#include "program.h"

#include <errno.h>
#include <parquet_cow/storage.h>
#include <unistd.h>

static pcow_status stop_at_first(void *context, const pcow_object *object, pcow_error *error) {
    (void)context, (void)object, (void)error;
    return PCOW_CANCELLED;
}

/* A failure is left to the command, which meets it again. The library changes no table's files. */
static bool has_delta_log(const request *asked) {
    g_autofree char *log = g_build_path("/", asked->path, "_delta_log/", NULL);
    if (!is_url(log))
        return g_file_test(log, G_FILE_TEST_IS_DIR);
    return pcow_storage_list(asked->storage, log, true, stop_at_first, NULL, NULL) ==
           PCOW_CANCELLED;
}

static pcow_status hand_over(const request *asked, bool is_table, char **arguments,
                             pcow_error *error) {
    arguments[0] = "pcow-table";
    execvp(arguments[0], arguments);
    if (!is_table)
        return FAIL(error, PCOW_UNSUPPORTED, NULL,
                    "%s needs pcow-table on the PATH (%s): pip install 'parquet_cow[sql]'",
                    option_name(asked->given & OPTIONS_OF_SQL), g_strerror(errno));
    return FAIL(error, PCOW_UNSUPPORTED, asked->path,
                "%s table needs pcow-table on the PATH (%s): pip install 'parquet_cow[%s]'",
                asked->catalog ? "an Iceberg" : "a Delta Lake", g_strerror(errno),
                asked->catalog ? "iceberg" : "delta");
}

/* Work on one object needs no listing, and is not to pay for one. */
static bool is_one_object(const command *chosen, const request *asked) {
    return (chosen == &inspect_command || request_has(asked, OPTION_ROWS)) && is_url(asked->path) &&
           g_str_has_suffix(asked->path, ".parquet");
}

pcow_status tables_prepare(const command *chosen, request *asked, char **arguments,
                           pcow_error *error) {
    if (asked->branch && !asked->catalog)
        return FAIL(error, PCOW_UNSUPPORTED, asked->path,
                    "--branch takes an Iceberg table, with --catalog");
    const bool has_sql = request_has(asked, OPTIONS_OF_SQL);
    if (has_sql && asked->host)
        TRY(asked->host->read_sql(asked->host->context, asked, chosen == &forget_command, error));
    if ((!asked->host || has_sql) && !request_has(asked, OPTIONS_OF_TABLE) &&
        (is_one_object(chosen, asked) || !has_delta_log(asked)))
        return has_sql && !asked->host ? hand_over(asked, false, arguments, error) : PCOW_OK;
    if (chosen == &recover_command)
        return FAIL(error, PCOW_UNSUPPORTED, asked->path,
                    "recover takes no table, whose commits are whole or absent: see its history");
    if (request_has(asked, OPTION_ROWS) || (asked->output && chosen != &get_command))
        return FAIL(error, PCOW_UNSUPPORTED, asked->path, "%s takes one file, and this is a table",
                    request_has(asked, OPTION_ROWS) ? "--rows" : "--output");
    if (!asked->host)
        return hand_over(asked, true, arguments, error);
    return asked->new_table ? PCOW_OK : asked->host->open(asked->host->context, asked, error);
}
