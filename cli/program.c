/* Finds the command, runs it, and turns the outcome into an exit status. */
#include "program.h"

#include "command.h"
#include "spelling.h"

#include <errno.h>
#include <parquet_cow/storage.h>

static const command *const commands[] = {
    &update_command,
    &upsert_command,
    &delete_command,
    &forget_command,
    &compact_command,
    &columns_add_command,
    &columns_drop_command,
    &columns_rename_command,
    &get_command,
    &inspect_command,
    &verify_command,
    &index_build_command,
    &index_status_command,
    &index_lookup_command,
    &recover_command,
    &migrate_command,
    NULL,
};

static void print_overview(void) {
    print("pcow changes rows in Parquet files without rewriting them.\n\n"
          "Usage: pcow COMMAND PATH [OPTION...]\n\n"
          "PATH is a Parquet file or a directory of them, Hive partitions included; or a\n"
          "Delta Lake table; or, with --catalog, the name of an Iceberg table.\n\n"
          "Commands:\n");
    for (const command *const *each = commands; *each; each++)
        print("  %-16s%s\n", (*each)->name, (*each)->summary);
    print(
        "\nExamples:\n"
        "  pcow update trips.parquet --where trip_uuid=111 --set tip=5\n"
        "  pcow upsert trips/ --key trip_uuid --from changes.parquet\n"
        "  pcow delete trips.parquet --rows 0,5-9 --output fewer.parquet\n\n"
        "`pcow COMMAND --help` lists a command's options; `pcow --version` prints the version.\n"
        "Exit status: 0 done, also if nothing matched; 1 failed, and nothing changed;\n"
        "2 wrong usage; 3 forget did what it could, and traces remain; 4 failed while committing,\n"
        "so the change may stand: run `pcow recover`, or see the table's history.\n");
}

static void print_help(const command *chosen) {
    g_auto(GStrv) forms = g_strsplit(chosen->usage, "\n", 0);
    for (char **form = forms; *form; form++)
        print("%s pcow %s %s\n", form == forms ? "Usage:" : "      ", chosen->name, *form);
    print("\n%s\n", chosen->details);
    options_print_help(chosen->options | OPTION_HELP);
}

/* A change stands even when its report is lost, and status 1 would deny that. */
static int finish_output(bool has_written) {
    const int failure = console_flush();
    if (failure != 0 && has_written)
        note("the work is done, but its report could not be printed: %s", g_strerror(failure));
    else if (failure != 0 && failure != EPIPE)
        note("cannot write to standard output: %s", g_strerror(failure));
    return failure == 0 || has_written ? EXIT_DONE : EXIT_FAILED;
}

static int carry_out(const command *chosen, request *asked, char **arguments) {
    if (request_has(asked, OPTION_HELP)) {
        print_help(chosen);
        return finish_output(false);
    }
    pcow_error error = {0};
    pcow_status status = pcow_storage_new(NULL, &asked->storage, &error);
    pcow_storage *storage = asked->storage;
    if (status == PCOW_OK)
        status = tables_prepare(chosen, asked, arguments, &error);
    session s = session_new(asked);
    if (status == PCOW_OK)
        status = chosen->run(&s, &error);
    if (status != PCOW_OK)
        input_add_line(&s.batch, &error);
    session_close(&s);
    pcow_storage_free(storage);
    if (status == PCOW_OK) {
        const int done = finish_output(chosen->writes && !request_has(asked, OPTION_DRY_RUN));
        return done == EXIT_DONE && s.is_incomplete ? EXIT_INCOMPLETE : done;
    }
    if (status == PCOW_CANCELLED && console_is_interrupted())
        note("interrupted; nothing was changed");
    else if (status != PCOW_CANCELLED) /* else the host knows why */
        note_error(&error);
    if (status == PCOW_COMMIT_UNKNOWN)
        return EXIT_COMMIT_UNKNOWN;
    console_resend_signal();
    return EXIT_FAILED;
}

static pcow_status check(const command *chosen, const request *asked, pcow_error *error) {
    if (chosen->check)
        TRY(chosen->check(asked, error));
    return usage_check_places(asked, error);
}

/* `words` are those of the arguments that follow the command's name. */
static int run(const command *chosen, char **words, char **arguments, const table_host *host) {
    request asked;
    pcow_error error;
    pcow_status status = request_parse(chosen->name, chosen->options, words, &asked, &error);
    asked.host = host;
    if (status == PCOW_OK && !request_has(&asked, OPTION_HELP))
        status = check(chosen, &asked, &error);

    int exit_status = EXIT_USAGE;
    if (status == PCOW_OK) {
        exit_status = carry_out(chosen, &asked, arguments);
    } else {
        note_error(&error);
        note("see `pcow %s --help`", chosen->name);
    }
    request_clear(&asked);
    return exit_status;
}

static bool asks_for_help(const char *word) {
    return g_strv_contains((const char *const[]){"help", "--help", "-h", NULL}, word);
}

/* The second words of the commands that start with `word`, such as "build|status". */
static char *list_group(const char *word) {
    g_autofree char *prefix = g_strconcat(word, " ", NULL);
    GString *list = g_string_new(NULL);
    for (const command *const *each = commands; *each; each++)
        if (g_str_has_prefix((*each)->name, prefix))
            g_string_append_printf(list, "%s%s", list->len ? "|" : "",
                                   (*each)->name + strlen(prefix));
    return g_string_free(list, list->len == 0);
}

static int refuse_unknown(const char *name, const char *group) {
    spelling search = {.typed = name};
    for (const command *const *each = commands; *each; each++)
        spelling_consider(&search, (*each)->name);
    spelling_consider(&search, "--version");
    spelling_consider(&search, "--help");

    if (search.nearest)
        note("unknown command \"%s\"; did you mean \"%s\"?", name, search.nearest);
    else
        note("unknown command \"%s\"", name);
    if (group)
        note("usage: pcow %.*s %s PATH", (int)strcspn(name, " "), name, group);
    note("see `pcow --help`");
    return EXIT_USAGE;
}

static int dispatch(char **arguments, const table_host *host) {
    const bool wants_help = asks_for_help(arguments[1]);
    char **words = arguments + (wants_help ? 2 : 1);
    g_autofree char *group = words[0] ? list_group(words[0]) : NULL;
    if (!words[0] || (group && (words[1] ? asks_for_help(words[1]) : wants_help))) {
        print_overview();
        return finish_output(false);
    }
    const size_t length = group && words[1] ? 2 : 1;
    g_autofree char *name = g_strjoin(" ", words[0], length == 2 ? words[1] : NULL, NULL);
    for (const command *const *each = commands; *each; each++)
        if (g_str_equal((*each)->name, name))
            return run(*each, wants_help ? (char *[]){"--help", NULL} : words + length, arguments,
                       host);
    return refuse_unknown(name, group);
}

int program_run(char **arguments, const table_host *host) {
    console_open();
    if (!arguments[1]) {
        note("usage: pcow COMMAND PATH [OPTION...]");
        note("see `pcow --help`");
        return EXIT_USAGE;
    }
    if (g_str_equal(arguments[1], "--version")) {
        print("pcow%s %s\n", host ? "-table" : "", pcow_version());
        return finish_output(false);
    }
    return dispatch(arguments, host);
}
