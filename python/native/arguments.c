#include "arguments.h"

fields required(fields from) {
    from.refuses_none = true;
    return from;
}

PyObject *keep(fields from, PyObject *object) {
    const bool is_kept = object && PyList_Append(from.kept, object) == 0;
    Py_XDECREF(object);
    return is_kept ? object : NULL;
}

void *keep_zeros(fields from, size_t count, size_t size) {
    if (PyErr_Occurred())
        return NULL;
    /* With one byte more, an empty array too is allocated, and so aligned. */
    PyObject *memory = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * size + 1));
    return keep(from, memory) ? memset(PyByteArray_AsString(memory), 0, count * size) : NULL;
}

fields fields_of(PyObject *result, PyObject *kept) {
    if (result)
        PyList_SetSlice(kept, 0, PY_SSIZE_T_MAX, NULL);
    return (fields){keep((fields){.kept = kept}, result), kept, false};
}

PyObject *get_object(fields from, const char *name) {
    if (!from.object || PyErr_Occurred())
        return NULL;
    PyObject *value = PyDict_Check(from.object)
                          ? PyDict_GetItemString(from.object, name)
                          : keep(from, PyObject_GetAttrString(from.object, name));
    return value == Py_None && !from.refuses_none ? NULL : value;
}

static PyObject *converters(void) {
    return module_of("parquet_cow._arguments");
}

static PyObject *wrong_type(const char *name, const char *wanted, PyObject *value) {
    PyObject *error = PyObject_CallMethod(converters(), "wrong_type", "ssO", name, wanted, value);
    if (error)
        PyErr_SetObject(PyExc_TypeError, error);
    Py_XDECREF(error);
    return NULL;
}

fields get_instance(fields from, const char *name, const char *module, const char *class_name) {
    PyObject *value = get_object(from, name);
    if (value)
        value = keep(from, PyObject_CallMethod(converters(), "instance", "ONs", value,
                                               class_of(module, class_name), name));
    return (fields){value, from.kept, false};
}

PyObject *get_converted(fields from, const char *name, const char *function) {
    PyObject *value = get_object(from, name);
    return value ? keep(from, PyObject_CallMethod(converters(), function, "Os", value, name))
                 : NULL;
}

bool get_flag(fields from, const char *name) {
    PyObject *value = get_object(from, name);
    return value && PyObject_IsTrue(value) > 0;
}

size_t get_count(fields from, const char *name) {
    PyObject *count = get_converted(required(from), name, "count");
    return count ? (size_t)PyLong_AsSsize_t(count) : 0;
}

int64_t get_integer(fields from, const char *name) {
    PyObject *value = get_object(from, name);
    return value ? PyLong_AsLongLong(value) : 0;
}

/* Gives a new reference to bytes, or to None for a null. */
typedef PyObject *encoder(PyObject *value, const char *name);

static PyObject *encode_text(PyObject *value, const char *name) {
    return PyUnicode_Check(value) ? PyUnicode_AsEncodedString(value, "utf-8", "surrogateescape")
                                  : wrong_type(name, "of type str", value);
}

static PyObject *encode_text_or_null(PyObject *value, const char *name) {
    return value == Py_None ? Py_NewRef(value) : encode_text(value, name);
}

static PyObject *encode_path(PyObject *value, const char *name) {
    if (!PyUnicode_Check(value) && !PyBytes_Check(value) &&
        !PyObject_HasAttrString(value, "__fspath__"))
        return wrong_type(name, "a path", value);
    PyObject *bytes = NULL;
    return PyUnicode_FSConverter(value, (void *)&bytes) ? bytes : NULL;
}

static const char *encoded(fields from, PyObject *value, const char *name, encoder *encode) {
    PyObject *bytes = value && !PyErr_Occurred() ? keep(from, encode(value, name)) : NULL;
    char *text = NULL;
    /* Asked for no size, this refuses a NUL, which would cut the text short. */
    if (bytes && bytes != Py_None)
        PyBytes_AsStringAndSize(bytes, &text, NULL);
    return text;
}

const char *get_text(fields from, const char *name) {
    return encoded(from, get_object(from, name), name, encode_text);
}

const char *get_path(fields from, const char *name) {
    return encoded(from, get_object(from, name), name, encode_path);
}

static const void *contents(PyObject *bytes, size_t item_size, size_t *count) {
    *count = bytes ? (size_t)PyBytes_Size(bytes) / item_size : 0;
    return bytes ? PyBytes_AsString(bytes) : NULL;
}

const void *get_bytes(fields from, const char *name, size_t *size) {
    return contents(get_instance(from, name, "builtins", "bytes").object, 1, size);
}

const int64_t *get_integers(fields from, const char *name, size_t *count) {
    return contents(get_converted(from, name, "integers"), sizeof(int64_t), count);
}

static const char **get_list(fields from, const char *name, const char *function, encoder *encode,
                             size_t *count) {
    PyObject *items = get_converted(from, name, function);
    *count = items ? (size_t)PyTuple_Size(items) : 0;
    const char **texts = items ? keep_zeros(from, *count, sizeof *texts) : NULL;
    char each[64];
    (void)snprintf(each, sizeof each, "each of %s", name);
    for (size_t i = 0; texts && i < *count; i++)
        texts[i] = encoded(from, PyTuple_GetItem(items, (Py_ssize_t)i), each, encode);
    return texts;
}

const char **get_names(fields from, const char *name, size_t *count) {
    return get_list(from, name, "names", encode_text, count);
}

const char **get_paths(fields from, const char *name, size_t *count) {
    return get_list(from, name, "listed", encode_path, count);
}

const char **get_texts(fields from, const char *name, size_t *count) {
    return get_list(from, name, "listed", encode_text_or_null, count);
}

pcow_key_options get_key(fields from) {
    pcow_key_options options = PCOW_INIT(pcow_key_options);
    options.key = get_names(from, "key", &options.key_count);
    from.refuses_none = false;
    options.include = get_names(from, "include", &options.include_count);
    options.nulls_match = get_flag(from, "nulls_match");
    return options;
}

const char **get_other_names(fields from, const char *name, size_t width) {
    size_t count;
    const char **names = get_names(from, name, &count);
    if (!names || count == width || PyErr_Occurred())
        return names;
    PyObject *class = keep(from, class_of("parquet_cow.errors", "InvalidArgumentError"));
    if (class)
        PyErr_Format(class, "%zu names were given for a key of %zu", count, width);
    return NULL;
}

const void *get_records(fields from, const char *name, size_t size, record_filler *fill,
                        size_t *count) {
    PyObject *items = get_converted(from, name, "listed");
    *count = items ? (size_t)PyTuple_Size(items) : 0;
    void **list = keep_zeros(from, *count, sizeof *list);
    char *records = keep_zeros(from, *count, size);
    for (size_t i = 0; records && i < *count; i++) {
        list[i] = memcpy(records + i * size, &size, sizeof size); /* its struct_size */
        fill((fields){PyTuple_GetItem(items, (Py_ssize_t)i), from.kept, false}, list[i]);
    }
    return (const void *)list;
}
