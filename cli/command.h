/* A command of pcow. program.c lists them all. */
#ifndef PCOW_CLI_COMMAND_H
#define PCOW_CLI_COMMAND_H

#include "session.h"
#include "usage.h"

typedef struct command {
    const char *name;    /* one word, or two */
    const char *summary; /* for the list of commands */
    const char *usage;   /* its forms, one on each line */
    const char *details;
    option_set options;
    bool writes; /* success means that something may have changed on disk */
    /* Optional. Fails when the options do not go together, which is wrong usage. */
    pcow_status (*check)(const request *asked, pcow_error *error);
    pcow_status (*run)(session *s, pcow_error *error);
} command;

extern const command update_command;
extern const command upsert_command;
extern const command delete_command;
extern const command forget_command;
extern const command compact_command;
extern const command columns_add_command;
extern const command columns_drop_command;
extern const command columns_rename_command;
extern const command get_command;
extern const command inspect_command;
extern const command verify_command;
extern const command index_build_command;
extern const command index_status_command;
extern const command index_lookup_command;
extern const command recover_command;
extern const command migrate_command;

/* With a host, opens the table and reads the SQL. With none, runs pcow-table with these arguments
 * in place of this process if the request has either, and else does nothing. */
pcow_status tables_prepare(const command *chosen, request *asked, char **arguments,
                           pcow_error *error);

#endif
