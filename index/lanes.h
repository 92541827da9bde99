/* Finds sorted files without storing a key. A lane keeps only their order, and a search bisects
 * it, reading the range of each file that it meets from that file's footer. */
#ifndef PCOW_INDEX_LANES_H
#define PCOW_INDEX_LANES_H

#include "index/columns.h"
#include "page/workspace.h"

#define PCOW_UNSORTED SIZE_MAX

/* Sets `column` to the first of the key by which the file is sorted, or to PCOW_UNSORTED. Bounds
 * decide; only a file of one page is decoded. Any thread may call it. */
pcow_status pcow_sorted_column(const pcow_key_source *source, pcow_workspaces *workspaces,
                               size_t *column, pcow_error *error);

/* The range that the footer states for a leaf, in `arena`. It has no `data` if there is none. */
pcow_key_range pcow_range_of(const pcow_footer *footer, size_t leaf, pcow_arena *arena);

/* Gives `member` the range of its file's sorted `column`, and a lane with room for that. Its
 * `lane` is NULL if none has any. */
pcow_status pcow_lane_place(pcow_index *index, pcow_member *member, const pcow_key_source *source,
                            size_t column, pcow_error *error);

/* Tells the members whose range holds a key. `cells` has rows with no null for each key column. */
pcow_status pcow_lanes_find(pcow_index *index, const pcow_records *cells, pcow_hit_fn on_hit,
                            void *context, pcow_error *error);

#endif
