/* The calls of columns.h. */
#include "records.h"
#include "stream.h"

static pcow_columns_options get_options(fields in) {
    pcow_columns_options options = PCOW_INIT(pcow_columns_options);
    options.output = get_path(in, "output");
    options.dry_run = get_flag(in, "dry_run");
    return options;
}

static void give_report(call *self, pcow_change_report *report) {
    if (!PyErr_Occurred() && report)
        self->result = record_of(&change_report_type, report);
    pcow_change_report_free(report);
}

FUNCTION(dataset_add_columns) {
    const pcow_columns_options options = get_options(in);
    const struct ArrowSchema *columns = get_schema(in, "columns");
    pcow_change_report *report = NULL;
    RUN(self, pcow_dataset_add_columns, self->on->dataset, columns, &options, &report);
    give_report(self, report);
}

FUNCTION(dataset_drop_columns) {
    const pcow_columns_options options = get_options(in);
    size_t count;
    const char **names = get_names(required(in), "columns", &count);
    pcow_change_report *report = NULL;
    RUN(self, pcow_dataset_drop_columns, self->on->dataset, names, count, &options, &report);
    give_report(self, report);
}

FUNCTION(dataset_rename_columns) {
    const pcow_columns_options options = get_options(in);
    size_t count;
    const char **names = get_names(in, "old_names", &count);
    const char **new_names = get_other_names(in, "new_names", count);
    pcow_change_report *report = NULL;
    RUN(self, pcow_dataset_rename_columns, self->on->dataset, names, new_names, count, &options,
        &report);
    give_report(self, report);
}

PyMethodDef columns_methods[] = {
    METHOD(dataset_add_columns), METHOD(dataset_drop_columns), METHOD(dataset_rename_columns), {0}};
