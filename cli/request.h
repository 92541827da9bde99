/* What the user asked for: a command's arguments, parsed. */
#ifndef PCOW_CLI_REQUEST_H
#define PCOW_CLI_REQUEST_H

#include "batch/text.h"
#include "options.h"

#include <parquet_cow/condition.h>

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
    option_set given;
    option_set takes; /* those of its command */
    const char *path;
    const char *name; /* the path as it was given, which for a table becomes its directory */
    GPtrArray *key;
    const char *from;
    text_dialect dialect;
    assignments renames;
    GPtrArray *include;
    assignments where;    /* those with "=", whose names end with any other sign: "fare>" */
    assignments strictly; /* those with "<", ">" or "<>", likewise; the last ends with "!" */
    GPtrArray *where_sql;
    assignments set_sql;
    assignments set;
    assignments redact;
    GArray *rows; /* of row_range */
    const char *order_by;
    const char *op;
    const char *envelope;
    GPtrArray *partition_by;
    int64_t remember_deletes; /* as the library takes it */
    const char *output;
    const char *receipt;
    const char *index;
    size_t threads;
    pcow_limits limits;
    int64_t compression_level;
    size_t hash_bits;
    uint64_t target_size;
    const char *catalog;
    const char *branch;
    GPtrArray *properties; /* NAME=VALUE */
    const char *new_table;
    const char *location;
    GPtrArray *table_properties;
    assignments partition_types;
    assignments columns; /* those that follow the path */

    /* These are not parsed, but found. */
    const table_host *host; /* NULL but in pcow-table */
    const pcow_table_format *table;
    pcow_storage *storage;
    const pcow_expression *predicate; /* the host's, for the options in SQL */
    const pcow_expression *computed;
} request;

/* Reads the arguments after a command's name, which end with NULL and must outlive the request.
 * A failure is wrong usage. Clear the request in either case. */
pcow_status request_parse(const char *command, option_set options, char **arguments, request *asked,
                          pcow_error *error);

void request_clear(request *asked);

static inline bool ends_in_sign(const char *name) {
    return strlen(name) > 1 && strchr("!<>", name[strlen(name) - 1]);
}

/* Whether it has SQL, or a --where that looks like a comparison. */
bool request_may_compare(const request *asked);

/* The library opens or refuses such a path. */
static inline bool is_url(const char *path) {
    const char *colon = strchr(path, ':');
    return g_str_has_prefix(path, "file:/") ||
           (g_uri_peek_scheme(path) && colon && g_str_has_prefix(colon, "://"));
}

/* Whether any of these options was given. */
static inline bool request_has(const request *asked, option_set options) {
    return (asked->given & options) != 0;
}

static inline bool names_include(GPtrArray *names, const char *name) {
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

#endif
