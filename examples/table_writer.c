/* A table format's copy-on-write update, with its own I/O and its own commit.
 *
 *     table_writer old.parquet new.parquet table.log changes.parquet 17
 *
 * Sets row 17 of the old file to the one row of the changes. The table is a log that lists files:
 * the update shows when one line there swaps the old file for the new. */
#include <fcntl.h>
#include <inttypes.h>
#include <parquet_cow/parquet_cow.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pcow_status fail(pcow_error *error, const char *cause) {
    *error = (pcow_error){.status = PCOW_IO_ERROR, .row_group = -1, .page = -1, .batch_row = -1};
    (void)snprintf(error->message, sizeof error->message, "%s", cause);
    return PCOW_IO_ERROR;
}

/* These two are where an object store's client, or a cache, would go. */

static pcow_status read_at(void *context, uint64_t offset, size_t size, void *out,
                           pcow_error *error) {
    const ssize_t got = pread(*(int *)context, out, size, (off_t)offset);
    return got == (ssize_t)size ? PCOW_OK : fail(error, "cannot read the old file");
}

static pcow_status append(void *context, const void *data, size_t size, pcow_error *error) {
    return fwrite(data, 1, size, context) == size ? PCOW_OK : fail(error, "cannot write");
}

static pcow_status update(pcow_edit *edit, int64_t row, const char *changes, pcow_error *error) {
    pcow_file *file = NULL;
    struct ArrowArrayStream batch;
    pcow_status status = pcow_file_open(changes, NULL, &file, error);
    if (status == PCOW_OK)
        status = pcow_file_read(file, NULL, &batch, error);
    if (status == PCOW_OK)
        status = pcow_edit_update(edit, &row, 1, &batch, error);
    pcow_file_close(file);
    return status;
}

static bool flush_and_close(FILE *file) {
    const bool flushed = fflush(file) == 0 && fsync(fileno(file)) == 0;
    return fclose(file) == 0 && flushed;
}

static pcow_status write_new(const pcow_edit *edit, const char *path, pcow_edit_report **report,
                             pcow_error *error) {
    pcow_sink sink = PCOW_INIT(pcow_sink);
    sink.write = append;
    sink.context = fopen(path, "wbx");
    if (!sink.context)
        return fail(error, "cannot create the new file");
    pcow_status status = pcow_edit_write(edit, &sink, NULL, report, error);
    if (!flush_and_close(sink.context) && status == PCOW_OK)
        status = fail(error, "cannot flush the new file");
    if (status != PCOW_OK)
        (void)remove(path);
    return status;
}

/* The report has all that an entry needs, so the new file is not opened again. */
static pcow_status commit(const char *log_path, const char *old, const char *new,
                          const pcow_file_info *file, pcow_error *error) {
    FILE *log = fopen(log_path, "a");
    if (!log)
        return fail(error, "cannot open the log");
    (void)fprintf(log, "remove %s add %s size %" PRId64 " rows %" PRId64 " nulls", old, new,
                  file->size, file->rows);
    for (size_t i = 0; i < file->column_count; i++)
        (void)fprintf(log, " %" PRId64, file->columns[i]->statistics->nulls);
    (void)fputc('\n', log);
    return flush_and_close(log) ? PCOW_OK : fail(error, "cannot write the log");
}

int main(int count, char **arguments) {
    if (count != 6) {
        (void)fputs("usage: table_writer OLD NEW LOG CHANGES ROW\n", stderr);
        return 2;
    }
    int descriptor = open(arguments[1], O_RDONLY);
    if (descriptor < 0) {
        perror(arguments[1]);
        return 1;
    }
    pcow_source source = PCOW_INIT(pcow_source);
    source.context = &descriptor;
    source.name = arguments[1];
    source.size = (uint64_t)lseek(descriptor, 0, SEEK_END);
    source.read = read_at;

    pcow_error error;
    pcow_file *file = NULL;
    pcow_edit *edit = NULL;
    pcow_edit_report *report = NULL;
    const bool done =
        pcow_file_open_source(&source, NULL, &file, &error) == PCOW_OK &&
        pcow_edit_new(file, &edit, &error) == PCOW_OK &&
        update(edit, strtoll(arguments[5], NULL, 10), arguments[4], &error) == PCOW_OK &&
        write_new(edit, arguments[2], &report, &error) == PCOW_OK &&
        commit(arguments[3], arguments[1], arguments[2], report->file, &error) == PCOW_OK;
    if (!done) {
        char line[sizeof error];
        (void)fprintf(stderr, "%s\n", pcow_error_format(&error, line, sizeof line));
    }
    pcow_edit_report_free(report);
    pcow_edit_free(edit);
    pcow_file_close(file);
    close(descriptor);
    return done ? 0 : 1;
}
