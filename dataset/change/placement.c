/* A row goes to a file of its partition that has the columns for it: best one that is rewritten
 * anyway, else the smallest. Only where all are large does it start a file, which later rows then
 * fill. So a stream of small inserts breeds no small files. */
#include "dataset/change/placement.h"

#include <limits.h>
#include <stdlib.h>

#include "dataset/change/table_placement.h"
#include "dataset/table/paths.h"
#include "io/files.h"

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
    pcow_bytes directory;        /* as pcow_partition_append spells it */
    pcow_buffer files;           /* pcow_file_plan *: the best first */
    const pcow_data_file *other; /* one of another part, or NULL */
    route *routes;
    size_t next_number; /* for the name of a new file */
} partition;

typedef struct placing {
    pcow_plan *plan;
    pcow_call *call;
    bool new_files_only;
    pcow_values directories; /* one for each run of homeless rows that share it */
    pcow_buffer run_ends;    /* size_t */
    pcow_value_set set;
    partition **partitions; /* by id in the set */
} placing;

static fit fit_of(const placing *p, const pcow_layout *layout, const pcow_layout *origin) {
    if (pcow_layout_count(p->call) == 1)
        return PERFECT;
    if (origin && !pcow_schema_covers(layout->schema, origin->schema))
        return UNFIT;
    fit found = PERFECT;
    for (size_t i = 0; i < p->plan->payload->column_count; i++) {
        const pcow_payload_column *column = &p->plan->payload->columns[i];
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

static bool has_room(const pcow_file_plan *file) {
    return file->file->identity.size < (pcow_file_plan_has_work(file) ? FULL : WORTH_COPYING);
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
static void spell_directory(pcow_buffer *out, const partition *place, const pcow_data_file *model,
                            const pcow_listing *listing) {
    const char *wanted = (const char *)place->directory.data;
    pcow_buffer own = {0};
    size_t column = 0;
    for (const char *name = model->name, *end; (end = strchr(name, '/')); name = end + 1) {
        pcow_bytes part = pcow_bytes_of(name, (size_t)(end + 1 - name));
        if (*name != '=' && memchr(name, '=', part.size) &&
            column < listing->partition_column_count) {
            const pcow_bytes other = pcow_bytes_of(wanted, strcspn(wanted, "/") + 1);
            own.size = 0;
            pcow_partition_append(&own, listing->partition_columns[column],
                                  pcow_bytes_of_text(model->partition[column]));
            part = pcow_bytes_equal(other, pcow_buffer_bytes(&own)) ? part : other;
            wanted += other.size;
            column++;
        }
        pcow_buffer_append(out, part.data, part.size);
    }
    out->failed |= own.failed;
    pcow_buffer_free(&own);
}

static pcow_status name_file(placing *p, partition *place, const pcow_data_file *neighbour,
                             const char **name, pcow_error *error) {
    const pcow_dataset *dataset = p->call->dataset;
    pcow_arena *arena = &p->call->arena;
    /* Under a lease no name is used twice: see commit.h. A part does not know what others take. */
    pcow_token tag = {""};
    if (!pcow_is_local(dataset->path) || pcow_is_part(dataset))
        PCOW_TRY(pcow_token_new(&tag, error));
    pcow_buffer directory = {0};
    if (dataset->path)
        spell_directory(&directory, place, neighbour, &p->call->listing);
    pcow_status status = pcow_buffer_status(&directory, error);
    for (bool is_taken = true; status == PCOW_OK && is_taken;) {
        *name = pcow_arena_printf(arena, "%.*spart-pcow-%05zu%s%.16s.parquet", (int)directory.size,
                                  directory.size ? (const char *)directory.data : "",
                                  place->next_number++, *tag.text ? "-" : "", tag.text);
        is_taken = false;
        if (*name && dataset->path && !*tag.text)
            status = pcow_has_file(dataset->run.storage, pcow_join(arena, dataset->root, *name),
                                   &is_taken, error);
        if (status == PCOW_OK)
            status = pcow_arena_status(arena, error);
    }
    pcow_buffer_free(&directory);
    return status;
}

/* The last file of a layout, in the partition if it has one, shows the current style. */
static const pcow_data_file *find_model(const placing *p, const partition *place,
                                        const pcow_layout *layout) {
    const pcow_data_file *model = NULL;
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_file_plan *, place->files); i++) {
        const pcow_data_file *file = PCOW_ITEMS(pcow_file_plan *, place->files)[i]->file;
        if (file->layout == layout && file->rows > 0 && (!model || file > model))
            model = file;
    }
    const pcow_listing *listing = &p->call->listing;
    for (size_t i = listing->file_count; !model && i-- > 0;)
        if (listing->files[i].layout == layout && listing->files[i].rows > 0)
            model = &listing->files[i];
    return model ? model : layout->model;
}

static pcow_status start_file(placing *p, partition *place, const pcow_layout *layout,
                              pcow_file_plan **home, pcow_error *error) {
    *home = PCOW_NEW(&p->call->arena, pcow_file_plan, 1);
    if (!*home)
        return PCOW_OUT_OF_MEMORY(error);
    const pcow_data_file *model = (*home)->file = find_model(p, place, layout);
    const pcow_data_file *neighbour = place->files.size
                                          ? PCOW_ITEMS(pcow_file_plan *, place->files)[0]->file
                                      : place->other ? place->other
                                                     : model;
    PCOW_TRY(name_file(p, place, neighbour, &(*home)->new_name, error));
    pcow_buffer_append(&p->plan->added, (const void *)home, sizeof *home);
    return pcow_buffer_status(&p->plan->added, error);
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
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_file_plan *, place->files); i++) {
        *home = PCOW_ITEMS(pcow_file_plan *, place->files)[i];
        if (!p->call->dataset->is_one_file && (p->new_files_only || !has_room(*home)))
            continue;
        pcow_data_file *file = &p->call->listing.files[*home - p->plan->listed];
        PCOW_TRY(pcow_survey_file(p->call, file, error));
        if (fit_of(p, file->layout, origin) >= best)
            return PCOW_OK;
    }
    /* A neighbour that is full still shows the style. */
    if (place->files.size) {
        const size_t first =
            (size_t)(PCOW_ITEMS(pcow_file_plan *, place->files)[0] - p->plan->listed);
        pcow_data_file *file = &p->call->listing.files[first];
        PCOW_TRY(pcow_survey_file(p->call, file, error));
        layout = fit_of(p, file->layout, origin) >= best ? file->layout : layout;
    }
    return start_file(p, place, layout, home, error);
}

static pcow_status place_row(placing *p, partition *place, const pcow_draft *draft,
                             pcow_error *error) {
    const pcow_layout *origin = draft->stored ? draft->stored->file->layout : NULL;
    route *way = place->routes;
    while (way && way->origin != origin)
        way = way->next;
    if (!way) {
        way = PCOW_NEW(&p->call->arena, route, 1);
        if (!way)
            return PCOW_OUT_OF_MEMORY(error);
        *way = (route){.origin = origin, .next = place->routes};
        PCOW_TRY(find_home(p, place, origin, &way->home, error));
        place->routes = way;
    }
    pcow_buffer_append(&way->home->arrivals, draft, sizeof *draft);
    return pcow_buffer_status(&way->home->arrivals, error);
}

static pcow_status spell_partition(const placing *p, const pcow_draft *draft, pcow_buffer *out,
                                   pcow_error *error) {
    const pcow_plan *plan = p->plan;
    for (size_t c = 0; c < plan->payload->partition_count; c++) {
        const char *column = p->call->listing.partition_columns[c];
        pcow_bytes value = pcow_payload_partition(plan->payload, plan->events, c, draft->history);
        if (!value.data && draft->stored)
            value = pcow_bytes_of_text(draft->stored->file->partition[c]);
        if (!value.data)
            return pcow_in_column(PCOW_FAIL(error, PCOW_BAD_BATCH,
                                            "a row to insert needs a value for this partition "
                                            "column, if only null"),
                                  error, column);
        const size_t start = out->size;
        pcow_partition_append(out, column, value);
        if (out->size - start > NAME_MAX + 1)
            return pcow_in_column(
                PCOW_FAIL(error, PCOW_BAD_BATCH, "the value is too long for a directory's name"),
                error, column);
    }
    return pcow_buffer_status(out, error);
}

static pcow_status spell_rows(placing *p, pcow_buffer *text, pcow_error *error) {
    const pcow_draft *drafts = PCOW_ITEMS(pcow_draft, p->plan->homeless);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_draft, p->plan->homeless); i++) {
        pcow_buffer_clear(text);
        PCOW_TRY(pcow_in_batch_row(spell_partition(p, &drafts[i], text, error), error,
                                   drafts[i].history.newest));
        const size_t runs = p->directories.count;
        if (runs == 0 || !pcow_bytes_equal(pcow_buffer_bytes(text),
                                           pcow_values_get(&p->directories, runs - 1))) {
            pcow_values_append(&p->directories, pcow_buffer_bytes(text));
            pcow_buffer_extend(&p->run_ends, sizeof(size_t));
            PCOW_TRY(pcow_values_status(&p->directories, error));
            PCOW_TRY(pcow_buffer_status(&p->run_ends, error));
        }
        PCOW_ITEMS(size_t, p->run_ends)[p->directories.count - 1] = i + 1;
    }
    return pcow_value_set_build(&p->set, &p->directories, error);
}

static pcow_status make_partitions(placing *p, pcow_error *error) {
    pcow_arena *arena = &p->call->arena;
    p->partitions = PCOW_NEW(arena, partition *, p->directories.count);
    for (size_t i = 0; !arena->failed && i < p->directories.count; i++) {
        if (p->set.ids[i] == i && (p->partitions[i] = PCOW_NEW(arena, partition, 1)))
            p->partitions[i]->directory =
                pcow_arena_copy(arena, pcow_values_get(&p->directories, i));
    }
    return pcow_arena_status(arena, error);
}

static pcow_status assign_files(placing *p, pcow_buffer *text, pcow_error *error) {
    const pcow_listing *listing = &p->call->listing;
    for (size_t i = 0; i < listing->file_count + listing->other_count; i++) {
        pcow_buffer_clear(text);
        for (size_t c = 0; c < listing->partition_column_count; c++)
            pcow_partition_append(text, listing->partition_columns[c],
                                  pcow_bytes_of_text(listing->files[i].partition[c]));
        PCOW_TRY(pcow_buffer_status(text, error));
        const uint32_t id = pcow_value_set_find(&p->set, pcow_buffer_bytes(text));
        if (id != PCOW_NONE && i >= listing->file_count)
            p->partitions[id]->other = &listing->files[i];
        if (id == PCOW_NONE || i >= listing->file_count)
            continue;
        const pcow_file_plan *file = &p->plan->listed[i];
        pcow_buffer_append(&p->partitions[id]->files, (const void *)&file, sizeof file);
        PCOW_TRY(pcow_buffer_status(&p->partitions[id]->files, error));
    }
    for (size_t i = 0; i < p->directories.count; i++) {
        const partition *place = p->partitions[i];
        if (place && place->files.size)
            qsort(place->files.data, PCOW_ITEM_COUNT(pcow_file_plan *, place->files),
                  sizeof(pcow_file_plan *), compare_homes);
    }
    return PCOW_OK;
}

static pcow_status place_all(placing *p, pcow_buffer *text, pcow_error *error) {
    PCOW_TRY(spell_rows(p, text, error));
    PCOW_TRY(make_partitions(p, error));
    PCOW_TRY(assign_files(p, text, error));
    const pcow_draft *drafts = PCOW_ITEMS(pcow_draft, p->plan->homeless);
    for (size_t run = 0, i = 0; run < p->directories.count; run++)
        for (; i < PCOW_ITEMS(size_t, p->run_ends)[run]; i++)
            PCOW_TRY(place_row(p, p->partitions[p->set.ids[run]], &drafts[i], error));
    return PCOW_OK;
}

pcow_status pcow_place_rows(pcow_plan *plan, bool new_files_only, pcow_error *error) {
    if (plan->homeless.size == 0)
        return PCOW_OK;
    if (plan->call->listing.format)
        return pcow_place_rows_in_table(plan, error);
    placing p = {.plan = plan, .call = plan->call, .new_files_only = new_files_only};
    pcow_buffer text = {0};
    const pcow_status status = place_all(&p, &text, error);
    for (size_t i = 0; p.partitions && i < p.directories.count; i++)
        if (p.partitions[i])
            pcow_buffer_free(&p.partitions[i]->files);
    pcow_value_set_free(&p.set);
    pcow_values_free(&p.directories);
    pcow_buffer_free(&p.run_ends);
    pcow_buffer_free(&text);
    pcow_buffer_free(&plan->homeless);
    return status;
}
