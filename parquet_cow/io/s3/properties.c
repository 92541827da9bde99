#include "io/s3/properties.h"

#include <time.h>

#include "io/labels.h"
#include "io/s3/request.h"

#define METADATA "x-amz-meta-"
#define LOCK "x-amz-object-lock-"

/* s3cmd and mc keep a file's owner, mode, times and MD5 as "name:value/name:value". */
static const char *without_stale_fields(const char *fields, pcow_arena *arena) {
    char *copy = pcow_arena_string(arena, fields), *rest = NULL;
    char *kept = PCOW_NEW(arena, char, strlen(fields) + 1), *end = kept;
    if (!copy || !kept)
        return NULL;
    for (char *field = strtok_r(copy, "/", &rest); field; field = strtok_r(NULL, "/", &rest)) {
        const char *name = pcow_arena_text(arena, pcow_bytes_of(field, strcspn(field, ":")));
        if (name && !pcow_label_describes_bytes(name))
            end = stpcpy(stpcpy(end, end == kept ? "" : "/"), field);
    }
    return *kept ? kept : NULL;
}

static const char *kept_metadata(const pcow_header *header, unsigned kept, pcow_arena *arena) {
    const char *name = header->name + strlen(METADATA);
    if (!(kept & PCOW_KEEP_LABELS) || strcmp(header->name, PCOW_S3_CARRIES) == 0)
        return NULL;
    if (kept & PCOW_KEEP_BYTE_LABELS)
        return header->value;
    if (strcmp(name, "s3cmd-attrs") == 0 || strcmp(name, "mc-attrs") == 0)
        return without_stale_fields(header->value, arena);
    return pcow_label_describes_bytes(name) ? NULL : header->value;
}

/* 0 if the reply states none. */
static int event_hold_for(const pcow_header *reply, const char *name) {
    uint64_t count;
    return pcow_s3_number(pcow_header_get(reply, name), &count) ? (int)PCOW_MIN(count, 36500U) : 0;
}

/* S3 refuses a retention that has run out, or that an event hold outlasts. To send a hold that is
 * off would need a permission. */
static bool is_in_force(const pcow_header *reply, const char *name) {
    if (strcmp(name, LOCK "legal-hold") == 0)
        return pcow_header_says(reply, name, "ON");
    const bool awaits_event = pcow_header_says(reply, LOCK "event-hold", "ON");
    if (pcow_starts_with(name, LOCK "event-hold"))
        return awaits_event;
    const char *until = pcow_header_get(reply, LOCK "retain-until-date");
    char now[32] = "";
    struct tm utc = {0};
    gmtime_r(&(time_t){time(NULL) + 5}, &utc);
    if (awaits_event) {
        utc.tm_year += event_hold_for(reply, LOCK "event-hold-duration-years");
        utc.tm_mday += event_hold_for(reply, LOCK "event-hold-duration-days");
        (void)timegm(&utc);
    }
    (void)strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%S", &utc);
    if (strcmp(name, LOCK "mode") == 0 && awaits_event)
        return true;
    return (strcmp(name, LOCK "mode") == 0 || strcmp(name, LOCK "retain-until-date") == 0) &&
           until && strcmp(until, now) > 0;
}

/* 0 for a header that no object takes over. */
static unsigned kind_of(const pcow_header *reply, const pcow_header *header) {
    static const char *const LABELS[] = {"content-type",     "content-disposition",
                                         "content-language", "cache-control",
                                         "expires",          "x-amz-website-redirect-location"};
    if (pcow_starts_with(header->name, PCOW_S3_ENCRYPTION))
        return PCOW_KEEP_ENCRYPTION;
    if (pcow_starts_with(header->name, LOCK))
        return is_in_force(reply, header->name) ? PCOW_KEEP_LOCK : 0;
    if (strcmp(header->name, "x-amz-storage-class") == 0)
        return strcmp(header->value, "GLACIER") == 0 || strstr(header->value, "ARCHIVE")
                   ? PCOW_KEEP_ARCHIVE
                   : PCOW_KEEP_CLASS;
    for (size_t i = 0; i < PCOW_COUNT_OF(LABELS); i++)
        if (strcmp(header->name, LABELS[i]) == 0)
            return PCOW_KEEP_LABELS;
    return 0;
}

void pcow_s3_keep_properties(const pcow_header *reply, unsigned kept, pcow_arena *arena,
                             pcow_header **properties) {
    for (const pcow_header *header = reply; header; header = header->next)
        if (pcow_starts_with(header->name, METADATA))
            pcow_header_set(arena, properties, header->name, kept_metadata(header, kept, arena));
        else if (kind_of(reply, header) & kept)
            pcow_header_set(arena, properties, header->name, header->value);
}
