/* Sends an edit's new file nowhere, to a caller's sink, or to a path. Chunks are made on all
 * threads, no further ahead than a budget of memory allows, and reach the sink in order on the
 * calling one. */
#include "base/arguments.h"
#include "base/options.h"
#include "io/local.h"
#include "io/writing.h"
#include "surgery/references.h"
#include "surgery/rewrite/assembly.h"
#include "surgery/rewrite/report.h"

enum { MEMORY_BUDGET = 32 << 20, LARGE_CHUNK = 24 << 20, HUGE_CHUNK = 64 << 20 };

typedef struct rewrite {
    const pcow_edit *first;
    pcow_rewrite_context context; /* of that edit, or of the sequel at hand */
    size_t leaf_count;
    size_t chunk_count;
    pcow_new_chunk **chunks; /* those that are made, and not yet in the file */
    pcow_stamp stamp;        /* the new file's */
    pcow_output output;
    pcow_assembly assembly;
    pcow_edit_report *report;
    pcow_buffer footer;
    pcow_arena arena;
} rewrite;

static size_t chunk_memory(const rewrite *self, size_t index) {
    if (self->chunks[index])
        return pcow_new_chunk_memory(self->chunks[index]);
    return pcow_new_chunk_weight(self->context.edit,
                                 &self->context.groups[index / self->leaf_count],
                                 index % self->leaf_count);
}

/* A large chunk leaves room for small ones, which keep threads busy during its serial steps, but
 * not for another large one. Only a huge one goes alone. */
static size_t weigh_chunk(void *context, size_t index) {
    const size_t size = chunk_memory(context, index);
    return size > HUGE_CHUNK ? size : PCOW_MIN(size, (size_t)LARGE_CHUNK);
}

static pcow_status make_chunk(void *context, size_t index, pcow_error *error) {
    rewrite *self = context;
    self->chunks[index] = calloc(1, sizeof(pcow_new_chunk));
    PCOW_TRY_MEMORY(self->chunks[index], error);
    return pcow_new_chunk_make(self->chunks[index], &self->context,
                               &self->context.groups[index / self->leaf_count],
                               index % self->leaf_count, error);
}

static void free_chunk(rewrite *self, size_t index) {
    if (self->chunks[index])
        pcow_new_chunk_free(self->chunks[index]);
    free(self->chunks[index]);
    self->chunks[index] = NULL;
}

static pcow_status place_chunk(void *context, size_t index, pcow_error *error) {
    rewrite *self = context;
    const pcow_new_chunk *chunk = self->chunks[index];
    int64_t *page_rows = &self->stamp.page_rows[chunk->patch.leaf_number];
    if (*page_rows == 0)
        *page_rows = chunk->patch.page_rows;
    PCOW_TRY(pcow_edit_report_add(self->report, chunk, error));
    self->output.is_held &= !self->report->changed;
    PCOW_TRY(pcow_assembly_add(&self->assembly, chunk, error));
    free_chunk(self, index);
    return pcow_pool_progress(self->context.pool, "rewriting", index + 1, self->chunk_count, error);
}

/* Other threads read the source's page rows while this one fills in the new file's. */
static pcow_status begin_stamp(rewrite *self, pcow_error *error) {
    const pcow_footer *footer = &self->first->file->footer;
    const int64_t appended = (int64_t)self->first->appended_rows;
    self->stamp = self->context.stamp;
    self->stamp.group_rows = self->first->sequels
                                 ? PCOW_MAX(self->stamp.group_rows, pcow_default_group_rows(footer))
                                 : pcow_group_rows_for(footer, self->stamp.group_rows, appended);
    self->stamp.page_rows = PCOW_NEW(&self->arena, int64_t, self->leaf_count);
    PCOW_TRY_MEMORY(self->stamp.page_rows, error);
    for (size_t i = 0; i < self->leaf_count; i++)
        self->stamp.page_rows[i] =
            pcow_page_rows_for(footer, self->context.stamp.page_rows[i], appended);
    return PCOW_OK;
}

static pcow_status plan(rewrite *self, pcow_error *error) {
    const pcow_edit *edit = self->context.edit;
    const pcow_footer *footer = &edit->file->footer;
    pcow_group_plan *groups;
    size_t group_count;
    PCOW_TRY(pcow_stamp_read(footer, &self->arena, &self->context.stamp, error));
    for (size_t i = 1; i < footer->group_count; i++)
        if (footer->groups[i].rows > footer->groups[self->context.model_group].rows)
            self->context.model_group = i;
    if (edit == self->first)
        PCOW_TRY(begin_stamp(self, error));
    PCOW_TRY(
        pcow_plan_groups(edit, self->stamp.group_rows, &self->arena, &groups, &group_count, error));
    self->context.groups = groups;
    self->context.group_count = group_count;
    if (self->leaf_count == 0 && edit->view.file)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the edit drops every column");
    if (self->leaf_count == 0 && group_count > 0)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "rows with no columns are not supported");
    self->chunks = PCOW_NEW(&self->arena, pcow_new_chunk *, group_count * self->leaf_count);
    PCOW_TRY_MEMORY(self->chunks, error);
    self->chunk_count = group_count * self->leaf_count;
    return PCOW_OK;
}

static pcow_status finish(rewrite *self, pcow_error *error) {
    const pcow_footer *source = &self->first->file->footer;
    if (self->output.is_held && !self->report->changed)
        return pcow_edit_report_end(self->report, source, source->file_size, error);
    self->output.is_held = false;
    PCOW_TRY(pcow_assembly_end(&self->assembly, self->report->changed ? &self->stamp : NULL,
                               &self->footer, error));
    PCOW_AUTO(pcow_footer) written = {0};
    PCOW_TRY(pcow_footer_parse(pcow_bytes_of(self->footer.data, self->footer.size - PCOW_TAIL_SIZE),
                               self->output.size - self->footer.size, &written, error));
    PCOW_TRY(pcow_conventions_lift_doubts(&written, error));
    return pcow_edit_report_end(self->report, &written, self->output.copied, error);
}

static pcow_status add_groups(rewrite *self, pcow_error *error) {
    PCOW_TRY(pcow_refuse_references(self->context.edit, error));
    PCOW_TRY(plan(self, error));
    const pcow_pipeline pipeline = {.count = self->chunk_count,
                                    .context = self,
                                    .produce = make_chunk,
                                    .consume = place_chunk,
                                    .weight = weigh_chunk,
                                    .budget = MEMORY_BUDGET};
    return pcow_pool_pipeline(self->context.pool, &pipeline, error);
}

static pcow_status add_sequel(rewrite *self, const pcow_edit *edit, pcow_error *error) {
    if (edit->file->footer.schema.leaf_count != self->leaf_count)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED, "it has other columns than the file it joins");
    self->context = (pcow_rewrite_context){
        .edit = edit, .pool = self->context.pool, .workspaces = self->context.workspaces};
    self->assembly.edit = edit;
    self->output.source = &edit->origin->source;
    PCOW_TRY(add_groups(self, error));
    PCOW_TRY(pcow_output_flush(&self->output, error));
    self->output.source = &self->first->origin->source;
    return pcow_check_unchanged(&edit->origin->source, error);
}

static pcow_status add_sequels(rewrite *self, pcow_sequels *sequels, pcow_error *error) {
    self->report->rows_inserted = self->report->rows_deleted = 0;
    PCOW_TRY(pcow_output_flush(&self->output, error));
    for (;;) {
        const pcow_edit *edit = NULL;
        PCOW_TRY(sequels->next(sequels, &edit, error));
        if (!edit)
            return PCOW_OK;
        PCOW_TRY(pcow_in_file(add_sequel(self, edit, error), error, edit->file->name));
    }
}

static pcow_status run(rewrite *self, pcow_error *error) {
    PCOW_TRY(pcow_edit_report_new(self->first, &self->report, error));
    PCOW_TRY(pcow_assembly_begin(&self->assembly, self->first, &self->output, error));
    PCOW_TRY(add_groups(self, error));
    if (self->first->sequels)
        PCOW_TRY(add_sequels(self, self->first->sequels, error));
    PCOW_TRY(finish(self, error));
    return pcow_check_unchanged(self->output.source, error);
}

/* `writing`, which may be NULL, is published. An output that is held gets nothing unless the file
 * changes, and the report then describes the source. */
static pcow_status deliver(const pcow_edit *edit, pcow_output output, pcow_writing *writing,
                           pcow_pool *pool, pcow_edit_report **report, pcow_error *error) {
    PCOW_AUTO(pcow_workspaces) workspaces = PCOW_NO_WORKSPACES;
    output.source = &edit->origin->source;
    rewrite self = {.first = edit,
                    .context = {.edit = edit, .pool = pool, .workspaces = &workspaces},
                    .leaf_count = edit->file->footer.schema.leaf_count,
                    .output = output};
    pcow_status status = pcow_in_file(run(&self, error), error, edit->file->name);
    for (size_t i = 0; i < self.chunk_count; i++)
        free_chunk(&self, i);
    pcow_assembly_free(&self.assembly);
    pcow_output_free(&self.output);
    pcow_buffer_free(&self.footer);
    pcow_arena_free(&self.arena);
    if (status == PCOW_OK && writing && (self.report->changed || !output.is_held))
        status = pcow_writing_publish(writing, error);
    if (status == PCOW_OK && report)
        *report = self.report;
    else
        pcow_edit_report_free(self.report);
    return status;
}

pcow_status pcow_edit_save_on(const pcow_edit *edit, const char *path, bool is_staged,
                              pcow_pool *pool, pcow_edit_report **report, pcow_error *error) {
    if (!path)
        return deliver(edit, (pcow_output){0}, NULL, pool, report, error);
    PCOW_AUTO(pcow_writing)
    writing = {{.path = path, .like = edit->like},
               &edit->origin->source,
               .pool = pool,
               .is_staged = is_staged};
    PCOW_TRY(pcow_writing_begin(pcow_pool_storage(pool), &writing, error));
    const pcow_output output = {.sink = &writing.sink,
                                .shared_block = writing.shared_block,
                                .is_held = writing.replaces_source || edit->only_if_changed};
    return deliver(edit, output, &writing, pool, report, error);
}

/* `sink` may be NULL. */
static pcow_status send(const pcow_edit *edit, const pcow_sink *sink,
                        const pcow_run_options *options, pcow_edit_report **report,
                        pcow_error *error) {
    pcow_pool *pool;
    PCOW_TRY(pcow_pool_new(options, &pool, error));
    const pcow_status status =
        deliver(edit, (pcow_output){.sink = sink}, NULL, pool, report, error);
    pcow_pool_free(pool);
    return status;
}

pcow_status pcow_edit_plan(const pcow_edit *edit, const pcow_run_options *options,
                           pcow_edit_report **report, pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    return send(edit, NULL, options, report, error);
}

pcow_status pcow_edit_write(const pcow_edit *edit, const pcow_sink *sink,
                            const pcow_run_options *options, pcow_edit_report **report,
                            pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    PCOW_REQUIRE(sink, error);
    pcow_sink given;
    PCOW_TRY(PCOW_READ_OPTIONS(&given, sink, error));
    if (!given.write)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the sink cannot write");
    return send(edit, &given, options, report, error);
}
