/* pcow recover. */
#include "command.h"

static const struct {
    const char *name;
    const char *words;
} outcomes[] = {
    [PCOW_RECOVERY_NONE] = {"none", "no change had been interrupted"},
    [PCOW_RECOVERY_UNDONE] = {"undone", "an interrupted change was undone"},
    [PCOW_RECOVERY_FINISHED] = {"finished", "an interrupted change was finished"},
};

static pcow_status run_recover(session *s, pcow_error *error) {
    TRY(session_open_dataset(s, error));
    console_catch_signals();
    pcow_recovery recovery = PCOW_RECOVERY_NONE;
    TRY(pcow_dataset_recover(s->dataset, &recovery, error));
    if (s->json)
        print("{\"recovery\":\"%s\"}\n", outcomes[recovery].name);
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
