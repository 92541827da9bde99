#include "dataset/compact/split.h"

#include <fnmatch.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool names_split(const char *word, size_t size) {
    static const char *const WORDS[] = {"train",      "training", "test",  "testing",    "eval",
                                        "evaluation", "val",      "valid", "validation", "dev"};
    for (size_t i = 0; i < sizeof WORDS / sizeof *WORDS; i++)
        if (strlen(WORDS[i]) == size && strncasecmp(word, WORDS[i], size) == 0)
            return true;
    return false;
}

/* As in "extra-00000-of-00004", or in the name of a file that was started for "extra-*". */
static bool numbers_shard(const char *rest) {
    return *rest == '-' && (fnmatch("-[0-9][0-9][0-9][0-9][0-9]-of-[0-9]*", rest, 0) == 0 ||
                            fnmatch("-pcow-[0-9]*", rest, 0) == 0);
}

pcow_bytes pcow_split_of(const char *name) {
    for (const char *at = name; *at; at++)
        if (numbers_shard(at))
            return pcow_bytes_of(name, strncmp(name, "part-", (size_t)(at + 1 - name)) == 0
                                           ? 0
                                           : (size_t)(at - name));
    for (const char *at = name; *(at += strcspn(at, LETTERS)); at += strspn(at, LETTERS)) {
        if (!names_split(at, strspn(at, LETTERS)))
            continue;
        /* "train_sft" is not "train_gen". */
        size_t size = strcspn(at, "0123456789.");
        while (!strchr(LETTERS, at[size - 1]))
            size--;
        return pcow_bytes_of(at, size);
    }
    return pcow_bytes_of(name, 0);
}
