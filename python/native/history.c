/* Each call of history.h goes to parquet_cow.table._Calls.history, which gives text as bytes. */
#include "errors.h"
#include "records.h"
#include "table.h"

/* `running` is the capsule of a taint, which has a context until its call returns. */
static PyObject *ask(PyObject *running, PyObject *args) {
    const pcow_taint *taint = PyCapsule_GetPointer(running, NULL);
    const bound_format *self = PyCapsule_GetContext(running);
    if (!self)
        return PyErr_Format(PyExc_ValueError, "this look at the history is over");
    int question;
    TEXT_LIST(items);
    PyObject *places;
    if (!PyArg_ParseTuple(args, "iO&Y", &question, as_text_list, &items, &places))
        return NULL;
    uint32_t *bits = (void *)PyByteArray_AsString(places);
    pcow_error error = {.row_group = -1, .page = -1, .batch_row = -1};
    pcow_status status;
    WITHOUT_GIL(status = taint->ask(taint->ask_context, (pcow_question)question, TEXTS(items), bits,
                                    &error));
    return listener_succeeded(self->listener, status, &error) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *tuple_from(pcow_texts texts) {
    return texts_of(texts.items, texts.count);
}

void history_answer_free(history_answer *kept) {
    for (size_t i = 0; i < ANSWER_LISTS; i++)
        text_list_free(&kept->lists[i]);
    PyMem_Free(kept->traces);
    Py_XDECREF(kept->result);
    *kept = (history_answer){0};
}

static void parse_answer(history_answer *kept, pcow_history_answer *answer) {
    text_list *lists = kept->lists, *paths = &lists[5], *details = &lists[6];
    position_list snapshots, places;
    if (!PyArg_ParseTuple(kept->result, "(O&O&O&O&O&O&O&)O&O&O&O&", as_text_list, &lists[0],
                          as_text_list, &lists[1], as_text_list, &lists[2], as_text_list, &lists[3],
                          as_text_list, &lists[4], as_text_list, paths, as_text_list, details,
                          as_position_list, &places, as_position_list, &snapshots, as_text,
                          &answer->operation_id, as_bool, &answer->has_moved))
        return;
    answer->metadata = TEXTS(lists[0]);
    answer->directories = TEXTS(lists[1]);
    answer->unneeded = TEXTS(lists[2]);
    answer->doubtful = TEXTS(lists[3]);
    answer->to_rewrite = TEXTS(lists[4]);
    answer->snapshots = snapshots.items;
    answer->snapshot_count = snapshots.count;
    kept->traces = PyMem_Malloc(places.count * (sizeof(pcow_trace) + sizeof(void *)));
    if (!kept->traces) {
        PyErr_NoMemory();
        return;
    }
    const pcow_trace **list = (void *)(kept->traces + places.count);
    for (size_t i = 0; i < places.count; i++) {
        kept->traces[i] = (pcow_trace){sizeof(pcow_trace), (pcow_trace_place)places.items[i],
                                       paths->items[i], .detail = details->items[i]};
        list[i] = &kept->traces[i];
    }
    answer->traces = list;
    answer->trace_count = places.count;
}

static pcow_status call(bound_format *self, const char *step, bool flag, const pcow_taint *taint,
                        pcow_history_answer *answer, pcow_error *error) {
    static PyMethodDef method = {"ask", ask, METH_VARARGS, NULL};
    const PyGILState_STATE state = PyGILState_Ensure();
    history_answer_free(&self->answer);
    PyObject *running = taint ? PyCapsule_New((void *)taint, NULL, NULL) : NULL;
    if (running) {
        PyCapsule_SetContext(running, self);
        self->answer.result = PyObject_CallMethod(
            self->calls, "history", "siNNNNNN", step, flag, tuple_from(taint->key),
            tuple_from(taint->held), tuple_from(taint->gone), tuple_from(taint->strays),
            tuple_from(taint->doomed), PyCFunction_New(&method, running));
        PyCapsule_SetContext(running, NULL);
        Py_DECREF(running);
    } else if (!taint) {
        self->answer.result = PyObject_CallMethod(self->calls, "history", "si", step, flag);
    }
    if (self->answer.result)
        parse_answer(&self->answer, answer);
    return listener_answer(self->listener, state, error);
}

static pcow_status prepare(void *context, bool purges, pcow_history_answer *answer,
                           pcow_error *error) {
    return call(context, "prepare", purges, NULL, answer, error);
}

static pcow_status describe(void *context, pcow_history_answer *answer, pcow_error *error) {
    return call(context, "describe", false, NULL, answer, error);
}

static pcow_status judge(void *context, const pcow_taint *taint, bool foresees,
                         pcow_history_answer *answer, pcow_error *error) {
    return call(context, "judge", foresees, taint, answer, error);
}

static pcow_status give_up(void *context, const pcow_taint *taint, pcow_history_answer *answer,
                           pcow_error *error) {
    return call(context, "give_up", false, taint, answer, error);
}

const pcow_table_history history_calls = {sizeof history_calls, prepare, describe, judge, give_up};
