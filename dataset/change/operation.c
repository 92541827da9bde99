#include "dataset/change/operation.h"

#include "arrow/text.h"
#include "dataset/table/column.h"

/* Of Debezium, Flink, DMS and Delta's change feed. */
static const char *const WORDS[][12] = {
    [PCOW_OP_SET] = {"", "c", "create", "r", "read", "i", "+i", "insert", "load", "upsert"},
    [PCOW_OP_AFTER_IMAGE] = {"u", "+u", "update", "update_after", "update_postimage"},
    [PCOW_OP_BEFORE_IMAGE] = {"-u", "update_before", "update_preimage"},
    [PCOW_OP_DELETE] = {"d", "-d", "delete"}};

static pcow_status read_word(pcow_bytes word, uint8_t *operation, pcow_error *error) {
    for (*operation = 0; *operation < PCOW_COUNT_OF(WORDS); ++*operation)
        for (const char *const *known = WORDS[*operation]; *known; known++)
            if (pcow_text_is(word, *known))
                return PCOW_OK;
    const char *why = "is no known operation: give c, u or d, or true for a delete and else false";
    bool is_delete;
    if (pcow_text_is(word, "t") || pcow_text_is(word, "truncate")) {
        why = "stands for a truncate, which is not supported: a delete is d or true";
    } else if (pcow_text_is(word, "m") || pcow_text_is(word, "message")) {
        why = "stands for a message, which is about no row: leave it out";
    } else if (pcow_boolean_parse(word, &is_delete)) {
        *operation = is_delete ? PCOW_OP_DELETE : PCOW_OP_SET;
        return PCOW_OK;
    }
    return PCOW_FAIL(error, PCOW_BAD_BATCH, "\"%.*s\" %s", pcow_shown_size(word),
                     (const char *)word.data, why);
}

static pcow_status read_words(const pcow_column *column, size_t rows, uint8_t *operations,
                              pcow_buffer *text, pcow_error *error) {
    for (size_t row = 0; row < rows; row++) {
        pcow_bytes word = pcow_column_value(column, row);
        operations[row] = PCOW_OP_SET;
        if (!word.data)
            continue;
        if (column->type.physical != PCOW_BYTE_ARRAY) {
            pcow_buffer_clear(text);
            pcow_canonical_print(text, &column->type, word);
            PCOW_TRY(pcow_buffer_status(text, error));
            word = pcow_buffer_bytes(text);
        }
        PCOW_TRY(pcow_in_batch_row(read_word(pcow_text_trim(word), &operations[row], error), error,
                                   row));
    }
    return PCOW_OK;
}

pcow_status pcow_operations_read(const pcow_input *input, const char *name, uint8_t *operations,
                                 pcow_error *error) {
    size_t number;
    PCOW_TRY(pcow_input_find(input, name, "operation", &number, error));
    pcow_column column = {0};
    pcow_buffer text = {0};
    pcow_status status = pcow_column_read_as(&column, input, number, NULL, NULL, error);
    if (status == PCOW_OK)
        status = read_words(&column, input->rows, operations, &text, error);
    pcow_buffer_free(&text);
    pcow_column_free(&column);
    return pcow_in_column(status, error, name);
}
