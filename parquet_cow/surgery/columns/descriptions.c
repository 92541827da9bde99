/* Keeps true, or else removes, the key-value entries that describe a file's schema. */
#include "arrow/stored_rebuild.h"
#include "format/fields.h"
#include "surgery/columns/plan.h"
#include "surgery/rewrite/stamp.h"

/* These give the schema in a language of their own. Readers that miss them take Parquet's. */
static const char *const SCHEMAS[] = {
    "parquet.avro.schema", "avro.schema", "parquet.proto.descriptor",
    "thrift.descriptor",   "pig.schema",  NULL};

/* The same, and they have field ids. */
static const char *const SCHEMAS_WITH_IDS[] = {"iceberg.schema", "delta.schema", NULL};

static const char SPARK_SCHEMA[] = "org.apache.spark.sql.parquet.row.metadata";

/* A stored schema with another count of columns is not this file's. */
static pcow_stored_column stored_column(const pcow_stored_schema *stored, const pcow_node *column) {
    if (!column || pcow_stored_root(stored).child_count != column->parent->child_count)
        return (pcow_stored_column){0};
    return (pcow_stored_column){.schema = stored, .index = pcow_column_position(column)};
}

pcow_status pcow_describe_given(pcow_column_plan *plan, const struct ArrowSchema *given,
                                pcow_thrift *described, pcow_error *error) {
    pcow_schema schema;
    PCOW_TRY(pcow_schema_read(described, &plan->arena, &schema, error));
    pcow_stored_column *models =
        PCOW_NEW(&plan->arena, pcow_stored_column, schema.root->child_count);
    PCOW_TRY_MEMORY(models, error);
    for (size_t i = 0; i < schema.root->child_count; i++)
        models[i].given = given->children[i];
    const pcow_stored_plan wanted = {schema.root, models,
                                     .limit = plan->old->limits.footer_size / 2};
    pcow_entries all = {.arena = &plan->arena, .metadata = described};
    const pcow_status status =
        pcow_stored_schema_rebuild(&wanted, &all.stored, &plan->needs_stored_schema, error);
    all.stored_has_changed = all.stored.flat.size > 0;
    return pcow_entries_close(&all, status, error);
}

/* Arrow's readers take the entries from a stored schema, so a first one repeats the footer's. */
static const pcow_thrift *entries_to_repeat(pcow_column_plan *plan, const pcow_thrift *metadata) {
    pcow_thrift copy = pcow_thrift_new_struct();
    pcow_key_values_copy(&plan->arena, metadata, &copy);
    if (plan->arena.failed)
        return NULL;
    pcow_key_value_remove(&copy, PCOW_STORED_SCHEMA_KEY);
    pcow_key_value_remove(&copy, PCOW_STAMP_KEY);
    return pcow_thrift_structs(&copy, FILE_KEY_VALUES);
}

/* Completes `wanted` with a model for each column. */
static pcow_status rebuild_stored(pcow_column_plan *plan, pcow_stored_plan wanted,
                                  pcow_stored_schema *made, pcow_error *error) {
    pcow_stored_column *models = PCOW_NEW(&plan->arena, pcow_stored_column, plan->count);
    PCOW_TRY_MEMORY(models, error);
    const pcow_footer *source = plan->donor || !plan->fresh ? plan->donor : &plan->fresh->footer;
    pcow_stored_schema other = {0};
    if (source)
        other =
            pcow_stored_schema_decode(pcow_key_value_get(&source->thrift, PCOW_STORED_SCHEMA_KEY));
    for (size_t i = 0; i < plan->count; i++) {
        const pcow_planned_column *column = &plan->columns[i];
        if (!pcow_column_is_kept(column) && (column->model || !plan->donor))
            models[i] = stored_column(&other, plan->donor ? column->model : column->fresh);
        else if (wanted.old)
            models[i] = stored_column(wanted.old, column->old);
        if (models[i].schema && models[i].schema == wanted.old) {
            models[i].leaves = column->leaves;
            models[i].former = &plan->old->schema;
        }
    }
    wanted.models = models;
    pcow_status status = pcow_buffer_status(&other.flat, error);
    if (status == PCOW_OK)
        status = pcow_stored_schema_rebuild(&wanted, made, NULL, error);
    pcow_buffer_free(&other.flat);
    return status;
}

static pcow_status refresh_stored(pcow_column_plan *plan, const pcow_node *root, pcow_entries *all,
                                  pcow_error *error) {
    PCOW_TRY(pcow_buffer_status(&all->stored.flat, error));
    const pcow_stored_field columns = pcow_stored_root(&all->stored);
    pcow_stored_plan wanted = {.root = root, .limit = plan->old->limits.footer_size / 2};
    if (columns.children && columns.child_count == plan->old->schema.root->child_count)
        wanted.old = &all->stored;
    else
        wanted.entries = entries_to_repeat(plan, all->metadata);
    pcow_stored_schema made = {0};
    const pcow_status status = wanted.old || plan->needs_stored_schema
                                   ? rebuild_stored(plan, wanted, &made, error)
                                   : PCOW_OK;
    pcow_buffer_free(&all->stored.flat);
    all->stored = made;
    all->stored_has_changed = made.flat.size > 0;
    if (!all->stored_has_changed)
        pcow_key_value_remove(all->metadata, PCOW_STORED_SCHEMA_KEY);
    return status;
}

static bool only_adds(const pcow_column_plan *plan) {
    size_t kept = 0;
    for (const pcow_planned_column *at = plan->columns; at < plan->columns + plan->count; at++)
        kept += pcow_column_is_kept(at) && strcmp(at->name, at->old->name) == 0;
    return kept == plan->old->schema.root->child_count;
}

/* Where the keys have no column of their own, any column may be a part of them. */
static bool keeps_hudi_keys(const pcow_column_plan *plan) {
    const pcow_planned_column *keys = pcow_planned_fate(plan, PCOW_HUDI_KEY_COLUMN);
    return keys && pcow_column_is_kept(keys) && strcmp(keys->name, PCOW_HUDI_KEY_COLUMN) == 0;
}

static pcow_status refresh(pcow_column_plan *plan, const pcow_node *root, pcow_entries *all,
                           pcow_error *error) {
    PCOW_TRY(refresh_stored(plan, root, all, error));
    pcow_reshape_spark(plan, root, pcow_entries_edit(all, SPARK_SCHEMA));
    pcow_entries_remove(all, SCHEMAS_WITH_IDS);
    if (!pcow_plan_reshapes(plan))
        return PCOW_OK;
    pcow_entries_remove(all, SCHEMAS);
    /* This has attributes by the column's name, in R's own form. */
    if (!only_adds(plan))
        pcow_entries_replace(all, "r", (pcow_bytes){0});
    if (!keeps_hudi_keys(plan))
        pcow_entries_remove_hudi_summary(all);
    pcow_reshape_pandas(plan, pcow_entries_edit(all, "pandas"));
    pcow_reshape_huggingface(plan, pcow_entries_edit(all, "huggingface"));
    pcow_reshape_geoparquet(plan, pcow_entries_edit(all, "geo"));
    return PCOW_OK;
}

pcow_status pcow_refresh_descriptions(pcow_column_plan *plan, const pcow_node *root,
                                      pcow_thrift *metadata, pcow_error *error) {
    pcow_entries all = pcow_entries_open(&plan->arena, metadata);
    return pcow_entries_close(&all, refresh(plan, root, &all, error), error);
}
