/* Other programs hold `flock -s` on a path to see no commit. A writer's own lock keeps out only
 * those of its very path, so for the commit it also locks the directories of its dataset above
 * that path, and those below it that change. Of a file, which changes at one instant, it only waits
 * until none holds it. */
#ifndef PCOW_DATASET_DIRECTORY_READERS_H
#define PCOW_DATASET_DIRECTORY_READERS_H

#include "dataset/directory/journal.h"
#include "dataset/table/call.h"

/* Waits for all those locks, which last until the next call or the call's end. It holds none
 * meanwhile. */
pcow_status pcow_keep_readers_out(pcow_call *call, const pcow_journal *journal, pcow_error *error);

void pcow_let_readers_in(pcow_call *call);

#endif
