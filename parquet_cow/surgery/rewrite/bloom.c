/* Brings a chunk's Bloom filter up to date. New values are added to it. It is built anew when a
 * value must leave it or it has become crowded, and then larger if need be. */
#include "format/bloom.h"

#include "io/source.h"
#include "surgery/rewrite/patch.h"

/* With these shares of its bits set, a filter lets about 3% and 2% of strangers pass. */
#define CROWDED 0.65
#define ROOMY 0.6
#define FULL 1.0

enum { LARGEST_SIZE = 128 << 20 };

typedef struct filter {
    pcow_buffer bits;
    pcow_buffer hashes; /* uint64_t: of the values that are in no stretch's list */
} filter;

static void insert(pcow_buffer *bits, const pcow_buffer *hashes) {
    PCOW_EACH (const uint64_t, hash, *hashes)
        pcow_bloom_insert(bits, *hash);
}

/* Returns the share of the bits that are then set. */
static double insert_all(const pcow_patch *patch, filter *self) {
    insert(&self->bits, &self->hashes);
    for (size_t i = 0; i < patch->stretch_count; i++)
        insert(&self->bits, &patch->stretches[i].hashes);
    return pcow_bloom_density(pcow_buffer_bytes(&self->bits));
}

/* Placeholders would only let strangers pass, and some of the removed values with them. */
static void hash_entries(const pcow_patch *patch, pcow_buffer *hashes) {
    const pcow_values *entries = pcow_patch_entries(patch);
    for (size_t i = 0; i < entries->count; i++) {
        if (patch->is_placeholder && patch->is_placeholder[i])
            continue;
        const uint64_t hash = pcow_bloom_hash(pcow_values_get(entries, i));
        pcow_buffer_append(hashes, &hash, sizeof hash);
    }
}

static pcow_status hash_copied(pcow_patch *patch, filter *self, pcow_error *error) {
    pcow_chunk *chunk = &patch->stored.pages;
    pcow_buffer_clear(&self->hashes);
    if (patch->has_dictionary) {
        PCOW_TRY(pcow_chunk_load_dictionary(chunk, patch->workspace, error));
        hash_entries(patch, &self->hashes);
    }
    for (size_t i = 0, hashed = 0; i < patch->page_count; i++) {
        const pcow_new_page *page = &patch->pages[i];
        if (page->bytes || pcow_page_is_indexed(&page->page))
            continue;
        if (hashed++ == 0)
            pcow_chunk_expect(chunk->source, chunk->meta);
        PCOW_TRY(pcow_patch_read_page(patch, page->stored_page, error));
        pcow_bloom_hash_all(&patch->workspace->page.values, &self->hashes);
    }
    return pcow_buffer_status(&self->hashes, error);
}

/* If more than the share `tolerated` of its bits would be set, it grows until it is roomy. */
static pcow_status rebuild(pcow_patch *patch, filter *self, double tolerated, pcow_error *error) {
    PCOW_TRY(hash_copied(patch, self, error));
    for (size_t size = patch->style.bloom_size;; size *= 2, tolerated = ROOMY) {
        pcow_buffer_clear(&self->bits);
        pcow_buffer_fill(&self->bits, 0, size);
        PCOW_TRY(pcow_buffer_status(&self->bits, error));
        if (insert_all(patch, self) <= tolerated || 2 * size > LARGEST_SIZE)
            return PCOW_OK;
    }
}

static pcow_status refresh(pcow_patch *patch, filter *self, pcow_error *error) {
    const pcow_chunk *chunk = &patch->stored.pages;
    const pcow_group_plan *group = patch->group;
    if (!group->source || (patch->erases && group->appended > 0))
        return rebuild(patch, self, ROOMY, error);
    if (patch->erases && group->update_count == 0)
        return rebuild(patch, self, FULL, error);
    pcow_bloom_place place;
    PCOW_TRY(pcow_bloom_locate(chunk->source, chunk->footer, chunk->meta, &place, error));
    if (place.bits.size != patch->style.bloom_size)
        return PCOW_FAIL(error, PCOW_CONFLICT, "the file changed while it was being read");
    PCOW_TRY(
        pcow_source_load(chunk->source, place.bits.offset, place.bits.size, &self->bits, error));
    /* One that its writer made crowded keeps its size. */
    const double tolerated =
        pcow_bloom_density(pcow_buffer_bytes(&self->bits)) <= CROWDED ? CROWDED : FULL;
    if (patch->erases)
        return rebuild(patch, self, tolerated, error);
    /* An entry that no row used, as an unused category, may be missing from the filter. */
    hash_entries(patch, &self->hashes);
    PCOW_TRY(pcow_buffer_status(&self->hashes, error));
    return insert_all(patch, self) > tolerated ? rebuild(patch, self, ROOMY, error) : PCOW_OK;
}

pcow_status pcow_settle_bloom(pcow_patch *patch, pcow_error *error) {
    if (patch->style.bloom_size == 0)
        return PCOW_OK;
    filter self = {0};
    pcow_status status = refresh(patch, &self, error);
    if (status == PCOW_OK)
        status = pcow_bloom_write(pcow_buffer_bytes(&self.bits), &patch->bloom, error);
    pcow_buffer_free(&self.bits);
    pcow_buffer_free(&self.hashes);
    return status;
}
