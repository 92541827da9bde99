/* pcow recover. */
#include "command.h"
#include "console.h"
#include "fail.h"
#include "session.h"
#include "json/object.h"

static const struct {
    const char *name;
    const char *words;
} outcomes[] = {
    [PCOW_RECOVERY_NONE] = {"none", "no change had been interrupted"},
    [PCOW_RECOVERY_UNDONE] = {"undone", "an interrupted change was undone"},
    [PCOW_RECOVERY_FINISHED] = {"finished", "an interrupted change was finished"},
};

static pcow_status run_recover(const request *asked, pcow_error *error) {
    pcow_dataset *dataset = NULL;
    TRY(dataset_open(asked, &dataset, error));
    console_catch_signals();
    pcow_recovery recovery = PCOW_RECOVERY_NONE;
    const pcow_status status = pcow_dataset_recover(dataset, &recovery, error);
    pcow_dataset_close(dataset);
    TRY(status);

    g_autoptr(json_out) out = json_start();
    json_text(out, "recovery", outcomes[recovery].name);
    if (request_has(asked, OPTION_JSON))
        json_finish(out);
    else
        print("%s\n", outcomes[recovery].words);
    return PCOW_OK;
}

const command recover_command = {
    .name = "recover",
    .summary = "finish or undo a change that a crash interrupted",
    .usage = "PATH",
    .details = "Finishes an interrupted change if it had been decided, and otherwise undoes it.\n"
               "Every edit does this first.",
    .options = OPTION_INDEX | OPTIONS_OF_RUN | OPTION_JSON,
    .writes = true,
    .run = run_recover,
};
