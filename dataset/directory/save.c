/* Saves an edit to a path. Onto its own source, that is a change to every dataset that holds the
 * file, and takes the lock as one. */
#include "base/arguments.h"
#include "base/options.h"
#include "dataset/directory/commit.h"
#include "dataset/directory/neighbours.h"
#include "dataset/directory/readers.h"
#include "dataset/directory/table_formats.h"
#include "io/local.h"
#include "io/remote.h"
#include "surgery/edit.h"

typedef struct saving {
    pcow_edit edit;
    const char *path;
    pcow_run_options run;
    pcow_dataset *dataset;
    pcow_call call;
    pcow_commit commit;
    pcow_edit_report *report;
} saving;

static pcow_status save_unlocked(saving *s, pcow_error *error) {
    pcow_pool *pool;
    PCOW_TRY(pcow_pool_new(&s->run, &pool, error));
    const pcow_status status = pcow_edit_save_on(&s->edit, s->path, false, pool, &s->report, error);
    pcow_pool_free(pool);
    return status;
}

/* A direct save gives the new file a second name in its directory, which a crash would leave. */
static pcow_status save_by_commit(saving *s, pcow_error *error) {
    const pcow_data_file *file = s->call.listing.files;
    if (!pcow_identity_equal(file->identity, pcow_source_identity(&s->edit.origin->source)))
        return pcow_changed_meanwhile(s->path, error);
    PCOW_TRY(pcow_commit_begin(&s->commit, s->dataset, s->call.locks->own, error));
    const char *staged = pcow_staged_path(&s->call.arena, s->commit.staging, 0);
    PCOW_TRY(pcow_arena_status(&s->call.arena, error));
    s->edit.only_if_changed = true;
    PCOW_TRY(pcow_edit_save_on(&s->edit, staged, true, s->call.pool, &s->report, error));
    if (!s->report->changed)
        return PCOW_OK;
    pcow_commit_file(&s->commit, 0, file, NULL);
    PCOW_TRY(pcow_keep_readers_out(&s->call, &s->commit.journal, error));
    return pcow_commit_run(&s->commit, error);
}

/* An object that stands alone is safe by its one conditional write, and needs a lease only to wait
 * for a writer that is at work, or to finish one's commit. */
static pcow_status needs_lock(const pcow_dataset *dataset, bool *is_needed, pcow_error *error) {
    *is_needed = dataset->whole || pcow_is_local(dataset->path);
    PCOW_AUTO(pcow_neighbours) found = {0};
    if (!*is_needed)
        PCOW_TRY(pcow_neighbours_outside(dataset, &found, error));
    PCOW_EACH (pcow_neighbour, one, found.list)
        *is_needed |= one->holds & (PCOW_HOLDS_LOCK | PCOW_HOLDS_JOURNAL);
    if (!*is_needed)
        return PCOW_OK;
    /* No writer of a dataset comes into the directory of a table format. */
    const pcow_status status =
        pcow_refuse_enclosing_table(dataset->run.storage, dataset->real_path, error);
    *is_needed = status == PCOW_OK;
    return status == PCOW_UNSUPPORTED ? PCOW_OK : status;
}

static pcow_status save_in_place(saving *s, pcow_error *error) {
    const pcow_dataset_options options = {.struct_size = sizeof options, .run = &s->run};
    PCOW_TRY(pcow_dataset_open(s->path, &options, &s->dataset, error));
    if (!s->dataset->is_one_file)
        return pcow_changed_meanwhile(s->path, error);
    bool locks;
    PCOW_TRY(needs_lock(s->dataset, &locks, error));
    if (!locks)
        return save_unlocked(s, error);
    PCOW_TRY(pcow_call_begin(&s->call, s->dataset, PCOW_TO_INDEX, error));
    if (s->dataset->whole && pcow_is_local(s->path))
        return save_by_commit(s, error);
    PCOW_TRY(pcow_keep_readers_out(&s->call, &(pcow_journal){0}, error));
    /* The save locks the file itself, through the source. */
    pcow_lock_descriptor_close(s->call.locks->own.descriptor);
    s->call.locks->own.descriptor = -1;
    return pcow_edit_save_on(&s->edit, s->path, false, s->call.pool, &s->report, error);
}

static pcow_status save(saving *s, pcow_error *error) {
    const pcow_source *source = &s->edit.origin->source;
    if (!s->run.storage && pcow_remote_of(source))
        s->run.storage = pcow_remote_of(source)->storage;
    if (pcow_was_source(source, s->path))
        return save_in_place(s, error);
    PCOW_TRY(pcow_check_target(s->run.storage, s->path, error));
    return save_unlocked(s, error);
}

pcow_status pcow_edit_save(const pcow_edit *edit, const char *path, const pcow_run_options *options,
                           pcow_edit_report **report, pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    PCOW_REQUIRE(path, error);
    if (!path[0])
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the path to save to is empty");
    saving s = {.edit = *edit, .path = path};
    PCOW_TRY(PCOW_READ_OPTIONS(&s.run, options, error));
    const pcow_status status = save(&s, error);
    pcow_commit_end(&s.commit);
    if (s.call.dataset)
        pcow_call_end(&s.call);
    pcow_dataset_close(s.dataset);
    if (status == PCOW_OK && report)
        *report = s.report;
    else
        pcow_edit_report_free(s.report);
    return status;
}
