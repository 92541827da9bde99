/* Finds a file for each row that is inserted, or that moves to another partition.
 *
 * A row goes to a file of its partition that has the columns for it: best one that is rewritten
 * anyway, else the smallest. Only where all are large does it start a file, which later rows then
 * fill. So a stream of small inserts breeds no small files. A table says what is small. */
#include <limits.h>
#include <stdlib.h>

#include "dataset/change/plan.h"
#include "dataset/table/format.h"
#include "io/files.h"
#include "io/path.h"
#include "surgery/likeness.h"

enum {
    WORTH_COPYING = 128 << 20, /* a larger file is not rewritten just to take more rows */
    FULL = 1 << 30
};

/* How well a layout suits some rows. */
typedef enum fit { UNFIT, LACKS_COLUMNS, HAS_NARROW_COLUMNS, PERFECT } fit;

/* Where the rows of one origin go in one partition. */
typedef struct route {
    const pcow_layout *origin; /* NULL for inserts */
    pcow_file_plan *home;
    struct route *next;
} route;

typedef struct partition {
    const char **values;         /* by field; NULL for one that is not current */
    pcow_buffer files;           /* pcow_file_plan *: the best first, once it has routes */
    const pcow_data_file *other; /* one of another part, or NULL */
    route *routes;
    size_t next_number; /* for the name of a new file */
} partition;

typedef struct placing {
    pcow_plan *plan;
    pcow_call *call;
    pcow_buffer text;       /* the partition at hand: its current fields, each ended by a zero */
    pcow_values sought;     /* the last such text that was looked up, */
    partition *found;       /* and its partition */
    pcow_dictionary known;  /* of those texts */
    pcow_buffer partitions; /* partition *, by index in that */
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

static uint64_t full_size(const pcow_listing *listing) {
    return listing->file_size ? listing->file_size : FULL;
}

static bool has_room(const pcow_listing *listing, const pcow_file_plan *file) {
    const uint64_t size = file->file->identity.size;
    const uint64_t small = listing->format ? listing->small_file_size : WORTH_COPYING;
    return size < full_size(listing) && (size < small || pcow_file_plan_has_work(file));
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

/* The new directory has the model's plain directories, and its spelling where values agree. */
static pcow_status spell_directory(pcow_buffer *out, const partition *place,
                                   const pcow_data_file *model, const pcow_listing *listing,
                                   pcow_error *error) {
    size_t c = 0;
    for (const char *name = model->name, *end; (end = strchr(name, '/')); name = end + 1) {
        const size_t size = (size_t)(end + 1 - name), start = out->size;
        const bool is_partition =
            *name != '=' && memchr(name, '=', size) && c < listing->partition_column_count;
        if (is_partition && strcmp(model->partition[c], place->values[c]) != 0)
            pcow_partition_append(out, listing->partition_columns[c],
                                  pcow_bytes_of_text(place->values[c]));
        else
            pcow_buffer_append(out, name, size);
        if (is_partition && out->size - start > NAME_MAX + 1)
            return PCOW_FAIL_IN_COLUMN(error, listing->partition_columns[c], PCOW_BAD_BATCH,
                                       "the value is too long for a directory's name");
        c += is_partition;
    }
    return pcow_buffer_status(out, error);
}

static pcow_globs globs_of(const placing *p) {
    return (pcow_globs){p->plan->options->include, p->plan->options->include_count};
}

static pcow_status refuse_outside(const placing *p, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(&p->call->arena, error));
    return PCOW_FAIL(error, PCOW_BAD_BATCH,
                     "the row would go to a file that the globs to include do not match");
}

static pcow_status name_file(placing *p, partition *place, const pcow_data_file *neighbour,
                             const char **name, pcow_error *error) {
    const pcow_dataset *dataset = p->call->dataset;
    pcow_arena *arena = &p->call->arena;
    /* Under a lease no name is used twice: see commit.h. A part does not know what others take. */
    pcow_token tag = {""};
    if (!pcow_is_local(dataset->path) || pcow_is_part(dataset))
        PCOW_TRY(pcow_token_new(&tag, error));
    PCOW_AUTO(pcow_buffer) directory = {0};
    if (dataset->path)
        PCOW_TRY(spell_directory(&directory, place, neighbour, &p->call->listing, error));
    const char *folder = pcow_arena_text(arena, pcow_buffer_bytes(&directory));
    for (bool is_taken = true; is_taken;) {
        const char *stem = pcow_arena_printf(arena, "pcow-%05zu%s%.16s", place->next_number++,
                                             *tag.text ? "-" : "", tag.text);
        PCOW_TRY(pcow_arena_status(arena, error));
        *name = pcow_include_name(p->call, globs_of(p), folder, stem);
        if (!*name)
            return refuse_outside(p, error);
        is_taken = false;
        if (dataset->path && !*tag.text)
            PCOW_TRY(pcow_has_file(dataset->run.storage, pcow_join(arena, dataset->root, *name),
                                   &is_taken, error));
    }
    return pcow_arena_status(arena, error);
}

/* The last file of a layout, in the partition if it has one, shows the current style. */
static const pcow_data_file *find_model(const placing *p, const partition *place,
                                        const pcow_layout *layout) {
    const pcow_data_file *model = NULL;
    PCOW_EACH (pcow_file_plan *, each, place->files) {
        const pcow_data_file *file = (*each)->file;
        if (file->layout == layout && file->rows > 0 && (!model || file > model))
            model = file;
    }
    const pcow_listing *listing = &p->call->listing;
    for (size_t i = listing->file_count; !model && i-- > 0;)
        if (listing->files[i].layout == layout && listing->files[i].rows > 0 &&
            !listing->files[i].is_excluded)
            model = &listing->files[i];
    return model ? model : layout->model;
}

static pcow_status add_file(pcow_plan *plan, pcow_file_plan file, pcow_file_plan **added,
                            pcow_error *error) {
    *added = PCOW_NEW(&plan->call->arena, pcow_file_plan, 1);
    PCOW_TRY_MEMORY(*added, error);
    **added = file;
    pcow_file_plan_spill(*added, plan->call->arena.spill);
    pcow_buffer_append(&plan->files, (const void *)added, sizeof(pcow_file_plan *));
    return pcow_buffer_status(&plan->files, error);
}

/* A table's format names the file later. */
static pcow_status start_file(placing *p, partition *place, const pcow_layout *layout,
                              pcow_file_plan **home, pcow_error *error) {
    pcow_file_plan file = {.file = layout->model, .new_name = "", .partition = place->values};
    if (p->call->dataset->is_one_file) {
        file.new_name = pcow_base_name(p->call->dataset->real_path);
        if (!p->call->listing.is_absent)
            return refuse_outside(p, error);
    } else if (!p->call->listing.format) {
        file.file = find_model(p, place, layout);
        const pcow_data_file *neighbour = place->files.size
                                              ? PCOW_ITEMS(pcow_file_plan *, place->files)[0]->file
                                          : place->other ? place->other
                                                         : file.file;
        if (neighbour->is_excluded)
            neighbour = pcow_last_included(&p->call->listing);
        PCOW_TRY(name_file(p, place, neighbour, &file.new_name, error));
    } else if (globs_of(p).count) {
        const char *path;
        PCOW_TRY(pcow_format_place(p->call, false, NULL, place->values, &path, error));
        if (!pcow_includes(p->call, globs_of(p), path))
            return refuse_outside(p, error);
    }
    return add_file(p->plan, file, home, error);
}

static pcow_status find_home(placing *p, partition *place, const pcow_layout *origin,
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
    return start_file(p, place, layout, home, error);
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
    if (index < PCOW_ITEM_COUNT(partition *, p->partitions)) {
        p->found = PCOW_ITEMS(partition *, p->partitions)[index];
        return PCOW_OK;
    }
    const pcow_listing *listing = &p->call->listing;
    const char *next = pcow_arena_text(&p->call->arena, text);
    const char **values = PCOW_NEW(&p->call->arena, const char *, listing->field_count);
    p->found = PCOW_NEW(&p->call->arena, partition, 1);
    PCOW_TRY(pcow_arena_status(&p->call->arena, error));
    p->found->values = values;
    for (size_t c = 0; c < listing->field_count; c++) {
        values[c] = is_current(listing, c) ? next : NULL;
        next += values[c] ? strlen(next) + 1 : 0;
    }
    pcow_buffer_append(&p->partitions, (const void *)&p->found, sizeof(partition *));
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
    partition *place = p->found;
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
    PCOW_EACH (partition *, place, p->partitions) {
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

/* The bytes of a row's values, on average, in the stored rows or else in the batch. */
static double mean_size(const pcow_batch *batch, const pcow_stored_rows *stored) {
    double size = 0;
    for (size_t i = 0; i < batch->schema->leaf_count; i++) {
        const pcow_records *records = stored ? &stored->leaves[i] : &batch->leaves[i].records;
        size += records->rows
                    ? (double)pcow_values_bytes(&records->values).size / (double)records->rows
                    : 0;
    }
    return size;
}

/* How many of the drafts, from the first, fill so many bytes. */
static size_t count_filling(const pcow_batch *batch, const pcow_buffer *rows, uint64_t room) {
    const pcow_draft *drafts = PCOW_ITEMS(const pcow_draft, *rows);
    const size_t count = PCOW_ITEM_COUNT(pcow_draft, *rows);
    size_t taken = 0;
    for (double size = 0, row = 0; taken < count && size < (double)room; taken++) {
        if (taken == 0 || drafts[taken].stored != drafts[taken - 1].stored)
            row = mean_size(batch, NULL) +
                  (drafts[taken].stored ? mean_size(batch, drafts[taken].stored) : 0);
        size += row;
    }
    return taken;
}

pcow_status pcow_plan_divide_files(pcow_plan *plan, const pcow_batch *batch, pcow_error *error) {
    /* The rest of a file comes last, and is divided in its turn. */
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_file_plan *, plan->files); i++) {
        pcow_file_plan *file = PCOW_ITEMS(pcow_file_plan *, plan->files)[i], *rest;
        const pcow_buffer rows = file->arrivals;
        const uint64_t room = full_size(&plan->call->listing) - file->file->identity.size;
        const size_t kept = sizeof(pcow_draft) * count_filling(batch, &rows, room);
        if (kept == rows.size)
            continue;
        const pcow_file_plan next = {pcow_layout_at(plan->call, 0)->model, "", file->partition,
                                     .cast = file->cast};
        PCOW_TRY(add_file(plan, next, &rest, error));
        pcow_buffer_append(&rest->arrivals, rows.data + kept, rows.size - kept);
        PCOW_TRY(pcow_buffer_status(&rest->arrivals, error));
        file->arrivals.size = kept;
    }
    return PCOW_OK;
}
