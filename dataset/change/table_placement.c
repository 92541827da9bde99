#include "dataset/change/table_placement.h"

#include "dataset/table/format.h"

typedef struct placing {
    pcow_plan *plan;
    const pcow_listing *listing;
    /* By field: its values in the rows that leave `origin`, where that file has no such field. */
    pcow_values *derived;
    const pcow_stored_rows *origin;
    pcow_values *defaults;  /* by field: one value, once it is needed */
    pcow_values partitions; /* for each homeless row: the current fields, each ended by a zero */
    pcow_value_set set;
    pcow_buffer text;
} placing;

/* What the field makes of its source's value in a new row that lacks it. */
static pcow_status derive_default(placing *p, size_t field, pcow_error *error) {
    const pcow_node *source = p->listing->fields[field].source;
    if (source && source->fill)
        return pcow_format_partition(p->listing, field, source->fill, &p->defaults[field], error);
    pcow_values_append(&p->defaults[field], pcow_bytes_of_text(PCOW_NULL_PARTITION));
    return pcow_values_status(&p->defaults[field], error);
}

static pcow_status derive_stored(placing *p, size_t field, const pcow_stored_rows *stored,
                                 pcow_error *error) {
    for (size_t c = 0; stored != p->origin && c < p->listing->field_count; c++)
        pcow_values_reset(&p->derived[c], 0);
    p->origin = stored;
    const pcow_node *source = p->listing->fields[field].source;
    if (p->derived[field].count)
        return PCOW_OK;
    return pcow_format_partition(p->listing, field, &stored->leaves[source->first_leaf],
                                 &p->derived[field], error);
}

static pcow_status find_value(placing *p, size_t field, const pcow_draft *draft, pcow_bytes *value,
                              pcow_error *error) {
    *value = pcow_payload_partition(p->plan->payload, p->plan->events, field, draft->history);
    if (value->data)
        return PCOW_OK;
    if (!draft->stored) {
        if (p->defaults[field].count == 0)
            PCOW_TRY(derive_default(p, field, error));
        *value = pcow_values_get(&p->defaults[field], 0);
        return PCOW_OK;
    }
    const char *own = draft->stored->file->partition[field];
    *value = pcow_bytes_of_text(own ? own : PCOW_NULL_PARTITION);
    if (own || !p->listing->fields[field].source)
        return PCOW_OK;
    PCOW_TRY(derive_stored(p, field, draft->stored, error));
    if (p->derived[field].count)
        *value = pcow_values_get(&p->derived[field], draft->stored_row);
    return PCOW_OK;
}

static pcow_status spell_partition(placing *p, const pcow_draft *draft, pcow_error *error) {
    pcow_buffer_clear(&p->text);
    for (size_t c = 0; c < p->listing->field_count; c++) {
        if (!p->listing->fields[c].is_current)
            continue;
        pcow_bytes value;
        PCOW_TRY(find_value(p, c, draft, &value, error));
        pcow_buffer_append(&p->text, value.data, value.size);
        pcow_buffer_append_u8(&p->text, 0);
    }
    pcow_values_append(&p->partitions, pcow_buffer_bytes(&p->text));
    return pcow_buffer_status(&p->text, error);
}

static pcow_status start_file(placing *p, pcow_bytes partition, pcow_file_plan **home,
                              pcow_error *error) {
    pcow_arena *arena = &p->plan->call->arena;
    *home = PCOW_NEW(arena, pcow_file_plan, 1);
    const char **values = PCOW_NEW(arena, const char *, p->listing->field_count);
    const char *text = pcow_arena_text(arena, partition);
    PCOW_TRY(pcow_arena_status(arena, error));
    for (size_t c = 0; c < p->listing->field_count; c++) {
        values[c] = p->listing->fields[c].is_current ? text : NULL;
        text += values[c] ? strlen(text) + 1 : 0;
    }
    **home = (pcow_file_plan){
        .file = pcow_layout_at(p->plan->call, 0)->model, .new_name = "", .partition = values};
    pcow_buffer_append(&p->plan->added, (const void *)home, sizeof *home);
    return pcow_buffer_status(&p->plan->added, error);
}

static pcow_status place_all(placing *p, pcow_error *error) {
    const pcow_draft *drafts = PCOW_ITEMS(pcow_draft, p->plan->homeless);
    const size_t count = PCOW_ITEM_COUNT(pcow_draft, p->plan->homeless);
    for (size_t i = 0; i < count; i++)
        PCOW_TRY(spell_partition(p, &drafts[i], error));
    PCOW_TRY(pcow_values_status(&p->partitions, error));
    PCOW_TRY(pcow_value_set_build(&p->set, &p->partitions, error));
    pcow_file_plan **homes = PCOW_NEW(&p->plan->call->arena, pcow_file_plan *, count);
    if (!homes)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        if (p->set.ids[i] == i)
            PCOW_TRY(start_file(p, pcow_values_get(&p->partitions, i), &homes[i], error));
        pcow_buffer *arrivals = &homes[p->set.ids[i]]->arrivals;
        pcow_buffer_append(arrivals, &drafts[i], sizeof drafts[i]);
        PCOW_TRY(pcow_buffer_status(arrivals, error));
    }
    return PCOW_OK;
}

pcow_status pcow_place_rows_in_table(pcow_plan *plan, pcow_error *error) {
    const pcow_listing *listing = &plan->call->listing;
    placing p = {.plan = plan,
                 .listing = listing,
                 .derived = PCOW_NEW(&plan->call->arena, pcow_values, listing->field_count),
                 .defaults = PCOW_NEW(&plan->call->arena, pcow_values, listing->field_count)};
    PCOW_TRY(pcow_arena_status(&plan->call->arena, error));
    const pcow_status status = place_all(&p, error);
    for (size_t c = 0; c < listing->field_count; c++) {
        pcow_values_free(&p.derived[c]);
        pcow_values_free(&p.defaults[c]);
    }
    pcow_value_set_free(&p.set);
    pcow_values_free(&p.partitions);
    pcow_buffer_free(&p.text);
    pcow_buffer_free(&plan->homeless);
    return status;
}
