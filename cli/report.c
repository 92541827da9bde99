#include "report.h"

static const char *column_of(const pcow_edit_report *edit, const pcow_chunk_report *chunk) {
    return edit->file->columns[chunk->column]->path;
}

static void put_chunk(json_out *out, const pcow_edit_report *edit, const pcow_chunk_report *chunk) {
    json_object(out, NULL);
    JSON_FIELD(out, chunk, row_group);
    json_text(out, "column", column_of(edit, chunk));
    JSON_FIELD(out, chunk, pages_copied);
    JSON_FIELD(out, chunk, pages_rewritten);
    yajl_gen_map_close(out);
}

static void put_edit(json_out *out, const pcow_edit_report *edit, bool with_chunks) {
    JSON_FIELD(out, edit->file, rows);
    JSON_FIELD(out, edit->file, size);
    JSON_FIELD(out, edit, rows_updated);
    JSON_FIELD(out, edit, rows_changed);
    JSON_FIELD(out, edit, rows_inserted);
    JSON_FIELD(out, edit, rows_deleted);
    JSON_FIELD(out, edit, pages_copied);
    JSON_FIELD(out, edit, pages_rewritten);
    JSON_FIELD(out, edit, pages_decoded);
    JSON_FIELD(out, edit, bytes_copied);
    JSON_FIELD(out, edit, bytes_written);
    if (with_chunks) {
        json_array(out, "chunks");
        for (size_t i = 0; i < edit->chunk_count; i++)
            put_chunk(out, edit, edit->chunks[i]);
        yajl_gen_array_close(out);
    }
}

static void put_file(json_out *out, const pcow_file_change *file, const char *path,
                     bool with_chunks) {
    json_object(out, NULL);
    json_text(out, "path", path);
    json_text(out, "fate", pcow_file_fate_name(file->fate));
    if (file->merged_into)
        json_text(out, "merged_into", file->merged_into);
    if (file->edit)
        put_edit(out, file->edit, with_chunks);
    yajl_gen_map_close(out);
}

static void explain_no_match(const session *s, const pcow_change_report *report) {
    if (report->rows_updated + report->rows_deleted + report->rows_skipped == 0)
        session_explain_no_match(s);
}

void put_report(const session *s, const pcow_change_report *report, const char *const *masked) {
    json_out *out = s->json;
    const bool is_plan = request_has(s->asked, OPTION_DRY_RUN);
    explain_no_match(s, report);
    JSON_FIELD(out, report, rows_updated);
    JSON_FIELD(out, report, rows_changed);
    JSON_FIELD(out, report, rows_inserted);
    JSON_FIELD(out, report, rows_deleted);
    JSON_FIELD(out, report, rows_moved);
    JSON_FIELD(out, report, rows_skipped);
    JSON_FIELD(out, report, keys_unmatched);
    JSON_FIELD(out, report, files_rewritten);
    JSON_FIELD(out, report, files_added);
    JSON_FIELD(out, report, files_removed);
    JSON_FIELD(out, report, pages_copied);
    JSON_FIELD(out, report, pages_rewritten);
    JSON_FIELD(out, report, pages_scanned);
    JSON_FIELD(out, report, files_scanned);
    JSON_FIELD(out, report, files_indexed);
    JSON_FIELD(out, report, races_lost);
    JSON_FIELD(out, report, files_redone);
    json_number(out, "snapshot", report->snapshot, report->has_snapshot);
    json_array(out, "columns_added");
    for (size_t i = 0; i < report->column_added_count; i++)
        json_text(out, NULL, report->columns_added[i]);
    yajl_gen_array_close(out);
    json_flag(out, "dry_run", is_plan);
    json_array(out, "inserted_into");
    for (size_t i = 0; i < report->inserted_into_count; i++)
        json_text(out, NULL, report->inserted_into[i]);
    yajl_gen_array_close(out);
    json_array(out, "files");
    for (size_t i = 0; i < report->file_count; i++)
        put_file(out, report->files[i], masked ? masked[i] : report->files[i]->path, is_plan);
    yajl_gen_array_close(out);
}

static void print_plan(const pcow_file_change *file, const char *path) {
    const pcow_edit_report *edit = file->edit;
    print_name(path, 0);
    if (!edit || !edit->changed) {
        print(edit ? ": no change\n" : ": remove, as no row is left\n");
        return;
    }
    g_autofree char *copied = g_format_size((guint64)edit->bytes_copied);
    g_autofree char *written = g_format_size((guint64)edit->bytes_written);
    print(": %scopy %s, write %s\n", file->fate == PCOW_FILE_ADDED ? "new file; " : "", copied,
          written);
    for (size_t i = 0; i < edit->chunk_count; i++) {
        const pcow_chunk_report *chunk = edit->chunks[i];
        print("  row group %lld, ", (long long)chunk->row_group);
        print_name(column_of(edit, chunk), 0);
        print(": rewrite %lld page%s, copy %lld\n", COUNTED(chunk->pages_rewritten),
              (long long)chunk->pages_copied);
    }
}

static void add_clause(GString *line, int64_t count, const char *noun, const char *verb) {
    if (count > 0)
        g_string_append_printf(line, "%s%lld %s%s %s", line->len ? ", " : "", (long long)count,
                               noun, count == 1 ? "" : "s", verb);
}

static void print_rows(const request *asked, const pcow_change_report *report) {
    g_autoptr(GString) line = g_string_new(NULL);
    add_clause(line, report->rows_updated, "row", "updated");
    if (report->rows_changed != report->rows_updated)
        g_string_append_printf(line, " (%lld changed)", (long long)report->rows_changed);
    add_clause(line, report->rows_moved, "row", "moved to another partition");
    add_clause(line, report->rows_inserted, "row", "inserted");
    add_clause(line, report->rows_deleted, "row", "deleted");
    add_clause(line, report->rows_skipped, "row",
               request_has(asked, OPTION_INSERT_ONLY) ? "skipped as not new"
                                                      : "skipped as newer than the batch");
    if (line->len == 0)
        g_string_append(line, "no row matched");
    add_clause(line, report->keys_unmatched, "key", "unmatched");
    print("%s\n", line->str);
}

static void print_files(const pcow_change_report *report) {
    g_autoptr(GString) line = g_string_new(NULL);
    add_clause(line, report->files_rewritten, "file", "rewritten");
    add_clause(line, report->files_added, "file", "added");
    add_clause(line, report->files_removed, "file", "removed");
    if (line->len == 0)
        print("no %sfile changed\n", report->has_snapshot ? "data " : "");
    else
        print("%s: %lld page%s copied, %lld rewritten\n", line->str, COUNTED(report->pages_copied),
              (long long)report->pages_rewritten);
}

static void print_homes(const pcow_change_report *report) {
    enum { MOST_SHOWN = 10 };
    const size_t shown = MIN(report->inserted_into_count, MOST_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        print("inserted into ");
        print_name(report->inserted_into[i], 0);
        print("\n");
    }
    if (shown < report->inserted_into_count)
        print("and into %lld more file%s, which --json lists\n",
              COUNTED(report->inserted_into_count - shown));
}

void report_print(const session *s, const pcow_change_report *report, const char *const *masked) {
    if (s->json) {
        put_report(s, report, masked);
        json_finish(s->json);
        return;
    }
    if (request_has(s->asked, OPTION_DRY_RUN)) {
        for (size_t i = 0; i < report->file_count; i++)
            print_plan(report->files[i], masked ? masked[i] : report->files[i]->path);
        print("Dry run: nothing was written. The result would be:\n");
    }
    for (size_t i = 0; i < report->column_added_count; i++) {
        print("column added: ");
        print_name(report->columns_added[i], 0);
        print("\n");
    }
    if (s->asked->columns.columns->len == 0)
        print_rows(s->asked, report);
    explain_no_match(s, report);
    print_files(report);
    print_homes(report);
    if (report->has_snapshot)
        print("committed as snapshot %lld\n", (long long)report->snapshot);
}
