/* What the library itself needs of a spill.
 *
 * 1. Blocks come from the heap while the budget lasts. Later ones are mapped from one file, so
 *    their users cannot tell the difference.
 * 2. Room on the disk is taken before a block is handed out.
 * 3. A thread unmaps the file's pages whenever too many have become resident. That costs little
 *    where blocks are walked in order, or in a few places at a time, and much where they are not.
 */
#ifndef PCOW_BASE_SPILL_H
#define PCOW_BASE_SPILL_H

#include "base/error.h"
#include "parquet_cow/spill.h"

/* SIZE_MAX for the plain heap. */
size_t pcow_spill_budget(const pcow_spill *spill);

/* Whether any block has gone to the file. */
bool pcow_spill_is_used(pcow_spill *spill);

/* Does the thread's job now, for a loop that touches so many places that it would outrun that. */
void pcow_spill_relieve(pcow_spill *spill);

/* As calloc. */
void *pcow_spill_zeros(pcow_spill *spill, size_t count, size_t size);

/* Zeros in the file, even if the heap has room. */
void *pcow_spill_on_disk(pcow_spill *spill, size_t size);

/* Counts memory that others hold for the batch against the budget, or with a minus, no longer. */
void pcow_spill_count(pcow_spill *spill, ptrdiff_t size);

#endif
