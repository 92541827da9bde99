#include "dataset/table/partition.h"

#include "arrow/moment.h"
#include "dataset/table/format.h"
#include "dataset/table/partition_names.h"
#include "dataset/table/paths.h"

/* What Hive escapes, and "+", which some readers would take for a space. */
static const char SPECIAL[] = "\"#'*/:=?\\{}[]^+";
static const char DIGITS[] = "0123456789";

static const pcow_type TEXT = {.physical = PCOW_BYTE_ARRAY, .logical = PCOW_LOGICAL_STRING};
static const pcow_type INTEGER = {.physical = PCOW_INT64, .width = 8};
static const pcow_type DATE = {.physical = PCOW_INT32, .width = 4, .logical = PCOW_LOGICAL_DATE};

enum { MOST_DIGITS = 18 };

static bool is_null(const char *value) {
    return strcmp(value, PCOW_NULL_PARTITION) == 0;
}

static bool is_digits(const char *value) {
    return *value && !value[strspn(value, DIGITS)];
}

static bool is_integer(const char *value) {
    const char *digits = value + (*value == '-');
    return strcmp(value, "0") == 0 ||
           (is_digits(digits) && *digits != '0' && strlen(digits) <= MOST_DIGITS);
}

static bool is_date(const char *value) {
    return strspn(value, DIGITS) == 4 && value[4] == '-' && strspn(value + 5, DIGITS) == 2 &&
           value[7] == '-' && is_digits(value + 8) && strlen(value) == 10 &&
           pcow_moment_parse(pcow_bytes_of_text(value), &(pcow_moment){0}) == PCOW_FITS;
}

const pcow_type *pcow_partition_type(const pcow_listing *listing, size_t column) {
    size_t values = 0, integers = 0, dates = 0;
    for (size_t i = 0; i < listing->file_count + listing->other_count; i++) {
        const char *value = listing->files[i].partition[column];
        values += !is_null(value);
        integers += is_integer(value);
        dates += is_date(value);
    }
    if (values && integers == values)
        return &INTEGER;
    return values && dates == values ? &DATE : &TEXT;
}

/* The width to which the column's numbers are filled with zeros, as in month=06; else 0. */
static size_t padded_width(const pcow_listing *listing, size_t column) {
    size_t width = 0;
    bool is_padded = false;
    for (size_t i = 0; i < listing->file_count + listing->other_count; i++) {
        const char *value = listing->files[i].partition[column];
        if (is_null(value))
            continue;
        if (!is_digits(value) || (width && strlen(value) != width))
            return 0;
        width = strlen(value);
        is_padded |= *value == '0';
    }
    return is_padded ? width : 0;
}

/* What the paths of one column show about its spelling. */
typedef struct speller {
    const pcow_column *column;
    const pcow_type *type;
    size_t width;
    bool is_untyped;
    const pcow_buffer *names; /* as partition_names.h has them */
} speller;

static pcow_status pad(const speller *s, pcow_buffer *text, pcow_error *error) {
    const size_t size = text->size;
    if (size == 0 || size >= s->width || !is_digits((const char *)text->data))
        return PCOW_OK;
    /* Two digits with no type are a month, a day or an hour. Of a code, zeros are a part. */
    if (pcow_type_is_text(&s->column->type) && (s->width > 2 || !s->is_untyped))
        return PCOW_FAIL(error, PCOW_BAD_BATCH,
                         "\"%s\" is ambiguous: the partitions have %zu digits; write them all",
                         (const char *)text->data, s->width);
    if (pcow_buffer_extend(text, s->width - size)) {
        memmove(text->data + s->width - size, text->data, size);
        memset(text->data, '0', s->width - size);
    }
    return PCOW_OK;
}

/* Text is never respelled, so among integers it must be plain digits. */
static pcow_status check_text(const speller *s, const char *text, pcow_error *error) {
    if (s->type != &INTEGER || is_digits(text) || is_integer(text) || is_null(text))
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_BAD_BATCH,
                     "\"%.*s\" is not an integer in plain digits, as the partitions are",
                     pcow_shown_size(pcow_bytes_of_text(text)), text);
}

static pcow_status spell(const speller *s, size_t row, pcow_buffer *text, pcow_error *error) {
    const pcow_bytes value = pcow_column_value(s->column, row);
    char name[PCOW_TYPE_NAME_SIZE];
    pcow_buffer_clear(text);
    if (!value.data)
        pcow_buffer_printf(text, PCOW_NULL_PARTITION);
    else if (!pcow_partition_names_print(s->names, &s->column->type, value, text) &&
             !pcow_canonical_print(text, &s->column->type, value))
        return PCOW_FAIL(
            error, PCOW_BAD_BATCH,
            "the paths do not show how to spell this %s: give the partition's value as text",
            pcow_type_name(&s->column->type, name));
    pcow_buffer_append_u8(text, 0);
    PCOW_TRY(pcow_buffer_status(text, error));
    if (strlen((const char *)text->data) != --text->size)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "a partition's value cannot hold a zero byte");
    if (pcow_type_is_text(&s->column->type))
        PCOW_TRY(check_text(s, (const char *)text->data, error));
    PCOW_TRY(pad(s, text, error));
    return pcow_buffer_status(text, error);
}

/* Any type that has a spelling may give text, and text stays text among integers. */
static pcow_status read_column(pcow_column *column, const pcow_type *type, const pcow_input *input,
                               size_t number, const uint8_t *ignored, pcow_error *error) {
    if (type != &DATE) {
        PCOW_TRY(pcow_column_read_as(column, input, number, NULL, ignored, error));
        if (type == &TEXT || pcow_type_is_text(&column->type))
            return PCOW_OK;
    }
    return pcow_column_read_as(column, input, number, type, ignored, error);
}

pcow_status pcow_partition_read(const pcow_listing *listing, size_t field, const pcow_input *input,
                                pcow_binding binding, pcow_column *column, pcow_values *texts,
                                pcow_error *error) {
    if (listing->format) {
        const pcow_node *source = listing->fields[field].source;
        binding.node = binding.node ? binding.node : source;
        PCOW_TRY(pcow_column_read(column, input, binding, listing->schema, source, error));
        return pcow_format_partition(listing, field, &column->cells->records, texts, error);
    }
    PCOW_AUTO(pcow_buffer) names = {0};
    PCOW_AUTO(pcow_buffer) text = {0};
    const speller s = {column, pcow_partition_type(listing, field), padded_width(listing, field),
                       pcow_input_is_untyped(input, binding.column), &names};
    PCOW_TRY(read_column(column, s.type, input, binding.column, binding.unchanged, error));
    PCOW_TRY(pcow_partition_names_read(&names, listing, field, &column->type, error));
    for (size_t row = 0; row < input->rows; row++) {
        const pcow_bytes value = pcow_column_value(column, row);
        if (row == 0 || value.size == 0 ||
            !pcow_bytes_equal(value, pcow_column_value(column, row - 1)))
            PCOW_TRY(pcow_in_column(pcow_in_batch_row(spell(&s, row, &text, error), error, row),
                                    error, listing->partition_columns[field]));
        pcow_values_append(texts, pcow_buffer_bytes(&text));
    }
    return pcow_values_status(texts, error);
}

void pcow_partition_append(pcow_buffer *directory, const char *column, pcow_bytes value) {
    pcow_escape(directory, pcow_bytes_of_text(column), column[0] == '.' ? "./=" : SPECIAL);
    pcow_buffer_append_u8(directory, '=');
    /* With this ending the directory would pass for the state of its neighbour. */
    const size_t ending = strlen(PCOW_STATE_SUFFIX);
    const bool looks_like_state = value.size >= ending && memcmp(value.data + value.size - ending,
                                                                 PCOW_STATE_SUFFIX, ending) == 0;
    const size_t head = value.size - (looks_like_state ? ending : 0);
    pcow_escape(directory, pcow_bytes_of(value.data, head), SPECIAL);
    if (looks_like_state)
        pcow_escape(directory, pcow_bytes_of_text(PCOW_STATE_SUFFIX), ".");
    pcow_buffer_append_u8(directory, '/');
}
