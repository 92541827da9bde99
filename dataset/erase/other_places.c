/* Walks a directory and its state for all that is not a data file. */
#include "dataset/erase/erasure.h"
#include "io/listing.h"
#include "io/local.h"

typedef struct walk {
    pcow_erasure *erasure;
    pcow_findings *removable; /* gains those in summaries, markers and empty directories */
    pcow_tree tree;
    const char *top; /* starts the names of what lies in the tree */
} walk;

static pcow_site site_of(const walk *w, const char *path) {
    return pcow_site_of(&w->erasure->inquiry, &w->erasure->remaining, path);
}

static void offer_removal(const walk *w, const char *name, pcow_findings *findings) {
    if (findings->first)
        pcow_buffer_append(&w->erasure->discards, (const void *)&name, sizeof name);
    pcow_findings_take(w->removable, findings);
}

/* Whether it is a data file, or Hadoop's checksum of one, which goes when the file changes. */
static bool is_of_data(walk *w, const char *name) {
    const char *entry = pcow_base_name(name);
    if (entry[0] == '.' && pcow_ends_with(entry + 1, ".crc"))
        name = pcow_arena_printf(w->tree.arena, "%.*s%.*s", (int)(entry - name), name,
                                 (int)(strlen(entry) - strlen("..crc")), entry + 1);
    return name && pcow_listing_find(&w->erasure->call.listing, name);
}

static pcow_status visit_file(walk *w, const char *name, pcow_site at, pcow_error *error) {
    if (is_of_data(w, name))
        return PCOW_OK;
    pcow_findings removable = {0};
    if (pcow_is_summary(name) || strcmp(pcow_base_name(name), "_SUCCESS") == 0)
        at.findings = &removable;
    pcow_find_in_name(at, name);
    PCOW_TRY(pcow_audit_other_file(at, error));
    offer_removal(w, name, &removable);
    return PCOW_OK;
}

/* A commit removes the directory of a file that it discards, if nothing else is there. */
static void visit_empty_directory(walk *w, const char *name, const char *path) {
    pcow_site at = site_of(w, pcow_is_local(path) ? path : pcow_as_folder(w->tree.arena, path));
    pcow_findings removable = {0};
    if (pcow_stays_inside(name))
        at.findings = &removable;
    pcow_find_in_name(at, name);
    offer_removal(w, pcow_join(w->tree.arena, name, "_SUCCESS"), &removable);
}

static pcow_status visit_directory(walk *w, const pcow_entry *directory, pcow_error *error);

/* The indexes in a state hold fingerprints, and are not searched. */
static pcow_status visit_entry(walk *w, pcow_entry *entry, pcow_error *error) {
    const pcow_dataset *dataset = &w->erasure->dataset;
    const char *name = pcow_join(w->tree.arena, w->top, entry->name);
    PCOW_TRY(pcow_arena_status(w->tree.arena, error));
    const pcow_site at = site_of(w, entry->path);
    pcow_error failure;
    const pcow_status seen = pcow_entry_look(w->tree.storage, entry, &failure);
    if (entry->kind == PCOW_ENTRY_GONE)
        return pcow_note_failure(at, seen, &failure, error);
    if (entry->kind == PCOW_ENTRY_FILE)
        return visit_file(w, name, at, error);
    if (entry->kind != PCOW_ENTRY_DIRECTORY || entry->is_link) {
        pcow_find_in_name(at, name);
        return PCOW_OK;
    }
    bool is_state = dataset->beside && strcmp(at.path, dataset->beside) == 0;
    if (!is_state && dataset->state)
        PCOW_TRY(pcow_is_same_place(dataset->state, at.path, &is_state, error));
    return is_state ? PCOW_OK : visit_directory(w, entry, error);
}

static pcow_status visit_directory(walk *w, const pcow_entry *directory, pcow_error *error) {
    const char *path = directory ? directory->path : w->tree.root;
    PCOW_AUTO(pcow_buffer) entries = {0};
    pcow_error failure;
    const pcow_status listed = pcow_tree_read(&w->tree, directory, &entries, &failure);
    PCOW_TRY(pcow_note_failure(site_of(w, path), listed, &failure, error));
    PCOW_EACH (pcow_entry, entry, entries)
        PCOW_TRY(visit_entry(w, entry, error));
    if (listed == PCOW_OK && directory && entries.size == 0)
        visit_empty_directory(w, pcow_join(w->tree.arena, w->top, directory->name), path);
    return PCOW_OK;
}

static pcow_status visit_tree(walk w, const char *top, const char *path, pcow_error *error) {
    w.top = top;
    w.tree.root = path;
    const pcow_status status = visit_directory(&w, NULL, error);
    pcow_buffer_free(&w.tree.all);
    return status;
}

static pcow_status visit_in_state(walk w, const char *state, const char *folder,
                                  pcow_error *error) {
    const char *path = pcow_join(w.tree.arena, state, folder);
    return pcow_is_local(path) && pcow_is_absent(path)
               ? PCOW_OK
               : visit_tree(w, PCOW_STATE_SUFFIX, path, error);
}

/* What writers have staged, of this path or an overlapping one, may be copies of its rows. */
static pcow_status visit_staged(walk w, const char *folder, pcow_error *error) {
    const pcow_call *call = &w.erasure->call;
    const pcow_dataset *dataset = call->dataset;
    const char *own = pcow_is_local(dataset->path) ? dataset->state : dataset->beside;
    PCOW_TRY(visit_in_state(w, own, folder, error));
    PCOW_EACH (const pcow_neighbour, other, call->neighbours.list) {
        const bool is_visited = other->is_own || strcmp(other->state, own) == 0 ||
                                pcow_name_below(dataset->real_path, other->state);
        if (!is_visited && (other->holds & pcow_state_bit(folder)))
            PCOW_TRY(visit_in_state(w, other->state, folder, error));
    }
    return PCOW_OK;
}

pcow_status pcow_search_other_places(pcow_erasure *e, bool is_audit, pcow_error *error) {
    if (e->dataset.options.files || e->located.keys.distinct == 0)
        return PCOW_OK;
    const walk w = {e, is_audit || e->destination.stage_directory ? &e->remaining : &e->cleaned,
                    .tree = {e->dataset.run.storage, .arena = &e->inquiry.arena}};
    if (!e->dataset.is_one_file)
        PCOW_TRY(visit_tree(w, "", e->dataset.root, error));
    if (is_audit)
        PCOW_TRY(visit_staged(w, PCOW_STAGING, error));
    PCOW_TRY(visit_staged(w, PCOW_JOBS, error));
    if (is_audit || e->call.purpose == PCOW_TO_CHANGE || e->call.purpose == PCOW_TO_PLAN)
        PCOW_TRY(pcow_find_uploads(e, error));
    PCOW_TRY(pcow_arena_status(&e->inquiry.arena, error));
    return pcow_buffer_status(&e->discards, error);
}
