#include "dataset/table/listing.h"

#include <stdlib.h>

#include "base/names.h"
#include "dataset/table/paths.h"

static int compare_files(const void *a, const void *b) {
    return strcmp(((const pcow_data_file *)a)->name, ((const pcow_data_file *)b)->name);
}

pcow_status pcow_listing_sort(pcow_listing *listing, pcow_error *error) {
    if (listing->arena.failed || listing->file_list.failed)
        return PCOW_OUT_OF_MEMORY(error);
    pcow_data_file *files = listing->files = PCOW_ITEMS(pcow_data_file, listing->file_list);
    listing->file_count =
        PCOW_ITEM_COUNT(pcow_data_file, listing->file_list) - listing->other_count;
    if (!files)
        return PCOW_OK;
    qsort(files, listing->file_count, sizeof *files, compare_files);
    for (size_t i = 1; i < listing->file_count; i++)
        if (compare_files(&files[i - 1], &files[i]) == 0)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "%s is listed twice", files[i].name);
    return PCOW_OK;
}

size_t pcow_split_partitions(const char *name, pcow_arena *arena, const char **columns,
                             const char **values, size_t room) {
    size_t count = 0;
    for (const char *end; (end = strchr(name, '/')); name = end + 1) {
        const char *equals = memchr(name, '=', (size_t)(end - name));
        if (!equals || equals == name)
            continue;
        if (count < room) {
            const char *value = equals + 1;
            columns[count] = pcow_unescape(arena, pcow_bytes_of(name, (size_t)(equals - name)));
            values[count] = pcow_unescape(arena, pcow_bytes_of(value, (size_t)(end - value)));
        }
        count++;
    }
    return count;
}

void pcow_listing_free(pcow_listing *listing) {
    pcow_buffer_free(&listing->states);
    pcow_buffer_free(&listing->file_list);
    pcow_arena_free(&listing->arena);
}

const pcow_data_file *pcow_listing_find(const pcow_listing *listing, const char *name) {
    const pcow_data_file wanted = {.name = name};
    if (!listing->files)
        return NULL;
    return bsearch(&wanted, listing->files, listing->file_count, sizeof wanted, compare_files);
}

size_t pcow_partition_column(const pcow_listing *listing, const char *name) {
    return pcow_name_find(listing->partition_columns, listing->partition_column_count, name);
}
