/* Finds a file for each row that is inserted, or that moves to another partition.
 *
 * A row goes to a file of its partition that has the columns for it: best one that is rewritten
 * anyway, else the smallest. Only where all are large does it start a file, which later rows then
 * fill. So a stream of small inserts breeds no small files. A table says what is small. */
#include <stdlib.h>

#include "dataset/change/new_files.h"
#include "dataset/table/format.h"
#include "surgery/likeness.h"

enum { WORTH_COPYING = 128 << 20 }; /* a larger file is not rewritten just to take more rows */

/* How well a layout suits some rows. */
typedef enum fit { UNFIT, LACKS_COLUMNS, HAS_NARROW_COLUMNS, PERFECT } fit;

/* Where the rows of one origin go in one partition. */
typedef struct pcow_place_route {
    const pcow_layout *origin; /* NULL for inserts */
    pcow_file_plan *home;
    struct pcow_place_route *next;
} route;

typedef struct placing {
    pcow_plan *plan;
    pcow_call *call;
    pcow_buffer text;       /* the partition at hand: its current fields, each ended by a zero */
    pcow_values sought;     /* the last such text that was looked up, */
    pcow_place *found;      /* and its pcow_place */
    pcow_dictionary known;  /* of those texts */
    pcow_buffer partitions; /* pcow_place *, by index in that */
} placing;

static fit fit_of(const placing *p, const pcow_layout *layout, const pcow_layout *origin) {
    if (pcow_layout_count(p->call) == 1)
        return PERFECT;
    if (origin && !pcow_schema_covers(layout->schema, origin->schema))
        return UNFIT;
    fit found = PERFECT;
    for (size_t i = 0; i < p->plan->payload.column_count; i++) {
        const pcow_payload_column *column = &p->plan->payload.columns[i];
        const pcow_layout *widest = pcow_layout_having(p->call, column->name);
        const pcow_node *best = widest ? pcow_payload_node(column, widest->schema) : NULL;
        const pcow_node *node = pcow_payload_node(column, layout->schema);
        if (column->is_partition || !best)
            continue;
        if (!node)
            return LACKS_COLUMNS;
        if (pcow_node_says_more(best, node))
            found = HAS_NARROW_COLUMNS;
    }
    return found;
}

/* Of the layouts that fit best, the one with the most columns. */
static const pcow_layout *find_best_layout(const placing *p, const pcow_layout *origin, fit *best) {
    const pcow_layout *found = NULL;
    *best = UNFIT;
    for (size_t i = 0; i < pcow_layout_count(p->call); i++) {
        const pcow_layout *layout = pcow_layout_at(p->call, i);
        const fit now = fit_of(p, layout, origin);
        if (!found || now > *best ||
            (now == *best && layout->schema->leaf_count >= found->schema->leaf_count)) {
            found = layout;
            *best = now;
        }
    }
    return found;
}

static bool has_room(const pcow_listing *listing, const pcow_file_plan *file) {
    const uint64_t size = file->file->identity.size;
    const uint64_t small = listing->format ? listing->small_file_size : WORTH_COPYING;
    return size < pcow_full_size(listing) && (size < small || pcow_file_plan_has_work(file));
}

/* A table takes rows that one of its files may refuse, such as early days in a legacy calendar. */
static pcow_status takes_any_row(const pcow_data_file *listed, bool *takes, pcow_error *error) {
    pcow_file *file;
    pcow_likeness likeness = {0};
    PCOW_TRY(pcow_data_file_open(listed, &file, error));
    const pcow_status status = pcow_likeness_of(file, &likeness, error);
    pcow_file_close(file);
    *takes = likeness.is_plain;
    return status;
}

/* Among files that are rewritten anyway the last is best, since new rows belong at the end. */
static int compare_homes(const void *a, const void *b) {
    const pcow_file_plan *left = *(pcow_file_plan *const *)a, *right = *(pcow_file_plan *const *)b;
    const bool is_rewritten = pcow_file_plan_has_work(left);
    if (is_rewritten != pcow_file_plan_has_work(right))
        return is_rewritten ? -1 : 1;
    const uint64_t sizes[] = {left->file->identity.size, right->file->identity.size};
    if (!is_rewritten && sizes[0] != sizes[1])
        return sizes[0] < sizes[1] ? -1 : 1;
    return (left < right) - (left > right);
}

static pcow_status find_home(placing *p, pcow_place *place, const pcow_layout *origin,
                             pcow_file_plan **home, pcow_error *error) {
    fit best;
    const pcow_layout *layout = find_best_layout(p, origin, &best);
    if (best <= LACKS_COLUMNS) {
        PCOW_TRY(pcow_survey(p->call, NULL, error));
        layout = find_best_layout(p, origin, &best);
    }
    for (const route *known = place->routes; known; known = known->next) {
        *home = known->home;
        if (fit_of(p, known->home->file->layout, origin) >= best)
            return PCOW_OK;
    }
    if (!place->routes && place->files.size)
        qsort(place->files.data, PCOW_ITEM_COUNT(pcow_file_plan *, place->files),
              sizeof(pcow_file_plan *), compare_homes);
    PCOW_EACH (pcow_file_plan *, each, place->files) {
        *home = *each;
        if (!p->call->dataset->is_one_file &&
            (p->plan->options->new_files_only || !has_room(&p->call->listing, *home)))
            continue;
        pcow_data_file *file = &p->call->listing.files[*home - p->plan->listed];
        PCOW_TRY(pcow_survey_file(p->call, file, error));
        bool takes = fit_of(p, file->layout, origin) >= best;
        if (file->table)
            PCOW_TRY(takes_any_row(file, &takes, error));
        if (takes) {
            (*home)->partition = place->values;
            return pcow_format_deleted_rows(p->call, file, error);
        }
    }
    /* A neighbour that is full still shows the style. */
    if (place->files.size && !p->call->listing.format) {
        const size_t first =
            (size_t)(PCOW_ITEMS(pcow_file_plan *, place->files)[0] - p->plan->listed);
        pcow_data_file *file = &p->call->listing.files[first];
        PCOW_TRY(pcow_survey_file(p->call, file, error));
        layout = fit_of(p, file->layout, origin) >= best ? file->layout : layout;
    }
    return pcow_plan_start_file(p->plan, place, layout, home, error);
}

static bool is_current(const pcow_listing *listing, size_t field) {
    return !listing->format || listing->fields[field].is_current;
}

/* Sets `found` to the partition of `text`. */
static pcow_status find_partition(placing *p, pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&p->text, error));
    const pcow_bytes text = pcow_buffer_bytes(&p->text);
    if (p->found && pcow_bytes_equal(text, pcow_values_get(&p->sought, 0)))
        return PCOW_OK;
    pcow_values_reset(&p->sought, 0);
    pcow_values_append(&p->sought, text);
    PCOW_TRY(pcow_values_status(&p->sought, error));
    uint32_t index;
    PCOW_TRY(pcow_dictionary_add(&p->known, &p->sought, &index, error));
    if (index < PCOW_ITEM_COUNT(pcow_place *, p->partitions)) {
        p->found = PCOW_ITEMS(pcow_place *, p->partitions)[index];
        return PCOW_OK;
    }
    const pcow_listing *listing = &p->call->listing;
    const char *next = pcow_arena_text(&p->call->arena, text);
    const char **values = PCOW_NEW(&p->call->arena, const char *, listing->field_count);
    p->found = PCOW_NEW(&p->call->arena, pcow_place, 1);
    PCOW_TRY(pcow_arena_status(&p->call->arena, error));
    p->found->values = values;
    for (size_t c = 0; c < listing->field_count; c++) {
        values[c] = is_current(listing, c) ? next : NULL;
        next += values[c] ? strlen(next) + 1 : 0;
    }
    pcow_buffer_append(&p->partitions, (const void *)&p->found, sizeof(pcow_place *));
    return pcow_buffer_status(&p->partitions, error);
}

static pcow_status place_row(placing *p, const pcow_draft *draft, pcow_error *error) {
    pcow_buffer_clear(&p->text);
    for (size_t c = 0; c < p->call->listing.field_count; c++) {
        if (!is_current(&p->call->listing, c))
            continue;
        pcow_bytes value;
        PCOW_TRY(pcow_draft_partition(&p->plan->payload, c, draft, &value, error));
        pcow_buffer_append(&p->text, value.data, value.size);
        pcow_buffer_append_u8(&p->text, 0);
    }
    PCOW_TRY(find_partition(p, error));
    pcow_place *place = p->found;
    const pcow_layout *origin = draft->stored ? draft->stored->file->layout : NULL;
    route *way = place->routes;
    while (way && way->origin != origin)
        way = way->next;
    if (!way) {
        way = PCOW_NEW(&p->call->arena, route, 1);
        PCOW_TRY_MEMORY(way, error);
        *way = (route){.origin = origin, .next = place->routes};
        PCOW_TRY(find_home(p, place, origin, &way->home, error));
        place->routes = way;
    }
    pcow_buffer_append(&way->home->arrivals, draft, sizeof *draft);
    return pcow_buffer_status(&way->home->arrivals, error);
}

static pcow_status offer_file(placing *p, size_t number, pcow_error *error) {
    const pcow_listing *listing = &p->call->listing;
    const pcow_data_file *listed = &listing->files[number];
    if (listed->is_excluded || (listed->table && *listed->cohort))
        return PCOW_OK;
    pcow_buffer_clear(&p->text);
    for (size_t c = 0; c < listing->field_count; c++) {
        const char *value = listed->partition[c];
        /* A file under an older partitioning takes no rows. */
        if (is_current(listing, c) != (value != NULL))
            return PCOW_OK;
        if (value)
            pcow_buffer_append(&p->text, value, strlen(value) + 1);
    }
    PCOW_TRY(find_partition(p, error));
    if (number >= listing->file_count)
        p->found->other = listed;
    else
        pcow_buffer_append(&p->found->files,
                           (const void *)&(pcow_file_plan *){&p->plan->listed[number]},
                           sizeof(pcow_file_plan *));
    return pcow_buffer_status(&p->found->files, error);
}

static void placing_free(placing *p) {
    PCOW_EACH (pcow_place *, place, p->partitions) {
        pcow_buffer_free(&(*place)->files);
    }
    pcow_buffer_free(&p->partitions);
    pcow_dictionary_close(&p->known);
    pcow_values_free(&p->sought);
    pcow_buffer_free(&p->text);
}

pcow_status pcow_plan_place_rows(pcow_plan *plan, pcow_error *error) {
    if (plan->homeless.size == 0)
        return PCOW_OK;
    const pcow_listing *listing = &plan->call->listing;
    PCOW_AUTO(placing) p = {.plan = plan, .call = plan->call};
    PCOW_TRY(pcow_dictionary_open(&p.known, &p.sought, error));
    const bool may_join =
        !listing->format || (listing->small_file_size && !listing->format->is_part);
    for (size_t i = 0; may_join && i < listing->file_count + listing->other_count; i++)
        PCOW_TRY(offer_file(&p, i, error));
    PCOW_EACH (const pcow_draft, draft, plan->homeless) {
        const pcow_status status = place_row(&p, draft, error);
        PCOW_TRY(status == PCOW_BAD_BATCH ? pcow_in_batch_row(status, error, draft->history.newest)
                                          : status);
    }
    pcow_buffer_free(&plan->homeless);
    return PCOW_OK;
}
