/* The public calls of parquet_cow/events.h. */
#include "base/arguments.h"
#include "base/options.h"
#include "dataset/change/events.h"
#include "dataset/table/order_text.h"
#include "parquet_cow/events.h"

typedef struct stream {
    pcow_event_options options;
    pcow_input input;
    pcow_column key;
    pcow_value_set keys;
    pcow_events events;
} stream;

static pcow_status list_events(stream *s, pcow_event_fn on_event, void *context,
                               pcow_error *error) {
    const pcow_event_options *options = &s->options;
    PCOW_REQUIRE(options->key, error);
    PCOW_TRY(pcow_events_begin(&s->events, options->is_upsert ? PCOW_UPSERT : PCOW_UPDATE,
                               &s->input, options->order_by, options->op, error));
    size_t number;
    PCOW_TRY(pcow_input_find(&s->input, options->key, "key", &number, error));
    PCOW_TRY(pcow_column_read_as(&s->key, &s->input, number, NULL, NULL, error));
    PCOW_TRY(pcow_column_require_values(&s->key, "key", error));
    PCOW_TRY(pcow_value_set_build(&s->keys, s->key.values, error));
    PCOW_TRY(pcow_events_link(&s->events, s->keys.ids, NULL, error));
    pcow_error heard;
    for (uint32_t key = 0; key < s->input.rows; key++)
        for (uint32_t at = s->keys.ids[key] == key ? pcow_event_newest(&s->events, key) : PCOW_NONE;
             at != PCOW_NONE; at = pcow_event_before(&s->events, at))
            PCOW_TRY(pcow_callback_status(on_event(context, at, pcow_event_deletes(&s->events, at),
                                                   pcow_callback_prepare(&heard)),
                                          &heard, error));
    return PCOW_OK;
}

pcow_status pcow_events_list(struct ArrowArrayStream *batch, const pcow_event_options *options,
                             pcow_event_fn on_event, void *context, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(on_event, batch, error);
    stream s = {0};
    PCOW_TRY(pcow_input_collect(batch, &s.input, error));
    pcow_status status = PCOW_READ_OPTIONS(&s.options, options, error);
    if (status == PCOW_OK)
        status = list_events(&s, on_event, context, error);
    pcow_events_free(&s.events);
    pcow_value_set_free(&s.keys);
    pcow_column_free(&s.key);
    pcow_input_free(&s.input);
    return status;
}

pcow_status pcow_events_compare_text(const char *a, const char *b, int *order, pcow_error *error) {
    PCOW_REQUIRE(a, error);
    PCOW_REQUIRE(b, error);
    PCOW_REQUIRE(order, error);
    return pcow_order_text_require(pcow_bytes_of_text(a), pcow_bytes_of_text(b), order, error);
}
