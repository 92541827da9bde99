/* Tells a caller where keys are, so that it can edit the files by position. */
#include <stdlib.h>

#include "base/arguments.h"
#include "base/options.h"
#include "dataset/locate/locate.h"

static pcow_status tell(const char *path, const pcow_buffer *found, pcow_positions_fn on_file,
                        void *context, pcow_error *error) {
    const size_t count = PCOW_ITEM_COUNT(pcow_match, *found);
    const pcow_match *matches = PCOW_ITEMS(pcow_match, *found);
    if (count == 0)
        return PCOW_OK;
    int64_t *numbers = calloc(count, 2 * sizeof *numbers);
    if (!numbers)
        return PCOW_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = matches[i].row;
        numbers[count + i] = (int64_t)matches[i].batch_row;
    }
    const pcow_positions positions = {sizeof positions, path, numbers, numbers + count, count};
    pcow_error heard;
    const pcow_status status = on_file(context, &positions, pcow_callback_prepare(&heard));
    free(numbers);
    return pcow_callback_status(status, &heard, error);
}

static pcow_status locate(const pcow_dataset *dataset, const pcow_input *input,
                          const pcow_key_options *given, pcow_positions_fn on_file, void *context,
                          pcow_error *error) {
    pcow_key_options options;
    PCOW_TRY(PCOW_READ_OPTIONS(&options, given, error));
    pcow_search search = {.input = input,
                          .key = {.columns = options.key, .count = options.key_count}};
    pcow_located located = {0};
    pcow_call call;
    pcow_status status = pcow_call_begin(&call, dataset, PCOW_TO_READ, error);
    if (status == PCOW_OK)
        status = pcow_call_open_indexes(&call, &search.indexes, error);
    if (status == PCOW_OK)
        status = pcow_locate(&call, &search, &located, error);
    pcow_index_set_close(search.indexes);
    pcow_call_unlock(&call);
    for (size_t i = 0; status == PCOW_OK && i < located.file_count; i++)
        status = tell(call.listing.files[i].path, &located.matches[i], on_file, context, error);
    pcow_located_free(&located);
    pcow_call_end(&call);
    return status;
}

pcow_status pcow_dataset_locate(pcow_dataset *dataset, struct ArrowArrayStream *batch,
                                const pcow_key_options *options, pcow_positions_fn on_file,
                                void *context, pcow_error *error) {
    PCOW_REQUIRE_OR_RELEASE(dataset, batch, error);
    PCOW_REQUIRE_OR_RELEASE(on_file, batch, error);
    pcow_input input;
    PCOW_TRY(pcow_input_collect(batch, &input, error));
    const pcow_status status = locate(dataset, &input, options, on_file, context, error);
    pcow_input_free(&input);
    return status;
}
