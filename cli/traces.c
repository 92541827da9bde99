#include "traces.h"

#include "console.h"
#include "json/object.h"

enum { MOST_LINES_SHOWN = 10 };

size_t line_of(const input *batch, int64_t batch_row) {
    const size_t row = (size_t)batch_row;
    return row < batch->lines.count ? batch->lines.numbers[row] : row + 1;
}

static void print_trace(const pcow_trace *trace, const input *batch) {
    g_autoptr(GString) line = g_string_new(trace->path);
    g_autofree char *place = g_strdelimit(g_strdup(pcow_trace_place_name(trace->place)), "_", ' ');
    if (trace->column)
        g_string_append_printf(line, ": row group %lld, column \"%s\"", (long long)trace->row_group,
                               trace->column);
    g_string_append_printf(line, ": %s", place);
    if (trace->detail)
        g_string_append_printf(line, " (%s)", trace->detail);
    for (size_t i = 0; i < MIN(trace->subject_count, MOST_LINES_SHOWN); i++) {
        const char *before = i > 0 ? "," : trace->subject_count == 1 ? ": line" : ": lines";
        g_string_append_printf(line, "%s %zu", before, line_of(batch, trace->subjects[i]));
    }
    if (trace->subject_count > MOST_LINES_SHOWN)
        g_string_append_printf(line, " and %zu more", trace->subject_count - MOST_LINES_SHOWN);
    print_name(line->str, 0);
}

void traces_print(const char *verb, const pcow_trace *const *traces, size_t count,
                  const input *batch) {
    for (size_t i = 0; i < count; i++) {
        print("%s ", verb);
        print_trace(traces[i], batch);
        print("\n");
    }
}

json_t *traces_json(const pcow_trace *const *traces, size_t count, const input *batch) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const pcow_trace *trace = traces[i];
        json_t *object = json_object();
        json_object_set_new(object, "place", json_text(pcow_trace_place_name(trace->place)));
        json_object_set_new(object, "path", json_text(trace->path));
        json_set_count(object, "row_group", trace->row_group);
        json_object_set_new(object, "column", json_text(trace->column));
        json_object_set_new(object, "detail", json_text(trace->detail));
        json_t *lines = json_add_array(object, "lines");
        for (size_t n = 0; n < trace->subject_count; n++)
            json_array_append_new(lines,
                                  json_integer((json_int_t)line_of(batch, trace->subjects[n])));
        json_array_append_new(list, object);
    }
    return list;
}
