/* Runs the checks of every chunk and row group on the pool, and reports faults in file order. */
#include "base/arguments.h"
#include "base/pool.h"
#include "format/fields.h"
#include "surgery/file.h"
#include "surgery/verify/checks.h"

#include <stdlib.h>

/* A row group is one task for each of its chunks, and a last one for itself. */
typedef struct verifier {
    const pcow_file *file;
    pcow_fault_fn on_fault;
    void *context;
    pcow_pool *pool;
    pcow_workspaces workspaces;
    size_t tasks_per_group;
    size_t task_count;
    pcow_faults *faults; /* by task */
    pcow_error verdict;  /* the first fault, or else the first thing that could not be checked */
} verifier;

static pcow_status verify_chunk(const pcow_file *file, size_t group, size_t leaf,
                                pcow_workspace *workspace, pcow_faults *faults, pcow_error *error) {
    faults->column = file->footer.schema.leaves[leaf].path;
    PCOW_SCOPED_CHUNK chunk = {0};
    pcow_chunk_expect(&file->source, &file->footer.groups[group].chunks[leaf]);
    PCOW_TRY(pcow_chunk_open(&chunk, &file->source, &file->footer, group, leaf, error));
    pcow_verify_chunk_layout(&chunk, faults);
    return pcow_verify_pages(&chunk, workspace, faults, error);
}

static pcow_status run_task(void *context, size_t task, pcow_error *error) {
    verifier *self = context;
    const pcow_footer *footer = &self->file->footer;
    const size_t group = task / self->tasks_per_group;
    const size_t leaf = task % self->tasks_per_group;
    pcow_faults *faults = &self->faults[task];
    faults->page = PCOW_NO_PAGE;
    PCOW_BORROWED_WORKSPACE workspace = pcow_workspace_take(&self->workspaces);
    PCOW_TRY_MEMORY(workspace, error);
    if (leaf < footer->schema.leaf_count)
        return pcow_faults_absorb(
            faults, verify_chunk(self->file, group, leaf, workspace, faults, error), error);
    pcow_verify_group_layout(footer, group, faults);
    return pcow_verify_sorting(&self->file->source, footer, group, workspace, faults, error);
}

static pcow_status report(verifier *self, const pcow_faults *faults, int32_t group,
                          pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&faults->list, error));
    PCOW_TRY(pcow_buffer_status(&faults->messages, error));
    PCOW_EACH (const pcow_fault, fault, faults->list) {
        pcow_error told;
        pcow_error_set(&told, fault->status, "%s",
                       (const char *)faults->messages.data + fault->message);
        pcow_in_file(fault->status, &told, self->file->source.name);
        pcow_in_column(fault->status, &told, fault->column ? fault->column : "");
        told.row_group = group;
        told.page = fault->page;
        pcow_error heard;
        if (fault->status == PCOW_CORRUPT && self->on_fault)
            PCOW_TRY(pcow_callback_status(
                self->on_fault(self->context, &told, pcow_callback_prepare(&heard)), &heard,
                error));
        if (self->verdict.status != PCOW_CORRUPT && self->verdict.status != fault->status)
            self->verdict = told;
    }
    return PCOW_OK;
}

static pcow_status report_task(void *context, size_t task, pcow_error *error) {
    verifier *self = context;
    PCOW_TRY(report(self, &self->faults[task], (int32_t)(task / self->tasks_per_group), error));
    pcow_faults_free(&self->faults[task]);
    return pcow_pool_progress(self->pool, "verify", task + 1, self->task_count, error);
}

static pcow_status verify_file(verifier *self, pcow_error *error) {
    const pcow_footer *footer = &self->file->footer;
    PCOW_AUTO(pcow_faults) faults = {.page = PCOW_NO_PAGE};
    pcow_faults_compare(&faults, "the footer", "the file's num_rows",
                        pcow_thrift_int(&footer->thrift, FILE_NUM_ROWS, -1), footer->rows);
    PCOW_TRY(report(self, &faults, -1, error));
    const pcow_pipeline pipeline = {
        .count = self->task_count, .context = self, .produce = run_task, .consume = report_task};
    PCOW_TRY(pcow_pool_pipeline(self->pool, &pipeline, error));
    return self->verdict.status == PCOW_OK ? PCOW_OK : pcow_error_pass(&self->verdict, error);
}

pcow_status pcow_file_verify(const pcow_file *file, const pcow_run_options *options,
                             pcow_fault_fn on_fault, void *context, pcow_error *error) {
    PCOW_REQUIRE(file, error);
    verifier self = {.file = file, .on_fault = on_fault, .context = context};
    self.tasks_per_group = file->footer.schema.leaf_count + 1;
    self.task_count = file->footer.group_count * self.tasks_per_group;
    self.faults = calloc(PCOW_MAX(self.task_count, 1), sizeof *self.faults);
    PCOW_TRY_MEMORY(self.faults, error);
    self.workspaces = PCOW_NO_WORKSPACES;
    pcow_status status = pcow_pool_new(options, &self.pool, error);
    if (status == PCOW_OK)
        status = verify_file(&self, error);
    pcow_pool_free(self.pool);
    pcow_workspaces_free(&self.workspaces);
    for (size_t task = 0; task < self.task_count; task++)
        pcow_faults_free(&self.faults[task]);
    free(self.faults);
    return pcow_in_file(status, error, file->source.name);
}
