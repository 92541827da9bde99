#include "dataset/table/partition_names.h"

#include <stdlib.h>
#include <time.h>

#include "arrow/cast.h"
#include "arrow/floats.h"
#include "arrow/moment.h"
#include "arrow/text.h"
#include "base/sort.h"

enum { DATE_SIZE = 10, CLOCK_SIZE = 8, NANO_DIGITS = 9 };

/* They go by ascending value, each text once. */
typedef struct name {
    pcow_moment value; /* of a float or boolean, `seconds` holds its canonical bits */
    const char *text;
} name;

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
    const pcow_moment a = ((const name *)left)->value, b = ((const name *)right)->value;
    return a.seconds == b.seconds ? PCOW_COMPARE(a.nanos, b.nanos)
                                  : PCOW_COMPARE(a.seconds, b.seconds);
}

static int compare_names(const void *left, const void *right) {
    const int order = compare_values(left, right);
    return order ? order : strcmp(((const name *)left)->text, ((const name *)right)->text);
}

static pcow_moment value_of(const pcow_type *type, pcow_bytes canonical) {
    const int64_t bits =
        type->physical == PCOW_BOOLEAN ? canonical.data[0] : (int64_t)pcow_load_u64(canonical.data);
    return is_timestamp(type) ? pcow_moment_of(bits, pcow_per_second(type->unit))
                              : (pcow_moment){.seconds = bits};
}

static bool parse(const pcow_type *type, const char *text, pcow_moment *value) {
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

pcow_status pcow_partition_names_read(pcow_buffer *names, const pcow_listing *listing,
                                      size_t column, const pcow_type *type, pcow_error *error) {
    if (!is_timestamp(type) && pcow_domain_of(type) != PCOW_DOMAIN_FLOAT &&
        type->physical != PCOW_BOOLEAN)
        return PCOW_OK;
    for (size_t i = 0; i < listing->file_count + listing->other_count; i++) {
        name found = {.text = listing->files[i].partition[column]};
        if (parse(type, found.text, &found.value))
            pcow_buffer_append(names, &found, sizeof found);
    }
    PCOW_TRY(pcow_buffer_status(names, error));
    name *all = PCOW_ITEMS(name, *names);
    const size_t count = PCOW_ITEM_COUNT(name, *names);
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

bool pcow_partition_names_print(const pcow_buffer *names, const pcow_type *type, pcow_bytes value,
                                pcow_buffer *out) {
    const name *all = PCOW_ITEMS(const name, *names);
    const size_t count = PCOW_ITEM_COUNT(name, *names);
    if (count == 0)
        return false;
    const name wanted = {.value = value_of(type, value)};
    const name *same = bsearch(&wanted, all, count, sizeof *all, compare_values);
    const name *model = same ? same : all;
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
