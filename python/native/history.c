/* Each step of history.h goes to the format's `_history`, which gives an `Answer`. */
#include "records.h"
#include "table.h"

question get_question(fields in) {
    question asked = {.kind = (pcow_question)get_integer(in, "question")};
    asked.items.items = get_paths(in, "items", &asked.items.count);
    asked.places = keep_zeros(in, asked.items.count, sizeof *asked.places);
    return asked;
}

PyObject *answer_to(question asked) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < asked.items.count; i++)
        if (!append_new(list, PyLong_FromUnsignedLong(asked.places[i])))
            Py_CLEAR(list);
    return list;
}

FUNCTION(taint_ask) {
    const pcow_taint *taint = get_running(self);
    const question asked = get_question(in);
    self->error = (pcow_error){.row_group = -1, .page = -1, .batch_row = -1};
    if (RUN(self, taint->ask, taint->ask_context, asked.kind, asked.items, asked.places))
        self->result = answer_to(asked);
}

static void fill_trace(fields from, void *record) {
    pcow_trace *trace = record;
    trace->path = get_path(from, "path");
    trace->detail = get_text(from, "detail");
    const char *place = get_text(required(from), "place");
    trace->place = PCOW_TRACE_UNCHECKED;
    for (pcow_trace_place each = 0; place && each <= PCOW_TRACE_INDEX; each++)
        if (strcmp(place, pcow_trace_place_name(each)) == 0)
            trace->place = each;
}

static void fill_answer(fields from, pcow_history_answer *answer) {
    answer->operation_id = get_text(from, "operation_id");
    answer->metadata.items = get_paths(from, "metadata", &answer->metadata.count);
    answer->directories.items = get_paths(from, "directories", &answer->directories.count);
    answer->traces =
        get_records(from, "traces", sizeof(pcow_trace), fill_trace, &answer->trace_count);
    answer->snapshots = get_integers(from, "snapshots", &answer->snapshot_count);
    answer->unneeded.items = get_paths(from, "unneeded", &answer->unneeded.count);
    answer->doubtful.items = get_paths(from, "doubtful", &answer->doubtful.count);
    answer->to_rewrite.items = get_paths(from, "to_rewrite", &answer->to_rewrite.count);
    answer->branch = get_text(from, "branch");
    answer->has_moved = get_flag(from, "has_moved");
}

static PyObject *tuple_from(pcow_texts texts) {
    return texts_of(texts.items, texts.count);
}

pcow_status on_history(void *format, pcow_history_step number, const pcow_taint *taint,
                       pcow_history_answer *answer, pcow_error *error) {
    static const char *const STEPS[] = {"prepare", "prepare", "describe",
                                        "judge",   "judge",   "give_up"};
    const char *step = STEPS[number];
    const bool flag = number == PCOW_HISTORY_PREPARE_PURGE || number == PCOW_HISTORY_FORESEE;
    bound_format *self = format;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *running = taint ? lend(self, taint) : NULL;
    PyObject *result = taint
                           ? PyObject_CallMethod(self->object, "_history", "siNNNNNO", step, flag,
                                                 tuple_from(taint->key), tuple_from(taint->held),
                                                 tuple_from(taint->gone), tuple_from(taint->strays),
                                                 tuple_from(taint->doomed), running)
                           : PyObject_CallMethod(self->object, "_history", "si", step, flag);
    end_loan(running);
    fill_answer(fields_of(result, self->answered), answer);
    return listener_answer(self->listener, state, error);
}

PyMethodDef history_methods[] = {METHOD(taint_ask), {0}};
