/* Finds the subjects' keys in the other columns of a file: a referrer, a comment, a list of
 * recipients. Those cells are other people's, so they are only reported. In a column that a table
 * has dropped they count as rows. */
#include <ctype.h>

#include "base/names.h"
#include "dataset/erase/searches.h"

/* One chunk of a file, searched for one part of the key. */
typedef struct column_search {
    pcow_site at;
    const pcow_sought *sought;
    const pcow_sought *own;  /* what is sought in the leaf anyway, or NULL */
    const pcow_buffer *gone; /* the pcow_match of rows that do not count, or NULL */
    bool is_former_key;
} column_search;

typedef struct cell_search {
    const column_search *column;
    pcow_bytes text;
    uint32_t id;
} cell_search;

static bool is_alphanumeric(uint8_t folded) {
    return (folded >= '0' && folded <= '9') || (folded >= 'a' && folded <= 'z');
}

/* Whether an address or a code goes on at `next`, in the direction of `step`: "jo.ann@" is not
 * "ann@". An index before the text's start wraps around, and so lies beyond its end. */
static bool runs_on(pcow_bytes text, size_t next, size_t step) {
    if (next < text.size && strchr("._-+@", text.data[next]))
        next += step;
    return next < text.size && is_alphanumeric(text.data[next]);
}

/* A name or a word may stand in any sentence, and may be one part of many people's keys. */
static bool is_like_a_code(pcow_bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '@' || (text.data[i] >= '0' && text.data[i] <= '9'))
            return true;
    return false;
}

static void on_found(void *context, const pcow_spelling *spelling, size_t offset) {
    cell_search *cell = context;
    const size_t size = spelling->text.size;
    const bool is_meant =
        is_like_a_code(spelling->text)
            ? !runs_on(cell->text, offset - 1, SIZE_MAX) && !runs_on(cell->text, offset + size, 1)
            : size == cell->text.size && cell->column->at.inquiry->keys->part_count == 1;
    if (is_meant && pcow_is_wanted(cell->column->sought, spelling->id))
        cell->id = spelling->id;
}

/* A file does not say what a dropped column was last called, so all of a like type count. */
static bool may_be_former_key(const pcow_sought *sought, const pcow_leaf *leaf) {
    return pcow_is_stale(leaf->node) && leaf->max_repetition == 0 &&
           pcow_check_comparable(&leaf->type, &sought->part->column.type, NULL) == PCOW_OK;
}

static uint32_t find_former_key(const pcow_sought *sought, const pcow_leaf *leaf, pcow_bytes value,
                                pcow_buffer *scratch) {
    if (pcow_sought_is_stored(sought) || leaf->type.physical == PCOW_BYTE_ARRAY)
        return pcow_sought_find(sought, leaf, value);
    uint8_t room[PCOW_CANONICAL_SCRATCH];
    scratch->size = 0;
    pcow_canonical_print(scratch, &leaf->type, pcow_key_canonical(&leaf->type, value, room));
    return pcow_value_set_find(sought->set, pcow_buffer_bytes(scratch));
}

static uint32_t search_cell(const column_search *s, const pcow_leaf *leaf, pcow_bytes value,
                            pcow_buffer *scratch) {
    if (s->is_former_key || leaf->type.physical != PCOW_BYTE_ARRAY) {
        const uint32_t id = s->is_former_key ? find_former_key(s->sought, leaf, value, scratch)
                                             : pcow_sought_find(s->sought, leaf, value);
        if (id != PCOW_NONE || leaf->type.physical != PCOW_BYTE_ARRAY)
            return pcow_is_wanted(s->sought, id) ? id : PCOW_NONE;
    }
    if (!pcow_near_may_be_in(&s->sought->near, value))
        return PCOW_NONE;
    scratch->size = 0;
    pcow_casefold(value, scratch);
    cell_search cell = {s, pcow_trim_item(pcow_buffer_bytes(scratch)), PCOW_NONE};
    pcow_near_search(&s->sought->near, cell.text, on_found, &cell);
    return cell.id;
}

static pcow_status identify(const void *context, pcow_lookup *lookup, pcow_error *error) {
    const column_search *s = context;
    const pcow_leaf *leaf = lookup->leaf;
    pcow_buffer *scratch = &lookup->workspace->body;
    pcow_buffer_clear(lookup->ids);
    pcow_buffer_clear(scratch);
    lookup->found = 0;
    if (leaf->type.physical == PCOW_BYTE_ARRAY && !s->is_former_key &&
        !pcow_near_may_be_in(&s->sought->near, pcow_values_bytes(lookup->stored)))
        return PCOW_OK;
    for (size_t i = 0; i < lookup->stored->count; i++) {
        const pcow_bytes value = pcow_values_get(lookup->stored, i);
        uint32_t id = search_cell(s, leaf, value, scratch);
        if (id != PCOW_NONE && s->own &&
            pcow_is_wanted(s->own, pcow_sought_find(s->own, leaf, value)))
            id = PCOW_NONE;
        pcow_buffer_append_u32(lookup->ids, id);
        lookup->found += id != PCOW_NONE;
    }
    PCOW_TRY(pcow_buffer_status(scratch, error));
    return pcow_buffer_status(lookup->ids, error);
}

/* An entry of the dictionary goes with the last row that holds it. */
static void drop_what_goes(const column_search *s, const pcow_buffer *hits, pcow_buffer *entries) {
    PCOW_AUTO(pcow_arena) arena = {0};
    bool *goes = PCOW_NEW(&arena, bool, s->sought->set->values->count);
    entries->failed |= !goes;
    if (!goes)
        return;
    PCOW_EACH (const pcow_match, hit, *hits)
        goes[hit->batch_row] = true;
    size_t kept = 0;
    PCOW_EACH (const int64_t, id, *entries)
        if (!goes[*id])
            PCOW_ITEMS(int64_t, *entries)[kept++] = *id;
    entries->size = kept * sizeof(int64_t);
}

static pcow_status search_chunk(const void *all, size_t index, pcow_findings *findings,
                                pcow_error *error) {
    column_search s = ((const column_search *)all)[index];
    s.at.findings = findings;
    PCOW_AUTO(pcow_buffer) hits = {0}, subjects = {0};
    const uint8_t sign = s.is_former_key ? 0 : (uint8_t)s.sought->near.sign;
    pcow_error failure;
    const pcow_status status = pcow_find_hits(
        s.at, (pcow_hit_search){identify, &s, true, &subjects, sign}, &hits, &failure);
    if (s.gone && subjects.size > 0)
        drop_what_goes(&s, &hits, &subjects);
    size_t at = 0;
    PCOW_EACH (const pcow_match, hit, hits)
        if (!s.gone || !pcow_match_at(s.gone, &at, hit->row))
            pcow_add_subject(&subjects, (int64_t)hit->batch_row);
    const bool is_dropped = s.at.file->footer.schema.leaves[s.at.leaf].node->is_dropped;
    pcow_add_finding(s.at, is_dropped ? PCOW_TRACE_ROWS : PCOW_TRACE_OTHER_COLUMN,
                     is_dropped ? "a dropped column" : NULL, &subjects);
    /* A damaged column is no reason to leave the subjects' rows in place. */
    return status == PCOW_IO_ERROR ? pcow_error_pass(&failure, error)
                                   : pcow_note_failure(s.at, status, &failure, error);
}

/* As user_id, userId and "User ID" are. */
static bool are_spelt_alike(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " _-.");
        b += strspn(b, " _-.");
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

/* Bare bytes are text only for a writer that stores the key so. A number is the key only under its
 * name. */
static bool may_hold(const pcow_sought *sought, const pcow_leaf *leaf) {
    const pcow_type *type = &leaf->type;
    const bool compares = pcow_check_comparable(type, &sought->type, NULL) == PCOW_OK;
    if (type->physical == PCOW_BYTE_ARRAY)
        return sought->near.spellings.count > 0 &&
               (pcow_type_is_text(type) || (compares && type->logical == sought->type.logical));
    return compares &&
           (type->logical == PCOW_LOGICAL_UUID || pcow_same_name(leaf->path, sought->column) ||
            are_spelt_alike(leaf->path, sought->column));
}

static void plan_leaf(column_search s, pcow_buffer *all) {
    const pcow_footer *footer = &s.at.file->footer;
    for (size_t i = 0; i < pcow_sought_count(s.at.inquiry); i++) {
        const pcow_sought *sought = pcow_sought_at(s.at.inquiry, i);
        if (pcow_sought_leaf(sought, &footer->schema) != s.at.leaf)
            continue;
        if (sought->part && pcow_sought_is_stored(sought))
            return;
        s.own = sought->part ? NULL : sought;
    }
    for (s.at.group = 0; s.at.group < footer->group_count; s.at.group++)
        pcow_buffer_append(all, &s, sizeof s);
}

/* The columns that a table's files need not hold. */
static void search_partition(column_search s) {
    const pcow_listing *table = s.at.listed->table;
    for (size_t i = 0; table && i < table->field_count; i++) {
        const pcow_node *source = table->fields[i].source;
        const char *text = s.at.listed->partition[i];
        if (!text || !source || !table->fields[i].is_identity ||
            !pcow_type_is_text(&source->type) || pcow_same_name(source->path, s.sought->column))
            continue;
        PCOW_AUTO(pcow_buffer) scratch = {0}, subjects = {0};
        const pcow_leaf *leaf = &table->schema->leaves[source->first_leaf];
        pcow_blame(s.sought, search_cell(&s, leaf, pcow_bytes_of_text(text), &scratch), &subjects);
        subjects.failed |= scratch.failed;
        pcow_add_finding(pcow_in_chunk_of(s.at, source->path, 0, SIZE_MAX), PCOW_TRACE_OTHER_COLUMN,
                         NULL, &subjects);
    }
}

pcow_status pcow_find_mentions(pcow_site at, const pcow_buffer *gone, pcow_error *error) {
    const pcow_schema *schema = &at.file->footer.schema;
    PCOW_AUTO(pcow_buffer) all = {0};
    for (size_t part = 0; part < at.inquiry->keys->part_count; part++) {
        const pcow_sought *sought = pcow_sought_at(at.inquiry, part);
        search_partition((column_search){at, .sought = sought});
        for (size_t i = 0; sought->left > 0 && i < schema->leaf_count; i++) {
            const pcow_leaf *leaf = &schema->leaves[i];
            const column_search s = {pcow_in_chunk_of(at, leaf->path, 0, i), sought, NULL,
                                     pcow_is_erased(at.inquiry, leaf->path) ? gone : NULL,
                                     may_be_former_key(sought, leaf)};
            if ((s.is_former_key || may_hold(sought, leaf)) && !(gone && leaf->node->is_dropped))
                plan_leaf(s, &all);
        }
    }
    PCOW_TRY(pcow_buffer_status(&all, error));
    return pcow_search_each(at, PCOW_ITEM_COUNT(column_search, all), search_chunk, all.data, error);
}
