/* A parquet_cow.table.TableFormat as the library takes it. */
#ifndef PCOW_PYTHON_TABLE_H
#define PCOW_PYTHON_TABLE_H

#include "call.h"

typedef struct bound_format {
    pcow_table_format format;
    listener *listener;
    PyObject *object;
    PyObject *listed, *answered; /* lists that own what the library was lent */
    pcow_table table;
} bound_format;

/* The value named "table". The call keeps it, and what its methods raise. */
const pcow_table_format *get_table(call *owner, fields from);

/* Lets the format call back into `running` through a capsule, until `end_loan`. */
PyObject *lend(const bound_format *self, const void *running);
void end_loan(PyObject *capsule);

/* The other side: the keyword "running". */
const void *get_running(call *self);

pcow_status on_history(void *format, pcow_history_step step, const pcow_taint *taint,
                       pcow_history_answer *answer, pcow_error *error);

typedef struct question {
    pcow_question kind;
    pcow_texts items;
    uint32_t *places;
} question;

question get_question(fields in);
PyObject *answer_to(question asked);

#endif
