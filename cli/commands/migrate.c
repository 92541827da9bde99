/* pcow migrate. */
#include "command.h"
#include "program.h"

static pcow_status check_migrate(const request *asked, pcow_error *error) {
    if (!asked->new_table || !asked->catalog)
        return WRONG(error, "migrate needs the new table's name, and --catalog");
    return PCOW_OK;
}

static pcow_status run_migrate(session *s, pcow_error *error) {
    const char *report = NULL;
    TRY(s->asked->host->migrate(s->asked->host->context, s->asked, &report, error));
    print("%s\n", report);
    return PCOW_OK;
}

const command migrate_command = {
    .name = "migrate",
    .summary = "turn a Delta table or a Hive directory into an Iceberg table",
    .usage = "PATH NAME --catalog NAME",
    .details = "Makes a table, such as lake.trips, from the live files of PATH, which is left\n"
               "alone. Running it again resumes a run that was cut short.",
    .options = OPTION_NEW_TABLE | OPTION_CREATION | OPTION_PARTITION_TYPE | OPTIONS_OF_CATALOG |
               OPTIONS_OF_RUN | OPTION_JSON,
    .writes = true,
    .check = check_migrate,
    .run = run_migrate,
};
