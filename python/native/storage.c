/* The calls of storage.h. */
#include "call.h"
#include "records.h"

/* The keyword "credentials" gives either four of them, or why it has none. */
static pcow_status on_credentials(void *context, pcow_credentials *credentials, pcow_error *error) {
    call *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *given = PyObject_CallNoArgs(get_object(self->in, "credentials"));
    given = fields_of(given, get_object(self->in, "lent")).object;
    const char *refusal = "the credentials callback gave no credentials";
    if (given && PyBytes_Check(given))
        refusal = PyBytes_AsString(given);
    else if (given && PyArg_ParseTuple(given, "sszL", &credentials->access_key_id,
                                       &credentials->secret_access_key, &credentials->session_token,
                                       &credentials->expires))
        refusal = NULL;
    if (refusal)
        (void)snprintf(error->message, sizeof error->message, "%s", refusal);
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
        PyErr_SetInterrupt();
    PyErr_Clear();
    PyGILState_Release(state);
    return refusal ? PCOW_IO_ERROR : PCOW_OK;
}

/* "lent" is a list, to hold the latest credentials. */
FUNCTION(storage_new) {
    const pcow_storage_options options = {
        .struct_size = sizeof options,
        .endpoint = get_text(in, "endpoint"),
        .region = get_text(in, "region"),
        .profile = get_text(in, "profile"),
        .access_key_id = get_text(in, "access_key_id"),
        .secret_access_key = get_text(in, "secret_access_key"),
        .session_token = get_text(in, "session_token"),
        .credentials = get_object(in, "credentials") ? on_credentials : NULL,
        .credentials_context = self,
        .ca_file = get_path(in, "ca_file"),
        .attempts = get_count(in, "attempts"),
        .connections = get_count(in, "connections"),
        .addressing = (pcow_addressing)get_integer(in, "addressing"),
        .anonymous = get_flag(in, "anonymous"),
        .encryption = get_text(in, "encryption"),
        .kms_key_id = get_text(in, "kms_key_id"),
        .kms_bucket_key = get_text(in, "kms_bucket_key")};
    RUN(self, pcow_storage_new, &options, &self->storage);
}

FUNCTION(storage_create) {
    size_t size;
    const char *path = get_path(required(in), "path"), *like = get_path(in, "like");
    const void *data = get_bytes(required(in), "data", &size);
    RUN(self, pcow_storage_create_like, self->on->storage, path, like, data, size);
}

FUNCTION(storage_make_directory) {
    const char *path = get_path(required(in), "path"), *like = get_path(in, "like");
    RUN(self, pcow_storage_make_directory, path, like);
}

FUNCTION(storage_take_after) {
    const char *path = get_path(required(in), "path"), *like = get_path(in, "like");
    RUN(self, pcow_storage_take_after, path, like);
}

FUNCTION(storage_remove_directory) {
    const char *path = get_path(required(in), "path");
    bool is_gone = false;
    if (RUN(self, pcow_storage_remove_directory, self->on->storage, path, &is_gone))
        self->result = PyBool_FromLong(is_gone);
}

FUNCTION(storage_remove) {
    const char *path = get_path(required(in), "path");
    RUN(self, pcow_storage_remove, self->on->storage, path);
}

FUNCTION(storage_purge) {
    const char *path = get_path(required(in), "path");
    RUN(self, pcow_storage_purge, self->on->storage, path);
}

FUNCTION(storage_move) {
    const char *source = get_path(required(in), "source"), *path = get_path(required(in), "path");
    RUN(self, pcow_storage_move, self->on->storage, source, path);
}

FUNCTION(storage_read) {
    const char *path = get_path(required(in), "path");
    const size_t most = get_count(in, "most"), offset = get_count(in, "offset");
    pcow_source source = PCOW_INIT(pcow_source);
    if (!RUN(self, pcow_storage_open, self->on->storage, path, &source))
        return;
    const size_t size = offset < source.size ? Py_MIN(source.size - offset, most) : 0;
    self->result = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    char *out = self->result ? PyBytes_AsString(self->result) : NULL;
    if (size > 0)
        RUN(self, source.read, source.context, offset, size, out);
    source.close(source.context);
}

static pcow_status on_object(void *self, const pcow_object *object, pcow_error *Py_UNUSED(error)) {
    const PyGILState_STATE state = PyGILState_Ensure();
    return call_collect(self, state,
                        Py_BuildValue("NKNN", text_of(object->path), object->size,
                                      text_of(object->etag), text_of(object->version_id)));
}

FUNCTION(storage_list) {
    const char *path = get_path(required(in), "path");
    const bool is_shallow = get_flag(in, "is_shallow");
    self->result = PyList_New(0);
    RUN(self, pcow_storage_list, self->on->storage, path, is_shallow, on_object, self);
}

typedef pcow_status lister(pcow_storage *, const char *, pcow_object_fn, void *, pcow_error *);

static void list_with(call *self, lister *function) {
    const char *path = get_path(required(self->in), "path");
    self->result = PyList_New(0);
    RUN(self, function, self->on->storage, path, on_object, self);
}

FUNCTION(storage_stat) {
    list_with(self, pcow_storage_stat);
}

FUNCTION(storage_old_versions) {
    list_with(self, pcow_storage_old_versions);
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
                                 METHOD(storage_purge),
                                 METHOD(storage_stat),
                                 METHOD(storage_remove_directory),
                                 {0}};
