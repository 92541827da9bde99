#include "io/s3/session.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_CONNECTIONS = 8, MOST_CONNECTIONS = 64, RENEWAL_MARGIN_SECONDS = 120 };

struct pcow_s3_session {
    pthread_mutex_t lock; /* for all below */
    pcow_s3_settings settings;
    bool is_settled;
    pcow_arena arena;
    pcow_credentials credentials; /* none while `access_key_id` is NULL */
    pcow_arena credentials_arena;
    void *idle[MOST_CONNECTIONS];
    size_t idle_count;
    pid_t process; /* whose connections those are */
};

static const char *keep(pcow_arena *arena, const char *text) {
    return text && *text ? pcow_arena_string(arena, text) : NULL;
}

pcow_status pcow_s3_session_new(const pcow_storage_options *options, pcow_storage *storage,
                                pcow_backend *backend, pcow_error *error) {
    *backend = pcow_s3_backend;
    backend->calls.context = storage;
    backend->calls.requests_at_once =
        PCOW_MIN(options->connections ? options->connections : DEFAULT_CONNECTIONS,
                 (size_t)MOST_CONNECTIONS);
    pcow_s3_session *session = storage->session = calloc(1, sizeof *session);
    PCOW_TRY_MEMORY(session, error);
    pthread_mutex_init(&session->lock, NULL);
    pcow_s3_settings *s = &session->settings;
    *s = *options;
    if ((unsigned)s->addressing > PCOW_ADDRESSING_HOST)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "%d is no way of addressing a bucket",
                         (int)s->addressing);
    const char **texts[] = {
        &s->endpoint,      &s->region,  &s->profile,    &s->access_key_id, &s->secret_access_key,
        &s->session_token, &s->ca_file, &s->encryption, &s->kms_key_id,    &s->kms_bucket_key};
    for (size_t i = 0; i < PCOW_COUNT_OF(texts); i++)
        *texts[i] = keep(&session->arena, *texts[i]);
    return pcow_arena_status(&session->arena, error);
}

/* After a fork the connections are the parent's: even closing them would write to them. */
static void disown_inherited(pcow_s3_session *session) {
    if (session->process != getpid())
        session->idle_count = 0;
    session->process = getpid();
}

void pcow_s3_session_free(pcow_s3_session *session) {
    if (!session)
        return;
    disown_inherited(session);
    for (size_t i = 0; i < session->idle_count; i++)
        pcow_http_disconnect(session->idle[i]);
    pthread_mutex_destroy(&session->lock);
    pcow_arena_free(&session->credentials_arena);
    pcow_arena_free(&session->arena);
    free(session);
}

static pcow_status settle(pcow_s3_session *session, pcow_error *error) {
    pcow_s3_settings settled = session->settings;
    PCOW_TRY(pcow_http_start(error));
    PCOW_TRY(pcow_s3_settle(&settled, &session->arena, error));
    session->settings = settled;
    if (!settled.credentials)
        session->credentials =
            (pcow_credentials){0, settled.access_key_id, settled.secret_access_key,
                               .session_token = settled.session_token};
    session->is_settled = true;
    return PCOW_OK;
}

pcow_status pcow_storage_settings(pcow_storage *storage, const pcow_s3_settings **settings,
                                  pcow_error *error) {
    pcow_s3_session *session = storage->session;
    pthread_mutex_lock(&session->lock);
    const pcow_status status = session->is_settled ? PCOW_OK : settle(session, error);
    pthread_mutex_unlock(&session->lock);
    *settings = &session->settings;
    return status;
}

static bool is_same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool pcow_storage_is_same_server(const pcow_storage *a, const pcow_storage *b) {
    return is_same_text(a->session->settings.endpoint, b->session->settings.endpoint);
}

bool pcow_storage_is_alike(const pcow_storage *a, const pcow_storage *b) {
    const pcow_s3_settings *x = &a->session->settings, *y = &b->session->settings;
    return pcow_storage_is_same_server(a, b) && is_same_text(x->access_key_id, y->access_key_id) &&
           x->credentials == y->credentials && x->credentials_context == y->credentials_context;
}

static pcow_status copy_credentials(const pcow_credentials *from, pcow_arena *arena,
                                    pcow_credentials *to, pcow_error *error) {
    const pcow_credentials copy = {sizeof copy, keep(arena, from->access_key_id),
                                   keep(arena, from->secret_access_key),
                                   keep(arena, from->session_token), from->expires};
    PCOW_TRY(pcow_arena_status(arena, error));
    if (!copy.access_key_id || !copy.secret_access_key)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the S3 credentials lack a key or a secret");
    *to = copy;
    return PCOW_OK;
}

static pcow_status renew_credentials(pcow_s3_session *session, pcow_error *error) {
    const pcow_s3_settings *settings = &session->settings;
    const pcow_credentials *old = &session->credentials;
    const bool are_good =
        old->access_key_id && (!old->expires || time(NULL) + RENEWAL_MARGIN_SECONDS < old->expires);
    if (are_good)
        return PCOW_OK;
    pcow_credentials given = PCOW_INIT(pcow_credentials);
    pcow_error heard;
    PCOW_TRY(pcow_callback_status(
        settings->credentials(settings->credentials_context, &given, pcow_callback_prepare(&heard)),
        &heard, error));
    session->credentials.access_key_id = NULL;
    pcow_arena_free(&session->credentials_arena);
    return copy_credentials(&given, &session->credentials_arena, &session->credentials, error);
}

pcow_status pcow_storage_credentials(pcow_storage *storage, pcow_arena *arena,
                                     pcow_credentials *credentials, pcow_error *error) {
    pcow_s3_session *session = storage->session;
    pthread_mutex_lock(&session->lock);
    pcow_status status = renew_credentials(session, error);
    if (status == PCOW_OK)
        status = copy_credentials(&session->credentials, arena, credentials, error);
    pthread_mutex_unlock(&session->lock);
    return status;
}

bool pcow_storage_expire_credentials(pcow_storage *storage) {
    pcow_s3_session *session = storage->session;
    if (!session->settings.credentials)
        return false;
    pthread_mutex_lock(&session->lock);
    session->credentials.access_key_id = NULL;
    pthread_mutex_unlock(&session->lock);
    return true;
}

pcow_status pcow_storage_exchange(pcow_storage *storage, const pcow_http_request *request,
                                  pcow_arena *arena, pcow_http_reply *reply, pcow_error *error) {
    pcow_s3_session *session = storage->session;
    pthread_mutex_lock(&session->lock);
    disown_inherited(session);
    void *connection = session->idle_count ? session->idle[--session->idle_count] : NULL;
    pthread_mutex_unlock(&session->lock);
    const pcow_status status = pcow_http_exchange(&connection, request, arena, reply, error);
    pthread_mutex_lock(&session->lock);
    const bool is_kept = connection && session->idle_count < MOST_CONNECTIONS;
    if (is_kept)
        session->idle[session->idle_count++] = connection;
    pthread_mutex_unlock(&session->lock);
    if (!is_kept)
        pcow_http_disconnect(connection);
    return status;
}
