/* The whole command line. pcow runs it alone, and pcow-table inside Python. */
#ifndef PCOW_CLI_PROGRAM_H
#define PCOW_CLI_PROGRAM_H

#include "request.h"

/* What is in Python: the formats of Delta Lake and Iceberg, and DuckDB. */
struct table_host {
    void *context;
    /* Sets the request's path, storage and table to those of the table that it names. */
    pcow_status (*open)(void *context, request *asked, pcow_error *error);
    /* Gives the text of its report, which stays the host's. */
    pcow_status (*migrate)(void *context, const request *asked, const char **report,
                           pcow_error *error);
    /* Sets the request's `predicate` and `computed`. With `is_discreet`, their errors show no
     * value. */
    pcow_status (*read_sql)(void *context, request *asked, bool is_discreet, pcow_error *error);
};

/* `arguments` are as main has them. `host` may be NULL. Gives the exit status. */
int program_run(char **arguments, const table_host *host);

#endif
