#include "codec/zstd_write.h"

#include "codec/zstd_matches.h"

enum {
    /* Headers of literals, in their longest forms. Coded ones are then in four streams. */
    LONGEST_FORM = 3 << 2,
    RAW_HEADER = 3,
    CODED_HEADER = 5,
    CODED_SIZE_BITS = 18,
    WIDE_COPY = 32 /* so many bytes of literals are moved, wanted or not, with no loop */
};

void pcow_zstd_begin(pcow_zstd_writer *writer, pcow_codec_contexts *contexts, pcow_bytes plain,
                     pcow_buffer *out) {
    enum { SINGLE_SEGMENT_WITH_SIZE = 0xA0 };
    writer->contexts = contexts;
    writer->plain = plain;
    writer->done = 0;
    writer->out = out;
    writer->memory = (pcow_zstd_memory){.recent = PCOW_ZSTD_FIRST_RECENT};
    pcow_buffer_append_u32(out, PCOW_ZSTD_MAGIC);
    pcow_buffer_append_u8(out, SINGLE_SEGMENT_WITH_SIZE);
    pcow_buffer_append_u32(out, (uint32_t)plain.size);
}

pcow_bytes pcow_zstd_search(pcow_zstd_writer *writer, pcow_bytes text, pcow_buffer *matches) {
    const size_t before = matches->size;
    pcow_buffer_clear(&writer->frame);
    writer->out->failed |= pcow_compress(writer->contexts, PCOW_ZSTD, PCOW_LZ4_BARE, 0, text,
                                         &writer->frame, NULL) != PCOW_OK;
    bool is_read = pcow_zstd_open(&writer->reader, pcow_buffer_bytes(&writer->frame), text.size);
    for (pcow_zstd_block block = {0}; is_read && !block.is_last;)
        is_read = pcow_zstd_read(&writer->reader, &block, matches);
    writer->out->failed |= matches->failed;
    if (is_read)
        return writer->reader.tree;
    matches->size = before;
    return (pcow_bytes){0};
}

static void open_block(pcow_zstd_writer *writer) {
    writer->last_block = writer->out->size;
    pcow_buffer_fill(writer->out, 0, PCOW_ZSTD_BLOCK_HEADER);
}

/* `after` is what a decoder has after the block. One that saves nothing becomes raw, which also
 * keeps each within the window. */
static void close_block(pcow_zstd_writer *writer, pcow_zstd_kind kind, size_t size,
                        pcow_zstd_memory after) {
    pcow_buffer *out = writer->out;
    const size_t start = writer->last_block + PCOW_ZSTD_BLOCK_HEADER, stored = out->size - start;
    if (!out->failed && (kind == PCOW_ZSTD_RAW || stored >= size)) {
        kind = PCOW_ZSTD_RAW;
        out->size = start;
        pcow_buffer_append(out, writer->plain.data + writer->done, size);
        after = writer->memory;
        after.tables = 0;
    }
    const size_t header = (kind == PCOW_ZSTD_COMPRESSED ? stored : size) << 3 | (size_t)kind << 1;
    if (!out->failed)
        memcpy(out->data + writer->last_block, &header, PCOW_ZSTD_BLOCK_HEADER);
    writer->memory = after;
    writer->done += size;
}

static pcow_bytes gather_literals(pcow_zstd_writer *writer, size_t end,
                                  const pcow_zstd_match *match, size_t count) {
    const pcow_bytes plain = writer->plain;
    size_t at = writer->done;
    pcow_buffer_clear(&writer->literals);
    uint8_t *const first =
        count ? pcow_buffer_extend(&writer->literals, end - at + WIDE_COPY) : NULL;
    writer->out->failed |= writer->literals.failed;
    if (!first)
        return pcow_bytes_of(plain.data + at, end - at);
    uint8_t *to = first;
    for (const pcow_zstd_match *last = match + count; match < last; match++) {
        const size_t size = match->start - at;
        if (__builtin_expect(size <= WIDE_COPY && at + WIDE_COPY <= plain.size, 1))
            memcpy(to, plain.data + at, WIDE_COPY);
        else
            memcpy(to, plain.data + at, size);
        to += size;
        at = (size_t)match->start + match->size;
    }
    memcpy(to, plain.data + at, end - at);
    return pcow_bytes_of(first, (size_t)(to - first) + end - at);
}

/* `tree` follows the header, and is empty if a decoder has it. */
static void put_coded_header(uint8_t *to, size_t count, pcow_bytes tree, size_t streams) {
    const pcow_zstd_literals kind = tree.size ? PCOW_ZSTD_CODED : PCOW_ZSTD_TREELESS;
    const uint64_t header =
        (count | (tree.size + streams) << CODED_SIZE_BITS) << 4 | LONGEST_FORM | kind;
    memcpy(to, &header, CODED_HEADER);
    if (tree.size)
        memcpy(to + CODED_HEADER, tree.data, tree.size);
}

/* False if the tree does not serve. */
static bool put_coded(pcow_zstd_writer *writer, pcow_bytes literals, pcow_bytes tree) {
    pcow_buffer *out = writer->out;
    const pcow_bytes described = {tree.data, tree.data == writer->memory.tree ? 0 : tree.size};
    const size_t head = CODED_HEADER + described.size;
    pcow_zstd_code code;
    if (!pcow_zstd_code_read(tree, &code) ||
        !pcow_buffer_reserve(out, head + pcow_zstd_literals_bound(literals.size)))
        return false;
    uint8_t *start = out->data + out->size;
    const uint8_t *end = pcow_zstd_code_literals(&code, literals, start + head);
    if (!end || (size_t)(end - start) >= literals.size)
        return false;
    put_coded_header(start, literals.size, described, (size_t)(end - start) - head);
    out->size += (size_t)(end - start);
    return true;
}

static void put_literals(pcow_zstd_writer *writer, pcow_bytes literals, pcow_bytes tree,
                         pcow_zstd_memory *after) {
    if (tree.size > 0 && literals.size >= PCOW_ZSTD_FEWEST_CODED) {
        if (put_coded(writer, literals, tree)) {
            after->tree = tree.data;
            return;
        }
        /* Each byte is a literal where it first stands, so the library's tree has them all. */
        pcow_buffer_clear(&writer->scratch);
        if (put_coded(writer, literals, pcow_zstd_search(writer, literals, &writer->scratch))) {
            after->tree = NULL;
            return;
        }
    }
    const size_t header = literals.size << 4 | LONGEST_FORM | PCOW_ZSTD_PLAIN;
    pcow_buffer_append(writer->out, &header, RAW_HEADER);
    pcow_buffer_append(writer->out, literals.data, literals.size);
}

static void put_matches(pcow_zstd_writer *writer, const pcow_zstd_match *matches, size_t count,
                        pcow_zstd_memory *after) {
    pcow_zstd_code_matches(matches, count, writer->done, after->recent, &writer->scratch,
                           writer->out);
    after->tables = 0;
}

static void write_block(pcow_zstd_writer *writer, size_t end, const pcow_zstd_match *matches,
                        size_t count, pcow_bytes tree) {
    pcow_zstd_memory after = writer->memory;
    const bool is_raw = count == 0 && tree.size == 0;
    open_block(writer);
    if (!is_raw) {
        put_literals(writer, gather_literals(writer, end, matches, count), tree, &after);
        put_matches(writer, matches, count, &after);
    }
    close_block(writer, is_raw ? PCOW_ZSTD_RAW : PCOW_ZSTD_COMPRESSED, end - writer->done, after);
}

void pcow_zstd_write(pcow_zstd_writer *writer, size_t end, pcow_zstd_match *matches, size_t count,
                     pcow_bytes tree) {
    writer->memory.tables = 0;
    while (end - writer->done > PCOW_ZSTD_LARGEST_BLOCK) {
        /* Blocks of equal size leave each some room to grow. */
        const size_t size = end - writer->done, blocks = (size - 1) / PCOW_ZSTD_LARGEST_BLOCK + 1;
        const uint32_t stop = (uint32_t)(writer->done + size / blocks);
        size_t taken = 0;
        while (taken < count && matches[taken].start + matches[taken].size <= stop)
            taken++;
        /* A match may go on in the next block. A part of it that is too short becomes literals. */
        const bool is_cut = taken < count && matches[taken].start < stop;
        pcow_zstd_match rest = {0};
        if (is_cut) {
            pcow_zstd_match *cut = &matches[taken];
            rest = (pcow_zstd_match){stop, cut->start + cut->size - stop, cut->distance};
            cut->size -= rest.size;
        }
        write_block(writer, stop, matches,
                    taken + (is_cut && matches[taken].size >= PCOW_ZSTD_SHORTEST_MATCH), tree);
        if (is_cut)
            matches[taken] = rest;
        taken += is_cut && rest.size < PCOW_ZSTD_SHORTEST_MATCH;
        matches += taken;
        count -= taken;
    }
    if (writer->done < end)
        write_block(writer, end, matches, count, tree);
}

/* Whether a decoder of the new frame has all that the block's matches need of earlier blocks. */
static bool is_prepared(const pcow_zstd_memory *memory, const pcow_zstd_block *block) {
    unsigned has = memory->tables;
    for (unsigned i = 0; i < PCOW_ZSTD_RECENT; i++)
        has |= memory->recent[i] == block->recent_before[i] ? 1U << i : 0;
    return (block->needs & ~has) == 0;
}

static void copy_matches(pcow_zstd_writer *writer, const pcow_zstd_block *block,
                         pcow_zstd_memory *after) {
    pcow_buffer_append(writer->out, block->matches.data, block->matches.size);
    after->tables |= block->gives;
    for (unsigned i = 0; i < PCOW_ZSTD_RECENT; i++) {
        const unsigned unused = block->passes[i] & ~block->needs;
        after->recent[i] =
            unused ? writer->memory.recent[pcow_bit_width(unused) - 1] : block->recent_after[i];
    }
}

void pcow_zstd_copy(pcow_zstd_writer *writer, const pcow_zstd_block *block,
                    pcow_zstd_match *matches, size_t count, bool has_old_distances) {
    pcow_zstd_memory after = writer->memory;
    const bool lacks_tree = block->literals == PCOW_ZSTD_TREELESS && block->tree.data != after.tree;
    if (lacks_tree && block->streams.size == 0) {
        pcow_zstd_write(writer, writer->done + block->size, matches, count, block->tree);
        return;
    }
    open_block(writer);
    if (lacks_tree) {
        uint8_t *to = pcow_buffer_extend(writer->out, CODED_HEADER + block->tree.size);
        if (to)
            put_coded_header(to, block->literal_count, block->tree, block->streams.size);
        pcow_buffer_append(writer->out, block->streams.data, block->streams.size);
    } else if (block->kind != PCOW_ZSTD_RAW) {
        pcow_buffer_append(writer->out, block->content.data,
                           block->content.size - block->matches.size);
    }
    after.tree = block->tree.size ? block->tree.data : after.tree;
    if (has_old_distances && is_prepared(&writer->memory, block))
        copy_matches(writer, block, &after);
    else
        put_matches(writer, matches, count, &after);
    close_block(writer, block->kind, block->size, after);
}

void pcow_zstd_end(pcow_zstd_writer *writer) {
    if (!writer->out->failed)
        writer->out->data[writer->last_block] |= 1;
}

void pcow_zstd_writer_free(pcow_zstd_writer *writer) {
    pcow_buffer_free(&writer->literals);
    pcow_buffer_free(&writer->scratch);
    pcow_buffer_free(&writer->frame);
}
