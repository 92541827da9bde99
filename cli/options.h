/* The options of all commands. options.c has a row for each. */
#ifndef PCOW_CLI_OPTIONS_H
#define PCOW_CLI_OPTIONS_H

#include "option_values.h"

/* Each option is a bit, so that a command can list those that it takes. */
typedef uint64_t option_set;
#define OPTION_BIT(number) ((option_set)1 << (number))

#define OPTION_KEY OPTION_BIT(0)
#define OPTION_FROM OPTION_BIT(1)
#define OPTION_WHERE OPTION_BIT(2)
#define OPTION_SET OPTION_BIT(3)
#define OPTION_SET_NULL OPTION_BIT(4)
#define OPTION_ROWS OPTION_BIT(5)
#define OPTION_ORDER_BY OPTION_BIT(6)
#define OPTION_OP OPTION_BIT(7)
#define OPTION_OUTPUT OPTION_BIT(8)
#define OPTION_DRY_RUN OPTION_BIT(9)
#define OPTION_INDEX OPTION_BIT(10)
#define OPTION_THREADS OPTION_BIT(11)
#define OPTION_JSON OPTION_BIT(12)
#define OPTION_HELP OPTION_BIT(13)
#define OPTION_HASH_BITS OPTION_BIT(14)
#define OPTION_DATE_ORDER OPTION_BIT(15)
#define OPTION_DECIMAL_MARK OPTION_BIT(16)
#define OPTION_ENCODING OPTION_BIT(17)
#define OPTION_REDACT OPTION_BIT(18)
#define OPTION_RECEIPT OPTION_BIT(19)
#define OPTION_ABSENT OPTION_BIT(20)
#define OPTION_PURGE OPTION_BIT(21)
#define OPTION_LIMIT OPTION_BIT(22)
#define OPTION_REMEMBER_DELETES OPTION_BIT(23)
#define OPTION_CATALOG OPTION_BIT(24)
#define OPTION_PROPERTY OPTION_BIT(25)
#define OPTION_CREATION OPTION_BIT(26) /* a new table's location and properties */
#define OPTION_PARTITION_TYPE OPTION_BIT(27)
#define OPTION_NEW_TABLE OPTION_BIT(28) /* no flag: its name follows the path */
#define OPTION_BRANCH OPTION_BIT(29)
#define OPTION_TARGET_SIZE OPTION_BIT(30)
#define OPTION_WHERE_SQL OPTION_BIT(31)
#define OPTION_SET_SQL OPTION_BIT(32)
#define OPTION_ENVELOPE OPTION_BIT(33)
#define OPTION_CREATE OPTION_BIT(34)
#define OPTION_PARTITION_BY OPTION_BIT(35)
#define OPTION_ADD_COLUMNS OPTION_BIT(36)
#define OPTION_INSERT_ONLY OPTION_BIT(37)
#define OPTION_DELETE_MISSING OPTION_BIT(38)
#define OPTION_NULLS_MATCH OPTION_BIT(39)
#define OPTION_INCLUDE OPTION_BIT(40)
#define OPTION_RENAME OPTION_BIT(41)
#define OPTION_COLUMN_NAMES OPTION_BIT(52) /* no flags: these two follow the path */
#define OPTION_COLUMN_PAIRS OPTION_BIT(53)
#define OPTION_COMPRESSION_LEVEL OPTION_BIT(60)

#define OPTION_MEMORY OPTION_BIT(57)

#define OPTIONS_OF_CATALOG (OPTION_CATALOG | OPTION_PROPERTY)
#define OPTIONS_OF_TABLE (OPTIONS_OF_CATALOG | OPTION_BRANCH)
#define OPTIONS_OF_SQL (OPTION_WHERE_SQL | OPTION_SET_SQL)
#define OPTIONS_OF_RUN (OPTION_THREADS | OPTION_LIMIT)
#define OPTIONS_OF_TEXT (OPTION_RENAME | OPTION_DATE_ORDER | OPTION_DECIMAL_MARK | OPTION_ENCODING)

typedef struct option {
    option_set bit;
    const char *name;
    const char *value; /* what help calls it; NULL when the option takes none */
    const char *help;
    option_reader *read;
    size_t field; /* of the request */
} option;

/* The option of this flag. It fails unless that is among the command's `options`. */
pcow_status option_find(const char *flag, const char *command, option_set options,
                        const option **found, pcow_error *error);

/* The flag of the first of these options. */
const char *option_name(option_set options);

/* Prints a line of help for each of these options, under the heading of its job. */
void options_print_help(option_set options);

#endif
