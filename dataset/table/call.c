#include "dataset/table/call.h"

#include "base/arguments.h"
#include "dataset/table/paths.h"
#include "format/fields.h"
#include "io/local.h"

enum { FOOTERS_AT_ONCE = 16, MOST_TRIES = 10 };

/* A creator needs a directory to lock. One that has made nothing takes that away again, perhaps
 * from under another that is waiting. */
static pcow_status enter_to_create(pcow_call *call, pcow_error *error) {
    const char *root = pcow_real_root(call->dataset);
    for (int tries = 1;; tries++) {
        size_t levels = 0;
        for (const char *at = root; at && at[1] && pcow_is_absent(at); levels++)
            at = pcow_parent_of(&call->arena, at);
        call->made_levels = PCOW_MAX(call->made_levels, levels);
        pcow_status status = pcow_storage_make_directory(root, NULL, error);
        if (status == PCOW_OK)
            status = call->dataset->target->enter(call, error);
        if (status != PCOW_IO_ERROR || !pcow_is_absent(root) || tries == MOST_TRIES)
            return status;
    }
}

pcow_status pcow_call_enter(pcow_call *call, pcow_error *error) {
    call->workspaces = PCOW_NO_WORKSPACES;
    PCOW_TRY(pcow_pool_new(&call->dataset->run, &call->pool, error));
    const pcow_dataset *dataset = call->dataset;
    const bool creates = dataset->options.create && call->operation == PCOW_TABLE_UPSERT;
    PCOW_TRY(creates && call->purpose == PCOW_TO_CHANGE && pcow_is_local(dataset->path)
                 ? enter_to_create(call, error)
                 : dataset->target->enter(call, error));
    if (!call->listing.is_absent || creates || call->may_find_nothing ||
        call->purpose == PCOW_TO_RECOVER)
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, dataset->path, PCOW_INVALID_ARGUMENT,
                             "it does not exist yet, and only an upsert creates it");
}

pcow_status pcow_call_begin(pcow_call *call, const pcow_dataset *dataset, pcow_purpose purpose,
                            pcow_error *error) {
    const pcow_table_operation operation = purpose == PCOW_TO_CHANGE  ? PCOW_TABLE_UPDATE
                                           : purpose == PCOW_TO_INDEX ? PCOW_TABLE_INDEX
                                                                      : PCOW_TABLE_READ;
    *call = (pcow_call){.dataset = dataset, .purpose = purpose, .operation = operation};
    return pcow_call_enter(call, error);
}

void pcow_call_unlock(pcow_call *call) {
    if (call->locks)
        call->dataset->target->unlock(call);
}

void pcow_call_end(pcow_call *call) {
    if (!call->dataset)
        return;
    for (size_t i = 0; i < pcow_layout_count(call); i++) {
        pcow_file_close(pcow_layout_at(call, i)->file);
        pcow_file_close(pcow_layout_at(call, i)->incomplete);
    }
    pcow_file_close(call->whole);
    pcow_buffer_free(&call->layouts);
    pcow_equality_sets_free(call->equalities);
    pcow_listing_free(&call->listing);
    pcow_mapping_free(&call->mapping);
    pcow_neighbours_free(&call->neighbours);
    pcow_workspaces_free(&call->workspaces);
    pcow_pool_free(call->pool);
    const char *made = pcow_real_root(call->dataset);
    for (size_t i = 0; i < call->made_levels && made && pcow_remove_empty_directory(made); i++)
        made = pcow_parent_of(&call->arena, made);
    pcow_call_unlock(call);
    pcow_arena_free(&call->arena);
    *call = (pcow_call){0};
}

pcow_status pcow_dataset_recover(pcow_dataset *dataset, pcow_recovery *recovery,
                                 pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_AUTO(pcow_call) call = {0};
    PCOW_TRY(pcow_call_begin(&call, dataset, PCOW_TO_RECOVER, error));
    if (recovery)
        *recovery = call.recovery;
    return PCOW_OK;
}

pcow_status pcow_dataset_list(pcow_dataset *dataset, pcow_path_fn on_file, void *context,
                              pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(on_file, error);
    PCOW_AUTO(pcow_call) call = {0};
    PCOW_TRY(pcow_call_begin(&call, dataset, PCOW_TO_READ, error));
    pcow_call_unlock(&call);
    pcow_error heard;
    for (size_t i = 0; i < call.listing.file_count; i++)
        PCOW_TRY(pcow_callback_status(
            on_file(context, call.listing.files[i].path, pcow_callback_prepare(&heard)), &heard,
            error));
    return PCOW_OK;
}

static pcow_status open_unchanged(const pcow_data_file *listed, pcow_file **file,
                                  pcow_error *error) {
    pcow_source source;
    const uint64_t size = listed->identity.size ? listed->identity.size : PCOW_UNKNOWN_SIZE;
    pcow_status status =
        pcow_open_sized(listed->run->storage, listed->path, size, &source, NULL, error);
    if (status == PCOW_OK)
        status = pcow_file_open_source(&source, listed->run, file, error);
    bool exists = true;
    if (status == PCOW_IO_ERROR && !listed->table)
        (void)pcow_identify(listed->run->storage, listed->path, &exists, &(pcow_identity){0}, NULL);
    if (status != PCOW_OK && exists)
        return status;
    if (exists && (listed->table ||
                   pcow_identity_equal(pcow_source_identity(&(*file)->source), listed->identity)))
        return PCOW_OK;
    pcow_file_close(exists ? *file : NULL);
    *file = NULL;
    return pcow_changed_meanwhile(listed->path, error);
}

static pcow_status open_again(const pcow_file *in_memory, pcow_file **file, pcow_error *error) {
    pcow_source borrowed = in_memory->source;
    borrowed.close = NULL;
    return pcow_file_open_source(&borrowed, NULL, file, error);
}

pcow_status pcow_data_file_open(const pcow_data_file *listed, pcow_file **file, pcow_error *error) {
    if (!listed->table)
        return listed->in_memory ? open_again(listed->in_memory, file, error)
                                 : open_unchanged(listed, file, error);
    const pcow_mapping *mapping = listed->table->mapping;
    const bool is_model = listed->number == PCOW_MODEL_NUMBER;
    PCOW_TRY(is_model ? open_again(mapping->model, file, error)
                      : open_unchanged(listed, file, error));
    const pcow_status status =
        pcow_mapping_label(mapping, is_model ? PCOW_AS_MODEL : PCOW_AS_FOUND, *file, error);
    if (status != PCOW_OK) {
        pcow_file_close(*file);
        *file = NULL;
    }
    return status;
}

bool pcow_layout_add(pcow_call *call, pcow_layout layout) {
    pcow_layout *kept = PCOW_NEW(&call->arena, pcow_layout, 1);
    layout.elements = pcow_arena_copy(&call->arena, layout.elements);
    if (call->arena.failed || !pcow_buffer_reserve(&call->layouts, sizeof(pcow_layout *)))
        return false;
    pcow_buffer_append(&call->layouts, (const void *)&kept, sizeof(pcow_layout *));
    *kept = layout;
    layout.model->layout = kept;
    return true;
}

/* Gives the file its layout, and takes over `file`. */
static pcow_status classify(pcow_call *call, pcow_data_file *listed, pcow_file *file,
                            pcow_error *error) {
    const pcow_thrift schema = {.type = PCOW_THRIFT_STRUCT,
                                .count = 1,
                                .items = pcow_thrift_structs(&file->footer.thrift, FILE_SCHEMA)};
    PCOW_AUTO(pcow_buffer) written = {0};
    pcow_thrift_write(&schema, &written);
    const pcow_bytes elements = pcow_buffer_bytes(&written);
    const size_t count = pcow_layout_count(call);
    listed->rows = file->footer.rows;
    for (size_t i = 0; !listed->layout && i < count && !written.failed; i++)
        if (listed->table || pcow_bytes_equal(elements, pcow_layout_at(call, i)->elements))
            listed->layout = pcow_layout_at(call, i);
    if (!listed->layout && !written.failed &&
        pcow_layout_add(
            call, (pcow_layout){&file->footer.schema, listed, file, elements, .number = count}))
        return PCOW_OK;
    pcow_file_close(file);
    return listed->layout ? PCOW_OK : PCOW_OUT_OF_MEMORY(error);
}

pcow_status pcow_survey_file(pcow_call *call, pcow_data_file *listed, pcow_error *error) {
    if (listed->layout)
        return PCOW_OK;
    pcow_file *file;
    PCOW_TRY(pcow_data_file_open(listed, &file, error));
    return classify(call, listed, file, error);
}

/* Footers are parsed on all threads, and classified in order, so that layouts are numbered alike
 * on any number of them. */
typedef struct survey {
    pcow_call *call;
    const bool *wanted;
    pcow_file **opened;
} survey;

static pcow_status open_footer(void *context, size_t index, pcow_error *error) {
    const survey *s = context;
    const pcow_data_file *listed = &s->call->listing.files[index];
    if (listed->layout || (s->wanted && !s->wanted[index]))
        return PCOW_OK;
    return pcow_data_file_open(listed, &s->opened[index], error);
}

static pcow_status classify_footer(void *context, size_t index, pcow_error *error) {
    const survey *s = context;
    pcow_listing *listing = &s->call->listing;
    pcow_file *file = s->opened[index];
    if (!file)
        return PCOW_OK;
    s->opened[index] = NULL;
    PCOW_TRY(classify(s->call, &listing->files[index], file, error));
    return pcow_pool_progress(s->call->pool, "reading footers", index, listing->file_count, error);
}

static size_t one_footer(void *context, size_t index) {
    const survey *s = context;
    return !s->wanted || s->wanted[index];
}

pcow_status pcow_survey(pcow_call *call, const bool *wanted, pcow_error *error) {
    const size_t count = call->listing.file_count;
    survey s = {call, wanted, PCOW_NEW(&call->arena, pcow_file *, count)};
    PCOW_TRY_MEMORY(s.opened, error);
    const pcow_pipeline pipeline = {count,           &s,         open_footer,
                                    classify_footer, one_footer, FOOTERS_AT_ONCE};
    const pcow_status status = pcow_pool_pipeline(call->pool, &pipeline, error);
    for (size_t i = 0; i < count; i++)
        pcow_file_close(s.opened[i]);
    return status;
}

static bool is_wider(const pcow_type *a, const pcow_type *b) {
    if (a->logical == PCOW_LOGICAL_DECIMAL && b->logical == PCOW_LOGICAL_DECIMAL)
        return a->precision > b->precision;
    if (a->width != b->width)
        return a->width > b->width;
    return b->logical == PCOW_LOGICAL_INTEGER && (a->bits ? a->bits : a->width * 8) > b->bits;
}

/* Writers give a column that holds only nulls a type of its own, which says nothing. */
bool pcow_node_says_more(const pcow_node *a, const pcow_node *b) {
    if (a->type.logical == PCOW_LOGICAL_NULL || b->type.logical == PCOW_LOGICAL_NULL)
        return a->type.logical != PCOW_LOGICAL_NULL;
    return a->is_leaf && b->is_leaf ? is_wider(&a->type, &b->type) : a->leaf_count > b->leaf_count;
}

const pcow_layout *pcow_layout_having(const pcow_call *call, const char *column) {
    const pcow_layout *best = NULL;
    const pcow_node *best_node = NULL;
    for (size_t i = 0; i < pcow_layout_count(call); i++) {
        const pcow_node *node = pcow_schema_lookup(pcow_layout_at(call, i)->schema, column);
        if (node && (!best_node || pcow_node_says_more(node, best_node))) {
            best = pcow_layout_at(call, i);
            best_node = node;
        }
    }
    return best;
}

pcow_status pcow_find_column(pcow_call *call, const char *column, const pcow_layout **layout,
                             pcow_error *error) {
    if (!pcow_layout_having(call, column) && !call->listing.format)
        PCOW_TRY(pcow_survey(call, NULL, error));
    const pcow_listing *listing = &call->listing;
    for (size_t i = 0; i < listing->other_count && !pcow_layout_having(call, column); i++)
        PCOW_TRY(pcow_survey_file(call, &listing->files[listing->file_count + i], error));
    *layout = pcow_layout_having(call, column);
    if (*layout)
        return PCOW_OK;
    *layout = pcow_layout_at(call, pcow_layout_count(call) - 1);
    const pcow_node *node;
    const char *path = call->dataset->path;
    return pcow_in_file(pcow_schema_find((*layout)->schema, column, &node, error), error,
                        path ? path : (*layout)->model->path);
}
