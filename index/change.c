/* The public calls that change an index. */
#include "base/arguments.h"
#include "base/options.h"
#include "index/commit.h"
#include "index/ingest.h"

static pcow_status begin(pcow_index *index, pcow_pool **pool, pcow_error *error) {
    PCOW_TRY(pcow_index_check_usable(index, error));
    return pcow_pool_new(&index->run_options, pool, error);
}

static pcow_status end(pcow_index *index, pcow_pool *pool, pcow_status status) {
    pcow_pool_free(pool);
    index->has_failed |= status != PCOW_OK;
    return status;
}

static pcow_status read_arrival(const pcow_index_file *entry, const pcow_file *file,
                                pcow_arrival *arrival, pcow_error *error) {
    *arrival = (pcow_arrival){.file = file};
    PCOW_TRY(PCOW_READ_OPTIONS(&arrival->entry, entry, error));
    if (!arrival->entry.name)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the entry has no name");
    return PCOW_OK;
}

static pcow_status find_member(const pcow_index *index, const char *name, pcow_member **member,
                               pcow_error *error) {
    *member = pcow_member_find(index, name);
    if (*member)
        return PCOW_OK;
    return PCOW_FAIL_IN_FILE(error, name, PCOW_INVALID_ARGUMENT, "the index has no such file");
}

pcow_status pcow_index_add(pcow_index *index, const pcow_index_file *entry, const pcow_file *file,
                           pcow_error *error) {
    PCOW_REQUIRE(index, error);
    PCOW_REQUIRE(entry, error);
    PCOW_REQUIRE(file, error);
    pcow_arrival arrival;
    pcow_pool *pool;
    PCOW_TRY(read_arrival(entry, file, &arrival, error));
    PCOW_TRY(begin(index, &pool, error));
    return end(index, pool, pcow_index_ingest(index, &arrival, 1, pool, error));
}

static pcow_status follow_edit(pcow_index *index, pcow_member *member, const pcow_edit *edit,
                               const pcow_arrival *arrival, pcow_pool *pool, pcow_error *error) {
    const char *const *key = arrival->entry.key ? arrival->entry.key : index->key;
    PCOW_AUTO(pcow_row_changes) changes = {0};
    PCOW_TRY(pcow_row_changes_of(edit, key, index->key_count, &changes, error));
    return pcow_index_follow(index, member, &changes, arrival, pool, error);
}

pcow_status pcow_index_replace(pcow_index *index, const char *old_name, const pcow_edit *edit,
                               const pcow_index_file *entry, const pcow_file *file,
                               pcow_error *error) {
    PCOW_REQUIRE(index, error);
    PCOW_REQUIRE(old_name, error);
    PCOW_REQUIRE(edit, error);
    PCOW_REQUIRE(entry, error);
    PCOW_REQUIRE(file, error);
    pcow_arrival arrival;
    pcow_member *member;
    pcow_pool *pool;
    PCOW_TRY(read_arrival(entry, file, &arrival, error));
    PCOW_TRY(find_member(index, old_name, &member, error));
    if (edit->file->footer.rows != member->rows)
        return PCOW_FAIL_IN_FILE(error, old_name, PCOW_INVALID_ARGUMENT,
                                 "the edit was not made on this file");
    PCOW_TRY(begin(index, &pool, error));
    return end(index, pool, follow_edit(index, member, edit, &arrival, pool, error));
}

pcow_status pcow_index_remove(pcow_index *index, const char *name, pcow_error *error) {
    PCOW_REQUIRE(index, error);
    PCOW_REQUIRE(name, error);
    pcow_member *member;
    PCOW_TRY(pcow_index_check_usable(index, error));
    PCOW_TRY(find_member(index, name, &member, error));
    PCOW_TRY(pcow_index_lock(index, error));
    pcow_member_remove(index, member);
    return PCOW_OK;
}

pcow_status pcow_index_commit(pcow_index *index, const pcow_index_commit_options *options,
                              pcow_error *error) {
    PCOW_REQUIRE(index, error);
    pcow_index_commit_options ours;
    pcow_pool *pool;
    PCOW_TRY(PCOW_READ_OPTIONS(&ours, options, error));
    PCOW_TRY(begin(index, &pool, error));
    bool may_stand;
    const pcow_status status = pcow_index_commit_on(index, ours.erase, pool, &may_stand, error);
    return end(index, pool, may_stand ? pcow_past_commit(status, error) : status);
}
