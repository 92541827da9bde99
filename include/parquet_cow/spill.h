/* Memory that spills to a temporary file once it passes a budget. A change keeps its batch in such
 * memory, and a program that parses a batch can do the same.
 *
 * The file is private and has no name, so it is gone when the process is, however that ends. It
 * lies in $TMPDIR, or else in /tmp, or in /var/tmp if only that is on a disk. A full disk fails an
 * allocation, and never a store. Blocks are fast when they are walked in order.
 *
 * Any thread may allocate. A NULL spill is the plain heap. */
#ifndef PCOW_SPILL_H
#define PCOW_SPILL_H

#include "parquet_cow/common.h"

typedef struct pcow_spill pcow_spill;

enum { PCOW_MEMORY_DEFAULT = 512 << 20 };

/* About half of `budget` stays resident. 0 is the default. */
PCOW_API pcow_status pcow_spill_new(size_t budget, pcow_spill **spill, pcow_error *error);

/* Release its blocks first. NULL is allowed. */
PCOW_API void pcow_spill_free(pcow_spill *spill);

/* As realloc and free. A block keeps to the spill that made it, and is not for a forked child. */
PCOW_API void *pcow_spill_resize(pcow_spill *spill, void *block, size_t size);
PCOW_API void pcow_spill_release(pcow_spill *spill, void *block);

/* Returns `status`, or in place of PCOW_NO_MEMORY what went wrong with the file, if anything. */
PCOW_API pcow_status pcow_spill_explain(pcow_spill *spill, pcow_status status, pcow_error *error);

#endif
