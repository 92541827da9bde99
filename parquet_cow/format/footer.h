/* A file's footer: the Thrift tree as it was read, and a checked view of what we use of it. */
#ifndef PCOW_FORMAT_FOOTER_H
#define PCOW_FORMAT_FOOTER_H

#include "codec/codec.h"
#include "format/quirks.h"
#include "format/statistics.h"
#include "parquet_cow/io.h"

#define PCOW_MAGIC "PAR1"
/* A file ends with a tail: the size of its footer, and the magic again. */
enum { PCOW_MAGIC_SIZE = 4, PCOW_TAIL_SIZE = 4 + PCOW_MAGIC_SIZE };

/* Bytes of the file, known to lie before the footer. An offset of 0 means that there are none. */
typedef struct pcow_range {
    uint64_t offset;
    uint64_t size;
} pcow_range;

typedef struct pcow_chunk_meta {
    const pcow_thrift *chunk; /* ColumnChunk */
    const pcow_thrift *meta;  /* ColumnMetaData */
    pcow_codec codec;
    int64_t num_values;
    pcow_range pages; /* its size is the footer's claim, which some writers get wrong */
    pcow_range offset_index;
    pcow_range column_index;
    uint64_t bloom_offset;
} pcow_chunk_meta;

typedef struct pcow_row_group {
    const pcow_thrift *thrift;
    int64_t first_row;
    int64_t rows;
    const pcow_chunk_meta *chunks; /* by leaf */
} pcow_row_group;

/* What the chunks of one leaf state, taken together: each may lack what its values do not give. */
typedef struct pcow_stated {
    bool has_statistics;
    pcow_statistics_form statistics;
} pcow_stated;

typedef struct pcow_footer {
    pcow_arena arena; /* holds all that the rest points to */
    pcow_thrift thrift;
    uint64_t offset; /* where the footer starts */
    uint64_t file_size;
    int64_t rows; /* the sum over the row groups, which readers trust above the file's own count */
    const char *created_by;
    pcow_quirks quirks;
    /* By leaf: it may be a categorical whose bounds a quirk falsifies. NULL without such a quirk.
     */
    bool *doubted_categories;
    pcow_limits limits;
    pcow_schema schema;
    const pcow_row_group *groups;
    size_t group_count;
    pcow_stated *stated; /* by leaf */
} pcow_footer;

/* Refuses by name what is not Parquet, is encrypted, or keeps its chunks in other files. Free the
 * footer after a failure too. */
pcow_status pcow_footer_read(const pcow_source *source, const pcow_limits *limits,
                             pcow_footer *footer, pcow_error *error);

/* The same without I/O or limits, from a FileMetaData that starts at `offset`. The bytes are
 * copied. */
pcow_status pcow_footer_parse(pcow_bytes metadata, uint64_t offset, pcow_footer *footer,
                              pcow_error *error);

/* Appends a FileMetaData and the eight bytes that end a file. */
void pcow_footer_write(const pcow_thrift *metadata, pcow_buffer *out);

void pcow_footer_free(pcow_footer *footer);

/* The row group that holds `row`, which must be below `footer->rows`. */
size_t pcow_footer_group_of(const pcow_footer *footer, int64_t row);

/* Whether the bounds that the file states of a leaf, anywhere, can be relied on. */
bool pcow_footer_vouches_for_bounds(const pcow_footer *footer, const pcow_leaf *leaf);

/* The statistics of a chunk, with no bounds unless they can be relied on. */
pcow_statistics pcow_chunk_statistics(const pcow_footer *footer, const pcow_chunk_meta *chunk,
                                      const pcow_leaf *leaf);

/* Key-value metadata of a FileMetaData. `data` is NULL when the key is absent. */
pcow_bytes pcow_key_value_get(const pcow_thrift *metadata, const char *key);
void pcow_key_value_set(pcow_arena *arena, pcow_thrift *metadata, const char *key,
                        pcow_bytes value);
void pcow_key_value_remove(pcow_thrift *metadata, const char *key);

/* Gives `to`, which may be `from`, entries that it can change without touching the original. */
void pcow_key_values_copy(pcow_arena *arena, const pcow_thrift *from, pcow_thrift *to);

#endif
