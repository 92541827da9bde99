/* Compaction: finds the bins, merges each on a thread, and commits as any change does. */
#include "parquet_cow/compact.h"

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/compact/merge.h"

/* One attempt. A bin has a result for each of its files, and the first of those is written. */
typedef struct compaction {
    pcow_call call;
    pcow_index_set *indexes;
    pcow_buffer bins;
    size_t *first_results; /* by bin */
    pcow_delivery delivery;
} compaction;

static void compaction_free(compaction *c) {
    pcow_delivery_end(&c->delivery);
    pcow_buffer_free(&c->bins);
    pcow_index_set_close(c->indexes);
    pcow_call_end(&c->call);
}

/* A directory's file stays when it is empty, because it may alone still know the schema. */
static pcow_status name_results(compaction *c, const pcow_bin *bin, pcow_file_result *results,
                                pcow_error *error) {
    const bool is_written = bin->rows > 0 || !c->call.listing.format;
    const pcow_data_file **others = PCOW_NEW(&c->call.arena, const pcow_data_file *, bin->count);
    PCOW_TRY_MEMORY(others, error);
    results[0] = (pcow_file_result){.file = bin->files->file,
                                    .is_removed = !is_written,
                                    .takes_rows = true,
                                    .merged = {others, bin->count - 1}};
    for (size_t i = 1; i < bin->count; i++) {
        others[i - 1] = bin->files[i].file;
        results[i] =
            (pcow_file_result){.file = bin->files[i].file,
                               .is_removed = true,
                               .rows.merged_into = is_written ? results->file->path : NULL};
    }
    return PCOW_OK;
}

static pcow_status write_bin(void *context, size_t index, pcow_error *error) {
    compaction *c = context;
    const size_t result = c->first_results[index];
    if (c->delivery.results[result].is_removed)
        return PCOW_OK;
    PCOW_TRY(pcow_pool_progress(c->call.pool, "writing files", index,
                                PCOW_ITEM_COUNT(pcow_bin, c->bins), error));
    PCOW_TRY(pcow_merge_bin(&c->delivery, result, &PCOW_ITEMS(pcow_bin, c->bins)[index], error));
    return pcow_delivery_seal(&c->delivery, result, NULL, error);
}

static pcow_status deliver(compaction *c, pcow_destination destination, pcow_change_report **report,
                           pcow_error *error) {
    const pcow_bin *bins = PCOW_ITEMS(pcow_bin, c->bins);
    const size_t count = PCOW_ITEM_COUNT(pcow_bin, c->bins);
    size_t *firsts = c->first_results = PCOW_NEW(&c->call.arena, size_t, count + 1);
    PCOW_TRY_MEMORY(firsts, error);
    for (size_t i = 0; i < count; i++)
        firsts[i + 1] = firsts[i] + bins[i].count;
    PCOW_TRY(
        pcow_delivery_begin(&c->delivery, &c->call, destination, c->indexes, firsts[count], error));
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(name_results(c, &bins[i], &c->delivery.results[firsts[i]], error));
    PCOW_TRY(pcow_delivery_place(&c->delivery, error));
    PCOW_TRY(pcow_pool_for(c->call.pool, count, write_bin, c, error));
    return pcow_delivery_finish(&c->delivery, &(pcow_change_report){0}, false, report, error);
}

static pcow_status attempt(const pcow_dataset *dataset, const pcow_compact_options *options,
                           pcow_redo *redo, pcow_change_report **report, pcow_error *error) {
    pcow_destination destination = {.dry_run = options->dry_run, .redo = redo};
    pcow_purpose purpose;
    PCOW_TRY(pcow_destination_settle(&destination, dataset, &purpose, error));
    PCOW_AUTO(compaction) c = {.call = {dataset, purpose, .operation = PCOW_TABLE_COMPACT}};
    PCOW_TRY(pcow_call_enter(&c.call, error));
    PCOW_TRY(pcow_call_open_indexes(&c.call, &c.indexes, error));
    const uint64_t size = options->target_size ? options->target_size : c.call.listing.file_size;
    PCOW_TRY(pcow_find_bins(&c.call, size ? size : PCOW_TARGET_SIZE_DEFAULT, &c.bins, error));
    return deliver(&c, destination, report, error);
}

pcow_status pcow_dataset_compact(pcow_dataset *dataset, const pcow_compact_options *options,
                                 pcow_change_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    pcow_compact_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    if (!dataset->path || pcow_is_part(dataset))
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "only a dataset with a path can be compacted, and no part of one");
    pcow_redo redo = {0};
    pcow_status status;
    do {
        status = attempt(dataset, &ours, &redo, report, error);
    } while (pcow_redo_again(&redo, dataset, status));
    return status;
}
