#include "arrow/spool.h"

#include "arrow/copy.h"

enum { HELD_SHARES = 4, BLOCK_SHARES = 8 }; /* each may take one such of the budget */

void pcow_spool_free(pcow_spool *s) {
    if (s->last.release)
        s->last.release(&s->last);
}

static void release_copy(struct ArrowArray *array) {
    array->release = NULL;
}

static pcow_status make_room(pcow_spool *s, pcow_input *input, size_t size, pcow_error *error) {
    enum { LARGEST_BLOCK = 64 << 20 };
    if (size <= s->room_size)
        return PCOW_OK;
    const size_t usual = PCOW_MIN(pcow_spill_budget(input->spill) / BLOCK_SHARES, LARGEST_BLOCK);
    s->room_size = PCOW_MAX(size, usual);
    PCOW_TRY_MEMORY(pcow_buffer_reserve(&input->copies, sizeof s->room), error);
    s->room = pcow_spill_on_disk(input->spill, s->room_size);
    PCOW_TRY_MEMORY(s->room, error);
    pcow_buffer_append(&input->copies, (const void *)&s->room, sizeof s->room);
    return PCOW_OK;
}

/* `before` may be NULL. */
static pcow_status open_pair(const pcow_input *input, const struct ArrowArray *array,
                             const struct ArrowArray *before, pcow_arena *arena,
                             pcow_array opened[2], pcow_error *error) {
    PCOW_TRY(pcow_array_open(&input->schema, array, arena, &opened[0], error));
    return before ? pcow_array_open(&input->schema, before, arena, &opened[1], error) : PCOW_OK;
}

static pcow_status copy_next(pcow_spool *s, pcow_input *input, pcow_error *error) {
    struct ArrowArray *array = &input->arrays[s->copied];
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_array opened[2];
    PCOW_TRY(open_pair(input, array, s->copied ? &s->last : NULL, &arena, opened, error));
    const pcow_precedent before =
        s->copied ? (pcow_precedent){&opened[1], array - 1} : (pcow_precedent){0};
    const size_t size = pcow_array_copy(opened, before, NULL);
    PCOW_TRY(make_room(s, input, size, error));
    pcow_array_copy(opened, before, s->room);
    pcow_spool_free(s);
    s->last = *array;
    memcpy(array, s->room, sizeof *array);
    array->release = release_copy;
    s->room += size;
    s->room_size -= size;
    s->copied++;
    return PCOW_OK;
}

static pcow_status hold_newest(pcow_input *input, pcow_error *error) {
    const struct ArrowArray *array = &input->arrays[input->array_count - 1];
    const bool is_first = input->array_count == 1;
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_array opened[2];
    PCOW_TRY(open_pair(input, array, is_first ? NULL : array - 1, &arena, opened, error));
    const size_t size =
        pcow_array_copy(opened, (pcow_precedent){.array = is_first ? NULL : &opened[1]}, NULL);
    input->held += size;
    pcow_spill_count(input->spill, (ptrdiff_t)size);
    return PCOW_OK;
}

pcow_status pcow_spool_take(pcow_spool *s, pcow_input *input, pcow_error *error) {
    if (s->copied == 0)
        PCOW_TRY(hold_newest(input, error));
    if (s->copied == 0 && input->held <= pcow_spill_budget(input->spill) / HELD_SHARES)
        return PCOW_OK;
    while (s->copied < input->array_count)
        PCOW_TRY(copy_next(s, input, error));
    pcow_spill_count(input->spill, -(ptrdiff_t)input->held);
    input->held = 0;
    return PCOW_OK;
}
