#include "surgery/rewrite/changes.h"

#include <stdlib.h>

/* In these two, `first` is a row of the file. */

static pcow_update cut_update(pcow_update update, int64_t first, int64_t rows) {
    const size_t start = pcow_count_before(update.matches, sizeof(pcow_match), update.count, first);
    const size_t end =
        pcow_count_before(update.matches, sizeof(pcow_match), update.count, first + rows);
    return (pcow_update){update.batch, update.matches + start, end - start};
}

static size_t cut_deletes(const int64_t **deletes, size_t count, int64_t first, int64_t rows) {
    const size_t start = pcow_count_before(*deletes, sizeof(int64_t), count, first);
    const size_t end = pcow_count_before(*deletes, sizeof(int64_t), count, first + rows);
    if (start > 0)
        *deletes += start;
    return end - start;
}

static pcow_group_plan plan_stored_group(const pcow_edit *edit, size_t number, pcow_arena *arena) {
    const pcow_row_group *source = &edit->file->footer.groups[number];
    pcow_group_plan group = {
        .number = number, .source = source, .deletes = PCOW_ITEMS(const int64_t, edit->deletes)};
    group.delete_count = cut_deletes(&group.deletes, PCOW_ITEM_COUNT(int64_t, edit->deletes),
                                     source->first_row, source->rows);
    group.rows = source->rows - (int64_t)group.delete_count;
    const size_t count = PCOW_ITEM_COUNT(pcow_update, edit->updates);
    pcow_update *updates = PCOW_NEW(arena, pcow_update, count);
    for (size_t i = 0; updates && i < count; i++) {
        updates[group.update_count] = cut_update(PCOW_ITEMS(const pcow_update, edit->updates)[i],
                                                 source->first_row, source->rows);
        group.update_count += updates[group.update_count].count > 0;
    }
    group.updates = updates;
    return group;
}

pcow_status pcow_plan_groups(const pcow_edit *edit, int64_t group_rows, pcow_arena *arena,
                             pcow_group_plan **groups, size_t *count, pcow_error *error) {
    const size_t stored = edit->starts_empty ? 0 : edit->file->footer.group_count;
    pcow_group_plan *plans =
        PCOW_NEW(arena, pcow_group_plan, stored + edit->appended_rows / (size_t)group_rows + 1);
    PCOW_TRY_MEMORY(plans, error);
    size_t planned = 0;
    for (size_t number = 0; number < stored; number++) {
        plans[planned] = plan_stored_group(edit, number, arena);
        planned += plans[planned].rows > 0;
    }
    for (size_t done = 0, number = stored; done < edit->appended_rows;) {
        if (planned == 0 || plans[planned - 1].rows >= group_rows)
            plans[planned++] = (pcow_group_plan){.number = number++};
        pcow_group_plan *last = &plans[planned - 1];
        last->first_appended = done;
        last->appended = PCOW_MIN(edit->appended_rows - done, (size_t)(group_rows - last->rows));
        last->rows += (int64_t)last->appended;
        done += last->appended;
    }
    *groups = plans;
    *count = planned;
    return pcow_arena_status(arena, error);
}

size_t pcow_count_deletes(const pcow_group_plan *group, int64_t first, int64_t rows) {
    const int64_t *deletes = group->deletes;
    return cut_deletes(&deletes, group->delete_count, group->source->first_row + first, rows);
}

size_t pcow_count_changes(const pcow_group_plan *group, size_t leaf, int64_t first, int64_t rows) {
    size_t count = pcow_count_deletes(group, first, rows);
    for (size_t i = 0; i < group->update_count; i++)
        if (group->updates[i].batch->leaves[leaf].kind != PCOW_CELLS_ABSENT)
            count += cut_update(group->updates[i], group->source->first_row + first, rows).count;
    return count;
}

static int compare_changes(const void *left, const void *right) {
    const pcow_change *a = left, *b = right;
    if (a->row != b->row)
        return PCOW_COMPARE(a->row, b->row);
    return a->turn != b->turn ? PCOW_COMPARE(a->turn, b->turn)
                              : PCOW_COMPARE(a->batch_row, b->batch_row);
}

pcow_status pcow_list_changes(const pcow_group_plan *group, size_t leaf, int64_t first,
                              int64_t rows, pcow_buffer *changes, pcow_error *error) {
    const int64_t start = group->source->first_row;
    pcow_buffer_clear(changes);
    if (!pcow_buffer_extend(changes,
                            pcow_count_changes(group, leaf, first, rows) * sizeof(pcow_change)))
        return PCOW_OUT_OF_MEMORY(error);
    pcow_change *list = PCOW_ITEMS(pcow_change, *changes);
    size_t count = 0, runs = 0;
    for (uint32_t turn = 0; turn < group->update_count; turn++) {
        const pcow_update update = cut_update(group->updates[turn], start + first, rows);
        const pcow_cells *cells = &update.batch->leaves[leaf];
        runs += cells->kind != PCOW_CELLS_ABSENT && update.count > 0;
        for (size_t i = 0; cells->kind != PCOW_CELLS_ABSENT && i < update.count; i++) {
            const pcow_match match = update.matches[i];
            list[count] = (pcow_change){match.row - start, cells, (uint32_t)match.batch_row, turn};
            count += !cells->unchanged || cells->unchanged[match.batch_row] != 1;
        }
    }
    const int64_t *deletes = group->deletes;
    const size_t delete_count = cut_deletes(&deletes, group->delete_count, start + first, rows);
    for (size_t i = 0; i < delete_count; i++)
        list[count++] = (pcow_change){.row = deletes[i] - start, .turn = UINT32_MAX};
    if (runs + (delete_count > 0) > 1)
        qsort(list, count, sizeof *list, compare_changes);
    changes->size = count * sizeof *list;
    return PCOW_OK;
}

/* The cells that the first update among the changes gives, if they are plain and flat. */
static const pcow_cells *cells_to_gather(const pcow_change *changes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const pcow_cells *cells = changes[i].cells;
        if (cells && cells->kind == PCOW_CELLS_GIVEN && !cells->unchanged &&
            !cells->records.leaf->max_repetition)
            return cells;
    }
    return NULL;
}

pcow_status pcow_gather_cells(pcow_workspace *workspace, pcow_cells *gathered, pcow_error *error) {
    pcow_change *changes = PCOW_ITEMS(pcow_change, workspace->changes);
    const size_t count = PCOW_ITEM_COUNT(pcow_change, workspace->changes);
    const pcow_cells *cells = cells_to_gather(changes, count);
    gathered->records = (pcow_records){0};
    if (!cells)
        return PCOW_OK;
    pcow_buffer_clear(&workspace->scratch);
    uint32_t *rows = (void *)pcow_buffer_extend(&workspace->scratch, count * sizeof *rows);
    PCOW_TRY_MEMORY(rows, error);
    uint32_t taken = 0;
    for (size_t i = 0; i < count; i++) {
        if (changes[i].cells == cells) {
            rows[taken] = changes[i].batch_row;
            changes[i].cells = gathered;
            changes[i].batch_row = taken++;
        }
    }
    pcow_records_reset(&workspace->given, cells->records.leaf, false);
    pcow_records_gather(&workspace->given, &cells->records, rows, taken);
    pcow_spill_relieve(pcow_records_spill_of(&cells->records));
    PCOW_TRY(pcow_records_map_rows(&workspace->given, error));
    gathered->records = workspace->given;
    return PCOW_OK;
}

void pcow_cell_update(pcow_cell *cell, const pcow_cells *cells, size_t batch_row) {
    const uint8_t stays = cells->unchanged ? cells->unchanged[batch_row] : 0;
    if (cells->kind == PCOW_CELLS_ABSENT)
        return;
    if (cells->kind == PCOW_CELLS_GIVEN && !stays) {
        *cell = (pcow_cell){&cells->records, pcow_records_row(&cells->records, batch_row), 0};
        return;
    }
    /* The batch tells only which structs around the leaf are present. */
    const uint8_t level =
        stays ? (uint8_t)(stays - 1) : pcow_records_definition(&cells->records, batch_row);
    const bool has_all = stays || level == cells->lacking->parent->definition_level;
    const uint8_t stored =
        cell->records ? pcow_records_definition(cell->records, cell->span.slot) : cell->level;
    if (!has_all || stored < level)
        *cell = (pcow_cell){.level = level};
}

pcow_cell pcow_appended_cell(const pcow_cells *cells, const pcow_node *node, size_t batch_row) {
    pcow_cell cell = {0};
    pcow_cell_update(&cell, cells, batch_row);
    if (!cell.records && node->fill && cell.level >= node->parent->definition_level)
        return (pcow_cell){node->fill, pcow_records_all(node->fill), 0};
    return cell;
}

pcow_status pcow_cell_check(const pcow_cell *cell, const pcow_edit *edit, const pcow_leaf *leaf,
                            size_t leaf_number, pcow_error *error) {
    if (cell->records)
        return pcow_conventions_check(edit->conventions, leaf_number, cell->records, cell->span,
                                      error);
    const pcow_node *missing = NULL;
    for (const pcow_node *node = leaf->node; node->definition_level > cell->level;
         node = node->parent)
        missing = node;
    if (missing && missing->repetition == PCOW_OPTIONAL)
        return pcow_conventions_check_level(edit->conventions, leaf_number, cell->level, error);
    return PCOW_FAIL(error, PCOW_BAD_BATCH, "it is required, and the batch gives no value for it");
}
