/* One look at all that a table keeps: sorts its files into live, superseded, metadata and strays,
 * and searches all but the first and the third. */
#ifndef PCOW_DATASET_ERASE_SURVEY_H
#define PCOW_DATASET_ERASE_SURVEY_H

#include "dataset/erase/erasure.h"
#include "dataset/erase/texts.h"

#define PCOW_SPARED "spared.json"

/* While it lasts, its call stands in for the inquiry's own, so it must not move. Its lists live in
 * the inquiry. */
typedef struct pcow_table_survey {
    pcow_erasure *erasure;
    pcow_arena *arena;
    pcow_call call;
    pcow_texts directories; /* outside its own, as the format names them */
    pcow_texts homes;       /* its own and those, resolved */
    pcow_texts inner;       /* of other tables inside it, resolved */
    pcow_texts searched;    /* a set, as are the taint's strays */
    pcow_findings findings;
    pcow_taint taint;
} pcow_table_survey;

/* Free it after a failure too. */
pcow_status pcow_survey_table(pcow_table_survey *s, pcow_erasure *e, pcow_error *error);
void pcow_table_survey_free(pcow_table_survey *s);

/* Asks whoever has the subjects. `places` lives in the inquiry. */
pcow_status pcow_survey_ask(const pcow_table_survey *s, pcow_question question, pcow_texts items,
                            uint32_t **places, pcow_error *error);

/* With no symbolic link, if it is there. "" when memory has run out. */
const char *pcow_resolved(pcow_arena *arena, const char *path);

/* These go by where the links on the way lead. A file that is not the table's own may be a live one
 * of another table, as the source of a shallow clone is. */
bool pcow_lies_in_table(const pcow_table_survey *s, const char *path);
bool pcow_is_tables_own(const pcow_table_survey *s, const char *path);

/* What a purge leaves to be reported. */
typedef struct pcow_purged {
    pcow_texts removed;   /* outside the table's directory */
    pcow_findings before; /* it may leave their files, and remove all that leads to them */
} pcow_purged;

/* Has the format give up the tainted history, and removes the files that this frees. */
pcow_status pcow_purge_history(pcow_erasure *e, pcow_purged *purged, pcow_error *error);

/* Removes a partition's directory and those above it, as far as they are empty. */
pcow_status pcow_retire_partition(pcow_storage *storage, const char *folder, pcow_arena *arena,
                                  pcow_error *error);

/* An empty directory that is named after a subject is a finding, unless a purge removes it. */
pcow_status pcow_sweep_empty_partitions(const pcow_table_survey *s, bool purges, pcow_error *error);

/* Leaves only the fingerprints of the live files. An index where it cannot is a finding. */
pcow_status pcow_purge_indexes(const pcow_table_survey *s, pcow_error *error);

/* Adds those of the spared files that are still there. */
pcow_status pcow_spared_read(const pcow_table_survey *s, pcow_texts *paths, pcow_error *error);

/* Sorts them. With none, the list goes. */
pcow_status pcow_spared_write(const pcow_table_survey *s, pcow_texts *paths, pcow_error *error);

#endif
