/* Forgets by condition. The proof and the purge can only look for values, so the rows that match
 * are first turned into subjects: what they hold in the columns that the condition reads. Any other
 * row that held the same would match too. */
#include "arrow/shape.h"
#include "base/arguments.h"
#include "base/options.h"
#include "dataset/erase/erasure.h"
#include "dataset/erase/texts.h"
#include "dataset/locate/evaluate.h"
#include "dataset/locate/select.h"

typedef struct inquest {
    pcow_call *call;
    pcow_where where;
    pcow_texts given; /* the caller's key */
    pcow_selection selection;
    bool *is_read; /* these two by leaf of the merged schema */
    bool *is_given;
    const char *unfit; /* a column that the condition reads, and that cannot be in a key */
    pcow_input subjects;
    pcow_texts key;
    pcow_arena arena;
} inquest;

static void inquest_free(inquest *q) {
    pcow_selection_free(&q->selection);
    pcow_input_free(&q->subjects);
    pcow_arena_free(&q->arena);
}

static pcow_status mark(const inquest *q, const char *name, bool *marks, pcow_error *error) {
    const pcow_node *node;
    PCOW_TRY(pcow_schema_find(q->call->listing.schema, name ? name : "", &node, error));
    PCOW_TRY(pcow_check_primitive(node, error));
    marks[node->first_leaf] = true;
    return PCOW_OK;
}

/* Gives the top-level columns that have a leaf of the key. */
static pcow_status choose_columns(inquest *q, pcow_export *what, pcow_error *error) {
    pcow_call *call = q->call;
    pcow_export read = {0};
    PCOW_TRY(q->where.predicate ? pcow_expression_columns(call, q->where.predicate, &read, error)
                                : pcow_merge_layouts(call, NULL, what, error));
    const pcow_schema *schema = call->listing.schema;
    const pcow_node **nodes = PCOW_NEW(&q->arena, const pcow_node *, schema->root->child_count);
    q->is_read = PCOW_NEW(&q->arena, bool, schema->leaf_count);
    q->is_given = PCOW_NEW(&q->arena, bool, schema->leaf_count);
    PCOW_TRY(pcow_arena_status(&q->arena, error));
    for (size_t i = 0; i < read.column_count; i++)
        memset(q->is_read + read.columns[i]->first_leaf, true, read.columns[i]->leaf_count);
    for (size_t i = 0; q->where.comparisons && i < q->where.comparison_count; i++)
        PCOW_TRY(mark(q, q->where.comparisons[i]->column, q->is_read, error));
    for (size_t i = 0; i < q->given.count; i++)
        PCOW_TRY(mark(q, q->given.items[i], q->is_given, error));
    *what = (pcow_export){.columns = nodes};
    for (size_t i = 0; i < schema->leaf_count; i++) {
        const pcow_node *top = pcow_top_of(schema->leaves[i].node);
        const bool is_new = what->column_count == 0 || nodes[what->column_count - 1] != top;
        if (is_new && (q->is_read[i] || q->is_given[i]))
            nodes[what->column_count++] = top;
    }
    return PCOW_OK;
}

/* The reader's own failure says more than its stream can. */
static pcow_status read_subjects(inquest *q, pcow_export what, pcow_error *error) {
    PCOW_AUTO(pcow_row_reader) reader = {{.what = what}, q->call, .ranges = q->selection.ranges};
    PCOW_TRY(pcow_row_reader_begin(&reader, 0, error));
    struct ArrowArrayStream rows = pcow_export_stream(&reader.batches);
    const pcow_status status = pcow_input_collect(&rows, &q->subjects, error);
    return reader.batches.error.status == PCOW_OK ? status
                                                  : pcow_error_pass(&reader.batches.error, error);
}

static pcow_status consider_leaf(inquest *q, pcow_binding top, size_t number, pcow_error *error) {
    const pcow_schema *schema = q->call->listing.schema;
    const pcow_leaf *leaf = &schema->leaves[number];
    PCOW_AUTO(pcow_column) column = {0};
    if (leaf->max_repetition == 0)
        PCOW_TRY(pcow_column_read(&column, &q->subjects, top, schema, leaf->node, error));
    if (column.values && column.values->count == q->subjects.rows)
        pcow_texts_add(&q->key, leaf->path, &q->arena);
    else if (q->is_given[number])
        return PCOW_FAIL_IN_COLUMN(error, leaf->path, PCOW_INVALID_ARGUMENT,
                                   "the key is null in a row that matches");
    else
        q->unfit = leaf->path;
    return pcow_arena_status(&q->arena, error);
}

static pcow_status choose_key(inquest *q, const pcow_export *what, pcow_error *error) {
    for (size_t c = 0; c < what->column_count; c++) {
        const pcow_node *top = what->columns[c];
        for (size_t i = top->first_leaf; pcow_node_holds(top, i); i++)
            if (q->is_read[i] || q->is_given[i])
                PCOW_TRY(consider_leaf(q, (pcow_binding){c, top, NULL}, i, error));
    }
    if (q->unfit && q->given.count == 0)
        return PCOW_FAIL_IN_COLUMN(error, q->unfit, PCOW_INVALID_ARGUMENT,
                                   "it is null in a row that matches, or is in a list or map, so "
                                   "the proof cannot look for it: name a key too (--key)");
    if (q->key.count == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the condition reads no column, so the proof has nothing to look for: "
                         "name a key too (--key)");
    return PCOW_OK;
}

/* The live files, and those of other branches, lose every row that has a subject's key. */
static pcow_status refuse_strangers(inquest *q, pcow_error *error) {
    const pcow_listing *listing = &q->call->listing;
    bool *is_past = PCOW_NEW(&q->arena, bool, listing->file_count);
    PCOW_TRY_MEMORY(is_past, error);
    for (size_t i = 0; i < listing->file_count; i++)
        is_past[i] = listing->files[i].is_superseded && !listing->files[i].is_on_other_branch;
    const pcow_search search = {.input = &q->subjects,
                                .key = {.columns = q->key.items, .count = q->key.count},
                                .finds_deleted = true,
                                .passes_over = is_past};
    PCOW_AUTO(pcow_located) located = {0};
    PCOW_TRY(pcow_locate(q->call, &search, &located, error));
    for (size_t i = 0; i < listing->file_count; i++)
        if (PCOW_ITEM_COUNT(pcow_match, located.matches[i]) >
            pcow_ranges_count(&q->selection.ranges[i]))
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "a row that does not match has the key of one that does or did: name "
                             "a key that tells them apart, or get the keys and forget those");
    return PCOW_OK;
}

static pcow_status find_subjects(inquest *q, pcow_error *error) {
    pcow_call *call = q->call;
    PCOW_TRY(pcow_call_enter(call, error));
    if (!call->listing.format)
        PCOW_TRY(pcow_survey(call, NULL, error));
    const pcow_choice choice = {&q->where, .is_thorough = true};
    PCOW_TRY(pcow_select(call, choice, &q->selection, error));
    pcow_export what;
    PCOW_TRY(choose_columns(q, &what, error));
    PCOW_TRY(read_subjects(q, what, error));
    PCOW_TRY(choose_key(q, &what, error));
    pcow_unmerge_layouts(call);
    return refuse_strangers(q, error);
}

/* As an erasure of its own, so that errors show no partition: any may turn out to be a subject. */
static pcow_status hold_inquest(inquest *q, const pcow_dataset *dataset, pcow_purpose purpose,
                                pcow_error *error) {
    pcow_erasure e = {0};
    pcow_erasure_begin(&e, dataset, purpose);
    e.call.operation = dataset->format.history ? PCOW_TABLE_HISTORY : PCOW_TABLE_READ;
    q->call = &e.call;
    pcow_status status = find_subjects(q, error);
    q->call = NULL;
    const pcow_listing *listing = &e.call.listing;
    pcow_texts named = {0};
    for (size_t i = 0; status != PCOW_OK && i < listing->field_count; i++) {
        if (i < listing->partition_column_count)
            pcow_texts_add(&named, listing->partition_columns[i], &q->arena);
        else if (listing->fields && listing->fields[i].source)
            pcow_texts_add(&named, listing->fields[i].source->path, &q->arena);
    }
    e.options = (pcow_forget_options){.key = named.items, .key_count = named.count};
    status = q->arena.failed ? PCOW_OUT_OF_MEMORY(error) : status;
    return pcow_erasure_end(&e, status, error);
}

pcow_status pcow_dataset_forget_where(pcow_dataset *dataset, const pcow_where *where,
                                      const pcow_forget_options *options,
                                      pcow_forget_report **report, pcow_error *error) {
    PCOW_REQUIRE(dataset, error);
    PCOW_REQUIRE(where, error);
    PCOW_REQUIRE(report, error);
    pcow_forget_options ours;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    PCOW_AUTO(inquest) q = {.given = {ours.key, ours.key ? ours.key_count : 0}};
    PCOW_TRY(PCOW_READ_OPTIONS(&q.where, where, error));
    if (q.where.include)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "an erasure takes no include: it is of all the files");
    pcow_destination destination = {ours.output, ours.stage_directory, .dry_run = ours.dry_run};
    pcow_purpose purpose;
    PCOW_TRY(pcow_destination_settle(&destination, dataset, &purpose, error));
    PCOW_TRY(hold_inquest(&q, dataset, dataset->options.table ? PCOW_TO_GLANCE : purpose, error));
    ours.key = q.key.items;
    ours.key_count = q.key.count;
    ours.lines = NULL;
    ours.line_count = 0;
    return pcow_serve_erasure(&(pcow_erasure){.input = &q.subjects, .is_by_condition = true},
                              dataset, &ours, report, error);
}
