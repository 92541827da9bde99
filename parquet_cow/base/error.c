#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pcow_error_copy_text(char *field, size_t capacity, const char *text) {
    size_t size = text ? strnlen(text, capacity) : 0;
    if (size == capacity) {
        size--;
        while (size > 0 && ((unsigned char)text[size] & 0xC0) == 0x80)
            size--;
    }
    if (size > 0)
        memcpy(field, text, size);
    field[size] = '\0';
}

/* The arguments may point into `error` itself, so the message is made aside first. */
void pcow_error_set(pcow_error *error, pcow_status status, const char *format, ...) {
    if (!error)
        return;
    char message[2 * sizeof error->message];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message, sizeof message, format, args);
    va_end(args);
    pcow_callback_prepare(error)->status = status;
    pcow_error_copy_text(error->message, sizeof error->message, message);
    memset(error->reserved, 0, sizeof error->reserved);
}

void pcow_error_set_errno(pcow_error *error, const char *format, ...) {
    if (!error)
        return;
    char words[128], cause[2 * sizeof error->message];
    const char *reason = strerror_r(errno, words, sizeof words);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    pcow_error_set(error, PCOW_IO_ERROR, "%s: %s", cause, reason);
}

pcow_status pcow_callback_status(pcow_status status, const pcow_error *heard, pcow_error *error) {
    if (status == PCOW_OK || !error)
        return status;
    const char *unsaid = status == PCOW_CANCELLED  ? "cancelled"
                         : status == PCOW_IO_ERROR ? "I/O failed"
                                                   : "a callback failed";
    pcow_error_set(error, status, "%.*s", (int)sizeof heard->message,
                   heard->message[0] ? heard->message : unsaid);
    error->row_group = heard->row_group;
    error->page = heard->page;
    error->batch_row = heard->batch_row;
    pcow_in_column(status, error, heard->column);
    return pcow_in_file(status, error, heard->file);
}

pcow_status pcow_error_append(pcow_status status, pcow_error *error, const char *format, ...) {
    if (status == PCOW_OK || !error)
        return status;
    char message[2 * sizeof error->message];
    const size_t used = (size_t)snprintf(message, sizeof message, "%s", error->message);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(message + used, sizeof message - used, format, args);
    va_end(args);
    pcow_error_copy_text(error->message, sizeof error->message, message);
    return status;
}

__attribute__((format(printf, 3, 4))) static void add_part(char *place, size_t capacity,
                                                           const char *format, ...) {
    size_t used = strlen(place);
    if (used > 0)
        used += (size_t)snprintf(place + used, capacity - used, ", ");
    va_list args;
    va_start(args, format);
    (void)vsnprintf(place + used, capacity - used, format, args);
    va_end(args);
}

const char *pcow_error_format(const pcow_error *error, char *text, size_t capacity) {
    if (!text || capacity == 0)
        return text;
    text[0] = '\0';
    if (!error)
        return text;
    char place[sizeof error->column + 128] = "";
    if (error->row_group >= 0)
        add_part(place, sizeof place, "row group %" PRId32, error->row_group);
    if (error->column[0])
        add_part(place, sizeof place, "column \"%s\"", error->column);
    if (error->page >= 0)
        add_part(place, sizeof place, "page %" PRId64, error->page);
    if (error->batch_row >= 0)
        add_part(place, sizeof place, "batch row %" PRId64, error->batch_row);

    char line[sizeof *error + sizeof place];
    (void)snprintf(line, sizeof line, "%s%s%s%s%s", error->file, error->file[0] ? ": " : "", place,
                   place[0] ? ": " : "", error->message);
    pcow_error_copy_text(text, capacity, line);
    return text;
}
