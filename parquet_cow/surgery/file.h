/* What is behind a pcow_file. Nothing in it changes once it is open. */
#ifndef PCOW_SURGERY_FILE_H
#define PCOW_SURGERY_FILE_H

#include "format/footer.h"
#include "parquet_cow/describe.h"
#include "parquet_cow/file.h"

typedef enum pcow_lineage_column {
    PCOW_ROW_ID,
    PCOW_ROW_VERSION,
    PCOW_LINEAGE_COLUMNS
} pcow_lineage_column;

/* It holds only for pages in that codec. All zeros leaves each codec its default. */
typedef struct pcow_codec_level {
    pcow_codec codec;
    int number;
} pcow_codec_level;

struct pcow_file {
    pcow_source source;
    pcow_footer footer;
    /* In a table: by element of the table's schema, the node that stands for it here, or NULL. */
    const pcow_node **counterparts;
    const pcow_node *lineage[PCOW_LINEAGE_COLUMNS]; /* likewise, for those outside that schema */
    pcow_codec_level level;                         /* of its new pages, as its table asks */
    int64_t asked_level;                            /* of new columns, as its opener asks; or 0 */
    char name[];
};

/* Describes a footer that belongs to no open file, such as one just written. The result is freed by
 * pcow_file_info_free, and borrows nothing. */
pcow_status pcow_describe_footer(const pcow_footer *footer, pcow_file_info **info,
                                 pcow_error *error);

#endif
