/* Each callback calls its namesake in the format. */
#include "table.h"

#include "records.h"
#include "stream.h"

static void fill_field(fields from, void *record) {
    pcow_partition_field *field = record;
    field->source = get_text(from, "source");
    field->is_identity = get_flag(from, "is_identity");
    field->is_current = get_flag(from, "is_current");
}

static int64_t get_inherited(fields from, const char *name) {
    return get_object(from, name) ? get_integer(from, name) : -1;
}

static void fill_file(fields from, void *record) {
    pcow_table_file *file = record;
    size_t width;
    file->path = get_path(required(from), "path");
    file->version = get_text(from, "version");
    file->cohort = get_text(from, "cohort");
    file->size = get_count(from, "size");
    file->partition = get_texts(required(from), "partition", &width);
    file->has_deleted_rows = get_flag(from, "has_deleted_rows");
    file->is_on_other_branch = get_flag(from, "_is_on_other_branch");
    file->is_superseded = get_flag(from, "is_superseded");
    file->first_row_id = get_inherited(from, "first_row_id");
    file->row_version = get_inherited(from, "row_version");
}

static const pcow_lineage *get_lineage(fields table) {
    const fields from = get_instance(table, "lineage", "parquet_cow.table", "Lineage");
    pcow_lineage *lineage = from.object ? keep_zeros(from, 1, sizeof *lineage) : NULL;
    if (!lineage)
        return NULL;
    lineage->struct_size = sizeof *lineage;
    lineage->id_name = get_text(required(from), "id_name");
    lineage->version_name = get_text(required(from), "version_name");
    lineage->id_field = (int32_t)get_integer(from, "id_field");
    lineage->version_field = (int32_t)get_integer(from, "version_field");
    return lineage;
}

static const pcow_table *keep_listing(bound_format *self, PyObject *listing) {
    const fields from = fields_of(listing, self->listed);
    pcow_table table = {sizeof table, .schema = get_schema(from, "schema")};
    table.shape = get_text(required(from), "shape");
    table.codec = get_text(required(from), "codec");
    table.codec_level = get_integer(from, "codec_level");
    table.matching = (pcow_matching)get_integer(from, "matching");
    table.partition_fields = get_records(from, "partition_fields", sizeof(pcow_partition_field),
                                         fill_field, &table.partition_field_count);
    table.files = get_records(from, "files", sizeof(pcow_table_file), fill_file, &table.file_count);
    table.lineage = get_lineage(from);
    table.change_column = get_text(from, "change_column");
    table.ruled_columns = get_names(from, "ruled_columns", &table.ruled_column_count);
    table.file_size = get_count(from, "file_size");
    table.small_file_size = get_count(from, "small_file_size");
    table.append_only = get_text(from, "append_only");
    self->table = table;
    return &self->table;
}

static pcow_status on_list(void *context, pcow_table_operation operation, const pcow_table **out,
                           pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    *out = keep_listing(self, PyObject_CallMethod(module_of("parquet_cow.table"), "_list", "Oi",
                                                  self->object, (int)operation));
    return listener_answer(self->listener, state, error);
}

static PyObject *tuple_of_change(const pcow_column_change *change) {
    PyObject *added = change->added ? schema_capsule(change->added) : Py_NewRef(Py_None);
    if (change->added)
        change->added->release = NULL;
    return Py_BuildValue("NNz", added, texts_of(change->path, change->depth), change->new_name);
}

static pcow_status on_alter(void *context, const pcow_column_change *const *changes, size_t count,
                            const pcow_table **out, pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *all = PyList_New(0);
    for (size_t i = 0; all && i < count; i++)
        if (!append_new(all, tuple_of_change(changes[i])))
            Py_CLEAR(all);
    if (all)
        *out = keep_listing(self, PyObject_CallMethod(module_of("parquet_cow.table"), "_alter",
                                                      "ON", self->object, all));
    return listener_answer(self->listener, state, error);
}

/* Gives a method's new result a name, by which to take it and for errors to call it. */
static fields named(bound_format *self, const char *name, PyObject *result) {
    return fields_of(Py_BuildValue("{sN}", name, result), self->answered);
}

static pcow_status give_stream(bound_format *self, PyGILState_STATE state,
                               struct ArrowArrayStream *stream, struct ArrowArrayStream *out,
                               pcow_error *error) {
    if (stream) {
        *out = *stream;
        stream->release = NULL;
    }
    return listener_answer(self->listener, state, error);
}

static pcow_status on_bounds(void *context, const char *column, struct ArrowArrayStream *out,
                             pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    const fields from =
        named(self, "bounds", PyObject_CallMethod(self->object, "bounds", "N", text_of(column)));
    return give_stream(self, state, get_object(from, "bounds") ? get_stream(from, "bounds") : NULL,
                       out, error);
}

static pcow_status on_deleted_rows(void *context, size_t file, struct ArrowArrayStream *out,
                                   pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *rows = PyObject_CallMethod(self->object, "deleted_rows", "n", (Py_ssize_t)file);
    return give_stream(self, state, get_stream(named(self, "rows", rows), "rows"), out, error);
}

static void fill_equality(fields from, void *record) {
    pcow_equality_deletes *deletes = record;
    deletes->columns = get_schema(from, "columns");
    deletes->paths.items = get_paths(required(from), "paths", &deletes->paths.count);
}

static pcow_status on_equality_deletes(void *context, size_t file,
                                       const pcow_equality_deletes *const **sets, size_t *count,
                                       pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *given = PyObject_CallMethod(self->object, "equality_deletes", "n", (Py_ssize_t)file);
    *sets = get_records(named(self, "equality deletes", given), "equality deletes", sizeof ***sets,
                        fill_equality, count);
    return listener_answer(self->listener, state, error);
}

static pcow_status on_partition(void *context, size_t field, struct ArrowArrayStream *values,
                                struct ArrowArrayStream *out, pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *rows =
        PyObject_CallMethod(module_of("parquet_cow"), "Rows", "N", stream_move(values));
    PyObject *texts = PyObject_CallMethod(self->object, "partition", "nN", (Py_ssize_t)field, rows);
    return give_stream(self, state, get_stream(named(self, "texts", texts), "texts"), out, error);
}

static pcow_status on_apply_rules(void *context, const pcow_changed_rows *rows,
                                  struct ArrowArrayStream *out, pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *before = rows->before ? stream_move(rows->before) : Py_NewRef(Py_None);
    PyObject *computed = PyObject_CallMethod(
        module_of("parquet_cow.table"), "_apply_rules", "ONNy#n", self->object, before,
        stream_move(rows->after), rows->given,
        (Py_ssize_t)(rows->count * self->table.ruled_column_count), (Py_ssize_t)rows->count);
    const fields from = named(self, "computed", computed);
    return give_stream(self, state,
                       get_object(from, "computed") ? get_stream(from, "computed") : NULL, out,
                       error);
}

static pcow_status ask_place(bound_format *self, const char *method, size_t file,
                             const char *const *partition, const char **path, pcow_error *error) {
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *number = file == SIZE_MAX ? Py_NewRef(Py_None) : PyLong_FromSize_t(file);
    PyObject *place = PyObject_CallMethod(self->object, method, "NN", number,
                                          texts_of(partition, self->table.partition_field_count));
    *path = get_path(required(named(self, "a place", place)), "a place");
    return listener_answer(self->listener, state, error);
}

static pcow_status on_place(void *context, size_t file, const char *const *partition,
                            const char **path, pcow_error *error) {
    return ask_place(context, "place", file, partition, path, error);
}

static pcow_status on_place_changes(void *context, size_t file, const char *const *partition,
                                    const char **path, pcow_error *error) {
    return ask_place(context, "place_changes", file, partition, path, error);
}

PyObject *lend(const bound_format *self, const void *running) {
    PyObject *capsule = PyCapsule_New((void *)running, NULL, NULL);
    if (capsule)
        PyCapsule_SetContext(capsule, self->listener);
    return capsule;
}

void end_loan(PyObject *capsule) {
    if (capsule)
        PyCapsule_SetContext(capsule, NULL);
    Py_XDECREF(capsule);
}

const void *get_running(call *self) {
    PyObject *capsule = get_object(self->in, "running");
    listener *lender = PyCapsule_GetContext(capsule);
    if (!lender)
        return PyErr_Format(PyExc_ValueError, "the call that this belongs to is over");
    self->listener = lender;
    return PyCapsule_GetPointer(capsule, NULL);
}

FUNCTION(commit_holds_keys) {
    const pcow_table_commit *commit = get_running(self);
    const pcow_table_format *added = get_table(self, required(in));
    bool holds = false;
    if (RUN(self, commit->holds_keys, commit, added, &holds))
        self->result = PyBool_FromLong(holds);
}

static pcow_status on_commit(void *context, pcow_table_commit *commit, pcow_error *error) {
    bound_format *self = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *change = record_of(&change_report_type, commit->change), *failure;
    PyObject *running = change ? lend(self, commit) : NULL;
    PyObject *result =
        PyObject_CallMethod(module_of("parquet_cow.table"), "_commit", "ONNO", self->object, change,
                            texts_of(commit->matched, commit->matched_count), running);
    end_loan(running);
    int has_snapshot;
    if (result && PyArg_ParseTuple(result, "pLLO", &has_snapshot, &commit->snapshot,
                                   &commit->races_lost, &failure)) {
        commit->has_snapshot = has_snapshot;
        if (failure != Py_None)
            PyErr_Restore(PyObject_Type(failure), Py_NewRef(failure),
                          PyException_GetTraceback(failure));
    }
    Py_XDECREF(result);
    return listener_answer(self->listener, state, error);
}

static const pcow_table_format *bind_format(call *owner, fields table);

static void bind_branches(call *owner, fields table, pcow_table_format *format) {
    PyObject *others = get_converted(table, "_other_branches", "listed");
    const size_t count = others ? (size_t)PyTuple_Size(others) : 0;
    const pcow_table_format **bound = keep_zeros(table, count, sizeof(pcow_table_format *));
    for (size_t i = 0; bound && i < count; i++)
        bound[i] =
            bind_format(owner, (fields){PyTuple_GetItem(others, (Py_ssize_t)i), table.kept, false});
    format->branch = get_text(table, "branch");
    format->other_branches = bound;
    format->other_branch_count = count;
}

static const pcow_table_format *bind_format(call *owner, fields table) {
    bound_format *self = table.object ? keep_zeros(table, 1, sizeof *self) : NULL;
    if (!self)
        return NULL;
    *self =
        (bound_format){.format = {sizeof self->format, self, on_list, on_bounds, on_deleted_rows,
                                  on_partition, on_place, on_commit, NULL, false},
                       .listener = owner->listener,
                       .object = table.object,
                       .listed = keep(table, PyList_New(0)),
                       .answered = keep(table, PyList_New(0))};
    self->format.equality_deletes = on_equality_deletes;
    self->format.place_changes = on_place_changes;
    self->format.apply_rules = on_apply_rules;
    self->format.alter = on_alter;
    self->format.is_part = get_flag(table, "is_part");
    self->format.history = get_object(table, "_history") ? on_history : NULL;
    bind_branches(owner, table, &self->format);
    return &self->format;
}

const pcow_table_format *get_table(call *owner, fields from) {
    return bind_format(owner, get_instance(from, "table", "parquet_cow.table", "TableFormat"));
}

PyMethodDef table_methods[] = {METHOD(commit_holds_keys), {0}};
