/* Where a path keeps its state: indexes, journal, staged files and any lease.
 *
 * That is PATH.pcow, but beside a partition or a file of a larger dataset it would lie in the way
 * of that dataset's readers. So the part NAME of WHOLE keeps it in WHOLE.pcow/parts/NAME.pcow. The
 * choice is a guess for some files, and nothing that keeps data right rests on it: see lock.h. */
#ifndef PCOW_DATASET_DIRECTORY_STATE_H
#define PCOW_DATASET_DIRECTORY_STATE_H

#include "dataset/table/dataset.h"
#include "dataset/table/neighbour.h"

/* One request. What is no directory holds nothing. */
pcow_status pcow_state_read(pcow_storage *storage, const char *state, unsigned *holds,
                            pcow_error *error);

/* PATH.pcow and, as a last resort for a local directory, PATH/.pcow. Returns how many. */
size_t pcow_states_at(const char *real_path, bool is_file, pcow_arena *arena,
                      const char *states[2]);

/* Where, in the state of a directory, the part `name` of that directory keeps its own. */
const char *pcow_state_of_part(const char *state, const char *name, pcow_arena *arena);

static inline bool pcow_is_state_of_part(const char *state) {
    return strstr(state, PCOW_STATE_SUFFIX "/" PCOW_PARTS "/");
}

/* Sets `beside` and `whole`, with text in `arena`. State that exists is used where it lies. */
pcow_status pcow_state_choose(pcow_dataset *dataset, pcow_arena *arena, pcow_error *error);

/* Makes the state directory of a part. Those around it are for all who may use the whole. */
pcow_status pcow_state_make(const pcow_dataset *dataset, pcow_error *error);

/* Removes an empty state directory, and those of WHOLE.pcow that are then empty. */
void pcow_state_vacate(const char *state);

#endif
