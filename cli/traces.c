/* Prints where subjects' values stand. A subject is named by its line in the request. */
#include "report.h"

enum { MOST_LINES_SHOWN = 10 };

static void print_trace(const char *verb, const pcow_trace *trace, const input *batch) {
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
    print("%s ", verb);
    print_name(line->str, 0);
    print("\n");
}

void traces_print(const char *verb, const pcow_trace *const *traces, size_t count,
                  const input *batch) {
    for (size_t i = 0; i < count; i++)
        print_trace(verb, traces[i], batch);
}

void put_traces(json_out *out, const char *key, const pcow_trace *const *traces, size_t count,
                const input *batch) {
    json_array(out, key);
    for (size_t i = 0; i < count; i++) {
        const pcow_trace *trace = traces[i];
        json_object(out, NULL);
        json_text(out, "place", pcow_trace_place_name(trace->place));
        json_text(out, "path", trace->path);
        JSON_FIELD(out, trace, row_group);
        json_text(out, "column", trace->column);
        json_text(out, "detail", trace->detail);
        json_array(out, "lines");
        for (size_t n = 0; n < trace->subject_count; n++)
            json_number(out, NULL, (int64_t)line_of(batch, trace->subjects[n]), true);
        yajl_gen_array_close(out);
        yajl_gen_map_close(out);
    }
    yajl_gen_array_close(out);
}

void print_absent(const pcow_audit_report *audit) {
    print("absent: no trace of %lld subject%s in %lld file%s\n", COUNTED(audit->subjects),
          COUNTED(audit->files_checked));
}
