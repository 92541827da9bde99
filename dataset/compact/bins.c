#include "dataset/compact/bins.h"

#include "dataset/compact/split.h"
#include "dataset/table/format.h"
#include "format/fields.h"
#include "io/audience.h"

enum {
    HEALTHY_ROWS = 50000, /* a row group is healthy with either of these two */
    HEALTHY_SIZE = 2 << 20,
    RARE_MAKE_SIZE = 16 << 20, /* fewer bytes are not worth a file of their own */
    DECODED_CELL = 16
};

typedef struct binning {
    pcow_call *call;
    uint64_t target_size;
    pcow_binned_file *files;
    size_t count;
    pcow_buffer *bins;
} binning;

/* How many healthy row groups its rows would fill. It is a sum, so files that have no more than
 * that make one that has no more. */
static double healthy_groups(const pcow_binned_file *one) {
    return (double)pcow_live_rows(one->file) / HEALTHY_ROWS + (double)one->live_size / HEALTHY_SIZE;
}

static void measure(pcow_binned_file *one, const pcow_footer *footer) {
    double unpacked = 0;
    for (size_t i = 0; i < footer->group_count; i++)
        unpacked += (double)pcow_thrift_int(footer->groups[i].thrift, GROUP_TOTAL_BYTE_SIZE, 0);
    const double rows = (double)PCOW_MAX(footer->rows, 1);
    const double stated = PCOW_MAX(unpacked, (double)footer->offset) / rows;
    one->group_count = footer->group_count;
    one->row_size =
        (uint64_t)PCOW_MIN(stated, (double)INT32_MAX) + DECODED_CELL * footer->schema.leaf_count;
    one->live_size = (uint64_t)((double)footer->offset * (double)pcow_live_rows(one->file) / rows);
    one->is_copied = !one->likeness.is_plain ||
                     healthy_groups(one) >= (double)PCOW_MAX(one->group_count, (size_t)1);
}

static pcow_status find_readers(pcow_binned_file *one, const pcow_file *file, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) text = {0};
    PCOW_TRY(pcow_describe_readers(&file->source, &text, error));
    one->readers = pcow_digest_of(pcow_buffer_bytes(&text));
    return PCOW_OK;
}

static pcow_status examine(void *context, size_t index, pcow_error *error) {
    const binning *b = context;
    pcow_binned_file *one = &b->files[index];
    PCOW_TRY(pcow_pool_progress(b->call->pool, "planning", index, b->count, error));
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(one->file, &file, error));
    pcow_status status = pcow_likeness_of(file, &one->likeness, error);
    if (status == PCOW_OK && !one->file->table)
        status = find_readers(one, file, error);
    measure(one, &file->footer);
    pcow_file_close(file);
    return status;
}

static int compare_digests(pcow_digest a, pcow_digest b) {
    return memcmp(&a, &b, sizeof a);
}

static pcow_bytes folder_of(const pcow_data_file *file) {
    return pcow_bytes_of(file->name, (size_t)(pcow_base_name(file->name) - file->name));
}

static int compare_places(const pcow_data_file *a, const pcow_data_file *b) {
    int order =
        a->table ? strcmp(a->cohort, b->cohort) : pcow_bytes_compare(folder_of(a), folder_of(b));
    if (!a->table && order == 0)
        order = pcow_bytes_compare(pcow_split_of(pcow_base_name(a->name)),
                                   pcow_split_of(pcow_base_name(b->name)));
    for (size_t c = 0; a->table && order == 0 && c < a->table->field_count; c++) {
        const char *left = a->partition[c], *right = b->partition[c];
        order = left && right ? strcmp(left, right) : PCOW_COMPARE(left != NULL, right != NULL);
    }
    return order;
}

/* A table gives all its files their meaning, and their readers. */
static int by_neighbours(const void *left, const void *right) {
    const pcow_binned_file *a = left, *b = right;
    int order = compare_places(a->file, b->file);
    if (order == 0 && !a->file->table)
        order = compare_digests(a->likeness.meaning, b->likeness.meaning);
    return order ? order : compare_digests(a->readers, b->readers);
}

static int by_make(const void *left, const void *right) {
    const pcow_binned_file *a = left, *b = right;
    return compare_digests(a->likeness.make, b->likeness.make);
}

static int by_make_and_name(const void *left, const void *right) {
    const pcow_binned_file *a = left, *b = right;
    return by_make(a, b) ? by_make(a, b) : PCOW_COMPARE(a->file, b->file);
}

/* How many of some sorted files, from the first, are equal. */
static size_t count_equal(const pcow_binned_file *first, const pcow_binned_file *end,
                          int (*order)(const void *, const void *)) {
    size_t count = 1;
    while (first + count < end && order(first, first + count) == 0)
        count++;
    return count;
}

static uint64_t size_of_plain_copies(const pcow_binned_file *files, size_t count) {
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += files[i].is_copied && files[i].likeness.is_plain ? files[i].live_size + 1 : 0;
    return size;
}

/* Gives the files that are encoded again the make that they will have; zeros if none is copied. */
static void settle_makes(pcow_binned_file *files, pcow_binned_file *end) {
    qsort(files, (size_t)(end - files), sizeof *files, by_make_and_name);
    pcow_digest usual = {0};
    uint64_t most = 0;
    for (pcow_binned_file *at = files, *next; at < end; at = next) {
        next = at + count_equal(at, end, by_make);
        const uint64_t size = size_of_plain_copies(at, (size_t)(next - at));
        usual = size > most ? at->likeness.make : usual;
        most = PCOW_MAX(most, size);
    }
    for (pcow_binned_file *at = files, *next; at < end; at = next) {
        next = at + count_equal(at, end, by_make);
        const bool is_rare = compare_digests(at->likeness.make, usual) != 0 &&
                             size_of_plain_copies(at, (size_t)(next - at)) < RARE_MAKE_SIZE;
        for (pcow_binned_file *one = at; one < next; one++) {
            one->is_copied &= !(is_rare && one->likeness.is_plain);
            one->likeness.make = one->is_copied ? one->likeness.make : usual;
        }
    }
    qsort(files, (size_t)(end - files), sizeof *files, by_make_and_name);
}

/* Many of a table's small files show a poor style, such as no dictionary for their one row. */
static const pcow_data_file *find_host(const binning *b, const pcow_bin *bin) {
    const pcow_binned_file *largest = bin->files;
    for (const pcow_binned_file *one = bin->files; one < bin->files + bin->count; one++) {
        if (one->is_copied)
            return one->file;
        largest = one->file->rows > largest->file->rows ? one : largest;
    }
    return largest->file->table ? pcow_layout_at(b->call, 0)->model : largest->file;
}

/* A merged file's first and last row group may be small. */
static bool is_worth_writing(const pcow_bin *bin) {
    const pcow_binned_file *one = bin->files;
    return bin->count > 1 || one->file->has_deleted_rows ||
           (!one->is_copied && (double)one->group_count > healthy_groups(one) + 2);
}

static void fill_bins(const binning *b, const pcow_binned_file *at, const pcow_binned_file *end) {
    while (at < end) {
        pcow_bin bin = {.files = at};
        for (uint64_t size = 0; at < end && by_make(bin.files, at) == 0; at++, bin.count++) {
            if ((size += at->live_size) > b->target_size && bin.count > 0)
                break;
            bin.rows += pcow_live_rows(at->file);
            bin.encodes_rows |= !at->is_copied;
        }
        bin.host = find_host(b, &bin);
        if (is_worth_writing(&bin))
            pcow_buffer_append(b->bins, &bin, sizeof bin);
    }
}

static pcow_status list_files(binning *b, pcow_error *error) {
    pcow_call *call = b->call;
    const pcow_listing *listing = &call->listing;
    bool *wanted = PCOW_NEW(&call->arena, bool, listing->file_count);
    b->files = PCOW_NEW(&call->arena, pcow_binned_file, listing->file_count);
    PCOW_TRY(pcow_arena_status(&call->arena, error));
    for (size_t i = 0; i < listing->file_count; i++) {
        const pcow_data_file *file = &listing->files[i];
        wanted[i] =
            file->has_deleted_rows || file->identity.size < b->target_size - b->target_size / 4;
        if (wanted[i])
            b->files[b->count++].file = file;
    }
    PCOW_TRY(pcow_survey(call, wanted, error));
    for (size_t i = 0; i < listing->file_count; i++)
        PCOW_TRY(pcow_format_deleted_rows(call, &listing->files[i], error));
    return PCOW_OK;
}

pcow_status pcow_find_bins(pcow_call *call, uint64_t target_size, pcow_buffer *bins,
                           pcow_error *error) {
    binning b = {call, target_size, .bins = bins};
    PCOW_TRY(list_files(&b, error));
    PCOW_TRY(pcow_pool_for(call->pool, b.count, examine, &b, error));
    pcow_binned_file *end = b.files;
    for (size_t i = 0; i < b.count; i++) {
        if (b.files[i].likeness.is_alone)
            pcow_note(call->dataset, "%s is left as it is: its rows depend on their places in it",
                      b.files[i].file->path);
        else
            *end++ = b.files[i];
    }
    if (end > b.files)
        qsort(b.files, (size_t)(end - b.files), sizeof *end, by_neighbours);
    for (pcow_binned_file *at = b.files, *next; at < end; at = next) {
        next = at + count_equal(at, end, by_neighbours);
        settle_makes(at, next);
        fill_bins(&b, at, next);
    }
    return pcow_buffer_status(bins, error);
}
