/* pcow index build, status and lookup. */
#include "command.h"

#include <parquet_cow/dataset_index.h>

#define EVERY_INDEX_COMMAND \
    (OPTION_KEY | OPTION_INDEX | OPTIONS_OF_TABLE | OPTIONS_OF_RUN | OPTION_JSON)

static void put_state(json_out *out, const pcow_index_state *state) {
    json_array(out, "key");
    for (size_t i = 0; i < state->key_count; i++)
        json_text(out, NULL, state->key[i]);
    yajl_gen_array_close(out);
    json_text(out, "directory", state->directory);
    json_text(out, "damage", state->damage);
    JSON_FIELD(out, state, rows);
    JSON_FIELD(out, state, files);
    JSON_FIELD(out, state, files_by_bounds);
    JSON_FIELD(out, state, runs);
    JSON_FIELD(out, state, bytes);
    JSON_FIELD(out, state, files_added);
    JSON_FIELD(out, state, files_replaced);
    JSON_FIELD(out, state, files_removed);
}

static void print_state(const pcow_index_state *state) {
    print("index");
    for (size_t i = 0; i < state->key_count; i++) {
        print(i == 0 ? " of " : ",");
        print_name(state->key[i], 0);
    }
    print(" in ");
    print_name(state->directory, 0);
    if (state->damage) {
        print("\n  damaged, and must be built again: ");
        print_name(state->damage, 0);
        print("\n");
        return;
    }
    g_autofree char *size = g_format_size((guint64)state->bytes);
    print("\n  %lld row%s in %lld file%s; %s", COUNTED(state->rows), COUNTED(state->files), size);
    if (state->rows > 0)
        print(", or %.2f bytes a row", (double)state->bytes / (double)state->rows);
    if (state->files_added + state->files_replaced + state->files_removed == 0)
        print("\n  up to date\n");
    else
        print("\n  stale: others have added %lld file%s, replaced %lld and removed %lld\n",
              COUNTED(state->files_added), (long long)state->files_replaced,
              (long long)state->files_removed);
}

static void print_report(json_out *out, bool is_built, const pcow_index_report *report) {
    if (out) {
        if (is_built && report->index_count > 0)
            put_state(out, report->indexes[0]);
        json_array(out, "indexes");
        for (size_t i = 0; i < report->index_count; i++) {
            json_object(out, NULL);
            put_state(out, report->indexes[i]);
            yajl_gen_map_close(out);
        }
        yajl_gen_array_close(out);
        json_finish(out);
        return;
    }
    if (report->index_count == 0)
        print("there is no index; `pcow index build` makes one\n");
    for (size_t i = 0; i < report->index_count; i++)
        print_state(report->indexes[i]);
}

static pcow_status report_on_indexes(session *s, bool builds, pcow_error *error) {
    const GPtrArray *columns = s->asked->key;
    const pcow_key_options key = {sizeof key, columns->len ? STRINGS(columns) : NULL,
                                  .key_count = columns->len};
    const pcow_index_build_options options = {sizeof options, key.key, key.key_count,
                                              s->asked->hash_bits};
    TRY(session_open_dataset(s, error));
    pcow_index_report *report = NULL;
    TRY(builds ? pcow_dataset_index_build(s->dataset, &options, &report, error)
               : pcow_dataset_index_status(s->dataset, &key, &report, error));
    print_report(s->json, builds, report);
    pcow_index_report_free(report);
    return PCOW_OK;
}

static pcow_status check_build(const request *asked, pcow_error *error) {
    if (!request_has(asked, OPTION_KEY))
        return WRONG(error, "index build needs --key, to name the columns to index");
    return PCOW_OK;
}

static pcow_status run_build(session *s, pcow_error *error) {
    console_catch_signals();
    return report_on_indexes(s, true, error);
}

static pcow_status run_status(session *s, pcow_error *error) {
    return report_on_indexes(s, false, error);
}

/* The object of --json is printed in pieces, since a batch may match millions of rows. */
static pcow_status put_location(void *out, const pcow_location *location, pcow_error *error) {
    (void)error;
    json_object(out, NULL);
    JSON_FIELD(out, location, batch_row);
    json_text(out, "path", location->path);
    JSON_FIELD(out, location, row_group);
    JSON_FIELD(out, location, row);
    JSON_FIELD(out, location, row_in_group);
    json_object(out, "pages");
    for (size_t i = 0; i < location->column_count; i++)
        json_count(out, location->columns[i], location->pages[i]);
    yajl_gen_map_close(out);
    yajl_gen_map_close(out);
    json_flush(out);
    return PCOW_OK;
}

static pcow_status print_location(void *context, const pcow_location *location, pcow_error *error) {
    (void)error;
    ++*(int64_t *)context;
    print("key %lld: ", (long long)location->batch_row);
    print_name(location->path, 0);
    print(", row group %lld, row %lld\n  pages:", (long long)location->row_group,
          (long long)location->row);
    for (size_t i = 0; i < location->column_count; i++) {
        print(" ");
        print_name(location->columns[i], 0);
        print("=%lld", (long long)location->pages[i]);
    }
    print("\n");
    return PCOW_OK;
}

static pcow_status run_lookup(session *s, pcow_error *error) {
    input *batch = &s->batch;
    TRY(session_open_batch(s, BATCH_KEYS, error));
    if (s->json) {
        json_array(s->json, "rows");
        TRY(pcow_dataset_index_lookup(s->dataset, &batch->stream, &batch->key, put_location,
                                      s->json, error));
        yajl_gen_array_close(s->json);
        json_finish(s->json);
        return PCOW_OK;
    }
    int64_t count = 0;
    TRY(pcow_dataset_index_lookup(s->dataset, &batch->stream, &batch->key, print_location, &count,
                                  error));
    if (count == 0)
        note("no row matched");
    return PCOW_OK;
}

const command index_build_command = {
    .name = "index build",
    .summary = "index a key, so that its rows are found without a scan",
    .usage = "PATH --key COL[,COL]",
    .details =
        "Builds the index of a key. From then on commands use it, and edits keep it in step.",
    .options = EVERY_INDEX_COMMAND | OPTION_HASH_BITS,
    .writes = true,
    .check = check_build,
    .run = run_build,
};

const command index_status_command = {
    .name = "index status",
    .summary = "tell whether the indexes are sound and up to date",
    .usage = "PATH [--key COL[,COL]]",
    .details = "Checks one index, or all, against its checksums and the data's files.",
    .options = EVERY_INDEX_COMMAND,
    .run = run_status,
};

const command index_lookup_command = {
    .name = "index lookup",
    .summary = "print the file, row group, row and pages of keys",
    .usage = "PATH --key COL[,COL] --from BATCH\n"
             "PATH --where COL=VALUE...",
    .details = "Prints where each row that matches lies, with its page in every column.",
    .options = EVERY_INDEX_COMMAND | OPTION_FROM | OPTIONS_OF_TEXT | OPTION_WHERE,
    .check = usage_check_keys,
    .run = run_lookup,
};
