/* The calls of index.h. */
#include "records.h"
#include "stream.h"

FUNCTION(index_open) {
    const char *directory = get_path(required(in), "directory");
    pcow_index_options options = PCOW_INIT(pcow_index_options);
    options.key = get_names(in, "key", &options.key_count);
    options.rebuild = get_flag(in, "rebuild");
    options.run = get_run_options(self);
    RUN(self, pcow_index_open, directory, &options, &self->index);
}

/* With an edit, it replaces the file on which that was made. */
FUNCTION(index_add) {
    const char *old_name = get_path(required(in), "old_name");
    pcow_index_file entry = PCOW_INIT(pcow_index_file);
    entry.name = get_path(required(in), "name");
    entry.version = get_text(in, "version");
    entry.key = get_other_names(in, "key", get_count(in, "key_width"));
    const pcow_edit *edit = get_handle(self, "edit", "Edit")->edit;
    const pcow_file *file = get_handle(self, "file", "File")->file;
    if (edit)
        RUN(self, pcow_index_replace, self->on->index, old_name, edit, &entry, file);
    else
        RUN(self, pcow_index_add, self->on->index, &entry, file);
}

FUNCTION(index_remove) {
    const char *name = get_path(required(in), "name");
    RUN(self, pcow_index_remove, self->on->index, name);
}

FUNCTION(index_commit) {
    const pcow_index_commit_options options = {sizeof options, .erase = get_flag(in, "erase")};
    RUN(self, pcow_index_commit, self->on->index, &options);
}

FUNCTION(index_verify) {
    RUN(self, pcow_index_verify, self->on->index);
}

FUNCTION(index_describe) {
    pcow_index_info *info = NULL;
    if (RUN(self, pcow_index_describe, self->on->index, &info))
        self->result = record_of(&index_info_type, info);
    pcow_index_info_free(info);
}

/* Candidates wait here, so that the GIL is taken once for many: two rows, then a name. */
typedef struct candidates {
    listener *listener;
    PyObject *by_file; /* name: (batch rows, rows) */
    size_t size;
    char waiting[1 << 20];
} candidates;

static bool add_candidate(PyObject *by_file, const char *name, int64_t batch_row, int64_t row) {
    PyObject *key = text_of(name);
    if (!key)
        return false;
    PyObject *lists = Py_XNewRef(PyDict_GetItem(by_file, key));
    if (!lists && (lists = Py_BuildValue("([][])")) && PyDict_SetItem(by_file, key, lists) < 0)
        Py_CLEAR(lists);
    const bool added =
        lists && append_new(PyTuple_GetItem(lists, 0), PyLong_FromLongLong(batch_row)) &&
        append_new(PyTuple_GetItem(lists, 1),
                   row == PCOW_ROW_BY_BOUNDS ? Py_NewRef(Py_None) : PyLong_FromLongLong(row));
    Py_XDECREF(lists);
    Py_DECREF(key);
    return added;
}

/* Hands over those that wait, and then one more unless `last_name` is NULL. */
static pcow_status hand_over(candidates *self, const char *last_name, const int64_t last_rows[2]) {
    const PyGILState_STATE state = PyGILState_Ensure();
    bool added = true;
    for (size_t at = 0; added && at < self->size;) {
        int64_t rows[2];
        memcpy(rows, self->waiting + at, sizeof rows);
        const char *name = self->waiting + at + sizeof rows;
        added = add_candidate(self->by_file, name, rows[0], rows[1]);
        at += sizeof rows + strlen(name) + 1;
    }
    if (added && last_name)
        add_candidate(self->by_file, last_name, last_rows[0], last_rows[1]);
    self->size = 0;
    return listener_leave(self->listener, state);
}

static pcow_status on_candidate(void *context, const pcow_candidate *candidate,
                                pcow_error *Py_UNUSED(error)) {
    candidates *self = context;
    const char *name = candidate->name;
    const int64_t rows[2] = {candidate->batch_row, candidate->row};
    const size_t name_size = strlen(name) + 1;
    if (sizeof rows + name_size > sizeof self->waiting - self->size)
        return hand_over(self, name, rows);
    memcpy(self->waiting + self->size, rows, sizeof rows);
    memcpy(self->waiting + self->size + sizeof rows, name, name_size);
    self->size += sizeof rows + name_size;
    return PCOW_OK;
}

static pcow_status look_up(pcow_index *index, struct ArrowArrayStream *keys, candidates *found,
                           pcow_error *error) {
    const pcow_status status = pcow_index_lookup(index, keys, NULL, on_candidate, found, error);
    return status == PCOW_OK ? hand_over(found, NULL, NULL) : status;
}

FUNCTION(index_lookup) {
    struct ArrowArrayStream *keys = get_stream(in, "keys");
    candidates *found = keep_zeros(in, 1, sizeof *found);
    if (!found)
        return;
    found->listener = self->listener;
    found->by_file = self->result = PyDict_New();
    RUN(self, look_up, self->on->index, keys, found);
}

PyMethodDef index_methods[] = {
    METHOD(index_open),   METHOD(index_add),      METHOD(index_remove), METHOD(index_commit),
    METHOD(index_verify), METHOD(index_describe), METHOD(index_lookup), {0}};
