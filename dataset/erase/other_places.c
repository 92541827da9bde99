#include "dataset/erase/other_places.h"

#include <stdlib.h>

#include "dataset/erase/encoded.h"
#include "dataset/erase/mask.h"
#include "dataset/erase/questions.h"
#include "dataset/erase/residue.h"
#include "dataset/erase/strays.h"
#include "dataset/erase/versions.h"
#include "dataset/table/paths.h"
#include "io/listing.h"
#include "io/local.h"
#include "io/source.h"
#include "surgery/edit.h"

enum { WINDOW = 16 << 20, OVERLAP = 64 << 10 };

typedef struct walk {
    pcow_inquiry *inquiry;
    pcow_other_places *found;
    pcow_buffer bytes;
} walk;

void pcow_search_name(const pcow_inquiry *inquiry, const char *name, const char *path,
                      pcow_findings *findings) {
    pcow_buffer subjects = {0};
    /* A table's directories are partitions, whose values its files are searched by. */
    pcow_subjects_in_path(inquiry, inquiry->has_format ? pcow_base_name(name) : name, &subjects);
    if (inquiry->has_format)
        pcow_subject_in_partitions(inquiry, name, &subjects);
    pcow_findings_add(findings, PCOW_TRACE_PATH, (pcow_site){.path = path}, NULL, &subjects);
}

void pcow_search_links(const pcow_dataset *dataset, const pcow_data_file *listed,
                       const pcow_buffer *matches, pcow_findings *findings) {
    struct stat status;
    if (!pcow_is_local(listed->path) ||
        lstat(dataset->is_one_file ? dataset->real_path : listed->path, &status) != 0 ||
        (!S_ISLNK(status.st_mode) && status.st_nlink <= 1))
        return;
    pcow_buffer subjects = {0};
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_match, *matches); i++)
        pcow_buffer_append_u32(&subjects, (uint32_t)PCOW_ITEMS(pcow_match, *matches)[i].batch_row);
    pcow_findings_add(findings, PCOW_TRACE_LINK, (pcow_site){.path = listed->path},
                      S_ISLNK(status.st_mode) ? "the target of this symbolic link"
                                              : "another hard link to the old file",
                      &subjects);
}

static pcow_status search_summary(walk *w, const pcow_source *source, pcow_findings *findings,
                                  pcow_error *error) {
    PCOW_TRY(pcow_source_load(source, 0, source->size, &w->bytes, error));
    const size_t end = source->size - PCOW_TAIL_SIZE, size = pcow_load_u32(w->bytes.data + end);
    if (size > end)
        return PCOW_FAIL(error, PCOW_CORRUPT, "the footer is damaged");
    pcow_arena arena = {0};
    pcow_cursor in = pcow_cursor_of(pcow_bytes_of(w->bytes.data + end - size, size));
    pcow_thrift metadata;
    pcow_status status = pcow_thrift_read(&in, "footer", &arena, &metadata, error);
    if (status == PCOW_OK)
        status = pcow_find_in_summary(w->inquiry, source->name, &metadata, findings, error);
    pcow_arena_free(&arena);
    return status;
}

static pcow_status search_as_text(walk *w, const pcow_source *source, pcow_findings *findings,
                                  pcow_error *error) {
    pcow_buffer subjects = {0};
    pcow_status status = PCOW_OK;
    const char *unread = NULL;
    for (uint64_t at = 0; status == PCOW_OK && !unread && at < source->size; at += WINDOW) {
        status = pcow_source_load(source, at, PCOW_MIN(source->size - at, (size_t)WINDOW + OVERLAP),
                                  &w->bytes, error);
        if (status == PCOW_OK)
            unread = pcow_search_encoded(w->inquiry, pcow_buffer_bytes(&w->bytes), &subjects);
        /* Beside a table lie logs and manifests, which name partitions however short. */
        if (status == PCOW_OK && w->inquiry->has_format && subjects.size == 0)
            pcow_subject_in_remark(w->inquiry, pcow_buffer_bytes(&w->bytes), &subjects);
    }
    if (status == PCOW_OK)
        status = pcow_search_labels(w->inquiry, source->name, source, findings, error);
    if (unread)
        status =
            PCOW_FAIL(error, PCOW_UNSUPPORTED, "it holds %s, which cannot be searched", unread);
    pcow_findings_add(findings, PCOW_TRACE_OTHER_FILE, (pcow_site){.path = source->name}, NULL,
                      &subjects);
    return status;
}

static bool is_summary(const char *path) {
    const char *entry = pcow_base_name(path);
    return strcmp(entry, "_metadata") == 0 || strcmp(entry, "_common_metadata") == 0;
}

static pcow_status search_source(walk *w, const pcow_source *source, pcow_findings *findings,
                                 pcow_error *error) {
    char magic[PCOW_MAGIC_SIZE] = {0};
    if (source->size >= PCOW_MAGIC_SIZE + PCOW_TAIL_SIZE)
        PCOW_TRY(pcow_source_read(source, 0, sizeof magic, magic, error));
    if (memcmp(magic, PCOW_MAGIC, sizeof magic) != 0)
        return search_as_text(w, source, findings, error);
    if (is_summary(source->name))
        return search_summary(w, source, findings, error);
    pcow_source borrowed = *source;
    borrowed.close = NULL;
    pcow_file *file;
    PCOW_TRY(pcow_file_open_source(&borrowed, &w->inquiry->call->dataset->run, &file, error));
    const pcow_status status = pcow_search_stray(w->inquiry, source->name, file, findings, error);
    pcow_file_close(file);
    return status;
}

pcow_status pcow_search_other_file(pcow_inquiry *inquiry, const char *path, pcow_findings *findings,
                                   pcow_error *error) {
    pcow_source source;
    pcow_error failure;
    pcow_status status =
        pcow_open_path(inquiry->call->dataset->run.storage, path, &source, &failure);
    if (status == PCOW_OK) {
        walk w = {.inquiry = inquiry};
        status = search_source(&w, &source, findings, &failure);
        pcow_buffer_free(&w.bytes);
        pcow_source_close(&source);
    }
    return pcow_findings_add_failure(findings, path, status, &failure, error);
}

static void offer_removal(walk *w, const char *name, pcow_findings *findings) {
    if (pcow_finding_count(findings) > 0)
        pcow_buffer_append(&w->found->to_discard, (const void *)&name, sizeof name);
    pcow_findings_take(&w->found->removable, findings);
}

/* Whether it is a data file, or Hadoop's checksum of one, which goes when the file changes. */
static bool is_of_data(walk *w, const char *name) {
    const char *entry = pcow_base_name(name);
    if (entry[0] == '.' && pcow_ends_with(entry + 1, ".crc"))
        name = pcow_arena_printf(&w->inquiry->arena, "%.*s%.*s", (int)(entry - name), name,
                                 (int)(strlen(entry) - strlen("..crc")), entry + 1);
    return name && pcow_listing_find(&w->inquiry->call->listing, name);
}

static pcow_status visit_file(walk *w, const char *name, const char *path, pcow_error *error) {
    const char *entry = pcow_base_name(name);
    if (is_of_data(w, name))
        return PCOW_OK;
    pcow_findings findings = {0};
    pcow_search_name(w->inquiry, name, path, &findings);
    const pcow_status status = pcow_search_other_file(w->inquiry, path, &findings, error);
    if (is_summary(name) || strcmp(entry, "_SUCCESS") == 0)
        offer_removal(w, name, &findings);
    else
        pcow_findings_take(&w->found->lasting, &findings);
    return status;
}

/* A commit removes the directory of a file that it discards, if nothing else is there. */
static void visit_empty_directory(walk *w, const char *name, const char *path) {
    pcow_arena *arena = &w->inquiry->arena;
    pcow_findings findings = {0};
    const bool is_removable = pcow_stays_inside(name);
    pcow_search_name(w->inquiry, name, pcow_is_local(path) ? path : pcow_as_folder(arena, path),
                     is_removable ? &findings : &w->found->lasting);
    offer_removal(w, pcow_join(arena, name, "_SUCCESS"), &findings);
}

static pcow_status visit_directory(walk *w, pcow_tree *tree, const char *top,
                                   const pcow_entry *directory, pcow_error *error);

/* The indexes in a state hold fingerprints, and are not searched. */
static pcow_status visit_entry(walk *w, pcow_tree *tree, const char *top, pcow_entry *entry,
                               pcow_error *error) {
    const pcow_dataset *dataset = w->inquiry->call->dataset;
    const char *name = pcow_join(tree->arena, top, entry->name), *path = entry->path;
    PCOW_TRY(pcow_arena_status(tree->arena, error));
    pcow_error failure;
    const pcow_status seen = pcow_entry_look(tree->storage, entry, &failure);
    if (entry->kind == PCOW_ENTRY_GONE)
        return pcow_findings_add_failure(&w->found->lasting, path, seen, &failure, error);
    if (entry->kind == PCOW_ENTRY_FILE)
        return visit_file(w, name, path, error);
    if (entry->kind != PCOW_ENTRY_DIRECTORY || entry->is_link) {
        pcow_search_name(w->inquiry, name, path, &w->found->lasting);
        return PCOW_OK;
    }
    bool is_state = dataset->beside && strcmp(path, dataset->beside) == 0;
    if (!is_state && dataset->state)
        PCOW_TRY(pcow_is_same_place(dataset->state, path, &is_state, error));
    return is_state ? PCOW_OK : visit_directory(w, tree, top, entry, error);
}

static pcow_status visit_directory(walk *w, pcow_tree *tree, const char *top,
                                   const pcow_entry *directory, pcow_error *error) {
    const char *path = directory ? directory->path : tree->root;
    pcow_buffer entries = {0};
    pcow_error failure;
    const pcow_status listed = pcow_tree_read(tree, directory, &entries, &failure);
    pcow_status status =
        pcow_findings_add_failure(&w->found->lasting, path, listed, &failure, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(pcow_entry, entries); i++)
        status = visit_entry(w, tree, top, &PCOW_ITEMS(pcow_entry, entries)[i], error);
    if (listed == PCOW_OK && directory && entries.size == 0)
        visit_empty_directory(w, pcow_join(tree->arena, top, directory->name), path);
    pcow_buffer_free(&entries);
    return status;
}

/* The names of what lies below `path` start with `top`. */
static pcow_status visit_tree(walk *w, const char *top, const char *path, pcow_error *error) {
    pcow_tree tree = {w->inquiry->call->dataset->run.storage, path, .arena = &w->inquiry->arena};
    const pcow_status status = visit_directory(w, &tree, top, NULL, error);
    pcow_buffer_free(&tree.all);
    return status;
}

static pcow_status visit_in_state(walk *w, const char *state, const char *folder,
                                  pcow_error *error) {
    const char *path = pcow_join(&w->inquiry->arena, state, folder);
    return pcow_is_local(path) && pcow_is_absent(path)
               ? PCOW_OK
               : visit_tree(w, PCOW_STATE_SUFFIX, path, error);
}

/* What writers have staged, of this path or an overlapping one, may be copies of its rows. */
static pcow_status visit_staged(walk *w, const char *folder, pcow_error *error) {
    const pcow_call *call = w->inquiry->call;
    const pcow_dataset *dataset = call->dataset;
    const char *own = pcow_is_local(dataset->path) ? dataset->state : dataset->beside;
    PCOW_TRY(visit_in_state(w, own, folder, error));
    for (size_t i = 0; i < pcow_neighbour_count(&call->neighbours); i++) {
        const pcow_neighbour *other = pcow_neighbour_at(&call->neighbours, i);
        const bool is_visited = other->is_own || strcmp(other->state, own) == 0 ||
                                pcow_name_below(dataset->real_path, other->state);
        if (!is_visited && (other->holds & pcow_state_bit(folder)))
            PCOW_TRY(visit_in_state(w, other->state, folder, error));
    }
    return PCOW_OK;
}

pcow_status pcow_search_other_places(pcow_inquiry *inquiry, bool staged_too,
                                     pcow_other_places *found, pcow_error *error) {
    const pcow_dataset *dataset = inquiry->call->dataset;
    if (dataset->options.files || inquiry->keys->distinct == 0)
        return PCOW_OK;
    walk w = {.inquiry = inquiry, .found = found};
    pcow_status status = dataset->is_one_file ? PCOW_OK : visit_tree(&w, "", dataset->root, error);
    if (status == PCOW_OK && staged_too)
        status = visit_staged(&w, PCOW_STAGING, error);
    if (status == PCOW_OK)
        status = visit_staged(&w, PCOW_JOBS, error);
    PCOW_TRY(status);
    const pcow_purpose purpose = inquiry->call->purpose;
    if (staged_too || purpose == PCOW_TO_CHANGE || purpose == PCOW_TO_PLAN)
        PCOW_TRY(pcow_find_uploads(inquiry, &found->removable, &found->lasting, error));
    PCOW_TRY(pcow_arena_status(&inquiry->arena, error));
    return pcow_buffer_status(&found->to_discard, error);
}

void pcow_other_places_free(pcow_other_places *found) {
    pcow_findings_free(&found->lasting);
    pcow_findings_free(&found->removable);
    pcow_buffer_free(&found->to_discard);
}
