/* Finds values in rows by decoding the pages. */
#include "dataset/erase/redaction.h"
#include "dataset/erase/searches.h"

/* What one part of the key has in one row group. */
typedef struct part_hits {
    size_t leaf; /* SIZE_MAX for a partition column */
    pcow_buffer hits;
    size_t at;
} part_hits;

typedef struct key_search {
    pcow_site at;
    bool is_loose; /* near matches count too */
    bool counts_pages;
    part_hits *parts;
    uint32_t *tuple;
    pcow_arena arena;
} key_search;

static void key_search_free(key_search *s) {
    for (size_t i = 0; s->parts && i < s->at.inquiry->keys->part_count; i++)
        pcow_buffer_free(&s->parts[i].hits);
    pcow_arena_free(&s->arena);
}

static void match_row(key_search *s, int64_t row, pcow_buffer *matches) {
    const pcow_keys *keys = s->at.inquiry->keys;
    for (size_t i = 0; i < keys->part_count; i++) {
        part_hits *part = &s->parts[i];
        if (part->leaf == SIZE_MAX)
            continue;
        const pcow_match *hit = pcow_match_at(&part->hits, &part->at, row);
        if (!hit)
            return;
        s->tuple[i] = (uint32_t)hit->batch_row;
    }
    const uint32_t subject =
        s->is_loose ? pcow_near_subject(s->at.inquiry, s->tuple) : pcow_keys_find(keys, s->tuple);
    if (subject != PCOW_NONE)
        pcow_buffer_append(matches, &(pcow_match){row, subject}, sizeof(pcow_match));
}

static pcow_status search_group(key_search *s, size_t group, pcow_buffer *matches,
                                pcow_error *error) {
    for (size_t i = 0; i < s->at.inquiry->keys->part_count; i++) {
        part_hits *part = &s->parts[i];
        if (part->leaf == SIZE_MAX)
            continue;
        part->at = part->hits.size = 0;
        const pcow_hit_search search = {s->is_loose ? pcow_look_up_near : pcow_look_up,
                                        pcow_sought_at(s->at.inquiry, i), s->counts_pages, NULL, 0};
        PCOW_TRY(pcow_find_hits(pcow_in_chunk_of(s->at, NULL, group, part->leaf), search,
                                &part->hits, error));
        if (part->hits.size == 0)
            return PCOW_OK;
    }
    const pcow_row_group *rows = &s->at.file->footer.groups[group];
    for (int64_t row = 0; row < rows->rows && !matches->failed; row++)
        match_row(s, rows->first_row + row, matches);
    return pcow_buffer_status(matches, error);
}

/* In the row groups that have some of the matches `within`, or with NULL in all. */
static pcow_status search_file(pcow_site at, bool is_loose, const pcow_buffer *within,
                               pcow_buffer *matches, pcow_error *error) {
    const pcow_keys *keys = at.inquiry->keys;
    PCOW_AUTO(key_search) s = {at, is_loose, .counts_pages = !within};
    s.parts = PCOW_NEW(&s.arena, part_hits, keys->part_count);
    s.tuple = PCOW_NEW(&s.arena, uint32_t, keys->part_count);
    PCOW_TRY(pcow_arena_status(&s.arena, error));
    for (size_t i = 0; i < keys->part_count; i++) {
        const pcow_key_part *part = &keys->parts[i];
        const pcow_node *node = NULL;
        if (pcow_part_is_stored(part))
            PCOW_TRY(pcow_part_find(part, &at.file->footer.schema, &node, error));
        else if (is_loose)
            s.tuple[i] =
                pcow_near_find(&pcow_sought_at(at.inquiry, i)->near,
                               at.listed->partition[part->partition_column], &s.arena.failed);
        else
            s.tuple[i] = pcow_part_id_of(part, at.listed);
        /* A file of another partition, or one that lacks a column of the key, holds no subject. */
        if (s.arena.failed || (pcow_part_is_stored(part) ? !node : s.tuple[i] == PCOW_NONE))
            return pcow_arena_status(&s.arena, error);
        s.parts[i].leaf = node ? node->first_leaf : SIZE_MAX;
    }
    for (size_t group = 0; !within && group < at.file->footer.group_count; group++)
        PCOW_TRY(search_group(&s, group, matches, error));
    for (pcow_group_matches some = {0}; within && pcow_next_group(at.file, within, &some);)
        PCOW_TRY(search_group(&s, some.group, matches, error));
    return PCOW_OK;
}

/* Adds a finding for each row group that has matches which are not `excepted`. */
static void note_rows(pcow_site at, pcow_trace_place place, const char *detail,
                      const pcow_buffer *matches, const pcow_buffer *excepted) {
    const char *column = pcow_sought_at(at.inquiry, 0)->column;
    size_t passed = 0;
    for (pcow_group_matches some = {0}; pcow_next_group(at.file, matches, &some);) {
        pcow_buffer subjects = {0};
        PCOW_EACH (const pcow_match, match, some.matches)
            if (!pcow_match_at(excepted, &passed, match->row))
                pcow_add_subject(&subjects, (int64_t)match->batch_row);
        pcow_add_finding(pcow_in_chunk_of(at, column, some.group, SIZE_MAX), place, detail,
                         &subjects);
    }
}

/* Most row groups have no loose match, and are read once. */
static pcow_status find_subjects(pcow_site at, pcow_buffer *matches, pcow_error *error) {
    if (!at.findings || !pcow_key_has_text(at.inquiry))
        return search_file(at, false, NULL, matches, error);
    PCOW_AUTO(pcow_buffer) loose = {0};
    const pcow_status status = search_file(at, true, NULL, &loose, error);
    /* What stands before a damaged page counts all the same. */
    PCOW_TRY(search_file(at, false, &loose, matches, error));
    note_rows(at, PCOW_TRACE_NEAR_MATCH, "a row", &loose, matches);
    return status;
}

/* A table's file may lack a column of the key and still have a value for it, or store it in another
 * type. Then the site turns to `keyed`, which has it as the table does, and is else NULL. */
static pcow_status open_keyed(pcow_site *at, pcow_file **keyed, pcow_error *error) {
    const pcow_inquiry *inquiry = at->inquiry;
    bool lacks_any = false;
    for (size_t i = 0; at->listed->table && i < inquiry->keys->part_count; i++)
        lacks_any |=
            pcow_sought_is_stored(pcow_sought_at(inquiry, i)) &&
            pcow_sought_leaf(pcow_sought_at(inquiry, i), &at->file->footer.schema) == SIZE_MAX;
    if (!lacks_any)
        return PCOW_OK;
    pcow_data_file version = *at->listed;
    version.path = at->file->name;
    PCOW_TRY(pcow_data_file_open_keyed(&version, inquiry->options->key, inquiry->options->key_count,
                                       keyed, error));
    at->file = *keyed;
    return PCOW_OK;
}

pcow_status pcow_find_subjects(pcow_site at, pcow_buffer *matches, pcow_error *error) {
    pcow_file *keyed = NULL;
    PCOW_TRY(open_keyed(&at, &keyed, error));
    const pcow_status status = find_subjects(at, matches, error);
    pcow_file_close(keyed);
    return pcow_in_file(status, error, at.path);
}

pcow_status pcow_audit_file(pcow_site at, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) matches = {0};
    const pcow_status status = pcow_find_subjects(at, &matches, error);
    /* Redacted rows stay on a branch, and may still have their keys. */
    bool are_redacted = status == PCOW_OK && matches.size && at.listed->is_on_other_branch &&
                        at.inquiry->options->redact_count;
    if (are_redacted)
        PCOW_TRY(pcow_redaction_confirm(at, &matches, &are_redacted, error));
    if (!are_redacted)
        note_rows(at, PCOW_TRACE_ROWS, NULL, &matches, &(pcow_buffer){0});
    return status == PCOW_OK ? pcow_audit_beside_rows(at, error) : status;
}

/* Every row that holds the whole of a key is a subject's. */
static bool is_open_question(const pcow_inquiry *inquiry, const pcow_sought *sought) {
    return sought->left > 0 && (!sought->part || inquiry->keys->part_count > 1);
}

bool pcow_may_be_shared(const pcow_inquiry *inquiry) {
    for (size_t i = 0; i < pcow_sought_count(inquiry); i++)
        if (is_open_question(inquiry, pcow_sought_at(inquiry, i)))
            return true;
    return false;
}

static pcow_status look_up_wanted(const void *sought, pcow_lookup *lookup, pcow_error *error) {
    PCOW_TRY(pcow_look_up(sought, lookup, error));
    uint32_t *ids = PCOW_ITEMS(uint32_t, *lookup->ids);
    for (size_t i = 0; lookup->found > 0 && i < lookup->stored->count; i++) {
        if (ids[i] != PCOW_NONE && !pcow_is_wanted(sought, ids[i])) {
            ids[i] = PCOW_NONE;
            lookup->found--;
        }
    }
    return PCOW_OK;
}

static pcow_status spare_in_column(pcow_site at, pcow_sought *sought, const pcow_buffer *matches,
                                   pcow_error *error) {
    const pcow_hit_search search = {look_up_wanted, .context = sought};
    at.leaf = pcow_sought_leaf(sought, &at.file->footer.schema);
    const size_t groups = at.leaf == SIZE_MAX ? 0 : at.file->footer.group_count;
    for (size_t passed = at.group = 0; at.group < groups && sought->left; at.group++) {
        PCOW_AUTO(pcow_buffer) hits = {0};
        PCOW_TRY(pcow_find_hits(at, search, &hits, error));
        PCOW_EACH (const pcow_match, hit, hits)
            if (!pcow_match_at(matches, &passed, hit->row))
                pcow_spare(sought, (uint32_t)hit->batch_row);
    }
    return PCOW_OK;
}

pcow_status pcow_spare_shared(pcow_site at, const pcow_buffer *matches, pcow_error *error) {
    if (!pcow_may_be_shared(at.inquiry))
        return PCOW_OK;
    PCOW_AUTO(pcow_buffer) found = {0};
    pcow_file *keyed = NULL;
    pcow_status status = open_keyed(&at, &keyed, error);
    if (status == PCOW_OK && !matches)
        status = search_file(at, false, NULL, &found, error);
    matches = matches ? matches : &found;
    for (size_t i = 0; status == PCOW_OK && i < pcow_sought_count(at.inquiry); i++) {
        pcow_sought *sought = pcow_sought_at(at.inquiry, i);
        if (!is_open_question(at.inquiry, sought))
            continue;
        if (pcow_sought_is_stored(sought))
            status = spare_in_column(at, sought, matches, error);
        else if ((int64_t)PCOW_ITEM_COUNT(pcow_match, *matches) < at.file->footer.rows)
            pcow_spare(sought, pcow_part_id_of(sought->part, at.listed));
    }
    pcow_file_close(keyed);
    return status;
}
