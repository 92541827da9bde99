#include "surgery/rewrite/output.h"

#include "io/source.h"
#include "io/writing.h"

enum {
    GATHERED_SIZE = 256 << 10,
    LONGEST_WAIT = 32 << 20, /* a longer copy starts at once, while other threads patch */
    PADDING_SHARE = 112,     /* gaps take at most this part of the file: under 1% */
    FEWEST_SHARED_BLOCKS = 4
};

/* The offset of a waiting piece that stands for zeros. */
#define GAP UINT64_MAX

static pcow_status sink_write(const pcow_output *output, pcow_bytes bytes, pcow_error *error) {
    pcow_error heard;
    pcow_callback_prepare(&heard);
    const pcow_sink *sink = output->sink;
    const pcow_status status =
        bytes.size ? sink->write(sink->context, bytes.data, bytes.size, &heard) : PCOW_OK;
    return pcow_callback_status(status, &heard, error);
}

static pcow_status flush_gathered(pcow_output *output, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&output->gathered, error));
    PCOW_TRY(sink_write(output, pcow_buffer_bytes(&output->gathered), error));
    pcow_buffer_clear(&output->gathered);
    return PCOW_OK;
}

static pcow_status sink_copy(pcow_output *output, pcow_piece piece, pcow_error *error) {
    uint64_t done;
    PCOW_TRY(flush_gathered(output, error));
    PCOW_TRY(pcow_sink_copy(output->sink, output->source, piece.offset, piece.size, &done, error));
    for (; done < piece.size; done += GATHERED_SIZE) {
        PCOW_TRY(pcow_source_load(output->source, piece.offset + done,
                                  PCOW_MIN(piece.size - done, (uint64_t)GATHERED_SIZE),
                                  &output->gathered, error));
        PCOW_TRY(flush_gathered(output, error));
    }
    return PCOW_OK;
}

static pcow_status flush_waiting(pcow_output *output, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&output->waiting, error));
    const pcow_piece *pieces = PCOW_ITEMS(const pcow_piece, output->waiting);
    for (size_t i = 0; output->sink && i < PCOW_ITEM_COUNT(pcow_piece, output->waiting); i++) {
        if (pieces[i].offset == GAP)
            pcow_buffer_fill(&output->gathered, 0, pieces[i].size);
        else
            PCOW_TRY(sink_copy(output, pieces[i], error));
    }
    pcow_buffer_clear(&output->waiting);
    return PCOW_OK;
}

pcow_status pcow_output_copy(pcow_output *output, pcow_range range, pcow_error *error) {
    const size_t count = PCOW_ITEM_COUNT(pcow_piece, output->waiting);
    pcow_piece *last = count ? PCOW_ITEMS(pcow_piece, output->waiting) + count - 1 : NULL;
    output->size += range.size;
    output->copied += range.size;
    if (last && last->offset != GAP && last->offset + last->size == range.offset &&
        last->size < LONGEST_WAIT) {
        last->size += range.size;
        return PCOW_OK;
    }
    if (!output->is_held)
        PCOW_TRY(flush_waiting(output, error));
    const pcow_piece piece = {.offset = range.offset, .size = range.size};
    pcow_buffer_append(&output->waiting, &piece, sizeof piece);
    return pcow_buffer_status(&output->waiting, error);
}

pcow_status pcow_output_write(pcow_output *output, pcow_bytes bytes, pcow_error *error) {
    PCOW_TRY(flush_waiting(output, error));
    output->size += bytes.size;
    if (!output->sink)
        return PCOW_OK;
    if (output->gathered.size + bytes.size > GATHERED_SIZE || bytes.size > GATHERED_SIZE / 8) {
        PCOW_TRY(flush_gathered(output, error));
        return sink_write(output, bytes, error);
    }
    pcow_buffer_append(&output->gathered, bytes.data, bytes.size);
    return pcow_buffer_status(&output->gathered, error);
}

pcow_status pcow_output_add(pcow_output *output, const pcow_piece *pieces, size_t count,
                            pcow_error *error) {
    for (const pcow_piece *piece = pieces; piece < pieces + count; piece++)
        PCOW_TRY(piece->bytes
                     ? pcow_output_write(output, pcow_bytes_of(piece->bytes, piece->size), error)
                     : pcow_output_copy(output, (pcow_range){piece->offset, piece->size}, error));
    return PCOW_OK;
}

void pcow_output_align(pcow_output *output, const pcow_piece *pieces, size_t count) {
    const size_t block = output->shared_block;
    pcow_piece gap = {.offset = GAP};
    uint64_t longest = FEWEST_SHARED_BLOCKS * block, at = output->size;
    /* parquet-java expects the first row group right after the magic number. */
    if (!block || at == PCOW_MAGIC_SIZE)
        return;
    for (size_t i = 0; i < count; at += pieces[i++].size) {
        if (!pieces[i].bytes && pieces[i].size >= longest) {
            longest = pieces[i].size;
            gap.size = (pieces[i].offset % block + block - at % block) % block;
        }
    }
    if (gap.size == 0 || output->padding + gap.size > output->source->size / PADDING_SHARE)
        return;
    pcow_buffer_append(&output->waiting, &gap, sizeof gap);
    output->padding += gap.size;
    output->size += gap.size;
}

pcow_status pcow_output_flush(pcow_output *output, pcow_error *error) {
    PCOW_TRY(flush_waiting(output, error));
    return output->sink ? flush_gathered(output, error) : PCOW_OK;
}

void pcow_output_free(pcow_output *output) {
    pcow_buffer_free(&output->waiting);
    pcow_buffer_free(&output->gathered);
}
