#include "dataset/erase/mentions.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/names.h"
#include "dataset/erase/hits.h"
#include "dataset/erase/loose.h"
#include "dataset/erase/redaction.h"

/* One leaf of a file, searched for one part of the key. */
typedef struct column_search {
    pcow_inquiry *inquiry;
    const pcow_sought *sought;
    const pcow_sought *own; /* what is sought in the leaf anyway, or NULL */
    const pcow_file *file;
    const pcow_buffer *gone; /* the pcow_match of rows that do not count, or NULL */
    pcow_site site;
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
            : size == cell->text.size && cell->column->inquiry->keys->part_count == 1;
    if (is_meant && pcow_is_wanted(cell->column->sought, spelling->id))
        cell->id = spelling->id;
}

/* A file does not say what a dropped column was last called, so all of a like type count. */
static bool may_be_former_key(const pcow_sought *sought, const pcow_leaf *leaf) {
    const pcow_key_part *part = sought->part;
    const pcow_column *given = pcow_part_is_stored(part) ? &part->column : &part->partition.column;
    return leaf->node->is_dropped && leaf->max_repetition == 0 &&
           pcow_check_comparable(&leaf->type, &given->type, NULL) == PCOW_OK;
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

static pcow_status identify(const void *context, const pcow_leaf *leaf, const pcow_values *stored,
                            pcow_workspace *workspace, pcow_buffer *ids, size_t *found,
                            pcow_error *error) {
    const column_search *s = context;
    pcow_buffer_clear(ids);
    pcow_buffer_clear(&workspace->body);
    *found = 0;
    if (leaf->type.physical == PCOW_BYTE_ARRAY && !s->is_former_key &&
        !pcow_near_may_be_in(&s->sought->near, pcow_values_bytes(stored)))
        return PCOW_OK;
    for (size_t i = 0; i < stored->count; i++) {
        const pcow_bytes value = pcow_values_get(stored, i);
        uint32_t id = search_cell(s, leaf, value, &workspace->body);
        if (id != PCOW_NONE && s->own &&
            pcow_is_wanted(s->own, pcow_sought_find(s->own, leaf, value)))
            id = PCOW_NONE;
        pcow_buffer_append_u32(ids, id);
        *found += id != PCOW_NONE;
    }
    PCOW_TRY(pcow_buffer_status(&workspace->body, error));
    return pcow_buffer_status(ids, error);
}

/* An entry of the dictionary goes with the last row that holds it. */
static void drop_what_goes(const column_search *s, const pcow_buffer *hits, pcow_buffer *entries) {
    bool *goes = entries->size ? calloc(s->sought->set->values->count, sizeof *goes) : NULL;
    entries->failed |= entries->size && !goes;
    for (size_t i = 0; goes && i < PCOW_ITEM_COUNT(pcow_match, *hits); i++)
        goes[PCOW_ITEMS(const pcow_match, *hits)[i].batch_row] = true;
    uint32_t *ids = PCOW_ITEMS(uint32_t, *entries);
    size_t kept = 0;
    for (size_t i = 0; goes && i < PCOW_ITEM_COUNT(uint32_t, *entries); i++)
        if (!goes[ids[i]])
            ids[kept++] = ids[i];
    entries->size = kept * sizeof *ids;
    free(goes);
}

static pcow_status search_chunk(const column_search *s, pcow_findings *findings,
                                pcow_error *error) {
    pcow_buffer hits = {0}, subjects = {0};
    const pcow_hit_search search = {s->inquiry->call,
                                    identify,
                                    s,
                                    &s->inquiry->pages_decoded,
                                    &subjects,
                                    s->is_former_key ? 0 : (uint8_t)s->sought->near.sign};
    pcow_error failure;
    const pcow_status status =
        pcow_find_hits(&search, s->file, s->site.group, s->site.leaf, &hits, &failure);
    if (s->gone)
        drop_what_goes(s, &hits, &subjects);
    for (size_t i = 0, at = 0; i < PCOW_ITEM_COUNT(pcow_match, hits); i++) {
        const pcow_match hit = PCOW_ITEMS(const pcow_match, hits)[i];
        if (!s->gone || !pcow_match_at(s->gone, &at, hit.row))
            pcow_buffer_append_u32(&subjects, (uint32_t)hit.batch_row);
    }
    const bool is_dropped = s->file->footer.schema.leaves[s->site.leaf].node->is_dropped;
    pcow_findings_add(findings, is_dropped ? PCOW_TRACE_ROWS : PCOW_TRACE_OTHER_COLUMN, s->site,
                      is_dropped ? "a dropped column" : NULL, &subjects);
    pcow_buffer_free(&hits);
    /* A damaged column is no reason to leave the subjects' rows in place. */
    if (status == PCOW_IO_ERROR)
        return pcow_error_pass(&failure, error);
    return pcow_findings_add_failure(findings, s->site.path, status, &failure, error);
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

typedef struct file_search {
    pcow_buffer chunks; /* column_search */
    pcow_findings *findings;
} file_search;

static void plan_leaf(column_search s, file_search *all) {
    const pcow_footer *footer = &s.file->footer;
    const size_t parts = s.inquiry->keys->part_count;
    for (size_t i = 0; i < pcow_sought_count(s.inquiry); i++) {
        const pcow_sought *sought = pcow_sought_at(s.inquiry, i);
        if (pcow_sought_leaf(sought, &footer->schema) != s.site.leaf)
            continue;
        if (i < parts && pcow_sought_is_stored(sought))
            return;
        s.own = i < parts ? NULL : sought;
    }
    for (s.site.group = 0; s.site.group < footer->group_count; s.site.group++)
        pcow_buffer_append(&all->chunks, &s, sizeof s);
}

static pcow_status run_task(void *context, size_t task, pcow_error *error) {
    const file_search *all = context;
    return search_chunk(&PCOW_ITEMS(const column_search, all->chunks)[task], &all->findings[task],
                        error);
}

/* The columns that a table's files need not hold. */
static void search_partition(column_search s, const pcow_data_file *listed,
                             pcow_findings *findings) {
    const pcow_listing *table = listed->table;
    for (size_t i = 0; table && i < table->field_count; i++) {
        const pcow_node *source = table->fields[i].source;
        if (!listed->partition[i] || !source || !table->fields[i].is_identity ||
            !pcow_type_is_text(&source->type) || pcow_same_name(source->path, s.sought->column))
            continue;
        pcow_buffer scratch = {0}, subjects = {0};
        const uint32_t id = search_cell(&s, &table->schema->leaves[source->first_leaf],
                                        pcow_bytes_of_text(listed->partition[i]), &scratch);
        if (id != PCOW_NONE)
            pcow_buffer_append_u32(&subjects, id);
        subjects.failed |= scratch.failed;
        pcow_buffer_free(&scratch);
        pcow_findings_add(findings, PCOW_TRACE_OTHER_COLUMN,
                          (pcow_site){listed->path, source->path, 0, SIZE_MAX}, NULL, &subjects);
    }
}

pcow_status pcow_find_mentions(pcow_inquiry *inquiry, const pcow_data_file *listed,
                               const pcow_file *file, const pcow_foresight *gone,
                               pcow_findings *findings, pcow_error *error) {
    const char *path = listed->path;
    const pcow_schema *schema = &file->footer.schema;
    file_search all = {0};
    for (size_t part = 0; part < inquiry->keys->part_count; part++) {
        const pcow_sought *sought = pcow_sought_at(inquiry, part);
        search_partition((column_search){.inquiry = inquiry, .sought = sought}, listed, findings);
        for (size_t i = 0; sought->left > 0 && i < schema->leaf_count; i++) {
            const pcow_leaf *leaf = &schema->leaves[i];
            const bool goes = gone && pcow_is_erased(gone->options, leaf->path);
            const bool is_former_key = may_be_former_key(sought, leaf);
            if ((is_former_key || may_hold(sought, leaf)) && !(gone && leaf->node->is_dropped))
                plan_leaf((column_search){inquiry, sought, NULL, file, goes ? gone->matches : NULL,
                                          (pcow_site){path, leaf->path, 0, i}, is_former_key},
                          &all);
        }
    }
    const size_t tasks = PCOW_ITEM_COUNT(column_search, all.chunks);
    all.findings = calloc(tasks + 1, sizeof *all.findings);
    const pcow_status status =
        all.findings && !all.chunks.failed
            ? pcow_pool_for(inquiry->call->pool, tasks, run_task, &all, error)
            : PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; all.findings && i < tasks; i++)
        pcow_findings_take(findings, &all.findings[i]);
    free(all.findings);
    pcow_buffer_free(&all.chunks);
    return pcow_in_file(status, error, path);
}
