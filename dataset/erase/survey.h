/* One look at all that a table keeps: sorts its files into live, superseded, metadata and strays,
 * and searches all but the first and the third. */
#ifndef PCOW_DATASET_ERASE_SURVEY_H
#define PCOW_DATASET_ERASE_SURVEY_H

#include "dataset/erase/sweep.h"
#include "dataset/erase/texts.h"
#include "parquet_cow/history.h"

/* Its buffers are of `const char *`, whose text lives in the inquiry. It must not move. */
typedef struct pcow_survey_of_table {
    const pcow_sweep *sweep;
    pcow_call call;
    pcow_call *outer;        /* the inquiry's own, for which `call` stands in until the end */
    pcow_buffer directories; /* outside its own, as the format names them */
    pcow_buffer homes;       /* its own and those, resolved */
    pcow_buffer inner;       /* of other tables inside it, resolved */
    pcow_buffer searched;    /* these two are sorted */
    pcow_buffer strays;
    pcow_buffer held;
    pcow_buffer gone;
    pcow_findings findings;
    pcow_taint taint;
    pcow_arena *arena;
} pcow_survey_of_table;

/* The survey is zeroed. End it after a failure too; it is then zeroed again. */
pcow_status pcow_survey_table(pcow_survey_of_table *survey, const pcow_sweep *sweep,
                              pcow_error *error);
void pcow_survey_end(pcow_survey_of_table *survey);

/* Asks whoever has the subjects. `places` lives in the inquiry. */
pcow_status pcow_survey_ask(const pcow_survey_of_table *survey, pcow_question question,
                            pcow_texts items, uint32_t **places, pcow_error *error);

/* With no symbolic link, if it is there. "" when memory has run out. */
const char *pcow_resolved(pcow_arena *arena, const char *path);

/* These go by where the links on the way lead. A file that is not the table's own may be a live one
 * of another table, as the source of a shallow clone is. */
bool pcow_lies_in_table(const pcow_survey_of_table *survey, const char *path);
bool pcow_is_tables_own(const pcow_survey_of_table *survey, const char *path);

#endif
