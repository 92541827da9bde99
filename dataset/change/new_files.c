#include "dataset/change/new_files.h"

#include <limits.h>

#include "dataset/table/format.h"
#include "io/files.h"
#include "io/path.h"

/* The new directory has the model's plain directories, and its spelling where values agree. */
static pcow_status spell_directory(pcow_buffer *out, const pcow_place *place,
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

static pcow_globs globs_of(const pcow_plan *plan) {
    return (pcow_globs){plan->options->include, plan->options->include_count};
}

static pcow_status refuse_outside(const pcow_plan *plan, pcow_error *error) {
    PCOW_TRY(pcow_arena_status(&plan->call->arena, error));
    return PCOW_FAIL(error, PCOW_BAD_BATCH,
                     "the row would go to a file that the globs to include do not match");
}

static pcow_status name_file(pcow_plan *plan, pcow_place *place, const pcow_data_file *neighbour,
                             const char **name, pcow_error *error) {
    const pcow_dataset *dataset = plan->call->dataset;
    pcow_arena *arena = &plan->call->arena;
    /* Under a lease no name is used twice: see commit.h. A part does not know what others take. */
    pcow_token tag = {""};
    if (!pcow_is_local(dataset->path) || pcow_is_part(dataset))
        PCOW_TRY(pcow_token_new(&tag, error));
    PCOW_AUTO(pcow_buffer) directory = {0};
    if (dataset->path)
        PCOW_TRY(spell_directory(&directory, place, neighbour, &plan->call->listing, error));
    const char *folder = pcow_arena_text(arena, pcow_buffer_bytes(&directory));
    for (bool is_taken = true; is_taken;) {
        const char *stem = pcow_arena_printf(arena, "pcow-%05zu%s%.16s", place->next_number++,
                                             *tag.text ? "-" : "", tag.text);
        PCOW_TRY(pcow_arena_status(arena, error));
        *name = pcow_include_name(plan->call, globs_of(plan), folder, stem);
        if (!*name)
            return refuse_outside(plan, error);
        is_taken = false;
        if (dataset->path && !*tag.text)
            PCOW_TRY(pcow_has_file(dataset->run.storage, pcow_join(arena, dataset->root, *name),
                                   &is_taken, error));
    }
    return pcow_arena_status(arena, error);
}

/* The last file of a layout, in the partition if it has one, shows the current style. */
static const pcow_data_file *find_model(const pcow_plan *plan, const pcow_place *place,
                                        const pcow_layout *layout) {
    const pcow_data_file *model = NULL;
    PCOW_EACH (pcow_file_plan *, each, place->files) {
        const pcow_data_file *file = (*each)->file;
        if (file->layout == layout && file->rows > 0 && (!model || file > model))
            model = file;
    }
    const pcow_listing *listing = &plan->call->listing;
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
pcow_status pcow_plan_start_file(pcow_plan *plan, pcow_place *place, const pcow_layout *layout,
                                 pcow_file_plan **home, pcow_error *error) {
    pcow_file_plan file = {.file = layout->model, .new_name = "", .partition = place->values};
    if (plan->call->dataset->is_one_file) {
        file.new_name = pcow_base_name(plan->call->dataset->real_path);
        if (!plan->call->listing.is_absent)
            return refuse_outside(plan, error);
    } else if (!plan->call->listing.format) {
        file.file = find_model(plan, place, layout);
        const pcow_data_file *neighbour = place->files.size
                                              ? PCOW_ITEMS(pcow_file_plan *, place->files)[0]->file
                                          : place->other ? place->other
                                                         : file.file;
        if (neighbour->is_excluded)
            neighbour = pcow_last_included(&plan->call->listing);
        PCOW_TRY(name_file(plan, place, neighbour, &file.new_name, error));
    } else if (globs_of(plan).count) {
        const char *path;
        PCOW_TRY(pcow_format_place(plan->call, false, NULL, place->values, &path, error));
        if (!pcow_includes(plan->call, globs_of(plan), path))
            return refuse_outside(plan, error);
    }
    return add_file(plan, file, home, error);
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
        const uint64_t room = pcow_full_size(&plan->call->listing) - file->file->identity.size;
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
