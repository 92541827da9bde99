/* Any bytes as a journal. No name that is accepted may lead out of its directory. */
#include "dataset/directory/journal.h"
#include "fuzz.h"

/* Every checksum is 0, so that a changed input still reaches the parser. */
WRAPPER(uint64_t, XXH64, (void)) {
    return 0;
}

static void check_name(pcow_arena *arena, const char *name) {
    REQUIRE(name[0] && name[0] != '/' && !strstr(pcow_arena_printf(arena, "/%s/", name), "/../"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    pcow_error error;
    pcow_arena arena = {0};
    pcow_journal first = {0}, second = {0};
    pcow_buffer text = {0};
    if (pcow_journal_parse(pcow_bytes_of(data, size), &arena, &first, &error) == PCOW_OK) {
        pcow_journal_write(&first, &text);
        REQUIRE_OK(pcow_journal_parse(pcow_buffer_bytes(&text), &arena, &second, &error));
        REQUIRE(first.steps.size == second.steps.size);
        for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_step, first.steps); i++) {
            const pcow_step *step = &PCOW_ITEMS(pcow_step, first.steps)[i];
            REQUIRE(strcmp(step->name, PCOW_ITEMS(pcow_step, second.steps)[i].name) == 0);
            check_name(&arena, step->name);
            check_name(&arena, step->from ? step->from : step->name);
        }
    }
    pcow_buffer_free(&text);
    pcow_buffer_free(&first.steps);
    pcow_buffer_free(&second.steps);
    pcow_arena_free(&arena);
    return 0;
}
