#include "report.h"

#include "console.h"
#include "json/object.h"

static const char *column_of(const pcow_edit_report *edit, const pcow_chunk_report *chunk) {
    return edit->file->columns[chunk->column]->path;
}

static json_t *chunk_json(const pcow_edit_report *edit, const pcow_chunk_report *chunk) {
    json_t *object = json_object();
    json_set_count(object, "row_group", chunk->row_group);
    json_object_set_new(object, "column", json_text(column_of(edit, chunk)));
    json_set_count(object, "pages_copied", chunk->pages_copied);
    json_set_count(object, "pages_rewritten", chunk->pages_rewritten);
    return object;
}

static json_t *file_json(const pcow_file_change *file, bool with_chunks) {
    json_t *object = json_object();
    json_object_set_new(object, "path", json_text(file->path));
    const pcow_edit_report *edit = file->edit;
    json_object_set_new(object, "fate", json_text(pcow_file_fate_name(file->fate)));
    if (!edit)
        return object;
    json_set_count(object, "rows", edit->file->rows);
    json_set_count(object, "size", edit->file->size);
    json_set_count(object, "rows_updated", edit->rows_updated);
    json_set_count(object, "rows_inserted", edit->rows_inserted);
    json_set_count(object, "rows_deleted", edit->rows_deleted);
    json_set_count(object, "pages_copied", edit->pages_copied);
    json_set_count(object, "pages_rewritten", edit->pages_rewritten);
    json_set_count(object, "pages_decoded", edit->pages_decoded);
    json_set_count(object, "bytes_copied", edit->bytes_copied);
    json_set_count(object, "bytes_written", edit->bytes_written);
    if (with_chunks) {
        json_t *chunks = json_add_array(object, "chunks");
        for (size_t i = 0; i < edit->chunk_count; i++)
            json_array_append_new(chunks, chunk_json(edit, edit->chunks[i]));
    }
    return object;
}

json_t *report_json(const request *asked, const pcow_change_report *report) {
    const bool is_plan = request_has(asked, OPTION_DRY_RUN);
    json_t *object = json_object();
    json_set_count(object, "rows_updated", report->rows_updated);
    json_set_count(object, "rows_inserted", report->rows_inserted);
    json_set_count(object, "rows_deleted", report->rows_deleted);
    json_set_count(object, "rows_moved", report->rows_moved);
    json_set_count(object, "rows_skipped", report->rows_skipped);
    json_set_count(object, "keys_unmatched", report->keys_unmatched);
    json_set_count(object, "files_rewritten", report->files_rewritten);
    json_set_count(object, "files_added", report->files_added);
    json_set_count(object, "files_removed", report->files_removed);
    json_set_count(object, "pages_copied", report->pages_copied);
    json_set_count(object, "pages_rewritten", report->pages_rewritten);
    json_set_count(object, "pages_scanned", report->pages_scanned);
    json_set_count(object, "files_scanned", report->files_scanned);
    json_set_count(object, "files_indexed", report->files_indexed);
    json_set_count(object, "races_lost", report->races_lost);
    json_set_count(object, "files_redone", report->files_redone);
    json_object_set_new(object, "snapshot",
                        report->has_snapshot ? json_integer(report->snapshot) : json_null());
    json_object_set_new(object, "dry_run", json_boolean(is_plan));
    json_t *files = json_add_array(object, "files");
    for (size_t i = 0; i < report->file_count; i++)
        json_array_append_new(files, file_json(report->files[i], is_plan));
    return object;
}

static void print_plan(const pcow_file_change *file) {
    const pcow_edit_report *edit = file->edit;
    print_name(file->path, 0);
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

static void print_rows(const pcow_change_report *report) {
    g_autoptr(GString) line = g_string_new(NULL);
    add_clause(line, report->rows_updated, "row", "updated");
    add_clause(line, report->rows_moved, "row", "moved to another partition");
    add_clause(line, report->rows_inserted, "row", "inserted");
    add_clause(line, report->rows_deleted, "row", "deleted");
    add_clause(line, report->rows_skipped, "row", "skipped as newer than the batch");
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
        print("no file changed\n");
    else
        print("%s: %lld page%s copied, %lld rewritten\n", line->str, COUNTED(report->pages_copied),
              (long long)report->pages_rewritten);
}

void report_print(const request *asked, const pcow_change_report *report) {
    if (request_has(asked, OPTION_JSON)) {
        json_print(report_json(asked, report));
        return;
    }
    if (request_has(asked, OPTION_DRY_RUN)) {
        for (size_t i = 0; i < report->file_count; i++)
            print_plan(report->files[i]);
        print("Dry run: nothing was written. The result would be:\n");
    }
    print_rows(report);
    print_files(report);
    if (report->has_snapshot)
        print("committed as snapshot %lld\n", (long long)report->snapshot);
}
