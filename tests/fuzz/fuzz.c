#include "fuzz.h"

#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>

#include "codec/kept.h"
#include "io/source.h"
#include "surgery/file.h"

enum { MOST_VALUES = 100000 };

const pcow_run_options fuzz_one_thread = {.struct_size = sizeof fuzz_one_thread, .threads = 1};

/* A few bytes may rightly inflate to gigabytes. Such a request fails, as on a small machine. */
const char *__asan_default_options(void) { // NOLINT(bugprone-reserved-identifier)
    return "allocator_may_return_null=1:max_allocation_size_mb=64";
}

void fuzz_abort(const char *what, const pcow_error *error) {
    char line[sizeof *error];
    (void)fprintf(stderr, "failed: %s %s\n", what,
                  error ? pcow_error_format(error, line, sizeof line) : "");
    abort();
}

void fuzz_change(pcow_bytes changes, pcow_bytes old, pcow_buffer *text, pcow_buffer *kept) {
    pcow_cursor next = pcow_cursor_of(changes);
    for (pcow_cursor rest = pcow_cursor_of(old); rest.left > 0;) {
        const size_t asked = next.left ? pcow_cursor_u32(&next) : 0xFFFF;
        const size_t size = PCOW_MIN(rest.left, asked & 0xFFFF);
        pcow_kept_add(kept, old.size - rest.left, text->size, size);
        pcow_buffer_append(text, pcow_cursor_take(&rest, size).data, size);
        pcow_cursor_take(&rest, asked >> 16 & 0xFF);
        pcow_buffer_fill(text, (uint8_t)asked, 2 * (asked >> 24));
    }
}

static bool is_small(const pcow_footer *footer) {
    size_t values = (size_t)footer->rows;
    for (size_t group = 0; group < footer->group_count; group++)
        for (size_t leaf = 0; leaf < footer->schema.leaf_count; leaf++)
            values = pcow_size_add(values, (size_t)footer->groups[group].chunks[leaf].num_values);
    return values <= MOST_VALUES;
}

pcow_file *fuzz_open(pcow_bytes bytes) {
    pcow_error error;
    pcow_buffer copy = {0};
    pcow_source source;
    pcow_file *file = NULL;
    pcow_buffer_append(&copy, bytes.data, bytes.size);
    REQUIRE_OK(pcow_source_from_memory(&copy, "input", &source, &error));
    if (pcow_file_open_source(&source, NULL, &file, &error) != PCOW_OK || is_small(&file->footer))
        return file;
    pcow_file_close(file);
    return NULL;
}

int64_t fuzz_drain(struct ArrowArrayStream *stream) {
    int64_t rows = 0;
    struct ArrowArray batch;
    int failure;
    while ((failure = stream->get_next(stream, &batch)) == 0 && batch.release) {
        rows += batch.length;
        batch.release(&batch);
    }
    stream->release(stream);
    return failure ? -1 : rows;
}
