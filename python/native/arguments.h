/* Converters for the "O&" of PyArg_ParseTuple. Results point into the arguments. */
#ifndef PCOW_PYTHON_ARGUMENTS_H
#define PCOW_PYTHON_ARGUMENTS_H

#include "binding.h"

typedef struct text_list {
    const char **items; /* NULL for None */
    size_t count;
} text_list;

typedef struct position_list {
    const int64_t *items; /* NULL for None */
    size_t count;
} position_list;

/* Declares a text_list that is freed at the end of its scope. */
#define TEXT_LIST(name) __attribute__((cleanup(text_list_free))) text_list name = {0}
void text_list_free(text_list *list);
#define TEXTS(list) ((pcow_texts){(list).items, (list).count})

int as_text(PyObject *bytes_or_none, void *text);
int as_text_list(PyObject *tuple_or_none, void *list);
int as_position_list(PyObject *bytes_or_none, void *list);
int as_size(PyObject *number, void *size);
int as_bool(PyObject *value, void *flag);
int as_limits(PyObject *numbers, void *limits);

#endif
