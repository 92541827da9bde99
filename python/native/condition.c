#include "condition.h"

#include "stream.h"

typedef struct bound_expression {
    pcow_expression expression;
    listener *listener;
    PyObject *object;
    PyObject *answered; /* a list that owns the last result */
} bound_expression;

static fields answer_of(const bound_expression *self, const char *method, PyObject *argument) {
    PyObject *result = PyObject_CallMethod(self->object, method, "N", argument);
    return fields_of(Py_BuildValue("{sN}", "result", result), self->answered);
}

static pcow_status on_choose_columns(void *context, struct ArrowSchema *schema, bool *is_read,
                                     pcow_error *error) {
    const bound_expression *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    const size_t count = (size_t)schema->n_children;
    PyObject *capsule = schema_capsule(schema);
    schema->release = NULL;
    size_t size = 0;
    const char *marks = get_bytes(answer_of(self, "choose_columns", capsule), "result", &size);
    for (size_t i = 0; marks && i < count && i < size; i++)
        is_read[i] = marks[i] != 0;
    return listener_answer(self->listener, state, error);
}

static pcow_status on_evaluate(void *context, struct ArrowArrayStream *rows,
                               struct ArrowArrayStream *results, pcow_error *error) {
    const bound_expression *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    struct ArrowArrayStream *given =
        get_stream(answer_of(self, "evaluate", stream_move(rows)), "result");
    if (given) {
        *results = *given;
        given->release = NULL;
    }
    return listener_answer(self->listener, state, error);
}

const pcow_expression *get_expression(call *owner, fields from, const char *name) {
    PyObject *object = get_object(from, name);
    bound_expression *self = object ? keep_zeros(from, 1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    *self = (bound_expression){{sizeof self->expression, self, .choose_columns = on_choose_columns,
                                .evaluate = on_evaluate},
                               owner->listener,
                               object,
                               keep(from, PyList_New(0))};
    return &self->expression;
}

static void fill_comparison(fields from, void *record) {
    pcow_comparison *comparison = record;
    comparison->column = get_text(required(from), "column");
    comparison->comparator = (pcow_comparator)get_integer(from, "comparator");
    comparison->value = get_bytes(from, "value", &comparison->value_size);
}

const pcow_where *get_condition(call *owner, fields from) {
    pcow_where *where = get_object(from, "comparisons") ? keep_zeros(from, 1, sizeof *where) : NULL;
    if (!where)
        return NULL;
    where->struct_size = sizeof *where;
    where->comparisons = get_records(from, "comparisons", sizeof(pcow_comparison), fill_comparison,
                                     &where->comparison_count);
    where->include = get_names(from, "include", &where->include_count);
    where->predicate = get_expression(owner, from, "predicate");
    return where;
}
