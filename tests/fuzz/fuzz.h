/* What the fuzz targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "parquet_cow/parquet_cow.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_abort(#condition, NULL))
#define REQUIRE_OK(call) ((call) == PCOW_OK ? (void)0 : fuzz_abort(#call, &error))

/* Defines what the linker's --wrap calls in place of `name`, which is then `real_name`. */
#define WRAPPER(type, name, parameters)                   \
    type real_##name parameters __asm__("__real_" #name); \
    type wrap_##name parameters __asm__("__wrap_" #name); \
    type wrap_##name parameters

_Noreturn void fuzz_abort(const char *what, const pcow_error *error);

extern const pcow_run_options fuzz_one_thread;

/* Opens a copy of the bytes. NULL when they are refused, or claim so many values that decoding
 * them would only be slow. */
pcow_file *fuzz_open(pcow_bytes bytes);

/* Four times: u16 bytes to keep | u8 to drop | u8 to add. */
enum { FUZZ_CHANGES_SIZE = 16 };

/* Makes a new text from `old`, and lists as pcow_kept what the two share. */
void fuzz_change(pcow_bytes changes, pcow_bytes old, pcow_buffer *text, pcow_buffer *kept);

/* Reads a stream to its end and releases it. Returns its rows, or -1 after an error. */
int64_t fuzz_drain(struct ArrowArrayStream *stream);

#endif
