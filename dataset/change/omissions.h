/* Sees to it that nothing is lost where the events of an envelope leave values out.
 *
 * 1. A new row needs a whole event, or is the heir of a row whose key has changed. That is a delete
 *    and next a create, at one place in the log.
 * 2. When a row's newest event is partial, the position of its last whole one is remembered, as a
 *    delete's is. So a whole event between the two is no replay: its values are missing. */
#ifndef PCOW_DATASET_CHANGE_OMISSIONS_H
#define PCOW_DATASET_CHANGE_OMISSIONS_H

#include "dataset/change/remembered.h"

/* Gives NULL if there are none, or else by old key the history of the new one, of no depth for
 * none. That key's chain goes on into the old one's. `matches` is by file. */
pcow_status pcow_omissions_find_heirs(pcow_events *events, const pcow_remembered *remembered,
                                      const pcow_keys *keys, const pcow_buffer *matches,
                                      size_t file_count, pcow_history **heirs, pcow_error *error);

/* For a stored row that is deleted: deepens its heir's history by the events that the row has not
 * had. Leaves it no depth if the row ended before them. */
pcow_status pcow_omissions_inherit(const pcow_events *events, uint32_t key, pcow_age age,
                                   pcow_history *heir, pcow_error *error);

/* For a stored row that stays. It may deepen the history, and adds to `notes`. */
pcow_status pcow_omissions_judge_row(const pcow_events *events, const pcow_remembered *remembered,
                                     uint32_t key, pcow_age age, pcow_history *history,
                                     pcow_buffer *notes, pcow_error *error);

/* For a key that is left with no stored row. `had_row`: one is deleted. */
pcow_status pcow_omissions_judge_key(const pcow_events *events, const pcow_remembered *remembered,
                                     uint32_t key, pcow_history history, bool had_row,
                                     pcow_buffer *notes, pcow_error *error);

/* Makes tombstones of the notes, to last so many seconds. */
pcow_status pcow_omissions_remember(pcow_remembered *remembered, const pcow_keys *keys,
                                    int64_t seconds, const pcow_buffer *notes, size_t count,
                                    pcow_error *error);

#endif
