/* Sends an edit's new file nowhere, to a caller's sink, or to a path. */
#include "base/arguments.h"
#include "base/options.h"
#include "io/s3/staged.h"
#include "io/staged.h"
#include "surgery/rewrite/rewrite.h"

/* Gives a staged file its name. */
typedef pcow_status (*publish_fn)(void *staged, pcow_error *error);

/* `publish` may be NULL. */
static pcow_status deliver(const pcow_edit *edit, pcow_rewrite_target destination,
                           publish_fn publish, void *staged, pcow_pool *pool,
                           pcow_edit_report **report, pcow_error *error) {
    pcow_edit_report *made = NULL;
    destination.only_if_changed |= publish && edit->only_if_changed;
    pcow_status status = pcow_rewrite(edit, destination, pool, &made, error);
    if (status == PCOW_OK && publish && (made->changed || !destination.only_if_changed))
        status = publish(staged, error);
    if (status == PCOW_OK && report)
        *report = made;
    else
        pcow_edit_report_free(made);
    return status;
}

static pcow_status publish_locally(void *staged, pcow_error *error) {
    return pcow_staged_publish(staged, error);
}

static pcow_status save_locally(const pcow_edit *edit, const char *path, pcow_pool *pool,
                                pcow_edit_report **report, pcow_error *error) {
    pcow_staged *staged;
    PCOW_TRY(pcow_staged_new(path, &edit->origin->source, edit->like, pool, &staged, error));
    const pcow_sink sink = pcow_staged_sink(staged);
    const pcow_rewrite_target to = {&sink, pcow_staged_shared_block(staged),
                                    pcow_staged_replaces_source(staged)};
    const pcow_status status = deliver(edit, to, publish_locally, staged, pool, report, error);
    pcow_staged_free(staged);
    return status;
}

static pcow_status publish_in_s3(void *staged, pcow_error *error) {
    return pcow_s3_staged_publish(staged, error);
}

static pcow_status save_in_s3(const pcow_edit *edit, const char *path, bool is_staged,
                              pcow_pool *pool, pcow_edit_report **report, pcow_error *error) {
    pcow_s3_staged staged;
    pcow_status status = pcow_s3_staged_begin(
        &staged, pcow_pool_storage(pool), (pcow_s3_target){.path = path, .is_staged = is_staged},
        &edit->origin->source, edit->like, error);
    const pcow_sink sink = pcow_s3_writer_sink(&staged.writer);
    const pcow_rewrite_target to = {.sink = &sink, .only_if_changed = staged.replaces_source};
    if (status == PCOW_OK)
        status = deliver(edit, to, publish_in_s3, &staged, pool, report, error);
    pcow_s3_staged_end(&staged);
    return status;
}

pcow_status pcow_edit_save_on(const pcow_edit *edit, const char *path, bool is_staged,
                              pcow_pool *pool, pcow_edit_report **report, pcow_error *error) {
    if (!path)
        return deliver(edit, (pcow_rewrite_target){0}, NULL, NULL, pool, report, error);
    return pcow_is_s3(path) ? save_in_s3(edit, path, is_staged, pool, report, error)
                            : save_locally(edit, path, pool, report, error);
}

/* `sink` may be NULL. */
static pcow_status send(const pcow_edit *edit, const pcow_sink *sink,
                        const pcow_run_options *options, pcow_edit_report **report,
                        pcow_error *error) {
    pcow_pool *pool;
    PCOW_TRY(pcow_pool_new(options, &pool, error));
    const pcow_status status =
        deliver(edit, (pcow_rewrite_target){.sink = sink}, NULL, NULL, pool, report, error);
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

pcow_status pcow_edit_take_after(pcow_edit *edit, const char *like, pcow_error *error) {
    PCOW_REQUIRE(edit, error);
    edit->like = like ? pcow_arena_string(&edit->arena, like) : NULL;
    return like && !edit->like ? PCOW_OUT_OF_MEMORY(error) : PCOW_OK;
}
