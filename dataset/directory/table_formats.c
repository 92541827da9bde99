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
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) names = {0};
    const char *log = pcow_join(&arena, directory, format->entry);
    PCOW_TRY(pcow_arena_status(&arena, error));
    bool is_table = false, is_denied = false;
    PCOW_TRY(mark ? pcow_read_names(storage, log, (pcow_query){.is_denied = &is_denied}, &arena,
                                    &names, error)
                  : pcow_look_for_directory(storage, log, &is_table, &is_denied, error));
    PCOW_EACH (const char *, name, names)
        is_table |= mark && strstr(*name, mark);
    if (!is_table)
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, directory, PCOW_UNSUPPORTED,
                             "this is %s: only its log knows which files are live, and replacing "
                             "them in place would corrupt it; change it through %s",
                             format->name, format->right_way);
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
    PCOW_AUTO(pcow_arena) arena = {0};
    while (!pcow_is_top(path)) {
        path = pcow_parent_of(&arena, path);
        PCOW_TRY(pcow_arena_status(&arena, error));
        for (size_t i = 0; i < PCOW_COUNT_OF(FORMATS); i++)
            PCOW_TRY(refuse(storage, path, &FORMATS[i], error));
    }
    return PCOW_OK;
}
