/* A parquet_cow.table.TableFormat as the library takes it. */
#ifndef PCOW_PYTHON_TABLE_H
#define PCOW_PYTHON_TABLE_H

#include "listener.h"

/* `owner` keeps it until it is cleared, and keeps what its calls raise. NULL with an exception. */
const pcow_table_format *table_format_of(PyObject *format, listener *owner);

#endif
