#include "dataset/locate/criteria.h"

#include "arrow/convert.h"
#include "base/options.h"
#include "dataset/table/format.h"
#include "dataset/table/mapping.h"
#include "dataset/table/partition.h"

static size_t field_of(const pcow_listing *listing, const char *column) {
    const size_t own = pcow_partition_column(listing, column);
    const pcow_node *node = listing->format ? pcow_schema_lookup(listing->schema, column) : NULL;
    for (size_t i = 0; own == SIZE_MAX && node && i < listing->field_count; i++)
        if (listing->fields[i].is_identity && listing->fields[i].source == node)
            return i;
    return own;
}

pcow_status pcow_criteria_read(pcow_narrowing *narrowing, const pcow_where *where,
                               pcow_error *error) {
    pcow_call *call = narrowing->call;
    narrowing->count = where->comparisons ? where->comparison_count : 0;
    if (narrowing->count == 0 && !where->predicate)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a condition needs a comparison or a predicate");
    narrowing->criteria = PCOW_NEW(&call->arena, pcow_criterion, narrowing->count);
    PCOW_TRY_MEMORY(narrowing->criteria, error);
    for (size_t i = 0; i < narrowing->count; i++) {
        pcow_comparison *ours = &narrowing->criteria[i].comparison;
        PCOW_TRY(PCOW_READ_OPTIONS(ours, where->comparisons[i], error));
        if (!ours->column || !ours->value || (unsigned)ours->comparator > PCOW_GREATER_OR_EQUAL)
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "a comparison needs a column, a known comparator and a value");
        narrowing->criteria[i].field = field_of(&call->listing, ours->column);
    }
    return PCOW_OK;
}

static bool is_null(const char *partition) {
    return strcmp(partition, PCOW_NULL_PARTITION) == 0;
}

static pcow_status reads_all(const pcow_listing *listing, size_t field, const pcow_type *type,
                             bool *reads, pcow_error *error) {
    PCOW_AUTO(pcow_values) value = {0};
    *reads = false;
    for (size_t i = 0; i < listing->file_count + listing->other_count; i++) {
        const char *text = listing->files[i].partition[field];
        if (is_null(text))
            continue;
        pcow_values_reset(&value, type->width);
        const pcow_status status = pcow_convert_text(pcow_bytes_of_text(text), type, &value, NULL);
        PCOW_TRY_MEMORY(status != PCOW_NO_MEMORY, error);
        if (!(*reads = status == PCOW_OK))
            break;
    }
    return PCOW_OK;
}

/* Text that is all numbers, as in month=06, or all times, is in their order. Whether it is equal
 * goes by its spelling, as for a key, but for zeros that fill it. */
static pcow_status choose_path_type(const pcow_listing *listing, const pcow_criterion *criterion,
                                    const pcow_type **type, pcow_error *error) {
    static const pcow_type MEANINGS[] = {
        {PCOW_INT64, .width = 8},
        {PCOW_BYTE_ARRAY, .logical = PCOW_LOGICAL_DECIMAL, .precision = 76, .scale = 36},
        {PCOW_INT96, .width = 12}};
    *type = pcow_partition_type(listing, criterion->field);
    const size_t count =
        criterion->comparison.comparator == PCOW_NOT_EQUAL ? 1 : PCOW_COUNT_OF(MEANINGS);
    for (size_t i = 0; i < count && pcow_type_is_text(*type); i++) {
        bool reads;
        PCOW_TRY(reads_all(listing, criterion->field, &MEANINGS[i], &reads, error));
        *type = reads ? &MEANINGS[i] : *type;
    }
    return PCOW_OK;
}

static pcow_status make_term(pcow_call *call, pcow_criterion *criterion, pcow_error *error) {
    const char *name = criterion->comparison.column;
    const pcow_type *type;
    if (criterion->field != SIZE_MAX && !call->listing.format) {
        PCOW_TRY(choose_path_type(&call->listing, criterion, &type, error));
    } else {
        const pcow_layout *layout;
        PCOW_TRY(pcow_find_column(call, name, &layout, error));
        const pcow_node *node = pcow_schema_lookup(layout->schema, name);
        PCOW_TRY(pcow_check_primitive(node, error));
        type = &node->type;
    }
    if (type->logical == PCOW_LOGICAL_NULL)
        return PCOW_OK;
    return pcow_in_file(
        pcow_term_make(&criterion->comparison, type, &call->arena, &criterion->term, error), error,
        call->dataset->path ? call->dataset->path : "");
}

static pcow_status prune_by_partition(const pcow_listing *listing, const pcow_criterion *criterion,
                                      bool *wanted, pcow_error *error) {
    const pcow_term *term = &criterion->term;
    PCOW_AUTO(pcow_values) value = {0};
    PCOW_AUTO(pcow_buffer) decoded = {0};
    for (size_t i = 0; i < listing->file_count; i++) {
        const pcow_data_file *file = &listing->files[i];
        if (!wanted[i] || !pcow_is_partitioned_by(file, criterion))
            continue;
        const char *text = file->partition[criterion->field];
        if (!(wanted[i] = !is_null(text)))
            continue;
        pcow_buffer_clear(&decoded);
        const pcow_bytes plain =
            listing->format
                ? pcow_mapping_constant(file, listing->fields[criterion->field].source, &decoded)
                : pcow_bytes_of_text(text);
        PCOW_TRY(pcow_buffer_status(&decoded, error));
        pcow_values_reset(&value, term->type.width);
        PCOW_TRY(
            pcow_in_file(pcow_convert_text(plain, &term->type, &value, error), error, file->path));
        uint8_t scratch[PCOW_CANONICAL_SCRATCH];
        wanted[i] = pcow_term_holds(
            term, pcow_key_canonical(&term->type, pcow_values_get(&value, 0), scratch));
    }
    return PCOW_OK;
}

static pcow_status prune_by_bounds(const pcow_listing *listing, const pcow_criterion *criterion,
                                   bool *wanted, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    pcow_column *bounds = PCOW_NEW(&arena, pcow_column, 2);
    PCOW_TRY_MEMORY(bounds, error);
    const pcow_status status = pcow_format_bounds(
        listing, pcow_schema_lookup(listing->schema, criterion->comparison.column), bounds, error);
    for (size_t i = 0; status == PCOW_OK && bounds[1].cells && i < listing->file_count; i++) {
        const size_t number = listing->files[i].number;
        const pcow_statistics stated = {.min.value = pcow_column_value(&bounds[0], number),
                                        .max.value = pcow_column_value(&bounds[1], number),
                                        .nulls = -1,
                                        .nans = -1};
        wanted[i] = wanted[i] && pcow_term_judge(&criterion->term, &stated) != PCOW_OF_NONE;
    }
    pcow_column_free(&bounds[0]);
    pcow_column_free(&bounds[1]);
    return status;
}

pcow_status pcow_criteria_prune(pcow_narrowing *narrowing, bool *wanted, pcow_error *error) {
    const pcow_listing *listing = &narrowing->call->listing;
    for (size_t i = 0; i < narrowing->count; i++) {
        pcow_criterion *each = &narrowing->criteria[i];
        if (each->is_key || (each->field == SIZE_MAX && !listing->format))
            continue;
        PCOW_TRY(make_term(narrowing->call, each, error));
        if (!each->term.order) {
            memset(wanted, false, listing->file_count);
            continue;
        }
        PCOW_TRY(prune_by_partition(listing, each, wanted, error));
        if (narrowing->trusts_bounds && each->field >= listing->partition_column_count)
            PCOW_TRY(prune_by_bounds(listing, each, wanted, error));
    }
    return PCOW_OK;
}

pcow_status pcow_criteria_finish(pcow_narrowing *narrowing, pcow_error *error) {
    for (size_t i = 0; i < narrowing->count; i++)
        if (!narrowing->criteria[i].is_key && !narrowing->criteria[i].term.order)
            PCOW_TRY(make_term(narrowing->call, &narrowing->criteria[i], error));
    return PCOW_OK;
}
