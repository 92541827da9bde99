/* Opens and closes files. */
#include "surgery/file.h"

#include <stdlib.h>

#include "arrow/conventions.h"
#include "base/arguments.h"
#include "base/options.h"
#include "io/files.h"
#include "io/remote.h"
#include "io/source.h"

pcow_status pcow_file_open_source(const pcow_source *source, const pcow_run_options *options,
                                  pcow_file **file, pcow_error *error) {
    PCOW_REQUIRE(source, error);
    pcow_source given;
    PCOW_TRY(PCOW_READ_OPTIONS(&given, source, error));
    const char *name = given.name ? given.name : "";
    pcow_file *opened = given.read && file ? calloc(1, sizeof *opened + strlen(name) + 1) : NULL;
    if (!opened) {
        pcow_source_close(&given);
        PCOW_REQUIRE(file, error);
        return given.read ? PCOW_OUT_OF_MEMORY(error)
                          : PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the source cannot read");
    }
    opened->source = given;
    opened->source.name = memcpy(opened->name, name, strlen(name) + 1);
    pcow_run_options run;
    pcow_status status = PCOW_READ_OPTIONS(&run, options, error);
    if (status == PCOW_OK) {
        opened->asked_level = run.compression_level;
        status = pcow_source_wrap(&opened->source, error);
    }
    if (status == PCOW_OK)
        status = pcow_footer_read(&opened->source, run.limits, &opened->footer, error);
    if (status == PCOW_OK)
        status = pcow_conventions_lift_doubts(&opened->footer, error);
    if (status == PCOW_OK)
        *file = opened;
    else
        pcow_file_close(opened);
    return status;
}

pcow_status pcow_file_open(const char *path, const pcow_run_options *options, pcow_file **file,
                           pcow_error *error) {
    PCOW_REQUIRE(path, error);
    PCOW_REQUIRE(file, error);
    pcow_source source;
    pcow_run_options run;
    PCOW_TRY(PCOW_READ_OPTIONS(&run, options, error));
    PCOW_TRY(pcow_open_path(run.storage, path, &source, error));
    return pcow_file_open_source(&source, &run, file, error);
}

void pcow_file_close(pcow_file *file) {
    if (!file)
        return;
    pcow_source_close(&file->source);
    pcow_footer_free(&file->footer);
    free(file);
}
