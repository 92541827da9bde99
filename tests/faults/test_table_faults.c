/* Fails the Nth allocation and the Nth I/O call of a change to a table, for every N. The table has
 * partitions, bounds, deleted rows and an index, and the first commit loses a race. Each time its
 * rows must be all old or all new, and a failure before the commit must leave no file. */
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "inject.h"
#include "site.h"
#include "support/check.h"
#include "support/people.h"

/* One file holds the even ids below 2 * ROWS with the score 1, less the first three rows, which are
 * deleted. The other holds the odd ones with the score 2. The score is the partition. */
enum { ROWS = 40, HIDDEN = 3, MOST_FILES = 8, PATH_SIZE = 64 };

typedef struct entry {
    char path[PATH_SIZE];
    char score[2];
    bool has_deleted_rows;
} entry;

static struct {
    entry live[MOST_FILES];
    size_t count;
    entry superseded[MOST_FILES];
    size_t superseded_count;
    size_t files_named;
    int commits;
} table;

/* Since the files and the index were written, a key has changed its type, a column has become
 * required, and one has been added with a default. */
static const struct ArrowSchema evolved = {
    "+s", "", .n_children = 4,
    .children = (struct ArrowSchema *[]){
        &(struct ArrowSchema){"d:20,0", "id", .flags = ARROW_FLAG_NULLABLE},
        &(struct ArrowSchema){"u", "email", .flags = 0},
        &(struct ArrowSchema){"l", "score", .flags = ARROW_FLAG_NULLABLE},
        &(struct ArrowSchema){"u", "tier", "\1\0\0\0\33\0\0\0" PCOW_INITIAL_DEFAULT_KEY "\1\0\0\0x",
                              .flags = ARROW_FLAG_NULLABLE}}};
static const struct ArrowSchema *present;
static uint64_t small_file_size;
static bool needs_whole_rows; /* it has a feed and rules */

static pcow_error error;
static people rows;
static const char *const key[] = {"id"};

/* Some columns of one type, as a stream that allocates nothing. */
static struct {
    struct ArrowSchema field, *fields[2];
    struct ArrowArray columns[2], *children[2];
    const void *buffers[2][3];
    int64_t width;
} given;

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static int give_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    (void)stream;
    *schema = (struct ArrowSchema){"+s", "", .n_children = given.width, .children = given.fields,
                                   .release = release_schema};
    return 0;
}

static int give_rows(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    static const void *none[1];
    *array = (struct ArrowArray){
        given.columns[0].length,    .n_buffers = 1,
        .n_children = given.width,  .buffers = none,
        .children = given.children, .release = stream->private_data ? release_array : NULL};
    stream->private_data = NULL;
    return 0;
}

/* One column of text, or one or two of int64. */
static pcow_status give(struct ArrowArrayStream *stream, const char *format, size_t count,
                        const void *first, const void *second) {
    const bool is_text = *format == 'u';
    given.width = second && !is_text ? 2 : 1;
    given.field = (struct ArrowSchema){format, "given", .release = release_schema};
    for (size_t i = 0; i < 2; i++) {
        given.fields[i] = &given.field;
        given.buffers[i][1] = i ? second : first;
        given.buffers[i][2] = second;
        given.columns[i] =
            (struct ArrowArray){(int64_t)count, .n_buffers = is_text ? 3 : 2,
                                .buffers = given.buffers[i], .release = release_array};
        given.children[i] = &given.columns[i];
    }
    *stream = (struct ArrowArrayStream){give_schema, give_rows, NULL, release_stream, &given};
    return PCOW_OK;
}

static pcow_status list(void *context, pcow_table_operation operation, const pcow_table **listed,
                        pcow_error *failure) {
    (void)context, (void)failure;
    static const pcow_partition_field field = {sizeof field, "score", true, true};
    static const pcow_partition_field *const fields[] = {&field};
    static pcow_table_file files[MOST_FILES];
    static const pcow_table_file *pointers[MOST_FILES];
    static const char *scores[MOST_FILES];
    static pcow_table made;
    const size_t count = table.count + (operation == PCOW_TABLE_HISTORY) * table.superseded_count;
    for (size_t i = 0; i < count; i++) {
        const entry *file = i < table.count ? &table.live[i] : &table.superseded[i - table.count];
        scores[i] = file->score;
        files[i] = (pcow_table_file){sizeof files[i], file->path, .partition = &scores[i],
                                     .has_deleted_rows = file->has_deleted_rows,
                                     .is_superseded = i >= table.count};
        pointers[i] = &files[i];
    }
    made = (pcow_table){sizeof made,
                        present,
                        .partition_fields = fields,
                        .partition_field_count = 1,
                        .files = pointers,
                        .file_count = count,
                        .small_file_size = small_file_size};
    static const char *const ruled[] = {"score", "email"};
    made.change_column = needs_whole_rows ? "change" : NULL;
    made.ruled_columns = ruled;
    made.ruled_column_count = needs_whole_rows ? PCOW_COUNT_OF(ruled) : 0;
    *listed = &made;
    return PCOW_OK;
}

static pcow_status bounds(void *context, const char *column, struct ArrowArrayStream *stream,
                          pcow_error *failure) {
    (void)context, (void)failure;
    static const int64_t least[MOST_FILES] = {0};
    static const int64_t greatest[MOST_FILES] = {99, 99, 99, 99, 99, 99, 99, 99};
    return strcmp(column, "id") == 0 ? give(stream, "l", table.count, least, greatest) : PCOW_OK;
}

static pcow_status deleted_rows(void *context, size_t file, struct ArrowArrayStream *stream,
                                pcow_error *failure) {
    (void)context, (void)file, (void)failure;
    static const int64_t positions[] = {2, 0, 1, 2, ROWS};
    return give(stream, "l", PCOW_COUNT_OF(positions), positions, NULL);
}

static pcow_status partition(void *context, size_t field, struct ArrowArrayStream *values,
                             struct ArrowArrayStream *texts, pcow_error *failure) {
    (void)context, (void)field;
    static const int32_t offsets[] = {0, 1, 2, 3};
    static char digits[3];
    struct ArrowArray array;
    if (values->get_next(values, &array) != 0) {
        (void)snprintf(failure->message, sizeof failure->message, "out of memory");
        return PCOW_NO_MEMORY;
    }
    const size_t count = (size_t)array.length;
    for (size_t i = 0; i < count; i++)
        digits[i] = (char)('0' + ((const int64_t *)array.children[0]->buffers[1])[i]);
    array.release(&array);
    return give(texts, "u", count, offsets, digits);
}

static pcow_status place(void *context, size_t file, const char *const *values, const char **path,
                         pcow_error *failure) {
    (void)context, (void)file, (void)failure;
    static char text[PATH_SIZE];
    (void)snprintf(text, sizeof text, DATA "/%s-%zu.parquet", values[0], table.files_named++);
    *path = text;
    return PCOW_OK;
}

/* New rows get the score 2, and others the email "x". */
static pcow_status apply_rules(void *context, const pcow_changed_rows *changed,
                               struct ArrowArrayStream *computed, pcow_error *failure) {
    (void)context;
    struct ArrowArray array;
    if (changed->after->get_next(changed->after, &array) != 0) {
        (void)snprintf(failure->message, sizeof failure->message, "out of memory");
        return PCOW_NO_MEMORY;
    }
    assert_int_equal(array.length, changed->count);
    array.release(&array);
    static const int32_t offsets[] = {0, 1, 2, 3};
    static const int64_t scores[] = {2, 2, 2};
    const pcow_status status = changed->before ? give(computed, "u", changed->count, offsets, "xxx")
                                               : give(computed, "l", changed->count, scores, NULL);
    given.field.name = changed->before ? "email" : "score";
    return status;
}

static pcow_status commit(void *context, pcow_table_commit *asked, pcow_error *failure) {
    (void)context, (void)failure;
    if (table.commits++ == 0)
        return PCOW_CONFLICT;
    for (size_t n = 0; n < asked->change->file_count; n++) {
        const pcow_file_change *file = asked->change->files[n];
        for (size_t i = 0; i < table.count; i++) {
            if (strcmp(table.live[i].path, file->path) != 0)
                continue;
            table.superseded[table.superseded_count++] = table.live[i];
            table.live[i] = table.live[--table.count];
        }
        if (!file->staged_path)
            continue;
        entry *added = &table.live[table.count++];
        *added = (entry){.score = {file->partition[0][0]}};
        (void)snprintf(added->path, sizeof added->path, "%s", file->staged_path);
    }
    asked->has_snapshot = true;
    return PCOW_OK;
}

static pcow_status judge(const pcow_taint *taint, pcow_error *failure) {
    const pcow_texts texts = {(const char *const[]){"id = 'it''s'", "id=4/"}, 2};
    uint32_t places[2] = {0};
    const pcow_status status =
        taint->ask(taint->ask_context, PCOW_ASK_STATEMENT, texts, places, failure);
    assert_true(status != PCOW_OK || (!places[0] && places[1]));
    return status;
}

static pcow_status history(void *context, pcow_history_step step, const pcow_taint *taint,
                           pcow_history_answer *answer, pcow_error *failure) {
    (void)context;
    answer->operation_id = "one";
    if (step != PCOW_HISTORY_GIVE_UP)
        return taint ? judge(taint, failure) : PCOW_OK;
    answer->unneeded = taint->held;
    table.superseded_count = 0;
    return PCOW_OK;
}

static pcow_status on_table(pcow_status (*run)(pcow_dataset *)) {
    static const pcow_table_format format = {sizeof format,
                                             NULL,
                                             list,
                                             bounds,
                                             deleted_rows,
                                             partition,
                                             place,
                                             .commit = commit,
                                             .history = history,
                                             .place_changes = place,
                                             .apply_rules = apply_rules};
    static const pcow_run_options running = {.struct_size = sizeof running, .threads = 1};
    const pcow_dataset_options options = {sizeof options, .run = &running, .table = &format};
    pcow_dataset *dataset = NULL;
    pcow_status status = pcow_dataset_open(DATA, &options, &dataset, &error);
    if (status == PCOW_OK)
        status = run(dataset);
    pcow_dataset_close(dataset);
    return status;
}

static void restore(void) {
    site_restore();
    memset(&table, 0, sizeof table);
    table.live[table.count++] = (entry){DATA "/a.parquet", "1", true};
    table.live[table.count++] = (entry){DATA "/b.parquet", "2", false};
}

static pcow_status build_index(pcow_dataset *dataset) {
    const pcow_index_build_options options = {sizeof options, .key = key, .key_count = 1};
    return pcow_dataset_index_build(dataset, &options, NULL, &error);
}

static int make_site(void **state) {
    assert_int_equal(site_open(state), 0);
    present = &people_schema;
    small_file_size = 0;
    needs_whole_rows = false;
    for (int i = 0; i < 2; i++)
        assert_ok(people_save(people_stream(&rows, 2 * ROWS - 2 + i, -2, ROWS, 1 + i), NULL,
                              i ? DATA "/b.parquet" : DATA "/a.parquet", &error));
    site_keep();
    restore();
    assert_ok(on_table(build_index));
    site_keep();
    return 0;
}

static int64_t score_sum;

static pcow_status sum_scores(pcow_dataset *dataset) {
    const pcow_key_options options = {sizeof options, key, .key_count = 1};
    struct ArrowArrayStream stream;
    assert_ok(
        pcow_dataset_get(dataset, people_stream(&rows, 0, 1, 100, 0), &options, &stream, &error));
    score_sum = 0;
    for (struct ArrowArray array; stream.get_next(&stream, &array) == 0 && array.release;
         array.release(&array))
        for (int64_t i = 0; i < array.length; i++)
            score_sum += ((const int64_t *)array.children[2]->buffers[1])[i];
    stream.release(&stream);
    return PCOW_OK;
}

static void strike(pcow_status (*job)(pcow_dataset *), int64_t gain) {
    const int64_t before = (ROWS - HIDDEN) + 2 * ROWS;
    restore();
    const uint64_t old_files = site_digest(DATA);
    const size_t descriptors = site_open_descriptors();
    for (fault_kind kind = FAULT_MEMORY; kind <= FAULT_IO; kind++) {
        const char *call = "";
        for (size_t at = 0; call; at++) {
            restore();
            fault_arm((fault_plan){.kind = kind, .at = at});
            const pcow_status status = on_table(job);
            call = fault_disarm();
            const bool is_made = table.commits > 1;
            if (is_made != (status == PCOW_OK || status == PCOW_COMMIT_UNKNOWN) ||
                (!is_made && (!call || site_digest(DATA) != old_files)))
                fail_msg("call %zu (%s) gave status %d: %s", at, call, status, error.message);
            assert_int_equal(site_open_descriptors(), descriptors);
            assert_ok(on_table(sum_scores));
            assert_int_equal(score_sum, before + (is_made ? gain : 0));
        }
    }
}

/* 4 moves, 41 stays, and 78 is deleted already, so it is inserted. */
static pcow_status upsert(pcow_dataset *dataset) {
    const pcow_change_options options = {sizeof options, .key = key, .key_count = 1};
    return pcow_dataset_upsert(dataset, people_stream(&rows, 4, 37, 3, 2), &options, NULL, &error);
}

static pcow_status delete_in_order(pcow_dataset *dataset) {
    const pcow_change_options options = {sizeof options, .key = key, .key_count = 1,
                                         .order_by = "score"};
    return pcow_dataset_delete(dataset, people_stream(&rows, 4, 37, 3, 7), &options, NULL, &error);
}

/* A fault may leave a place unchecked, but the old files must be gone if none is reported. */
static pcow_status forget(pcow_dataset *dataset) {
    const pcow_forget_options options = {sizeof options, key, 1, .purge = true,
                                         .receipt_path = "site/receipt"};
    pcow_forget_report *report = NULL;
    const pcow_status status =
        pcow_dataset_forget(dataset, people_stream(&rows, 4, 37, 3, 0), &options, &report, &error);
    if (status == PCOW_OK && report->audit->trace_count == 0)
        assert_int_equal(report->files_purged, 2);
    pcow_forget_report_free(report);
    return status;
}

static pcow_status compact(pcow_dataset *dataset) {
    return pcow_dataset_compact(dataset, NULL, NULL, &error);
}

static pcow_status redact(pcow_dataset *dataset) {
    const pcow_forget_options options = {sizeof options, key, 1, .redact = key, .redact_count = 1};
    pcow_forget_report *report = NULL;
    const pcow_status status =
        pcow_dataset_forget(dataset, people_stream(&rows, 4, 1, 1, 0), &options, &report, &error);
    pcow_forget_report_free(report);
    return status;
}

static void any_call_may_fail_with_a_feed_and_rules(void **state) {
    (void)state;
    needs_whole_rows = true;
    strike(upsert, 1 + 2);
    strike(redact, -1); /* no key finds the row any more */
}

static void any_call_of_a_compaction_may_fail(void **state) {
    (void)state;
    present = &evolved;
    strike(compact, 0);
}

static void any_call_may_fail_while_rows_join_an_older_file(void **state) {
    (void)state;
    present = &evolved;
    small_file_size = 1 << 20;
    strike(upsert, 1 + 2);
}

static void any_call_of_a_purge_may_fail(void **state) {
    (void)state;
    strike(forget, -1 - 2);
}

static void any_call_of_an_upsert_may_fail(void **state) {
    (void)state;
    strike(upsert, 1 + 2);
}

static void also_after_the_schema_has_changed(void **state) {
    (void)state;
    present = &evolved;
    strike(upsert, 1 + 2);
}

static void any_call_of_a_remembered_delete_may_fail(void **state) {
    (void)state;
    strike(delete_in_order, -1 - 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(any_call_of_an_upsert_may_fail, make_site, site_close),
        cmocka_unit_test_setup_teardown(also_after_the_schema_has_changed, make_site, site_close),
        cmocka_unit_test_setup_teardown(any_call_of_a_remembered_delete_may_fail, make_site,
                                        site_close),
        cmocka_unit_test_setup_teardown(any_call_of_a_compaction_may_fail, make_site, site_close),
        cmocka_unit_test_setup_teardown(any_call_may_fail_while_rows_join_an_older_file, make_site,
                                        site_close),
        cmocka_unit_test_setup_teardown(any_call_may_fail_with_a_feed_and_rules, make_site,
                                        site_close),
        cmocka_unit_test_setup_teardown(any_call_of_a_purge_may_fail, make_site, site_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
