/* A caller's stream is checked before any value is read, and released whatever happens. */
#include <errno.h>

#include "arrow/input.h"
#include "support/check.h"

/* A stream of one batch, with one column of two rows, which may have one array below it. */
typedef struct producer {
    struct ArrowSchema field, inner_field, *fields[1], *inner_fields[2];
    struct ArrowArray column, inner, *columns[1], *inners[2];
    const void *buffers[4], *inner_buffers[2], *row_validity;
    int last_code; /* what the stream gives after its batch */
    bool is_read;
    int unreleased;
} producer;

static void release_schema(struct ArrowSchema *schema) {
    ((producer *)schema->private_data)->unreleased--;
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    ((producer *)array->private_data)->unreleased--;
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    ((producer *)stream->private_data)->unreleased--;
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    producer *self = stream->private_data;
    self->unreleased++;
    *schema = (struct ArrowSchema){.format = "+s",
                                   .n_children = 1,
                                   .children = self->fields,
                                   .release = release_schema,
                                   .private_data = self};
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    producer *self = stream->private_data;
    array->release = NULL;
    if (self->is_read)
        return self->last_code;
    self->is_read = true;
    self->unreleased++;
    *array = (struct ArrowArray){.length = 2,
                                 .null_count = -1,
                                 .n_buffers = 1,
                                 .buffers = &self->row_validity,
                                 .n_children = 1,
                                 .children = self->columns,
                                 .release = release_array,
                                 .private_data = self};
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the disk fell off";
}

static const int32_t ascending[] = {0, 1, 2}, descending[] = {0, 2, 1}, too_far[] = {0, 3, 4};

static void start(producer *self, const char *format, int64_t buffers, const void *data) {
    *self = (producer){.field = {.format = format, .name = "c", .children = self->inner_fields},
                       .inner_field = {.format = "i"},
                       .fields = {&self->field},
                       .inner_fields = {&self->inner_field},
                       .column = {.length = 2,
                                  .n_buffers = buffers,
                                  .buffers = self->buffers,
                                  .children = self->inners},
                       .inner = {.length = 3, .n_buffers = 2, .buffers = self->inner_buffers},
                       .columns = {&self->column},
                       .inners = {&self->inner},
                       .buffers = {NULL, data},
                       .inner_buffers = {NULL, ascending}};
    self->field.n_children = self->column.n_children = format[0] == '+';
}

/* With NULL for `words`, the stream must be accepted. */
static void expect(producer *self, const char *words) {
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream, self};
    pcow_input input;
    pcow_error error;
    self->is_read = false;
    self->unreleased = 1;
    if (words) {
        assert_fails(pcow_input_collect(&stream, &input, &error), PCOW_BAD_BATCH, words);
    } else {
        assert_ok(pcow_input_collect(&stream, &input, &error));
        assert_int_equal(input.rows, 2);
        pcow_input_free(&input);
    }
    assert_int_equal(self->unreleased, 0);
}

static void buffers_and_lengths_must_suit_the_type(void **state) {
    (void)state;
    producer given;
    start(&given, "i", 2, ascending);
    expect(&given, NULL);
    given.column.null_count = 1;
    expect(&given, "a buffer is missing");
    start(&given, "i", 2, NULL);
    expect(&given, "a buffer is missing");
    start(&given, "i", 3, ascending);
    expect(&given, "wrong number of buffers");
    start(&given, "i", 2, ascending);
    given.column.length = 1;
    expect(&given, "a child is too short");
    given.column.offset = -1;
    expect(&given, "out of range");
}

static void offsets_must_ascend_within_their_values(void **state) {
    (void)state;
    producer given;
    start(&given, "+l", 2, ascending);
    expect(&given, NULL);
    given.buffers[1] = descending;
    expect(&given, "do not ascend");
    given.buffers[1] = too_far;
    expect(&given, "pass the end");
    given.column.n_children = 0;
    expect(&given, "children or dictionary");
    start(&given, "u", 3, ascending);
    expect(&given, "pass the end");
    start(&given, "+w:2", 1, NULL);
    expect(&given, "a child is too short");
}

static void views_must_lie_within_their_values(void **state) {
    (void)state;
    producer given;
    start(&given, "+vl", 3, ascending);
    given.buffers[2] = descending;
    expect(&given, NULL);
    given.buffers[2] = too_far;
    expect(&given, "a list lies outside");

    int32_t views[2][4] = {{1, 'a'}, {13, 0, 0, 0}};
    const int64_t size = 13;
    start(&given, "vu", 4, views);
    given.buffers[2] = "thirteen long";
    given.buffers[3] = &size;
    expect(&given, NULL);
    views[1][3] = 1;
    expect(&given, "a view lies outside");
    views[1][3] = 0;
    views[1][2] = 1;
    expect(&given, "a view lies outside");
}

static void an_index_must_be_in_its_dictionary_unless_it_is_null(void **state) {
    (void)state;
    producer given;
    start(&given, "i", 2, too_far);
    given.field.dictionary = &given.inner_field;
    given.column.dictionary = &given.inner;
    expect(&given, "outside its dictionary");
    given.buffers[0] = "\1";
    given.column.null_count = 1;
    expect(&given, NULL);
}

static void a_union_must_select_one_of_its_children(void **state) {
    (void)state;
    producer given;
    start(&given, "+ud:4,7", 2, too_far);
    given.inner_fields[1] = &(struct ArrowSchema){.format = "n", .name = "unchanged"};
    given.inners[1] = &(struct ArrowArray){.length = 4};
    given.field.n_children = given.column.n_children = 2;
    given.buffers[0] = "\4\7";
    expect(&given, NULL);
    given.buffers[0] = "\4\4";
    expect(&given, "a child is too short");
    given.buffers[0] = "\4\5";
    expect(&given, "a type id");
}

static void a_schema_that_holds_itself_is_refused(void **state) {
    (void)state;
    producer given;
    start(&given, "+s", 1, NULL);
    given.inner_fields[0] = &given.field;
    expect(&given, "nested too deeply");
}

static void a_null_row_or_a_failing_stream_is_refused(void **state) {
    (void)state;
    producer given;
    start(&given, "i", 2, ascending);
    given.last_code = EINVAL;
    expect(&given, "cannot read the batch: the disk fell off");
    given.row_validity = "\1";
    expect(&given, "batch row 1: the whole row is null");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_and_lengths_must_suit_the_type),
        cmocka_unit_test(offsets_must_ascend_within_their_values),
        cmocka_unit_test(views_must_lie_within_their_values),
        cmocka_unit_test(an_index_must_be_in_its_dictionary_unless_it_is_null),
        cmocka_unit_test(a_union_must_select_one_of_its_children),
        cmocka_unit_test(a_schema_that_holds_itself_is_refused),
        cmocka_unit_test(a_null_row_or_a_failing_stream_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
