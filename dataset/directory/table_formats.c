#include "dataset/directory/table_formats.h"

#include "dataset/table/paths.h"
#include "io/listing.h"

typedef struct table_format {
    const char *entry;
    const char *inner_mark; /* part of a name that the entry must hold too, or NULL */
    const char *name;
    const char *right_way;
} table_format;

static const table_format FORMATS[] = {
    {"_delta_log", NULL, "a Delta Lake table", "pcow on its root or parquet_cow.delta"},
    {"metadata", ".metadata.json", "an Iceberg table", "pcow --catalog or parquet_cow.iceberg"},
    {".hoodie", NULL, "a Hudi table", "a Hudi writer"},
    {"_spark_metadata", NULL, "the output of a Spark stream", "Spark"},
};

static pcow_status refuse(pcow_storage *storage, const char *directory, const table_format *format,
                          pcow_error *error) {
    /* A log that we may not list is taken to be absent, unless its name alone shows. */
    const char *mark = format->inner_mark;
    pcow_glance g = {0};
    const char *log = pcow_join(&g.arena, directory, format->entry);
    bool is_table = false;
    pcow_status status = pcow_arena_status(&g.arena, error);
    if (status == PCOW_OK)
        status = mark ? pcow_glance_at(storage, log, &g, error)
                      : pcow_look_for_directory(storage, log, &is_table, &g.is_denied, error);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(char *, g.names); i++)
        is_table |= mark && strstr(PCOW_ITEMS(const char *, g.names)[i], mark);
    pcow_glance_free(&g);
    if (status == PCOW_OK && is_table)
        status = PCOW_FAIL(error, PCOW_UNSUPPORTED,
                           "this is %s: only its log knows which files are live, and replacing "
                           "them in place would corrupt it; change it through %s",
                           format->name, format->right_way);
    return pcow_in_file(status, error, directory);
}

pcow_status pcow_refuse_table_entry(pcow_storage *storage, const char *directory, const char *entry,
                                    pcow_error *error) {
    for (size_t i = 0; i < PCOW_COUNT_OF(FORMATS); i++)
        if (strcmp(entry, FORMATS[i].entry) == 0)
            return refuse(storage, directory, &FORMATS[i], error);
    return PCOW_OK;
}

pcow_status pcow_refuse_enclosing_table(pcow_storage *storage, const char *path,
                                        pcow_error *error) {
    pcow_arena arena = {0};
    pcow_status status = PCOW_OK;
    while (status == PCOW_OK && !pcow_is_top(path)) {
        path = pcow_parent_of(&arena, path);
        status = pcow_arena_status(&arena, error);
        for (size_t i = 0; status == PCOW_OK && i < PCOW_COUNT_OF(FORMATS); i++)
            status = refuse(storage, path, &FORMATS[i], error);
    }
    pcow_arena_free(&arena);
    return status;
}
