/* Listings of objects, of their versions and of unfinished uploads, through all their pages. */
#include "io/s3/calls.h"

/* A listing goes on from up to two markers, each named in the reply and in the next request. */
typedef struct kind {
    const char *selector;
    const char *result;
    const char *item;
    const char *id;
    const char *next[2];
    const char *marker[2];
} kind;

static const kind KINDS[] = {
    [PCOW_LIST_FILES] = {"list-type",
                         "ListBucketResult",
                         "Contents",
                         "",
                         {"", "NextContinuationToken"},
                         {"", "continuation-token"}},
    [PCOW_LIST_OLD_VERSIONS] = {"versions",
                                "ListVersionsResult",
                                "Version",
                                "VersionId",
                                {"NextKeyMarker", "NextVersionIdMarker"},
                                {"key-marker", "version-id-marker"}},
    [PCOW_LIST_UPLOADS] = {"uploads",
                           "ListMultipartUploadsResult",
                           "Upload",
                           "UploadId",
                           {"NextKeyMarker", "NextUploadIdMarker"},
                           {"key-marker", "upload-id-marker"}},
};

typedef struct lister {
    const pcow_query *query;
    const kind *kind;
    const char *bucket; /* s3://bucket/ */
    const char *prefix; /* of the keys */
    pcow_object_fn on_object;
    void *listener;
    size_t count;
    pcow_arena *arena; /* outlasts the pages */
} lister;

/* `previous` is the page before, or NULL. */
static const char *query_after(lister *l, const pcow_xml *previous) {
    pcow_arena *arena = l->arena;
    pcow_header *sorted = NULL;
    pcow_header_set(arena, &sorted, l->kind->selector,
                    l->query->what == PCOW_LIST_FILES ? "2" : "");
    pcow_header_set(arena, &sorted, "encoding-type", "url");
    pcow_header_set(arena, &sorted, "prefix", l->prefix);
    pcow_header_set(arena, &sorted, "delimiter", l->query->is_shallow ? "/" : NULL);
    if (l->query->enough && l->query->what != PCOW_LIST_UPLOADS)
        pcow_header_set(arena, &sorted, "max-keys",
                        pcow_arena_printf(arena, "%zu", l->query->enough));
    for (size_t i = 0; i < 2; i++) {
        char *marker = pcow_xml_text(previous, l->kind->next[i]);
        if (marker && i == 0 && pcow_xml_says(previous, "EncodingType", "url"))
            pcow_s3_decode(marker);
        pcow_header_set(arena, &sorted, l->kind->marker[i], marker && *marker ? marker : NULL);
    }
    const char *text = "";
    for (; text && sorted; sorted = sorted->next)
        text = pcow_arena_printf(arena, "%s%s%s=%s", text, *text ? "&" : "", sorted->name,
                                 pcow_s3_encode(arena, sorted->value, ""));
    return text;
}

static pcow_status add_entry(lister *l, const pcow_xml *item, bool is_encoded, pcow_error *error) {
    const char *place = l->query->prefix;
    const bool is_folder = strcmp(item->name, "CommonPrefixes") == 0;
    const bool is_item = strcmp(item->name, l->kind->item) == 0;
    const bool is_marker = strcmp(item->name, "DeleteMarker") == 0;
    if (!is_folder && !is_item && !is_marker)
        return PCOW_OK;
    char *key = pcow_xml_text(item, is_folder ? "Prefix" : "Key");
    if (key && is_encoded)
        pcow_s3_decode(key);
    if (!key || strncmp(key, l->prefix, strlen(l->prefix)) != 0)
        return pcow_s3_bad_reply(place, "a key below the prefix", error);

    pcow_etag etag = {""};
    pcow_object object = {sizeof object, pcow_arena_printf(l->arena, "%s%s", l->bucket, key),
                          .etag = etag.text, .is_latest = pcow_xml_says(item, "IsLatest", "true")};
    PCOW_TRY(pcow_arena_status(l->arena, error));
    if (*l->kind->id && !is_folder) {
        object.version_id = pcow_xml_text(item, l->kind->id);
        if (!object.version_id || !*object.version_id)
            return pcow_s3_bad_reply(place, l->kind->id, error);
    }
    if (is_item && l->query->what != PCOW_LIST_UPLOADS) {
        if (!pcow_s3_number(pcow_xml_text(item, "Size"), &object.size))
            return pcow_s3_bad_reply(place, "an object's size", error);
        /* Some servers give none for the empty object that stands for a folder. */
        if (object.size > 0 || !pcow_xml_says(item, "ETag", ""))
            PCOW_TRY(pcow_etag_read(pcow_xml_text(item, "ETag"), place, &etag, error));
    }
    l->count++;
    return object.is_latest && !is_marker ? PCOW_OK : l->on_object(l->listener, &object, error);
}

/* Sets `query` to that of the next page, or to NULL. */
static pcow_status read_page(pcow_storage *storage, lister *l, const char **query,
                             pcow_error *error) {
    PCOW_AUTO(pcow_s3_client) client = {.storage = storage};
    pcow_s3_request request = {
        "list", "GET", l->bucket, *query, .result = l->kind->result, .is_listing = true};
    *query = NULL;
    const pcow_status status = pcow_s3_send(&client, &request, error);
    if (l->query->is_denied && strcmp(request.code, "AccessDenied") == 0) {
        *l->query->is_denied = true;
        return PCOW_OK;
    }
    PCOW_TRY(status);
    const pcow_xml *page = request.xml;
    const bool is_encoded = pcow_xml_says(page, "EncodingType", "url");
    for (const pcow_xml *item = page->first_child; item; item = item->next)
        PCOW_TRY(add_entry(l, item, is_encoded, error));
    if (!pcow_xml_says(page, "IsTruncated", "true") ||
        (l->query->enough && l->count >= l->query->enough))
        return PCOW_OK;
    *query = query_after(l, page);
    PCOW_TRY(pcow_arena_status(l->arena, error));
    const bool has_marker =
        pcow_xml_text(page, l->kind->next[0]) || pcow_xml_text(page, l->kind->next[1]);
    if (!has_marker || strcmp(*query, request.query) == 0)
        return pcow_s3_bad_reply(l->query->prefix, "the place of the next page", error);
    return PCOW_OK;
}

pcow_status pcow_s3_list(void *storage, const pcow_query *query, pcow_object_fn on_object,
                         void *listener, pcow_error *error) {
    pcow_s3_name name;
    PCOW_TRY(pcow_s3_split(query->prefix, &name, error));
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *bucket = pcow_arena_printf(&arena, PCOW_S3_SCHEME "%.*s/", (int)name.bucket.size,
                                           (const char *)name.bucket.data);
    lister l = {query, &KINDS[query->what], bucket, name.key, on_object, listener, 0, &arena};
    const char *next = query_after(&l, NULL);
    PCOW_TRY(pcow_arena_status(&arena, error));
    while (next)
        PCOW_TRY(read_page(storage, &l, &next, error));
    return PCOW_OK;
}

/* MinIO takes a prefix for a whole key. With none it lists, on one page, the uploads of every
 * bucket. So the folder is looked for there, and each hit confirmed. */
pcow_status pcow_s3_find_uploads(pcow_storage *storage, const char *folder, pcow_arena *arena,
                                 pcow_buffer *uploads, pcow_error *error) {
    const size_t scheme = strlen(PCOW_S3_SCHEME);
    const pcow_bytes bucket = pcow_bytes_of(folder, scheme + strcspn(folder + scheme, "/") + 1);
    const pcow_query query = {.what = PCOW_LIST_UPLOADS,
                              .prefix = pcow_arena_text(arena, bucket),
                              .enough = 1,
                              .is_denied = &(bool){false}};
    PCOW_AUTO(pcow_buffer) list = {0};
    PCOW_TRY(pcow_list(storage, query, arena, &list, error));
    const char *last = "";
    PCOW_EACH (pcow_entry, one, list) {
        if (pcow_starts_with(one->path, folder) && !pcow_ends_with(one->path, "/") &&
            strcmp(one->path, last) != 0)
            PCOW_TRY(
                pcow_list_history(storage, PCOW_LIST_UPLOADS, one->path, arena, uploads, error));
        last = one->path;
    }
    return PCOW_OK;
}
