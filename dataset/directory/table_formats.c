#include "dataset/directory/table_formats.h"

#include <unistd.h>

#include "dataset/directory/filesystem.h"
#include "dataset/directory/objects.h"
#include "dataset/table/paths.h"

typedef struct table_format {
    const char *entry;
    const char *inner_mark; /* part of a name that the entry must hold too, or NULL */
    const char *name;
    const char *right_way;
} table_format;

static const table_format FORMATS[] = {
    {"_delta_log", NULL, "a Delta Lake table", "pcow-table or parquet_cow.delta"},
    {"metadata", ".metadata.json", "an Iceberg table", "pcow-table or parquet_cow.iceberg"},
    {".hoodie", NULL, "a Hudi table", "a Hudi writer"},
    {"_spark_metadata", NULL, "the output of a Spark stream", "Spark"},
};

static pcow_status find_local_log(const char *log, const char *mark, pcow_arena *arena, bool *found,
                                  pcow_error *error) {
    PCOW_TRY(pcow_has_file(NULL, log, found, error));
    if (!*found || !mark)
        return PCOW_OK;
    *found = false;
    if (access(pcow_join(arena, log, "."), R_OK) != 0)
        return PCOW_OK;
    pcow_buffer names = {0};
    const pcow_status status = pcow_read_directory(NULL, log, arena, &names, error);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(char *, names); i++)
        *found |= strstr(PCOW_ITEMS(char *, names)[i], mark) != NULL;
    pcow_buffer_free(&names);
    return status;
}

/* As with a local directory, a log that we may not list is taken to be absent. */
static pcow_status find_log_in_s3(pcow_storage *storage, const char *log, const char *mark,
                                  pcow_arena *arena, bool *found, pcow_error *error) {
    pcow_buffer entries = {0};
    const pcow_s3_query query = {.is_shallow = true, .enough = mark ? 0 : 1, .may_be_denied = true};
    const pcow_status status = pcow_list_below(storage, log, query, arena, &entries, error);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_s3_entry, entries); i++)
        *found |= !mark || strstr(PCOW_ITEMS(pcow_s3_entry, entries)[i].name, mark);
    pcow_buffer_free(&entries);
    return status;
}

static pcow_status refuse(pcow_storage *storage, const char *directory, const table_format *format,
                          pcow_error *error) {
    pcow_arena arena = {0};
    const char *log = pcow_join(&arena, directory, format->entry);
    bool is_table = false;
    pcow_status status = PCOW_OK;
    if (pcow_is_s3(log))
        status = find_log_in_s3(storage, log, format->inner_mark, &arena, &is_table, error);
    else
        status = find_local_log(log, format->inner_mark, &arena, &is_table, error);
    if (status == PCOW_OK)
        status = pcow_arena_status(&arena, error);
    pcow_arena_free(&arena);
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
    while (status == PCOW_OK && strlen(path) > 1 && !pcow_is_bucket(path)) {
        path = pcow_parent_of(&arena, path);
        status = pcow_arena_status(&arena, error);
        for (size_t i = 0; status == PCOW_OK && i < PCOW_COUNT_OF(FORMATS); i++)
            status = refuse(storage, path, &FORMATS[i], error);
    }
    pcow_arena_free(&arena);
    return status;
}
