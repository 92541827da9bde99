/* A parquet_cow.table.TableFormat as the library takes it. */
#ifndef PCOW_PYTHON_TABLE_H
#define PCOW_PYTHON_TABLE_H

#include "arguments.h"
#include "listener.h"

enum { ANSWER_LISTS = 7 };

/* What the library was lent by the latest call on the history. */
typedef struct history_answer {
    PyObject *result;
    text_list lists[ANSWER_LISTS];
    pcow_trace *traces;
} history_answer;

typedef struct bound_format {
    pcow_table_format format;
    listener *listener;
    PyObject *calls;
    PyObject *listed, *placed; /* hold the text that the library was lent */
    pcow_table table;
    void *arrays; /* of `table` */
    history_answer answer;
} bound_format;

extern const pcow_table_history history_calls;
void history_answer_free(history_answer *kept);

/* `owner` keeps it until it is cleared, and keeps what its calls raise. NULL with an exception. */
const pcow_table_format *table_format_of(PyObject *format, listener *owner);

#endif
