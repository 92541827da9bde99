#include "format/bloom.h"

#include <xxhash.h>

#include "format/fields.h"
#include "io/source.h"

enum { LONGEST_HEADER = 256, WORDS = PCOW_BLOOM_BLOCK_SIZE / 4, FIRST_MEMBER = 1 };

static const int unions[] = {BLOOM_ALGORITHM, BLOOM_HASH, BLOOM_COMPRESSION};

/* The format's multipliers, one for each word of a block. */
static const uint32_t salts[WORDS] = {0x47b6137bU, 0x44974d91U, 0x8824ad5bU, 0xa2b7289dU,
                                      0x705495c7U, 0x2df1424bU, 0x9efc4947U, 0x5c6bfb31U};

pcow_status pcow_bloom_locate(const pcow_source *source, const pcow_footer *footer,
                              const pcow_chunk_meta *chunk, pcow_bloom_place *place,
                              pcow_error *error) {
    *place = (pcow_bloom_place){0};
    const uint64_t offset = chunk->bloom_offset;
    if (!offset)
        return PCOW_OK;
    uint8_t bytes[LONGEST_HEADER];
    const size_t size = PCOW_MIN(sizeof bytes, footer->offset - offset);
    PCOW_TRY(pcow_source_read(source, offset, size, bytes, error));
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(bytes, size));
    pcow_thrift header;
    PCOW_TRY(pcow_thrift_read(&in, "Bloom filter's header", &arena, &header, error));
    const uint64_t start = offset + size - in.left;
    const uint64_t bits = (uint64_t)pcow_thrift_int(&header, BLOOM_NUM_BYTES, -1);
    if (bits > footer->offset - start)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the Bloom filter is damaged: it leaves the file");
    *place = (pcow_bloom_place){{offset, start + bits - offset},
                                {start, bits},
                                bits > 0 && bits % PCOW_BLOOM_BLOCK_SIZE == 0};
    for (size_t i = 0; i < PCOW_COUNT_OF(unions); i++)
        if (!pcow_thrift_struct(pcow_thrift_struct(&header, unions[i]), FIRST_MEMBER))
            place->is_known = false;
    return PCOW_OK;
}

uint64_t pcow_bloom_hash(pcow_bytes value) {
    return XXH64(value.data, value.size, 0);
}

void pcow_bloom_hash_all(const pcow_values *values, pcow_buffer *hashes) {
    uint8_t *room = pcow_buffer_extend(hashes, values->count * sizeof(uint64_t));
    for (size_t i = 0; room && i < values->count; i++)
        pcow_store_u64(room + i * sizeof(uint64_t), pcow_bloom_hash(pcow_values_get(values, i)));
}

static size_t block_offset(size_t size, uint64_t hash) {
    return ((hash >> 32) * (size / PCOW_BLOOM_BLOCK_SIZE) >> 32) * PCOW_BLOOM_BLOCK_SIZE;
}

static uint32_t bit_of(uint64_t hash, size_t word) {
    return 1U << ((uint32_t)hash * salts[word] >> 27);
}

bool pcow_bloom_contains(pcow_bytes bits, uint64_t hash) {
    const uint8_t *block = bits.data + block_offset(bits.size, hash);
    for (size_t i = 0; i < WORDS; i++)
        if (!(pcow_load_u32(block + 4 * i) & bit_of(hash, i)))
            return false;
    return true;
}

void pcow_bloom_insert(pcow_buffer *bits, uint64_t hash) {
    uint8_t *block = bits->data + block_offset(bits->size, hash);
    for (size_t i = 0; i < WORDS; i++)
        pcow_store_u32(block + 4 * i, pcow_load_u32(block + 4 * i) | bit_of(hash, i));
}

double pcow_bloom_density(pcow_bytes bits) {
    size_t set = 0;
    for (size_t i = 0; i < bits.size; i += 8)
        set += pcow_count_bits(pcow_load_u64(bits.data + i));
    return (double)set / (8.0 * (double)bits.size);
}

pcow_status pcow_bloom_write(pcow_bytes bits, pcow_buffer *out, pcow_error *error) {
    pcow_arena arena = {0};
    pcow_thrift header = pcow_thrift_new_struct();
    pcow_thrift_set_i32(&arena, &header, BLOOM_NUM_BYTES, (int64_t)bits.size);
    for (size_t i = 0; i < PCOW_COUNT_OF(unions); i++)
        pcow_thrift_set_struct(&arena, pcow_thrift_set_struct(&arena, &header, unions[i]),
                               FIRST_MEMBER);
    PCOW_TRY(pcow_thrift_finish(&header, &arena, out, error));
    pcow_buffer_append(out, bits.data, bits.size);
    return pcow_buffer_status(out, error);
}
