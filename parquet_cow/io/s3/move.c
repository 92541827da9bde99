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
    pcow_s3_client *client;
    pcow_relocation order;
    pcow_s3_object object; /* that is moved */
    uint64_t *part_sizes;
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
    PCOW_AUTO(pcow_s3_client) client = {.storage = m->client->storage};
    const char *query = pcow_arena_printf(&client.arena, "partNumber=%zu", index + 1);
    pcow_s3_object part;
    const pcow_status status = pcow_s3_head(&client, m->order.from, query, &part, error);
    m->part_sizes[index] = part.size;
    return status;
}

/* A server that cannot tell the parts gets even ones, and the copy another ETag. */
static size_t measure_parts(mover *m, size_t count) {
    uint64_t total = 0;
    if (count > 1 && pcow_for_requests(m->client->storage, m->order.from, count, measure_part, m,
                                       NULL) == PCOW_OK)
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
    m->part_sizes = PCOW_NEW(&m->client->arena, uint64_t, PCOW_S3_MOST_PARTS);
    PCOW_TRY_MEMORY(m->part_sizes, error);
    if (m->object.size / PCOW_S3_LARGEST_PART >= PCOW_S3_MOST_PARTS)
        return pcow_s3_bad_reply(m->order.from, "a size that an object can have", error);
    const size_t count = measure_parts(m, part_count(&m->object.etag));
    PCOW_AUTO(pcow_s3_upload)
    upload = {m->client, *target, .origin = {m->order.from, m->object.etag.text, m->object.size}};
    for (uint64_t i = 0, offset = 0; i < count; offset += m->part_sizes[i++])
        PCOW_TRY(
            pcow_s3_upload_add_copy(&upload, (pcow_byte_span){offset, m->part_sizes[i]}, error));
    return pcow_s3_upload_complete(&upload, error);
}

/* Not with CopyObject, whose conditions on the target many servers ignore. */
static pcow_status copy_through_memory(mover *m, pcow_s3_target *target, pcow_error *error) {
    PCOW_AUTO(pcow_buffer) bytes = {0};
    PCOW_TRY(pcow_read_file(m->client->storage, m->order.from, &bytes, error));
    return pcow_s3_put(m->client, target, pcow_buffer_bytes(&bytes), error);
}

/* A caller's object may have been given guards after it was written. */
static pcow_status find_properties(mover *m, const pcow_header *replaced, pcow_s3_guards *guards,
                                   pcow_error *error) {
    const pcow_header *head = m->object.headers;
    const char *carried =
        m->order.is_commit ? "tags grants" : pcow_header_get(head, PCOW_S3_CARRIES);
    if (carried && strstr(carried, "tags"))
        PCOW_TRY(pcow_s3_read_tags(guards, m->order.from, error));
    if (carried && strstr(carried, "grants"))
        PCOW_TRY(pcow_s3_read_grants(guards, m->order.from, error));
    if (m->order.is_staged)
        pcow_s3_mark_guards(guards);
    const unsigned kept = PCOW_KEEP_ENCRYPTION | PCOW_KEEP_LABELS | PCOW_KEEP_BYTE_LABELS |
                          (m->order.is_staged ? 0 : PCOW_KEEP_CLASS | PCOW_KEEP_ARCHIVE);
    pcow_s3_keep_properties(head, kept, &m->client->arena, &guards->headers);
    pcow_s3_keep_properties(replaced, PCOW_KEEP_PLACE, &m->client->arena, &guards->headers);
    return pcow_arena_status(&m->client->arena, error);
}

static pcow_status judge(pcow_s3_client *client, const char *path, pcow_condition condition,
                         pcow_s3_object *now, pcow_error *error) {
    PCOW_TRY(pcow_s3_head(client, path, NULL, now, error));
    const pcow_identity identity = pcow_identity_of(path, now->size, now->etag.text);
    return pcow_condition_judge(condition, path, now->exists ? &identity : NULL, error);
}

pcow_status pcow_s3_move(pcow_storage *storage, pcow_relocation order, pcow_error *error) {
    PCOW_AUTO(pcow_s3_client) client = {.storage = storage};
    mover m = {&client, .order = order};
    pcow_s3_object now = {0};
    if (order.condition)
        PCOW_TRY(judge(&client, order.to, *order.condition, &now, error));
    PCOW_TRY(pcow_s3_head(&client, order.from, NULL, &m.object, error));
    if (!m.object.exists)
        return PCOW_FAIL_IN_FILE(error, order.from, PCOW_CONFLICT,
                                 "another writer removed it meanwhile");
    pcow_s3_guards guards = {.client = &client};
    const bool replaces = order.condition && order.condition->original;
    PCOW_TRY(find_properties(&m, replaces ? now.headers : NULL, &guards, error));
    pcow_s3_target target = {order.to,        order.condition ? now.etag.text : NULL,
                             guards.headers,  m.object.token,
                             order.is_commit, .is_staged = order.is_staged};
    const bool is_whole = !order.is_staged && part_count(&m.object.etag) == 0 &&
                          m.object.size < 2 * PCOW_S3_LEAST_PART;
    PCOW_TRY(is_whole || m.object.size == 0 ? copy_through_memory(&m, &target, error)
                                            : copy_parts(&m, &target, error));
    (void)pcow_remove_version(storage, order.from, m.object.etag.text, m.object.version, NULL);
    return PCOW_OK;
}

pcow_status pcow_s3_check_original(pcow_storage *storage, const char *path, pcow_identity original,
                                   pcow_error *error) {
    PCOW_AUTO(pcow_s3_client) client = {.storage = storage};
    pcow_s3_object now;
    PCOW_TRY(judge(&client, path, (pcow_condition){.original = &original}, &now, error));
    return pcow_s3_check_lock_is_kept(&client, path, now.headers, error);
}

pcow_status pcow_s3_settle_move(pcow_storage *storage, const char *from, const char *to,
                                pcow_error *error) {
    PCOW_AUTO(pcow_s3_client) client = {.storage = storage};
    pcow_s3_object original, copy;
    PCOW_TRY(pcow_s3_head(&client, from, NULL, &original, error));
    if (!original.exists)
        return PCOW_OK;
    (void)pcow_abort_uploads(storage, to, NULL);
    PCOW_TRY(pcow_s3_head(&client, to, NULL, &copy, error));
    const bool is_copied = copy.token.text[0] && strcmp(copy.token.text, original.token.text) == 0;
    return is_copied
               ? pcow_remove_version(storage, from, original.etag.text, original.version, error)
               : PCOW_OK;
}
