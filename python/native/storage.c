/* The calls of storage.h. */
#include "arguments.h"
#include "errors.h"
#include "handle.h"
#include "records.h"

/* The first argument of storage_new gives either four credentials, or why it has none. */
static pcow_status on_credentials(void *context, pcow_credentials *credentials, pcow_error *error) {
    handle *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_CLEAR(self->lent);
    self->lent = PyObject_CallNoArgs(PyTuple_GetItem(self->arguments, 0));
    const char *refusal = "the credentials callback gave no credentials";
    if (self->lent && PyBytes_Check(self->lent))
        refusal = PyBytes_AsString(self->lent);
    else if (self->lent && PyArg_ParseTuple(self->lent, "sszL", &credentials->access_key_id,
                                            &credentials->secret_access_key,
                                            &credentials->session_token, &credentials->expires))
        refusal = NULL;
    if (refusal)
        (void)snprintf(error->message, sizeof error->message, "%s", refusal);
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
        PyErr_SetInterrupt();
    PyErr_Clear();
    PyGILState_Release(state);
    return refusal ? PCOW_IO_ERROR : PCOW_OK;
}

FUNCTION(storage_new) {
    PyObject *credentials;
    int addressing;
    pcow_storage_options options = PCOW_INIT(pcow_storage_options);
    if (!PyArg_ParseTuple(args, "OzzzzzzO&O&O&iO&zzz", &credentials, &options.endpoint,
                          &options.region, &options.profile, &options.access_key_id,
                          &options.secret_access_key, &options.session_token, as_text,
                          &options.ca_file, as_size, &options.attempts, as_size,
                          &options.connections, &addressing, as_bool, &options.anonymous,
                          &options.encryption, &options.kms_key_id, &options.kms_bucket_key))
        return NULL;
    handle *self = handle_new(HANDLE_STORAGE, args);
    if (!self)
        return NULL;
    options.addressing = (pcow_addressing)addressing;
    options.credentials = credentials == Py_None ? NULL : on_credentials;
    options.credentials_context = self;
    pcow_error error;
    return handle_opened(self, pcow_storage_new(&options, &self->storage, &error), &error);
}

FUNCTION(storage_create) {
    pcow_storage *storage;
    const char *path, *data, *like;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&yy#O&", as_storage, &storage, &path, &data, &size, as_text,
                          &like))
        return NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_storage_create_like(storage, path, like, data, (size_t)size, &error));
    return none_or_raise(status, &error);
}

static PyObject *with_model(pcow_status (*call)(const char *, const char *, pcow_error *),
                            PyObject *args) {
    const char *path, *like;
    if (!PyArg_ParseTuple(args, "yO&", &path, as_text, &like))
        return NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = call(path, like, &error));
    return none_or_raise(status, &error);
}

FUNCTION(storage_make_directory) {
    return with_model(pcow_storage_make_directory, args);
}

FUNCTION(storage_take_after) {
    return with_model(pcow_storage_take_after, args);
}

typedef pcow_status path_call(pcow_storage *, const char *, pcow_error *);

static PyObject *with_path(path_call *call, PyObject *args) {
    pcow_storage *storage;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&y", as_storage, &storage, &path))
        return NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = call(storage, path, &error));
    return none_or_raise(status, &error);
}

FUNCTION(storage_remove_directory) {
    pcow_storage *storage;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&y", as_storage, &storage, &path))
        return NULL;
    pcow_error error;
    pcow_status status;
    bool is_gone;
    WITHOUT_GIL(status = pcow_storage_remove_directory(storage, path, &is_gone, &error));
    return status == PCOW_OK ? PyBool_FromLong(is_gone) : none_or_raise(status, &error);
}

FUNCTION(storage_remove) {
    return with_path(pcow_storage_remove, args);
}

FUNCTION(storage_move) {
    pcow_storage *storage;
    const char *from, *to;
    if (!PyArg_ParseTuple(args, "O&yy", as_storage, &storage, &from, &to))
        return NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_storage_move(storage, from, to, &error));
    return none_or_raise(status, &error);
}

static PyObject *start_of(const pcow_source *source, size_t most) {
    const size_t size = source->size < most ? source->size : most;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!bytes || size == 0)
        return bytes;
    char *out = PyBytes_AsString(bytes);
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = source->read(source->context, 0, size, out, &error));
    if (status == PCOW_OK)
        return bytes;
    Py_DECREF(bytes);
    return none_or_raise(status, &error);
}

FUNCTION(storage_read) {
    pcow_storage *storage;
    const char *path;
    size_t most;
    if (!PyArg_ParseTuple(args, "O&yO&", as_storage, &storage, &path, as_size, &most))
        return NULL;
    pcow_source source = PCOW_INIT(pcow_source);
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_storage_open(storage, path, &source, &error));
    if (status != PCOW_OK)
        return none_or_raise(status, &error);
    PyObject *bytes = start_of(&source, most);
    source.close(source.context);
    return bytes;
}

typedef struct listing {
    listener listener;
    PyObject *found;
} listing;

static pcow_status on_object(void *context, const pcow_object *object, pcow_error *error) {
    (void)error;
    listing *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    append_new(self->found, Py_BuildValue("NKNN", text_of(object->path), object->size,
                                          text_of(object->etag), text_of(object->version_id)));
    return listener_leave(&self->listener, state);
}

static PyObject *listed(listing *self, pcow_status status, const pcow_error *error) {
    if (!listener_succeeded(&self->listener, status, error))
        Py_CLEAR(self->found);
    return self->found;
}

FUNCTION(storage_list) {
    pcow_storage *storage;
    const char *prefix;
    bool is_shallow;
    listing self = {0};
    if (!PyArg_ParseTuple(args, "O&yO&", as_storage, &storage, &prefix, as_bool, &is_shallow) ||
        !(self.found = PyList_New(0)))
        return NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = pcow_storage_list(storage, prefix, is_shallow, on_object, &self, &error));
    return listed(&self, status, &error);
}

typedef pcow_status lister(pcow_storage *, const char *, pcow_object_fn, void *, pcow_error *);

static PyObject *list_with(lister *call, PyObject *args) {
    pcow_storage *storage;
    const char *path;
    listing self = {0};
    if (!PyArg_ParseTuple(args, "O&y", as_storage, &storage, &path) ||
        !(self.found = PyList_New(0)))
        return NULL;
    pcow_error error;
    pcow_status status;
    WITHOUT_GIL(status = call(storage, path, on_object, &self, &error));
    return listed(&self, status, &error);
}

FUNCTION(storage_stat) {
    return list_with(pcow_storage_stat, args);
}

FUNCTION(storage_old_versions) {
    return list_with(pcow_storage_old_versions, args);
}

FUNCTION(storage_uploads) {
    return list_with(pcow_storage_uploads, args);
}

FUNCTION(storage_purge) {
    return with_path(pcow_storage_purge, args);
}

PyMethodDef storage_methods[] = {METHOD(storage_new),
                                 METHOD(storage_create),
                                 METHOD(storage_remove),
                                 METHOD(storage_make_directory),
                                 METHOD(storage_take_after),
                                 METHOD(storage_move),
                                 METHOD(storage_read),
                                 METHOD(storage_list),
                                 METHOD(storage_old_versions),
                                 METHOD(storage_uploads),
                                 METHOD(storage_purge),
                                 METHOD(storage_stat),
                                 METHOD(storage_remove_directory),
                                 {0}};
