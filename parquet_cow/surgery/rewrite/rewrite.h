/* Writes the file that an edit makes of its source. */
#ifndef PCOW_SURGERY_REWRITE_REWRITE_H
#define PCOW_SURGERY_REWRITE_REWRITE_H

#include "surgery/edit.h"

typedef struct pcow_rewrite_target {
    const pcow_sink *sink; /* NULL to write nothing */
    size_t shared_block;   /* where the sink can share blocks with the source, their size */
    bool only_if_changed;  /* else the sink gets nothing, and the report describes the source */
} pcow_rewrite_target;

/* Free the report after a failure too. */
pcow_status pcow_rewrite(const pcow_edit *edit, pcow_rewrite_target destination, pcow_pool *pool,
                         pcow_edit_report **report, pcow_error *error);

#endif
