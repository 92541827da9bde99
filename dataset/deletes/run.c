#include "dataset/deletes/run.h"

#include <xxhash.h>

#include "base/cursor.h"
#include "io/source.h"

#define MAGIC "PCOWDELS"

enum { VERSION = 1, START_SIZE = 16, BLOCK_ENTRY_SIZE = 24, TOMBSTONES_A_BLOCK = 128 };

typedef struct pcow_delete_block {
    uint64_t first; /* the high half of its first fingerprint */
    uint64_t size;
    uint64_t checksum;
    uint64_t offset; /* not stored */
} block;

static void append_u64(pcow_buffer *out, uint64_t value) {
    pcow_buffer_append(out, &value, sizeof value);
}

static void encode_block(const pcow_tombstone *tombstones, size_t count, pcow_buffer *head,
                         pcow_buffer *body) {
    const size_t start = body->size;
    for (const pcow_tombstone *each = tombstones; each < tombstones + count; each++) {
        append_u64(body, each->fingerprint.high);
        append_u64(body, each->fingerprint.low);
        pcow_buffer_append_varint(body, (uint64_t)each->expires);
        pcow_buffer_append_varint(body, each->order.size);
        pcow_buffer_append(body, each->order.data, each->order.size);
    }
    append_u64(head, tombstones->fingerprint.high);
    append_u64(head, body->size - start);
    append_u64(head, body->failed ? 0 : XXH3_64bits(body->data + start, body->size - start));
}

void pcow_delete_run_encode(pcow_bytes columns, const pcow_tombstone *tombstones, size_t count,
                            pcow_buffer *out) {
    int64_t expires = 0;
    for (size_t i = 0; i < count; i++)
        expires = PCOW_MAX(expires, tombstones[i].expires);
    pcow_buffer_append(out, MAGIC, strlen(MAGIC));
    pcow_buffer_append_u32(out, VERSION);
    pcow_buffer_append_u32(out, 0);
    append_u64(out, count);
    append_u64(out, (uint64_t)expires);
    pcow_buffer_append_u32(out, (uint32_t)columns.size);
    pcow_buffer_append(out, columns.data, columns.size);
    PCOW_AUTO(pcow_buffer) body = {0};
    for (size_t i = 0; i < count; i += TOMBSTONES_A_BLOCK)
        encode_block(tombstones + i, PCOW_MIN(count - i, (size_t)TOMBSTONES_A_BLOCK), out, &body);
    out->failed |= body.failed;
    if (!out->failed) {
        pcow_store_u32(out->data + START_SIZE - 4, (uint32_t)(out->size + sizeof(uint64_t)));
        append_u64(out, XXH3_64bits(out->data, out->size));
        pcow_buffer_append(out, body.data, body.size);
    }
}

static pcow_status damaged(const pcow_delete_run *run, pcow_error *error) {
    return PCOW_FAIL_IN_FILE(error, run->source.name, PCOW_CORRUPT,
                             "this record of deletes is damaged; without it, late events can "
                             "bring their rows back: remove it to go on");
}

static pcow_status parse_head(pcow_delete_run *run, pcow_bytes head, pcow_arena *arena,
                              pcow_error *error) {
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(head.data, head.size - sizeof(uint64_t)));
    if (XXH3_64bits(in.at, in.left) != pcow_load_u64(in.at + in.left))
        return damaged(run, error);
    pcow_cursor_take(&in, START_SIZE);
    run->count = pcow_cursor_u64(&in);
    run->expires = (int64_t)pcow_cursor_u64(&in);
    run->columns = pcow_arena_copy(arena, pcow_cursor_take(&in, pcow_cursor_u32(&in)));
    run->block_count = in.left / BLOCK_ENTRY_SIZE;
    block *blocks = PCOW_NEW(arena, block, run->block_count);
    PCOW_TRY(pcow_arena_status(arena, error));
    run->blocks = blocks;
    size_t offset = head.size;
    for (block *each = blocks; each < blocks + run->block_count; each++) {
        each->first = pcow_cursor_u64(&in);
        each->size = pcow_cursor_u64(&in);
        each->checksum = pcow_cursor_u64(&in);
        each->offset = offset;
        offset = pcow_size_add(offset, each->size);
    }
    return in.failed || in.left || offset != run->source.size || run->count > offset
               ? damaged(run, error)
               : PCOW_OK;
}

pcow_status pcow_delete_run_open(pcow_delete_run *run, pcow_arena *arena, pcow_error *error) {
    uint8_t start[START_SIZE];
    if (run->source.size < sizeof start)
        return damaged(run, error);
    PCOW_TRY(pcow_source_read(&run->source, 0, sizeof start, start, error));
    if (memcmp(start, MAGIC, strlen(MAGIC)) != 0)
        return damaged(run, error);
    const uint32_t version = pcow_load_u32(start + 8), size = pcow_load_u32(start + 12);
    if (version > VERSION)
        return PCOW_FAIL_IN_FILE(error, run->source.name, PCOW_UNSUPPORTED,
                                 "this record of deletes has version %u, which needs a newer "
                                 "parquet_cow",
                                 version);
    if (size < sizeof start || size > run->source.size)
        return damaged(run, error);
    PCOW_AUTO(pcow_buffer) head = {0};
    PCOW_TRY(pcow_source_load(&run->source, 0, size, &head, error));
    return parse_head(run, pcow_buffer_bytes(&head), arena, error);
}

void pcow_delete_run_mark(const pcow_delete_run *run, pcow_fingerprint fingerprint, bool *blocks) {
    size_t end = 0;
    for (size_t high = run->block_count; end < high;) {
        const size_t middle = end + (high - end) / 2;
        if (run->blocks[middle].first <= fingerprint.high)
            end = middle + 1;
        else
            high = middle;
    }
    /* Equal fingerprints may reach back into earlier blocks. */
    for (bool goes_on = true; goes_on && end-- > 0;) {
        blocks[end] = true;
        goes_on = run->blocks[end].first == fingerprint.high;
    }
}

static bool parse_block(pcow_bytes bytes, pcow_tombstone_fn on_tombstone, void *context) {
    pcow_cursor in = pcow_cursor_of(bytes);
    while (in.left > 0 && !in.failed) {
        pcow_tombstone each;
        each.fingerprint.high = pcow_cursor_u64(&in);
        each.fingerprint.low = pcow_cursor_u64(&in);
        each.expires = (int64_t)pcow_cursor_varint(&in);
        each.order = pcow_cursor_take(&in, pcow_cursor_varint(&in));
        if (!in.failed)
            on_tombstone(context, &each);
    }
    return !in.failed;
}

pcow_status pcow_delete_run_read(const pcow_delete_run *run, const bool *blocks,
                                 pcow_tombstone_fn on_tombstone, void *context, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) bytes = {0};
    pcow_status status = PCOW_OK;
    for (size_t i = 0; status == PCOW_OK && i < run->block_count; i++) {
        if (blocks && !blocks[i])
            continue;
        const block *each = &run->blocks[i];
        status = pcow_source_load(&run->source, each->offset, each->size, &bytes, error);
        if (status == PCOW_OK && (XXH3_64bits(bytes.data, bytes.size) != each->checksum ||
                                  !parse_block(pcow_buffer_bytes(&bytes), on_tombstone, context)))
            status = damaged(run, error);
    }
    return pcow_in_file(status, error, run->source.name);
}
