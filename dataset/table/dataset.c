#include "dataset/table/dataset.h"

#include <stdarg.h>
#include <stdio.h>

#include "dataset/table/paths.h"
#include "io/listing.h"
#include "io/local.h"

const char *pcow_dataset_model(const pcow_dataset *dataset) {
    if (dataset->options.create && dataset->is_one_file && pcow_is_local(dataset->path) &&
        pcow_is_absent(dataset->real_path))
        return dataset->root;
    if (dataset->path)
        return dataset->real_path;
    return dataset->options.file_count ? dataset->options.files[0] : NULL;
}

bool pcow_has_indexes(const pcow_dataset *dataset) {
    PCOW_AUTO(pcow_arena) arena = {0};
    bool found = false;
    /* In doubt there are, and opening them will tell what is wrong. */
    if (dataset->state &&
        pcow_has_directory(dataset->run.storage, pcow_join(&arena, dataset->state, "index"), &found,
                           NULL) != PCOW_OK)
        found = true;
    return found;
}

void pcow_note(const pcow_dataset *dataset, const char *format, ...) {
    if (!dataset->options.note)
        return;
    char note[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    dataset->options.note(dataset->options.note_context, note);
}
