/* Finds values in bytes of unknown kind, and in what those decode to: gzip, zstd, base64, UTF-16
 * and the escapes of URLs. */
#ifndef PCOW_DATASET_ERASE_ENCODED_H
#define PCOW_DATASET_ERASE_ENCODED_H

#include "dataset/erase/inquiry.h"

/* Appends the uint32_t subjects. Gives NULL, or what the bytes hold that it knows and cannot
 * search, such as "a ZIP archive". Running out of memory shows in `subjects`. */
const char *pcow_search_encoded(const pcow_inquiry *inquiry, pcow_bytes bytes,
                                pcow_buffer *subjects);

#endif
