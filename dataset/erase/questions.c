#include "dataset/erase/questions.h"

#include "dataset/erase/mask.h"
#include "dataset/locate/prune.h"

void pcow_find_in_name(pcow_site at, const char *name) {
    pcow_buffer subjects = {0};
    /* A table's directories are partitions, whose values its files are searched by. */
    pcow_subjects_in_path(at.inquiry, at.inquiry->has_format ? pcow_base_name(name) : name,
                          &subjects);
    if (at.inquiry->has_format)
        pcow_subject_in_partitions(at.inquiry, name, &subjects);
    pcow_add_finding(at, PCOW_TRACE_PATH, NULL, &subjects);
}

/* A table's names are its paths. */
static const char *name_of(const pcow_inquiry *inquiry, const char *path) {
    const char *root = inquiry->call->dataset->root;
    const char *name = root && *root && !inquiry->has_format ? pcow_name_below(root, path) : NULL;
    return name ? name : path;
}

static const pcow_data_file *listed_at(const pcow_inquiry *inquiry, const char *path) {
    return pcow_listing_find(&inquiry->call->listing, name_of(inquiry, path));
}

static pcow_status ask_texts(const pcow_inquiry *inquiry, pcow_question question, pcow_texts items,
                             uint32_t *places, pcow_error *error) {
    const bool is_text = question == PCOW_ASK_STATEMENT || question == PCOW_ASK_REMARK;
    PCOW_AUTO(pcow_buffer) subjects = {0};
    for (size_t i = 0; i < items.count; i++) {
        subjects.size = 0;
        const pcow_bytes text = pcow_bytes_of_text(items.items[i]);
        if (question == PCOW_ASK_STATEMENT)
            pcow_subject_in_statement(inquiry, text, &subjects);
        else if (question == PCOW_ASK_REMARK)
            pcow_subject_in_remark(inquiry, text, &subjects);
        else if (question == PCOW_ASK_PARTITION)
            pcow_subject_in_partitions(inquiry, items.items[i], &subjects);
        else
            pcow_subjects_in_path(inquiry, items.items[i], &subjects);
        if (subjects.size > 0)
            places[i] |= PCOW_PLACE(is_text ? PCOW_TRACE_METADATA : PCOW_TRACE_PATH);
    }
    return pcow_buffer_status(&subjects, error);
}

typedef struct file_search {
    pcow_inquiry *inquiry;
    pcow_texts paths;
    pcow_findings *by_file;
} file_search;

static pcow_site site_of(const file_search *s, size_t index) {
    const pcow_data_file *listed = s->paths.items ? listed_at(s->inquiry, s->paths.items[index])
                                                  : &s->inquiry->call->listing.files[index];
    const char *path = s->paths.items ? s->paths.items[index] : listed->path;
    return (pcow_site){s->inquiry, &s->by_file[index], path, .listed = listed};
}

static pcow_status read_listed(pcow_site at, bool only_spares, pcow_error *error) {
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(at.listed, &file, error));
    at.file = file;
    const pcow_status status =
        only_spares ? pcow_spare_shared(at, NULL, error) : pcow_audit_file(at, error);
    pcow_file_close(file);
    return status;
}

/* A file that cannot be read shows again when it is searched. */
static pcow_status spare_in_file(void *context, size_t index, pcow_error *error) {
    const pcow_site at = site_of(context, index);
    const pcow_status status = at.listed ? read_listed(at, true, error) : PCOW_OK;
    return status == PCOW_NO_MEMORY || status == PCOW_CANCELLED ? status : PCOW_OK;
}

static pcow_status search_file(void *context, size_t index, pcow_error *error) {
    const pcow_site at = site_of(context, index);
    pcow_error failure;
    const pcow_status status =
        at.listed ? read_listed(at, false, &failure) : pcow_audit_other_file(at, &failure);
    PCOW_TRY(pcow_note_failure(at, pcow_in_file(status, &failure, at.path), &failure, error));
    pcow_find_in_name(at, at.listed ? at.listed->name : name_of(at.inquiry, at.path));
    return PCOW_OK;
}

pcow_status pcow_search_files(pcow_inquiry *inquiry, pcow_texts paths, pcow_findings **by_file,
                              pcow_error *error) {
    *by_file = PCOW_NEW(&inquiry->arena, pcow_findings, paths.count);
    PCOW_TRY_MEMORY(*by_file, error);
    file_search s = {inquiry, paths, *by_file};
    const uint64_t pages = inquiry->pages_decoded;
    if (pcow_may_be_shared(inquiry))
        PCOW_TRY(pcow_pool_for(inquiry->call->pool, paths.count, spare_in_file, &s, error));
    inquiry->pages_decoded = pages;
    PCOW_TRY(pcow_pool_for(inquiry->call->pool, paths.count, search_file, &s, error));
    return pcow_arena_status(&inquiry->arena, error);
}

static pcow_status ask_files(pcow_inquiry *inquiry, pcow_texts paths, uint32_t *places,
                             pcow_error *error) {
    pcow_findings *by_file;
    PCOW_TRY(pcow_search_files(inquiry, paths, &by_file, error));
    for (size_t i = 0; i < paths.count; i++)
        places[i] |= pcow_findings_places(&by_file[i]);
    return PCOW_OK;
}

static pcow_status ask_bounds(pcow_inquiry *inquiry, pcow_texts paths, uint32_t *places,
                              pcow_error *error) {
    const pcow_listing *listing = &inquiry->call->listing;
    bool *admits = PCOW_NEW(&inquiry->arena, bool, listing->file_count);
    PCOW_TRY(pcow_arena_status(&inquiry->arena, error));
    memset(admits, true, listing->file_count);
    for (size_t n = 0; listing->format && n < inquiry->keys->part_count; n++) {
        const pcow_key_part *part = &inquiry->keys->parts[n];
        if (pcow_part_is_stored(part))
            PCOW_TRY(pcow_prune_table(part, listing, admits, error));
        /* A null may stand for a time when the table had other partitions. */
        for (size_t i = 0; !pcow_part_is_stored(part) && i < listing->file_count; i++)
            admits[i] &= pcow_part_id_of(part, &listing->files[i]) != PCOW_NONE ||
                         strcmp(listing->files[i].partition[part->partition_column],
                                PCOW_NULL_PARTITION) == 0;
    }
    for (size_t i = 0; i < paths.count; i++) {
        const pcow_data_file *listed = listed_at(inquiry, paths.items[i]);
        if (!listed || admits[listed - listing->files])
            places[i] |= PCOW_PLACE(PCOW_TRACE_BOUNDS);
    }
    return PCOW_OK;
}

pcow_status pcow_ask_inquiry(void *context, pcow_question question, pcow_texts items,
                             uint32_t *places, pcow_error *error) {
    pcow_inquiry *inquiry = context;
    if ((unsigned)question > PCOW_ASK_BOUNDS)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "there is no question %d", (int)question);
    if (items.count == 0 || inquiry->keys->distinct == 0)
        return PCOW_OK;
    if (question < PCOW_ASK_FILE)
        return ask_texts(inquiry, question, items, places, error);
    return (question == PCOW_ASK_FILE ? ask_files : ask_bounds)(inquiry, items, places, error);
}
