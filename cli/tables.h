/* Tables of Delta Lake and Iceberg. Their formats are in Python, so pcow hands such work over to
 * pcow-table, which runs the same program with a host. */
#ifndef PCOW_CLI_TABLES_H
#define PCOW_CLI_TABLES_H

#include "command.h"

struct table_host {
    void *context;
    /* Sets the request's path, storage and table to those of the table that it names. */
    pcow_status (*open)(void *context, request *asked, pcow_error *error);
    /* Gives the text of its report, which stays the host's. */
    pcow_status (*migrate)(void *context, const request *asked, const char **report,
                           pcow_error *error);
};

/* With a host, opens the table. With none, runs pcow-table with these arguments in place of this
 * process if the request is for a table, and else does nothing. */
pcow_status tables_prepare(const command *chosen, request *asked, char **arguments,
                           pcow_error *error);

#endif
