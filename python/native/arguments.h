/* Takes C values, by name, from a call's keywords or from what a callback has returned.
 *
 * A value that is absent or None gives zero or NULL. So does every call once an exception is set,
 * so that one check can follow many of them. An error names the value, and never shows it, for it
 * may be a subject or a secret. */
#ifndef PCOW_PYTHON_ARGUMENTS_H
#define PCOW_PYTHON_ARGUMENTS_H

#include "binding.h"

typedef struct fields {
    PyObject *object; /* a dict's items, or else its attributes; may be NULL */
    PyObject *kept;   /* a list that owns whatever the C values point to */
    bool refuses_none;
} fields;

/* The same, but None is of the wrong type. */
fields required(fields from);

/* Hands a new reference, or NULL, to `kept`, and gives it back borrowed. */
PyObject *keep(fields from, PyObject *object);
void *keep_zeros(fields from, size_t count, size_t size);

/* Those of a callback's new result. `kept` lets go of the one before. */
fields fields_of(PyObject *result, PyObject *kept);

PyObject *get_object(fields from, const char *name);
fields get_instance(fields from, const char *name, const char *module, const char *class_name);

/* What a function of parquet_cow._arguments makes of the value. */
PyObject *get_converted(fields from, const char *name, const char *function);

bool get_flag(fields from, const char *name);
size_t get_count(fields from, const char *name);
int64_t get_integer(fields from, const char *name);
const char *get_text(fields from, const char *name);
const char *get_path(fields from, const char *name);
const void *get_bytes(fields from, const char *name, size_t *size);
const int64_t *get_integers(fields from, const char *name, size_t *count);

/* Only texts may be None, and only one name stands for a list of one. */
const char **get_names(fields from, const char *name, size_t *count);
const char **get_paths(fields from, const char *name, size_t *count);
const char **get_texts(fields from, const char *name, size_t *count);

pcow_key_options get_key(fields from);

/* One for each of a key's columns. The library takes their count on trust. */
const char **get_other_names(fields from, const char *name, size_t width);

/* An array of pointers to structs, each of which `fill` has made from an item. */
typedef void record_filler(fields item, void *record);
const void *get_records(fields from, const char *name, size_t size, record_filler *fill,
                        size_t *count);

#endif
