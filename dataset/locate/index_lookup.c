/* Tells the file, row group, row and pages of each row that has one of a batch's keys. */
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/locate/index_key.h"
#include "dataset/locate/locate.h"
#include "page/chunk.h"
#include "parquet_cow/dataset_index.h"

/* Pages are worked out for so many rows and columns at a time. */
enum { CELLS_AT_ONCE = 1 << 20 };

typedef struct lookup {
    pcow_location_fn on_location;
    void *context;
    pcow_input input;
    pcow_call call;
    pcow_index_set *indexes;
    pcow_located located;
} lookup;

/* Some matches in one row group. */
typedef struct stretch {
    pcow_workspaces *workspaces;
    const pcow_file *file;
    size_t group;
    size_t count;
    int64_t *rows;  /* in the group */
    int64_t *pages; /* by row, then by leaf */
} stretch;

static pcow_status find_pages(void *context, size_t leaf, pcow_error *error) {
    const stretch *s = context;
    const pcow_footer *footer = &s->file->footer;
    pcow_workspace *workspace = pcow_workspace_take(s->workspaces);
    pcow_chunk chunk = {0};
    pcow_status status =
        workspace ? pcow_chunk_open(&chunk, &s->file->source, footer, s->group, leaf, error)
                  : PCOW_OUT_OF_MEMORY(error);
    if (status == PCOW_OK)
        status = pcow_chunk_find_rows(&chunk, s->rows, s->count, workspace, error);
    for (size_t i = 0; status == PCOW_OK && i < s->count; i++) {
        size_t page = pcow_chunk_run_of(&chunk, s->rows[i]);
        while (page + 1 < chunk.page_count &&
               chunk.pages[page].first_row + (int64_t)chunk.pages[page].rows <= s->rows[i])
            page++;
        s->pages[i * footer->schema.leaf_count + leaf] = (int64_t)page;
    }
    pcow_chunk_close(&chunk);
    pcow_workspace_return(s->workspaces, workspace);
    return status;
}

static pcow_status tell_stretch(const lookup *l, stretch *s, const pcow_match *matches,
                                pcow_location location, pcow_error *error) {
    PCOW_TRY(pcow_pool_for(l->call.pool, location.column_count, find_pages, s, error));
    location.row_group = (int64_t)s->group;
    for (size_t i = 0; i < s->count; i++) {
        location.batch_row = (int64_t)matches[i].batch_row;
        location.row = matches[i].row;
        location.row_in_group = s->rows[i];
        location.pages = s->pages + i * location.column_count;
        pcow_error heard;
        PCOW_TRY(pcow_callback_status(
            l->on_location(l->context, &location, pcow_callback_prepare(&heard)), &heard, error));
    }
    return PCOW_OK;
}

static pcow_status tell_rows(lookup *l, size_t number, const pcow_file *file, pcow_arena *arena,
                             pcow_error *error) {
    const pcow_match *matches = PCOW_ITEMS(const pcow_match, l->located.matches[number]);
    const size_t count = PCOW_ITEM_COUNT(pcow_match, l->located.matches[number]);
    const pcow_schema *schema = &file->footer.schema;
    const size_t room = PCOW_MIN(count, CELLS_AT_ONCE / schema->leaf_count + 1);
    const char **columns = PCOW_NEW(arena, const char *, schema->leaf_count);
    stretch s = {.workspaces = &l->call.workspaces,
                 .file = file,
                 .rows = PCOW_NEW(arena, int64_t, room),
                 .pages = PCOW_NEW(arena, int64_t, room * schema->leaf_count)};
    PCOW_TRY(pcow_arena_status(arena, error));
    for (size_t leaf = 0; leaf < schema->leaf_count; leaf++)
        columns[leaf] = schema->leaves[leaf].path;
    const pcow_location location = {.struct_size = sizeof location,
                                    .path = l->call.listing.files[number].path,
                                    .columns = columns,
                                    .column_count = schema->leaf_count};
    for (size_t done = 0; done < count; done += s.count) {
        s.group = pcow_footer_group_of(&file->footer, matches[done].row);
        const pcow_row_group *group = &file->footer.groups[s.group];
        for (s.count = 0; s.count < PCOW_MIN(room, count - done) &&
                          matches[done + s.count].row < group->first_row + group->rows;
             s.count++)
            s.rows[s.count] = matches[done + s.count].row - group->first_row;
        PCOW_TRY(tell_stretch(l, &s, matches + done, location, error));
    }
    return PCOW_OK;
}

static pcow_status tell_file(lookup *l, size_t number, pcow_error *error) {
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(&l->call.listing.files[number], &file, error));
    pcow_arena arena = {0};
    const pcow_status status = tell_rows(l, number, file, &arena, error);
    pcow_arena_free(&arena);
    pcow_file_close(file);
    return status;
}

static pcow_status look_up(lookup *l, const pcow_key_options *given, pcow_error *error) {
    pcow_key_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    pcow_stored_key stored;
    PCOW_TRY(pcow_stored_key_of(&l->call, options.key, options.key_count, &stored, error));
    PCOW_TRY(pcow_call_open_indexes(&l->call, &l->indexes, error));
    if (!l->indexes || !pcow_index_set_serves(l->indexes, stored.columns, stored.count))
        return pcow_in_file(
            PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "no index serves this key: build one first"),
            error, l->call.dataset->state);
    const pcow_search search = {.input = &l->input,
                                .key = {.columns = options.key, .count = options.key_count},
                                .indexes = l->indexes,
                                .insist_on_index = true};
    PCOW_TRY(pcow_locate(&l->call, &search, &l->located, error));
    pcow_call_unlock(&l->call);
    for (size_t i = 0; i < l->located.file_count; i++)
        if (l->located.matches[i].size)
            PCOW_TRY(tell_file(l, i, error));
    return PCOW_OK;
}

pcow_status pcow_dataset_index_lookup(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                      const pcow_key_options *options, pcow_location_fn on_location,
                                      void *context, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    PCOW_REQUIRE_OR_RELEASE(on_location, batch, error);
    lookup l = {.on_location = on_location, .context = context};
    PCOW_TRY(pcow_input_collect(batch, &l.input, error));
    pcow_status status = pcow_call_begin(&l.call, dataset, PCOW_TO_READ, error);
    if (status == PCOW_OK)
        status = look_up(&l, options, error);
    pcow_located_free(&l.located);
    pcow_index_set_close(l.indexes);
    pcow_call_end(&l.call);
    pcow_input_free(&l.input);
    return status;
}
