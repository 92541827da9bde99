/* Any bytes as a CSV or JSON Lines batch, which is then cast to a table of many types; and
 * as a JSON document, which must read back from what it prints. */
#include <stdlib.h>

#include "arrow/json.h"
#include "batch/sheet.h"
#include "fuzz.h"

#define FIELD(title, type, ...)                          \
    (&(struct ArrowSchema){.format = type,               \
                           .name = title,                \
                           .flags = ARROW_FLAG_NULLABLE, \
                           .release = keep,              \
                           __VA_ARGS__})
#define LEAF(title, type) FIELD(title, type, .n_children = 0)
#define GROUP(title, type, count, ...) \
    FIELD(title, type, .n_children = count, .children = (struct ArrowSchema *[]){__VA_ARGS__})

static void keep(struct ArrowSchema *schema) {
    (void)schema;
}

static const struct ArrowSchema *const table =
    GROUP("", "+s", 17, LEAF("id", "l"), LEAF("name", "u"), LEAF("tip", "g"), LEAF("ok", "b"),
          LEAF("fare", "d:9,2"), LEAF("day", "tdD"), LEAF("at", "tsu:UTC"), LEAF("time", "ttu"),
          LEAF("raw", "z"), GROUP("tags", "+l", 1, LEAF("element", "i")),
          GROUP("user", "+s", 2, LEAF("email", "u"), LEAF("age", "C")),
          GROUP("map", "+m", 1, GROUP("entries", "+s", 2, LEAF("key", "u"), LEAF("value", "f"))),
          LEAF("half", "e"), LEAF("big", "d:60,10,256"), LEAF("token", "w:16"),
          LEAF("local", "tsn:"), LEAF("count", "L"));

static void check_json(const uint8_t *data, size_t size) {
    pcow_arena arena = {0};
    const pcow_bytes text = pcow_json_print(pcow_json_read(&arena, pcow_bytes_of(data, size)), 0);
    REQUIRE(pcow_bytes_equal(text, pcow_json_print(pcow_json_read(&arena, text), 0)));
    pcow_arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static pcow_file *file;
    pcow_error error;
    if (!file)
        REQUIRE_OK(pcow_file_create(table, NULL, &file, &error));

    check_json(data, size);
    const text_options options = {.table = table, .order_by = "seq", .op = "op"};
    struct ArrowArrayStream batch;
    g_auto(sheet) rows = sheet_new(&options);
    /* A form feed parts the files of one batch. */
    pcow_status status = PCOW_OK;
    for (size_t at = 0, end; status == PCOW_OK && at < size; at = end + 1) {
        for (end = at; end < size && data[end] != '\f';)
            end++;
        store bytes = {0};
        store_add(&bytes, data + at, end - at);
        status = text_batch_add(&rows, &bytes, &error);
    }
    if (status == PCOW_OK) {
        sheet_export(&rows, &batch);
        pcow_edit *edit = NULL;
        REQUIRE_OK(pcow_edit_new(file, &edit, &error));
        (void)pcow_edit_append(edit, &batch, &error);
        pcow_edit_free(edit);
    }
    return 0;
}
