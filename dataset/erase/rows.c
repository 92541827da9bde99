#include "dataset/erase/rows.h"

#include "dataset/erase/hits.h"

static pcow_status find_exact(const void *sought, const pcow_leaf *leaf, const pcow_values *stored,
                              pcow_workspace *workspace, pcow_buffer *ids, size_t *found,
                              pcow_error *error) {
    return pcow_sought_find_all(sought, leaf, stored, workspace, ids, found, error);
}

static pcow_status find_loose(const void *sought, const pcow_leaf *leaf, const pcow_values *stored,
                              pcow_workspace *workspace, pcow_buffer *ids, size_t *found,
                              pcow_error *error) {
    return pcow_sought_find_near(sought, leaf, stored, workspace, ids, found, error);
}

static pcow_status find_wanted(const void *sought, const pcow_leaf *leaf, const pcow_values *stored,
                               pcow_workspace *workspace, pcow_buffer *ids, size_t *found,
                               pcow_error *error) {
    PCOW_TRY(pcow_sought_find_all(sought, leaf, stored, workspace, ids, found, error));
    uint32_t *items = PCOW_ITEMS(uint32_t, *ids);
    for (size_t i = 0; *found > 0 && i < stored->count; i++) {
        if (items[i] != PCOW_NONE && !pcow_is_wanted(sought, items[i])) {
            items[i] = PCOW_NONE;
            --*found;
        }
    }
    return PCOW_OK;
}

/* What one part of the key has in one row group. */
typedef struct part_hits {
    size_t leaf; /* SIZE_MAX for a partition column */
    pcow_buffer hits;
    size_t at;
} part_hits;

typedef struct key_search {
    pcow_inquiry *inquiry;
    const pcow_file *file;
    part_hits *parts;
    uint32_t *tuple;
    bool is_loose; /* near matches count too */
    atomic_uint_least64_t *pages_decoded;
    bool may_match;
} key_search;

static void match_row(key_search *s, int64_t row, pcow_buffer *matches) {
    const pcow_keys *keys = s->inquiry->keys;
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
        s->is_loose ? pcow_near_subject(s->inquiry, s->tuple) : pcow_keys_find(keys, s->tuple);
    if (subject != PCOW_NONE)
        pcow_buffer_append(matches, &(pcow_match){row, subject}, sizeof(pcow_match));
}

static pcow_status search_group(key_search *s, size_t group, pcow_buffer *matches,
                                pcow_error *error) {
    for (size_t i = 0; i < s->inquiry->keys->part_count; i++) {
        part_hits *part = &s->parts[i];
        if (part->leaf == SIZE_MAX)
            continue;
        pcow_buffer_clear(&part->hits);
        part->at = 0;
        const pcow_hit_search search = {s->inquiry->call,
                                        s->is_loose ? find_loose : find_exact,
                                        pcow_sought_at(s->inquiry, i),
                                        s->pages_decoded,
                                        NULL,
                                        0};
        PCOW_TRY(pcow_find_hits(&search, s->file, group, part->leaf, &part->hits, error));
        if (part->hits.size == 0)
            return PCOW_OK;
    }
    const pcow_row_group *rows = &s->file->footer.groups[group];
    for (int64_t row = 0; row < rows->rows && !matches->failed; row++)
        match_row(s, rows->first_row + row, matches);
    return pcow_buffer_status(matches, error);
}

static pcow_status place_in_partition(key_search *s, size_t number, const pcow_data_file *listed,
                                      pcow_error *error) {
    const pcow_sought *sought = pcow_sought_at(s->inquiry, number);
    pcow_buffer scratch = {0};
    if (s->is_loose)
        s->tuple[number] = pcow_near_find(
            &sought->near, pcow_bytes_of_text(listed->partition[sought->part->partition_column]),
            &scratch);
    else
        s->tuple[number] = pcow_part_id_of(sought->part, listed);
    const pcow_status status = pcow_buffer_status(&scratch, error);
    pcow_buffer_free(&scratch);
    return status;
}

/* A file of another partition, or one that lacks a column of the key, holds no subject. */
static pcow_status place_parts(key_search *s, const pcow_data_file *listed, pcow_arena *arena,
                               pcow_error *error) {
    const pcow_keys *keys = s->inquiry->keys;
    s->parts = PCOW_NEW(arena, part_hits, keys->part_count);
    s->tuple = PCOW_NEW(arena, uint32_t, keys->part_count);
    PCOW_TRY(pcow_arena_status(arena, error));
    for (size_t i = 0; i < keys->part_count; i++) {
        const pcow_node *node = NULL;
        const bool is_stored = pcow_part_is_stored(&keys->parts[i]);
        PCOW_TRY(is_stored ? pcow_part_find(&keys->parts[i], &s->file->footer.schema, &node, error)
                           : place_in_partition(s, i, listed, error));
        if (is_stored ? !node : s->tuple[i] == PCOW_NONE)
            return PCOW_OK;
        s->parts[i].leaf = node ? node->first_leaf : SIZE_MAX;
    }
    s->may_match = true;
    return PCOW_OK;
}

static void end_search(key_search *s) {
    for (size_t i = 0; s->parts && i < s->inquiry->keys->part_count; i++)
        pcow_buffer_free(&s->parts[i].hits);
}

/* Most row groups have no loose match, and are read once. */
static pcow_status sift_group(key_search *loose, key_search *exact, size_t group, const char *path,
                              pcow_buffer *matches, pcow_findings *near, pcow_error *error) {
    pcow_buffer found = {0}, subjects = {0};
    size_t at = PCOW_ITEM_COUNT(pcow_match, *matches);
    pcow_status status = search_group(loose, group, &found, error);
    if (status == PCOW_OK && found.size > 0 && exact->may_match)
        status = search_group(exact, group, matches, error);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_match, found); i++) {
        const pcow_match one = PCOW_ITEMS(const pcow_match, found)[i];
        if (!pcow_match_at(matches, &at, one.row))
            pcow_buffer_append_u32(&subjects, (uint32_t)one.batch_row);
    }
    pcow_buffer_free(&found);
    const pcow_site site = {path, pcow_sought_at(loose->inquiry, 0)->column, group, SIZE_MAX};
    pcow_findings_add(near, PCOW_TRACE_NEAR_MATCH, site, "a row", &subjects);
    return status;
}

/* A table's file may lack a column of the key and still have a value for it, or store it in another
 * type. Then `keyed` is one that has it as the table does, and else NULL. */
static pcow_status open_keyed(const pcow_inquiry *inquiry, const pcow_data_file *listed,
                              const pcow_file *file, pcow_file **keyed, pcow_error *error) {
    *keyed = NULL;
    bool lacks_any = false;
    for (size_t i = 0; listed->table && i < inquiry->keys->part_count; i++)
        lacks_any |= pcow_sought_is_stored(pcow_sought_at(inquiry, i)) &&
                     pcow_sought_leaf(pcow_sought_at(inquiry, i), &file->footer.schema) == SIZE_MAX;
    if (!lacks_any)
        return PCOW_OK;
    pcow_data_file version = *listed;
    version.path = file->name;
    return pcow_data_file_open_keyed(&version, inquiry->key.columns, inquiry->key.count, keyed,
                                     error);
}

pcow_status pcow_find_subjects(pcow_inquiry *inquiry, const pcow_data_file *listed,
                               const pcow_file *file, pcow_buffer *matches, pcow_findings *near,
                               pcow_error *error) {
    pcow_file *keyed;
    PCOW_TRY(open_keyed(inquiry, listed, file, &keyed, error));
    file = keyed ? keyed : file;
    const bool sifts = near && pcow_key_has_text(inquiry);
    key_search exact = {inquiry, file, .pages_decoded = sifts ? NULL : &inquiry->pages_decoded};
    key_search loose = {inquiry, file, .is_loose = true, .pages_decoded = &inquiry->pages_decoded};
    pcow_arena arena = {0};
    pcow_status status = place_parts(&exact, listed, &arena, error);
    if (status == PCOW_OK && sifts)
        status = place_parts(&loose, listed, &arena, error);
    const size_t groups = exact.may_match || loose.may_match ? file->footer.group_count : 0;
    for (size_t i = 0; status == PCOW_OK && i < groups; i++)
        status = loose.may_match ? sift_group(&loose, &exact, i, listed->path, matches, near, error)
                                 : search_group(&exact, i, matches, error);
    end_search(&exact);
    end_search(&loose);
    pcow_file_close(keyed);
    pcow_arena_free(&arena);
    return pcow_in_file(status, error, listed->path);
}

void pcow_note_subjects(const pcow_inquiry *inquiry, const char *path, const pcow_file *file,
                        const pcow_buffer *matches, pcow_findings *findings) {
    const pcow_match *items = PCOW_ITEMS(const pcow_match, *matches);
    const size_t count = PCOW_ITEM_COUNT(pcow_match, *matches);
    for (size_t at = 0; at < count;) {
        const size_t group = pcow_footer_group_of(&file->footer, items[at].row);
        const pcow_row_group *rows = &file->footer.groups[group];
        pcow_buffer subjects = {0};
        for (; at < count && items[at].row < rows->first_row + rows->rows; at++)
            pcow_buffer_append_u32(&subjects, (uint32_t)items[at].batch_row);
        const pcow_site site = {path, pcow_sought_at(inquiry, 0)->column, group, SIZE_MAX};
        pcow_findings_add(findings, PCOW_TRACE_ROWS, site, NULL, &subjects);
    }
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

static pcow_status spare_in_column(pcow_inquiry *inquiry, pcow_sought *sought,
                                   const pcow_file *file, const pcow_buffer *matches,
                                   pcow_error *error) {
    const size_t leaf = pcow_sought_leaf(sought, &file->footer.schema);
    const size_t groups = leaf == SIZE_MAX ? 0 : file->footer.group_count;
    const pcow_hit_search search = {inquiry->call, find_wanted, sought, NULL, NULL, 0};
    pcow_status status = PCOW_OK;
    for (size_t group = 0, at = 0; status == PCOW_OK && group < groups && sought->left; group++) {
        pcow_buffer hits = {0};
        status = pcow_find_hits(&search, file, group, leaf, &hits, error);
        for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_match, hits); i++) {
            const pcow_match hit = PCOW_ITEMS(const pcow_match, hits)[i];
            if (!pcow_match_at(matches, &at, hit.row))
                pcow_spare(sought, (uint32_t)hit.batch_row);
        }
        pcow_buffer_free(&hits);
    }
    return status;
}

pcow_status pcow_spare_shared(pcow_inquiry *inquiry, const pcow_data_file *listed,
                              const pcow_file *file, const pcow_buffer *matches,
                              pcow_error *error) {
    if (!pcow_may_be_shared(inquiry))
        return PCOW_OK;
    pcow_buffer found = {0};
    pcow_file *keyed;
    pcow_status status = open_keyed(inquiry, listed, file, &keyed, error);
    if (status == PCOW_OK && !matches)
        status = pcow_find_subjects(inquiry, listed, file, &found, NULL, error);
    matches = matches ? matches : &found;
    for (size_t i = 0; status == PCOW_OK && i < pcow_sought_count(inquiry); i++) {
        pcow_sought *sought = pcow_sought_at(inquiry, i);
        if (!is_open_question(inquiry, sought))
            continue;
        if (pcow_sought_is_stored(sought))
            status = spare_in_column(inquiry, sought, keyed ? keyed : file, matches, error);
        else if ((int64_t)PCOW_ITEM_COUNT(pcow_match, *matches) < file->footer.rows)
            pcow_spare(sought, pcow_part_id_of(sought->part, listed));
    }
    pcow_file_close(keyed);
    pcow_buffer_free(&found);
    return status;
}
