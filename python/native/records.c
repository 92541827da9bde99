#include "record_type.h"

#define MEMBER(type, record, offset) \
    (*(type const *)(const void *)((const char *)(record) + (offset)))

PyObject *text_of(const char *text) {
    if (!text)
        Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

bool append_new(PyObject *list, PyObject *item) {
    const bool appended = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return appended;
}

static PyObject *values_of(const record_type *type, const void *record) {
    PyObject *fields = PyDict_New();
    for (const record_field *field = type->fields; fields && field->name; field++) {
        PyObject *value = field->read(field, record);
        if (!value || PyDict_SetItemString(fields, field->name, value) < 0)
            Py_CLEAR(fields);
        Py_XDECREF(value);
    }
    return fields;
}

PyObject *record_of(const record_type *type, const void *record) {
    if (!record)
        Py_RETURN_NONE;
    PyObject *fields = values_of(type, record);
    PyObject *class = fields ? class_of(type->module, type->name) : NULL;
    PyObject *nothing = class ? PyTuple_New(0) : NULL;
    PyObject *result = nothing ? PyObject_Call(class, nothing, fields) : NULL;
    Py_XDECREF(nothing);
    Py_XDECREF(class);
    Py_XDECREF(fields);
    return result;
}

typedef PyObject *item_reader(const record_type *type, const void *items, size_t i);

static PyObject *tuple_of(item_reader *read, const record_type *type, const void *items,
                          size_t count) {
    PyObject *tuple = PyTuple_New((Py_ssize_t)count);
    for (size_t i = 0; tuple && i < count; i++) {
        PyObject *item = read(type, items, i);
        if (!item || PyTuple_SetItem(tuple, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *record_at(const record_type *type, const void *items, size_t i) {
    return record_of(type, ((const void *const *)items)[i]);
}

static PyObject *text_at(const record_type *Py_UNUSED(type), const void *items, size_t i) {
    return text_of(((const char *const *)items)[i]);
}

static PyObject *int64_at(const record_type *Py_UNUSED(type), const void *items, size_t i) {
    return PyLong_FromLongLong(((const int64_t *)items)[i]);
}

PyObject *records_of(const record_type *type, const void *records, size_t count) {
    return tuple_of(record_at, type, records, count);
}

PyObject *texts_of(const char *const *texts, size_t count) {
    return tuple_of(text_at, NULL, texts, count);
}

PyObject *read_flag(const record_field *field, const void *record) {
    return PyBool_FromLong(MEMBER(bool, record, field->offset));
}

PyObject *read_int32(const record_field *field, const void *record) {
    return PyLong_FromLong(MEMBER(int32_t, record, field->offset));
}

PyObject *read_int64(const record_field *field, const void *record) {
    return PyLong_FromLongLong(MEMBER(int64_t, record, field->offset));
}

PyObject *read_count(const record_field *field, const void *record) {
    if (MEMBER(int64_t, record, field->offset) < 0)
        Py_RETURN_NONE;
    return read_int64(field, record);
}

PyObject *read_text(const record_field *field, const void *record) {
    return text_of(MEMBER(const char *, record, field->offset));
}

PyObject *read_record(const record_field *field, const void *record) {
    return record_of(field->type, MEMBER(const void *, record, field->offset));
}

PyObject *read_bytes(const record_field *field, const void *record) {
    const char *bytes = MEMBER(const char *, record, field->offset);
    if (!bytes)
        Py_RETURN_NONE;
    return PyBytes_FromStringAndSize(bytes,
                                     (Py_ssize_t)MEMBER(size_t, record, field->count_offset));
}

static PyObject *read_array(item_reader *read, const record_field *field, const void *record) {
    return tuple_of(read, field->type, MEMBER(const void *, record, field->offset),
                    MEMBER(size_t, record, field->count_offset));
}

PyObject *read_int64s(const record_field *field, const void *record) {
    return read_array(int64_at, field, record);
}

PyObject *read_texts(const record_field *field, const void *record) {
    return read_array(text_at, field, record);
}

PyObject *read_records(const record_field *field, const void *record) {
    return read_array(record_at, field, record);
}
