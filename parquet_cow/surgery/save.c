/* Sends an edit's new file nowhere, to a caller's sink, or to a path. */
#include "base/arguments.h"
#include "base/options.h"
#include "io/writing.h"
#include "surgery/rewrite/rewrite.h"

/* `writing`, which may be NULL, is published. */
static pcow_status deliver(const pcow_edit *edit, pcow_rewrite_target destination,
                           pcow_writing *writing, pcow_pool *pool, pcow_edit_report **report,
                           pcow_error *error) {
    pcow_edit_report *made = NULL;
    destination.only_if_changed |= writing && edit->only_if_changed;
    pcow_status status = pcow_rewrite(edit, destination, pool, &made, error);
    if (status == PCOW_OK && writing && (made->changed || !destination.only_if_changed))
        status = pcow_writing_publish(writing, error);
    if (status == PCOW_OK && report)
        *report = made;
    else
        pcow_edit_report_free(made);
    return status;
}

pcow_status pcow_edit_save_on(const pcow_edit *edit, const char *path, bool is_staged,
                              pcow_pool *pool, pcow_edit_report **report, pcow_error *error) {
    if (!path)
        return deliver(edit, (pcow_rewrite_target){0}, NULL, pool, report, error);
    pcow_writing writing = {{.path = path, .like = edit->like},
                            &edit->origin->source,
                            .pool = pool,
                            .is_staged = is_staged};
    pcow_status status = pcow_writing_begin(pcow_pool_storage(pool), &writing, error);
    const pcow_rewrite_target to = {&writing.sink, writing.shared_block, writing.replaces_source};
    if (status == PCOW_OK)
        status = deliver(edit, to, &writing, pool, report, error);
    pcow_writing_end(&writing);
    return status;
}

/* `sink` may be NULL. */
static pcow_status send(const pcow_edit *edit, const pcow_sink *sink,
                        const pcow_run_options *options, pcow_edit_report **report,
                        pcow_error *error) {
    pcow_pool *pool;
    PCOW_TRY(pcow_pool_new(options, &pool, error));
    const pcow_status status =
        deliver(edit, (pcow_rewrite_target){.sink = sink}, NULL, pool, report, error);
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
