/* Answers what pcow_question lists, for those who do not hold the subjects. */
#ifndef PCOW_DATASET_ERASE_QUESTIONS_H
#define PCOW_DATASET_ERASE_QUESTIONS_H

#include "dataset/erase/searches.h"

/* A pcow_ask_fn, whose context is a pcow_inquiry. */
pcow_status pcow_ask_inquiry(void *context, pcow_question question, pcow_texts items,
                             uint32_t *places, pcow_error *error);

/* PCOW_ASK_FILE in full: `by_file` gets an item for each path. With no `items` they are the listed
 * files. */
pcow_status pcow_search_files(pcow_inquiry *inquiry, pcow_texts paths, pcow_findings **by_file,
                              pcow_error *error);

#endif
