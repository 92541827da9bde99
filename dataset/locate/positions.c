/* Tells a caller where keys are: their rows in each file, or also the row groups and pages. */
#include "base/arguments.h"
#include "dataset/locate/locate.h"
#include "page/chunk.h"

/* Pages are worked out for so many rows and columns at a time. */
enum { CELLS_AT_ONCE = 1 << 20 };

static pcow_status tell_positions(const char *path, const pcow_buffer *found,
                                  pcow_positions_fn on_file, void *context, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const size_t count = PCOW_ITEM_COUNT(pcow_match, *found);
    int64_t *batch_rows = PCOW_NEW(&arena, int64_t, count);
    const pcow_positions positions = {sizeof positions, path, pcow_rows_of(found, &arena),
                                      batch_rows, count};
    PCOW_TRY(pcow_arena_status(&arena, error));
    for (size_t i = 0; i < count; i++)
        batch_rows[i] = (int64_t)PCOW_ITEMS(pcow_match, *found)[i].batch_row;
    pcow_error heard;
    return pcow_callback_status(on_file(context, &positions, pcow_callback_prepare(&heard)), &heard,
                                error);
}

pcow_status pcow_dataset_locate(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                const pcow_key_options *options, pcow_positions_fn on_file,
                                void *context, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    PCOW_REQUIRE_OR_RELEASE(on_file, batch, error);
    PCOW_AUTO(pcow_key_query) found = {0};
    PCOW_TRY(pcow_key_query_begin(&found, batch, options, error));
    PCOW_TRY(pcow_key_query_run(&found, dataset, PCOW_TO_READ, error));
    pcow_call_unlock(&found.call);
    for (size_t i = 0; i < found.located.file_count; i++)
        if (found.located.matches[i].size)
            PCOW_TRY(tell_positions(found.call.listing.files[i].path, &found.located.matches[i],
                                    on_file, context, error));
    return PCOW_OK;
}

/* Some matches in one row group, and who is to hear of them. */
typedef struct stretch {
    pcow_call *call;
    pcow_location_fn on_location;
    void *context;
    pcow_file *file;
    size_t group;
    size_t count;
    int64_t *rows;  /* in the group */
    int64_t *pages; /* by row, then by leaf */
} stretch;

static pcow_status find_pages(void *context, size_t leaf, pcow_error *error) {
    const stretch *s = context;
    const pcow_footer *footer = &s->file->footer;
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(&s->call->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    PCOW_SCOPED_CHUNK chunk = {0};
    PCOW_TRY(pcow_chunk_open(&chunk, &s->file->source, footer, s->group, leaf, error));
    PCOW_TRY(pcow_chunk_find_rows(&chunk, s->rows, s->count, workspace, error));
    for (size_t i = 0; i < s->count; i++) {
        size_t page = pcow_chunk_run_of(&chunk, s->rows[i]);
        while (page + 1 < chunk.page_count &&
               chunk.pages[page].first_row + (int64_t)chunk.pages[page].rows <= s->rows[i])
            page++;
        s->pages[i * footer->schema.leaf_count + leaf] = (int64_t)page;
    }
    return PCOW_OK;
}

static pcow_status tell_stretch(stretch *s, const pcow_match *matches, pcow_location location,
                                pcow_error *error) {
    PCOW_TRY(pcow_pool_for(s->call->pool, location.column_count, find_pages, s, error));
    location.row_group = (int64_t)s->group;
    for (size_t i = 0; i < s->count; i++) {
        location.batch_row = (int64_t)matches[i].batch_row;
        location.row = matches[i].row;
        location.row_in_group = s->rows[i];
        location.pages = s->pages + i * location.column_count;
        pcow_error heard;
        PCOW_TRY(pcow_callback_status(
            s->on_location(s->context, &location, pcow_callback_prepare(&heard)), &heard, error));
    }
    return PCOW_OK;
}

static pcow_status tell_locations(stretch s, const char *path, const pcow_buffer *found,
                                  pcow_error *error) {
    const pcow_match *matches = PCOW_ITEMS(const pcow_match, *found);
    const size_t count = PCOW_ITEM_COUNT(pcow_match, *found);
    const pcow_footer *footer = &s.file->footer;
    const size_t leaf_count = footer->schema.leaf_count;
    const size_t room = PCOW_MIN(count, CELLS_AT_ONCE / leaf_count + 1);
    PCOW_AUTO(pcow_arena) arena = {0};
    const char **columns = PCOW_NEW(&arena, const char *, leaf_count);
    s.rows = PCOW_NEW(&arena, int64_t, room);
    s.pages = PCOW_NEW(&arena, int64_t, room * leaf_count);
    PCOW_TRY(pcow_arena_status(&arena, error));
    for (size_t leaf = 0; leaf < leaf_count; leaf++)
        columns[leaf] = footer->schema.leaves[leaf].path;
    const pcow_location location = {sizeof location, .path = path, .columns = columns,
                                    .column_count = leaf_count};
    for (size_t done = 0; done < count; done += s.count) {
        s.group = pcow_footer_group_of(footer, matches[done].row);
        const pcow_row_group *group = &footer->groups[s.group];
        for (s.count = 0; s.count < PCOW_MIN(room, count - done) &&
                          matches[done + s.count].row < group->first_row + group->rows;
             s.count++)
            s.rows[s.count] = matches[done + s.count].row - group->first_row;
        PCOW_TRY(tell_stretch(&s, matches + done, location, error));
    }
    return PCOW_OK;
}

pcow_status pcow_dataset_index_lookup(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                      const pcow_key_options *options, pcow_location_fn on_location,
                                      void *context, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    PCOW_REQUIRE_OR_RELEASE(on_location, batch, error);
    PCOW_AUTO(pcow_key_query) found = {.search.insist_on_index = true};
    PCOW_TRY(pcow_key_query_begin(&found, batch, options, error));
    PCOW_TRY(pcow_key_query_run(&found, dataset, PCOW_TO_READ, error));
    pcow_call_unlock(&found.call);
    stretch s = {.call = &found.call, .on_location = on_location, .context = context};
    for (size_t i = 0; i < found.located.file_count; i++) {
        const pcow_data_file *listed = &found.call.listing.files[i];
        if (found.located.matches[i].size == 0)
            continue;
        PCOW_TRY(pcow_data_file_open(listed, &s.file, error));
        const pcow_status status =
            tell_locations(s, listed->path, &found.located.matches[i], error);
        pcow_file_close(s.file);
        PCOW_TRY(status);
    }
    return PCOW_OK;
}
