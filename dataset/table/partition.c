#include "dataset/table/partition.h"

#include <time.h>

#include "arrow/cast.h"
#include "arrow/floats.h"
#include "arrow/moment.h"
#include "arrow/text.h"
#include "base/sort.h"
#include "dataset/table/format.h"
#include "dataset/table/paths.h"

/* What Hive escapes, and "+", which some readers would take for a space. */
static const char SPECIAL[] = "\"#'*/:=?\\{}[]^+";
static const char DIGITS[] = "0123456789";

static const pcow_type TEXT = {.physical = PCOW_BYTE_ARRAY, .logical = PCOW_LOGICAL_STRING};
static const pcow_type INTEGER = {.physical = PCOW_INT64, .width = 8};
static const pcow_type DATE = {.physical = PCOW_INT32, .width = 4, .logical = PCOW_LOGICAL_DATE};

enum { MOST_DIGITS = 18, DATE_SIZE = 10, CLOCK_SIZE = 8, NANO_DIGITS = 9 };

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
           value[7] == '-' && is_digits(value + 8) && strlen(value) == DATE_SIZE &&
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

/* Timestamps, floats and booleans have no one spelling in a path, so the paths give it. Their names
 * are kept by ascending value, each text once. */
typedef struct known_name {
    pcow_moment value; /* of a float or boolean, `seconds` holds its canonical bits */
    const char *text;
} known_name;

/* How "2024-03-01 14:30:05.250+01" is written. */
typedef struct style {
    char separator;
    int digits; /* of the fraction */
    const char *zone;
} style;

static bool is_timestamp(const pcow_type *type) {
    return type->logical == PCOW_LOGICAL_TIMESTAMP;
}

static int compare_values(const void *left, const void *right) {
    const pcow_moment a = ((const known_name *)left)->value, b = ((const known_name *)right)->value;
    return a.seconds == b.seconds ? PCOW_COMPARE(a.nanos, b.nanos)
                                  : PCOW_COMPARE(a.seconds, b.seconds);
}

static int compare_names(const void *left, const void *right) {
    const int order = compare_values(left, right);
    return order ? order
                 : strcmp(((const known_name *)left)->text, ((const known_name *)right)->text);
}

static pcow_moment value_of(const pcow_type *type, pcow_bytes canonical) {
    const int64_t bits =
        type->physical == PCOW_BOOLEAN ? canonical.data[0] : (int64_t)pcow_load_u64(canonical.data);
    return is_timestamp(type) ? pcow_moment_of(bits, pcow_per_second(type->unit))
                              : (pcow_moment){.seconds = bits};
}

static bool parse_name(const pcow_type *type, const char *text, pcow_moment *value) {
    if (is_timestamp(type))
        return pcow_moment_parse(pcow_bytes_of_text(text), value) == PCOW_FITS;
    if (type->physical == PCOW_BOOLEAN) {
        *value = (pcow_moment){.seconds = pcow_text_is(pcow_bytes_of_text(text), "true")};
        return value->seconds || pcow_text_is(pcow_bytes_of_text(text), "false");
    }
    double real;
    if (pcow_float_parse(pcow_bytes_of_text(text), type->width, &real) != PCOW_FITS)
        return false;
    uint8_t scratch[PCOW_CANONICAL_SCRATCH];
    const pcow_type wide = pcow_canonical_type(type);
    *value = value_of(type, pcow_key_canonical(&wide, pcow_bytes_of(&real, sizeof real), scratch));
    return true;
}

/* Finds none for other types. */
static pcow_status read_names(pcow_buffer *names, const pcow_listing *listing, size_t column,
                              const pcow_type *type, pcow_error *error) {
    if (!is_timestamp(type) && pcow_domain_of(type) != PCOW_DOMAIN_FLOAT &&
        type->physical != PCOW_BOOLEAN)
        return PCOW_OK;
    for (size_t i = 0; i < listing->file_count + listing->other_count; i++) {
        known_name found = {.text = listing->files[i].partition[column]};
        if (parse_name(type, found.text, &found.value))
            pcow_buffer_append(names, &found, sizeof found);
    }
    PCOW_TRY(pcow_buffer_status(names, error));
    known_name *all = PCOW_ITEMS(known_name, *names);
    const size_t count = PCOW_ITEM_COUNT(known_name, *names);
    if (count > 0)
        qsort(all, count, sizeof *all, compare_names);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || compare_names(&all[i], &all[kept - 1]) != 0)
            all[kept++] = all[i];
    names->size = kept * sizeof *all;
    return PCOW_OK;
}

static bool find_style(const char *text, style *found) {
    const char *clock = strpbrk(text, " T");
    if (clock != text + DATE_SIZE || strspn(clock + 1, "0123456789:") != CLOCK_SIZE)
        return false;
    const char *rest = clock + 1 + CLOCK_SIZE;
    const size_t digits = *rest == '.' ? strspn(++rest, "0123456789") : 0;
    *found = (style){*clock, (int)PCOW_MIN(digits, NANO_DIGITS), rest + digits};
    return *found->zone != ',';
}

static bool print_moment(pcow_moment moment, int32_t offset, style form, pcow_buffer *out) {
    struct tm at;
    if (!gmtime_r(&(time_t){moment.seconds + offset}, &at))
        return false;
    int digits = NANO_DIGITS;
    for (; digits > form.digits && moment.nanos % 10 == 0; digits--)
        moment.nanos /= 10;
    pcow_buffer_printf(out, "%04d-%02d-%02d%c%02d:%02d:%02d", at.tm_year + 1900, at.tm_mon + 1,
                       at.tm_mday, form.separator, at.tm_hour, at.tm_min, at.tm_sec);
    if (digits > 0)
        pcow_buffer_printf(out, ".%0*d", digits, (int)moment.nanos);
    pcow_buffer_printf(out, "%s", form.zone);
    return true;
}

/* Appends the text of the partition that has a canonical value, or spells a new timestamp as its
 * neighbours are. It appends nothing where the paths leave a doubt, and returns false. */
static bool print_name(const pcow_buffer *names, const pcow_type *type, pcow_bytes value,
                       pcow_buffer *out) {
    const known_name *all = PCOW_ITEMS(const known_name, *names);
    const size_t count = PCOW_ITEM_COUNT(known_name, *names);
    if (count == 0)
        return false;
    const known_name wanted = {.value = value_of(type, value)};
    const known_name *same = bsearch(&wanted, all, count, sizeof *all, compare_values);
    const known_name *model = same ? same : all;
    style form;
    const bool has_style = is_timestamp(type) && find_style(model->text, &form);
    /* Spark writes an instant as the time in its session's zone, which it does not name. */
    if (type->is_utc && !(has_style && *form.zone))
        return false;
    if (!same)
        return has_style && print_moment(wanted.value, model->value.offset, form, out);
    if ((same > all && compare_values(same - 1, same) == 0) ||
        (same + 1 < all + count && compare_values(same + 1, same) == 0))
        return false;
    pcow_buffer_printf(out, "%s", same->text);
    return true;
}

/* What the paths of one column show about its spelling. */
typedef struct speller {
    const pcow_column *column;
    const pcow_type *type;
    size_t width;
    bool is_untyped;
    const pcow_buffer *names; /* known_name */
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
    else if (!print_name(s->names, &s->column->type, value, text) &&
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
    PCOW_TRY(read_names(&names, listing, field, &column->type, error));
    pcow_values_spill(texts, input->spill);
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
