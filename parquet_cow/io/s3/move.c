/* Stands in for a rename, which S3 lacks: a conditional copy, and then a removal.
 *
 * The copy has the parts of the original, and so its ETag, unless KMS encrypts it. It has its
 * token too, so a move that was cut short can be taken again. */
#include "io/s3/calls.h"

#include <stdio.h>

#include "io/s3/guards.h"
#include "io/s3/properties.h"
#include "io/s3/upload.h"

typedef struct mover {
    pcow_storage *storage;
    const char *from;
    pcow_s3_object object;
    pcow_s3_reply head;
    uint64_t *part_sizes;
    const pcow_header *replaced;
    bool is_commit;
    bool is_staged;
} mover;

/* The ETag of an object in parts ends with "-" and their number. */
static size_t part_count(const pcow_etag *etag) {
    const char *dash = strrchr(etag->text, '-');
    char digits[8];
    uint64_t count;
    if (!dash || sscanf(dash, "-%7[^\"]", digits) != 1 || !pcow_s3_number(digits, &count))
        return 0;
    return count <= PCOW_S3_MOST_PARTS ? count : 0;
}

static pcow_status measure_part(void *context, size_t index, pcow_error *error) {
    const mover *m = context;
    char query[48];
    (void)snprintf(query, sizeof query, "partNumber=%zu", index + 1);
    pcow_s3_reply reply = {0};
    pcow_s3_object part;
    const pcow_status status = pcow_s3_head_reply(m->storage, m->from, query, &part, &reply, error);
    pcow_s3_reply_free(&reply);
    m->part_sizes[index] = part.size;
    return status;
}

/* A server that cannot tell the parts gets even ones, and the copy another ETag. */
static size_t measure_parts(mover *m, size_t count) {
    uint64_t total = 0;
    if (count > 1 &&
        pcow_for_requests(m->storage, m->from, count, measure_part, m, NULL) == PCOW_OK)
        for (size_t i = 0; i < count; i++)
            total += m->part_sizes[i];
    if (total == m->object.size)
        return count;
    count = (m->object.size - 1) / PCOW_S3_LARGEST_PART + 1;
    for (size_t i = 0; i < count; i++)
        m->part_sizes[i] = m->object.size / count + (i < m->object.size % count);
    return count;
}

static pcow_status copy_parts(mover *m, const pcow_s3_target *target, pcow_error *error) {
    m->part_sizes = PCOW_NEW(&m->head.http.arena, uint64_t, PCOW_S3_MOST_PARTS);
    if (!m->part_sizes)
        return PCOW_OUT_OF_MEMORY(error);
    if (m->object.size / PCOW_S3_LARGEST_PART >= PCOW_S3_MOST_PARTS)
        return pcow_s3_bad_reply(m->from, "a size that an object can have", error);
    const size_t count = measure_parts(m, part_count(&m->object.etag));
    pcow_s3_upload upload = {.storage = m->storage,
                             .target = *target,
                             .origin = {m->from, &m->object.etag, m->object.size}};
    pcow_status status = PCOW_OK;
    for (uint64_t i = 0, offset = 0; status == PCOW_OK && i < count; offset += m->part_sizes[i++])
        status =
            pcow_s3_upload_add_copy(&upload, (pcow_byte_span){offset, m->part_sizes[i]}, error);
    if (status == PCOW_OK)
        status = pcow_s3_upload_complete(&upload, error);
    pcow_s3_upload_end(&upload);
    return status;
}

/* Not with CopyObject, whose conditions on the target many servers ignore. */
static pcow_status copy_through_memory(const mover *m, const pcow_s3_target *target,
                                       pcow_error *error) {
    pcow_buffer bytes = {0};
    pcow_status status = pcow_read_file(m->storage, m->from, &bytes, error);
    if (status == PCOW_OK)
        status = pcow_s3_put(m->storage, target, pcow_buffer_bytes(&bytes), NULL, error);
    pcow_buffer_free(&bytes);
    return status;
}

/* A caller's object may have been given guards after it was written. */
static pcow_status find_properties(const mover *m, pcow_s3_guards *guards, pcow_error *error) {
    const pcow_header *head = m->head.http.headers;
    const char *carried = m->is_commit ? "tags grants" : pcow_header_get(head, PCOW_S3_CARRIES);
    if (carried && strstr(carried, "tags"))
        PCOW_TRY(pcow_s3_read_tags(m->storage, m->from, guards, error));
    if (carried && strstr(carried, "grants"))
        PCOW_TRY(pcow_s3_read_grants(m->storage, m->from, guards, error));
    if (m->is_staged)
        pcow_s3_mark_guards(guards);
    const unsigned kept = PCOW_KEEP_ENCRYPTION | PCOW_KEEP_LABELS | PCOW_KEEP_BYTE_LABELS |
                          (m->is_staged ? 0 : PCOW_KEEP_CLASS | PCOW_KEEP_ARCHIVE);
    pcow_s3_keep_properties(head, kept, guards->arena, &guards->headers);
    pcow_s3_keep_properties(m->replaced, PCOW_KEEP_PLACE, guards->arena, &guards->headers);
    return pcow_arena_status(guards->arena, error);
}

static pcow_status move(mover *m, const char *to, const pcow_etag *expected, pcow_error *error) {
    PCOW_TRY(pcow_s3_head_reply(m->storage, m->from, NULL, &m->object, &m->head, error));
    if (!m->object.exists)
        return pcow_in_file(PCOW_FAIL(error, PCOW_CONFLICT, "another writer removed it meanwhile"),
                            error, m->from);
    pcow_s3_guards guards = {.arena = &m->head.http.arena};
    PCOW_TRY(find_properties(m, &guards, error));
    const pcow_s3_target target = {to,           expected,    guards.headers, &m->object.token,
                                   m->is_commit, m->is_staged};
    const bool is_whole = !m->is_staged && part_count(&m->object.etag) == 0 &&
                          m->object.size < 2 * PCOW_S3_LEAST_PART;
    PCOW_TRY(is_whole || m->object.size == 0 ? copy_through_memory(m, &target, error)
                                             : copy_parts(m, &target, error));
    (void)pcow_s3_discard_seen(m->storage, m->from, &m->object, NULL);
    return PCOW_OK;
}

/* Free the reply after a failure too. */
static pcow_status judge(pcow_storage *storage, const char *path, pcow_condition condition,
                         pcow_s3_object *now, pcow_s3_reply *reply, pcow_error *error) {
    PCOW_TRY(pcow_s3_head_reply(storage, path, NULL, now, reply, error));
    const pcow_identity identity = pcow_identity_of(path, now->size, now->etag.text);
    return pcow_condition_judge(condition, path, now->exists ? &identity : NULL, error);
}

pcow_status pcow_s3_move(pcow_storage *storage, pcow_relocation order, pcow_error *error) {
    mover m = {storage, order.from, .is_commit = order.is_commit, .is_staged = order.is_staged};
    pcow_s3_object now;
    pcow_s3_reply reply = {0};
    pcow_status status = pcow_s3_check_key(order.from, error);
    if (status == PCOW_OK && order.condition)
        status = judge(storage, order.to, *order.condition, &now, &reply, error);
    m.replaced = order.condition && order.condition->original ? reply.http.headers : NULL;
    if (status == PCOW_OK)
        status = move(&m, order.to, order.condition ? &now.etag : NULL, error);
    pcow_s3_reply_free(&m.head);
    pcow_s3_reply_free(&reply);
    return status;
}

pcow_status pcow_s3_check_original(pcow_storage *storage, const char *path, pcow_identity original,
                                   pcow_error *error) {
    pcow_s3_object now;
    pcow_s3_reply reply = {0};
    pcow_status status =
        judge(storage, path, (pcow_condition){.original = &original}, &now, &reply, error);
    if (status == PCOW_OK)
        status = pcow_s3_check_lock_is_kept(storage, path, reply.http.headers, error);
    pcow_s3_reply_free(&reply);
    return status;
}

pcow_status pcow_s3_settle_move(pcow_storage *storage, const char *from, const char *to,
                                pcow_error *error) {
    pcow_s3_object original, copy;
    PCOW_TRY(pcow_s3_head(storage, from, &original, error));
    if (!original.exists)
        return PCOW_OK;
    (void)pcow_abort_uploads(storage, to, NULL);
    PCOW_TRY(pcow_s3_head(storage, to, &copy, error));
    const bool is_copied = copy.token.text[0] && strcmp(copy.token.text, original.token.text) == 0;
    return is_copied ? pcow_s3_discard_seen(storage, from, &original, error) : PCOW_OK;
}
