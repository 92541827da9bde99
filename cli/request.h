/* What the user asked for: a command's arguments, parsed. */
#ifndef PCOW_CLI_REQUEST_H
#define PCOW_CLI_REQUEST_H

#include "batch/text.h"

#include <parquet_cow/dataset.h>

/* Each option is a bit, so that a command can list those that it takes. */
enum {
    OPTION_KEY = 1 << 0,
    OPTION_FROM = 1 << 1,
    OPTION_WHERE = 1 << 2,
    OPTION_SET = 1 << 3,
    OPTION_SET_NULL = 1 << 4,
    OPTION_ROWS = 1 << 5,
    OPTION_ORDER_BY = 1 << 6,
    OPTION_OP = 1 << 7,
    OPTION_OUTPUT = 1 << 8,
    OPTION_DRY_RUN = 1 << 9,
    OPTION_INDEX = 1 << 10,
    OPTION_THREADS = 1 << 11,
    OPTION_JSON = 1 << 12,
    OPTION_HELP = 1 << 13,
    OPTION_HASH_BITS = 1 << 14,
    OPTION_DATE_ORDER = 1 << 15,
    OPTION_DECIMAL_MARK = 1 << 16,
    OPTION_ENCODING = 1 << 17,
    OPTION_REDACT = 1 << 18,
    OPTION_RECEIPT = 1 << 19,
    OPTION_ABSENT = 1 << 20,
    OPTION_PURGE = 1 << 21,
    OPTION_LIMIT = 1 << 22,
    OPTION_REMEMBER_DELETES = 1 << 23,
    OPTION_CATALOG = 1 << 24,
    OPTION_PROPERTY = 1 << 25,
    OPTION_CREATION = 1 << 26, /* a new table's location and properties */
    OPTION_PARTITION_TYPE = 1 << 27,
    OPTION_NEW_TABLE = 1 << 28, /* no flag: its name follows the path */
    OPTION_BRANCH = 1 << 29,
    OPTION_TARGET_SIZE = 1 << 30,

    OPTIONS_OF_CATALOG = OPTION_CATALOG | OPTION_PROPERTY,
    OPTIONS_OF_TABLE = OPTIONS_OF_CATALOG | OPTION_BRANCH,
    OPTIONS_OF_RUN = OPTION_THREADS | OPTION_LIMIT,
    OPTIONS_OF_TEXT = OPTION_DATE_ORDER | OPTION_DECIMAL_MARK | OPTION_ENCODING
};

/* An array of strings as the library takes it. */
#define STRINGS(array) ((const char *const *)(array)->pdata)

/* Columns, each with a value as text, or NULL for null. */
typedef struct assignments {
    GPtrArray *columns;
    GPtrArray *values;
} assignments;

typedef struct row_range {
    int64_t first;
    int64_t last;
} row_range;

typedef struct table_host table_host;

/* The text of an option that was not given is NULL, and its list is empty. */
typedef struct request {
    unsigned given; /* the options' bits */
    const char *path;
    const char *name; /* the path as it was given, which for a table becomes its directory */
    GPtrArray *key;
    const char *from;
    text_dialect dialect;
    assignments where;
    assignments set;
    assignments redact;
    GArray *rows; /* of row_range */
    const char *order_by;
    const char *op;
    int64_t remember_deletes; /* as the library takes it */
    const char *output;
    const char *receipt;
    const char *index;
    size_t threads;
    pcow_limits limits;
    size_t hash_bits;
    uint64_t target_size;
    const char *catalog;
    const char *branch;
    GPtrArray *properties; /* NAME=VALUE */
    const char *new_table;
    const char *location;
    GPtrArray *table_properties;
    assignments partition_types;

    /* These are not parsed, but found. */
    const table_host *host; /* NULL but in pcow-table */
    const pcow_table_format *table;
    pcow_storage *storage;
} request;

/* Reads the arguments after a command's name, which end with NULL and must outlive the request.
 * A failure is wrong usage. Clear the request in either case. */
pcow_status request_parse(const char *command, unsigned options, char **arguments, request *asked,
                          pcow_error *error);

void request_clear(request *asked);

/* The library opens or refuses such a path. */
static inline bool is_url(const char *path) {
    const char *colon = strchr(path, ':');
    return g_str_has_prefix(path, "file:/") ||
           (g_uri_peek_scheme(path) && colon && g_str_has_prefix(colon, "://"));
}

/* Whether any of these options was given. */
static inline bool request_has(const request *asked, unsigned options) {
    return (asked->given & options) != 0;
}

/* The flag of the first of these options. */
const char *option_name(unsigned options);

/* Prints a line of help for each of these options. */
void options_print_help(unsigned options);

static inline bool names_include(GPtrArray *names, const char *name) {
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

#endif
