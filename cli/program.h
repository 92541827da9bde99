/* The whole command line. pcow runs it alone, and pcow-table inside Python. */
#ifndef PCOW_CLI_PROGRAM_H
#define PCOW_CLI_PROGRAM_H

#include "tables.h"

/* `arguments` are as main has them. `host` may be NULL. Gives the exit status. */
int program_run(char **arguments, const table_host *host);

#endif
