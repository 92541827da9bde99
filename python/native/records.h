/* Turns the library's reports into the dataclasses of the same fields. */
#ifndef PCOW_PYTHON_RECORDS_H
#define PCOW_PYTHON_RECORDS_H

#include "binding.h"

typedef struct record_type record_type;

extern const record_type audit_report_type;
extern const record_type change_report_type;
extern const record_type edit_report_type;
extern const record_type file_info_type;
extern const record_type forget_report_type;
extern const record_type index_info_type;
extern const record_type index_state_type;
extern const record_type location_type;
extern const record_type positions_type;
extern const record_type snapshot_type, routes_type;

/* None for NULL. */
PyObject *record_of(const record_type *type, const void *record);

/* A tuple, from an array of pointers. */
PyObject *records_of(const record_type *type, const void *records, size_t count);

/* None for NULL. Bytes that are not UTF-8 survive as they do in os.fsdecode. */
PyObject *text_of(const char *text);

/* A tuple of the same. */
PyObject *texts_of(const char *const *texts, size_t count);

/* Appends `item`, and drops the reference to it. False if it is NULL, or on failure. */
bool append_new(PyObject *list, PyObject *item);

#endif
