/* The directory in which a commit keeps its journal and its staged files. */
#ifndef PCOW_DATASET_DIRECTORY_WORKPLACE_H
#define PCOW_DATASET_DIRECTORY_WORKPLACE_H

#include "dataset/directory/journal.h"
#include "dataset/directory/state.h"
#include "dataset/erase/receipt_file.h"
#include "dataset/lock/lock.h"

typedef struct pcow_commit {
    const pcow_dataset *dataset;
    pcow_hold lock;        /* borrowed */
    const char *workplace; /* holds the journal and the staged files; NULL before the beginning */
    const char *staging;
    pcow_journal journal;
    pcow_hold heir_lock; /* a single file is its own lock, so its replacement is locked too */
    pcow_hold staging_lock;
    bool has_signpost; /* see signpost.h */
    pcow_receipt_place receipt;
    bool has_moved;
    bool is_decided;
    bool is_complete;
    pcow_arena arena;
} pcow_commit;

/* Whether its lock can be lost, so that it obeys rules 5 to 9 of commit.h. */
static inline bool pcow_is_fenced(const pcow_commit *commit) {
    return commit->lock.lease != NULL;
}

enum { PCOW_WORKPLACES = 3 };

/* A rename cannot leave its file system, so the staged files lie in the first of these places that
 * shares the data's. Recovery looks in all. Returns how many there are. */
size_t pcow_list_workplaces(const pcow_dataset *dataset, pcow_arena *arena,
                            const char *places[PCOW_WORKPLACES]);

/* The one that the next commit would use. */
const char *pcow_workplace_of(const pcow_dataset *dataset, pcow_arena *arena);

static inline bool pcow_works_in_index_directory(const pcow_commit *commit) {
    const pcow_dataset *dataset = commit->dataset;
    return dataset->state && commit->workplace == dataset->state &&
           strcmp(dataset->state, dataset->beside) != 0;
}

/* Sets the commit's paths, and touches no file. */
void pcow_workplace_enter(pcow_commit *commit, const char *workplace);

/* Keeps other paths' writers from the staged files of an index directory, until it is left. */
pcow_status pcow_workplace_claim(pcow_commit *commit, pcow_error *error);

/* Under a lease, narrows `staging` to the directory of the one commit that the journal is for. */
pcow_status pcow_workplace_narrow(pcow_commit *commit, pcow_error *error);

/* Of the local staging directory, or 0. */
pcow_status pcow_staging_inode(const pcow_commit *commit, uint64_t *inode, pcow_error *error);

const char *pcow_journal_path(pcow_commit *commit);

/* Removes the journal, which completes the commit. */
pcow_status pcow_retire_journal(pcow_commit *commit, pcow_error *error);

/* Removes the staged files, and the workplace if it is then empty. */
pcow_status pcow_workplace_clear(const pcow_commit *commit, pcow_error *error);

/* Frees what the commit holds, and touches no file. */
void pcow_commit_free(pcow_commit *commit);

#endif
