/* Update, upsert and delete by key: locate, plan, place, execute. */
#include "base/arguments.h"
#include "base/options.h"
#include "dataset/change/execute.h"
#include "dataset/change/placement.h"

typedef struct change {
    const pcow_change_options *options;
    pcow_input *input;
    pcow_redo *redo;
    pcow_call call;
    pcow_index_set *indexes;
    pcow_located located;
    pcow_events events;
    pcow_payload payload;
    pcow_remembered remembered;
    pcow_plan plan;
} change;

static pcow_status carry_out(change *c, const pcow_dataset *dataset, pcow_verb verb,
                             pcow_change_report **report, pcow_error *error) {
    const pcow_change_options *options = c->options;
    pcow_destination destination = {options->output, options->stage_directory,
                                    .dry_run = options->dry_run, .redo = c->redo};
    static const pcow_table_operation OPERATIONS[] = {[PCOW_UPDATE] = PCOW_TABLE_UPDATE,
                                                      [PCOW_UPSERT] = PCOW_TABLE_UPSERT,
                                                      [PCOW_DELETE] = PCOW_TABLE_DELETE};
    PCOW_TRY(pcow_destination_settle(&destination, dataset, &c->call.purpose, error));
    c->call.dataset = dataset;
    c->call.operation = OPERATIONS[verb];
    c->call.remembers = options->order_by && options->remember_deletes >= 0;
    PCOW_TRY(pcow_call_enter(&c->call, error));
    PCOW_TRY(pcow_call_open_indexes(&c->call, &c->indexes, error));

    PCOW_TRY(pcow_events_begin(&c->events, verb, c->input, options->order_by, options->op, error));
    const pcow_search search = {.input = c->input,
                                .key = {options->key, options->key_in_batch, options->key_count},
                                .indexes = c->indexes,
                                .is_futile = options->keys_are_new || options->outcomes};
    PCOW_TRY(pcow_locate(&c->call, &search, &c->located, error));
    PCOW_TRY(pcow_redo_rely_on(c->redo, &c->call, &search, &c->located, error));
    const pcow_keys *keys = &c->located.keys;
    PCOW_TRY(pcow_events_finish(&c->events, keys, &c->call, error));
    PCOW_TRY(pcow_payload_read(&c->payload, &c->call, keys, &c->events, options, error));
    PCOW_TRY(pcow_remembered_read(&c->remembered, &c->call, keys, &c->events, &c->payload,
                                  options->remember_deletes, error));
    PCOW_TRY(pcow_plan_make(&c->plan, &c->call, &c->located, &c->events, &c->payload,
                            &c->remembered, options, error));
    PCOW_TRY(pcow_place_rows(&c->plan, options->new_files_only, error));
    /* The keys' hash tables are as large as the batch, and writing has no use for them. */
    pcow_located_free(&c->located);
    return pcow_plan_execute(&c->plan, c->input, destination, c->indexes, report, error);
}

static void end(change *c) {
    pcow_plan_free(&c->plan);
    pcow_remembered_free(&c->remembered);
    pcow_payload_free(&c->payload);
    pcow_events_free(&c->events);
    pcow_located_free(&c->located);
    pcow_index_set_close(c->indexes);
    if (c->call.dataset)
        pcow_call_end(&c->call);
}

static pcow_status make_change(const pcow_dataset *dataset, pcow_verb verb,
                               struct ArrowArrayStream *batch, const pcow_change_options *given,
                               pcow_change_report **report, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    pcow_input input;
    PCOW_TRY(pcow_input_collect(batch, &input, error));
    pcow_change_options options;
    pcow_redo redo = {0};
    pcow_status status = PCOW_READ_OPTIONS(&options, given, error);
    for (bool goes_on = status == PCOW_OK; goes_on;
         goes_on = pcow_redo_again(&redo, dataset, status)) {
        change c = {.options = &options, .input = &input, .redo = &redo};
        status = carry_out(&c, dataset, verb, report, error);
        end(&c);
    }
    pcow_input_free(&input);
    return status;
}

pcow_status pcow_dataset_update(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                const pcow_change_options *options, pcow_change_report **report,
                                pcow_error *error) {
    return make_change(dataset, PCOW_UPDATE, batch, options, report, error);
}

pcow_status pcow_dataset_upsert(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                const pcow_change_options *options, pcow_change_report **report,
                                pcow_error *error) {
    return make_change(dataset, PCOW_UPSERT, batch, options, report, error);
}

pcow_status pcow_dataset_delete(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                const pcow_change_options *options, pcow_change_report **report,
                                pcow_error *error) {
    return make_change(dataset, PCOW_DELETE, batch, options, report, error);
}
