#include "io/s3/session.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/arguments.h"
#include "base/options.h"
#include "io/s3/http.h"
#include "io/s3/libraries.h"
#include "io/source.h"

enum { MOST_IDLE = 64, RENEWAL_MARGIN_SECONDS = 120 };

struct pcow_storage {
    atomic_size_t references;
    pthread_mutex_t lock; /* for all below */
    pcow_s3_settings settings;
    bool is_settled;
    pcow_arena arena;
    pcow_credentials credentials; /* none while `access_key_id` is NULL */
    pcow_arena credentials_arena;
    void *idle[MOST_IDLE];
    size_t idle_count;
    pid_t process; /* whose connections those are */
};

static const char *keep(pcow_arena *arena, const char *text) {
    return text && *text ? pcow_arena_text(arena, pcow_bytes_of_text(text)) : NULL;
}

static pcow_status keep_options(pcow_storage *storage, const pcow_storage_options *options,
                                pcow_error *error) {
    pcow_s3_settings *s = &storage->settings;
    PCOW_TRY(PCOW_READ_OPTIONS(s, options, error));
    if ((unsigned)s->addressing > PCOW_ADDRESSING_HOST)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "%d is no way of addressing a bucket",
                         (int)s->addressing);
    const char **texts[] = {
        &s->endpoint,      &s->region,  &s->profile,    &s->access_key_id, &s->secret_access_key,
        &s->session_token, &s->ca_file, &s->encryption, &s->kms_key_id,    &s->kms_bucket_key};
    for (size_t i = 0; i < PCOW_COUNT_OF(texts); i++)
        *texts[i] = keep(&storage->arena, *texts[i]);
    return pcow_arena_status(&storage->arena, error);
}

pcow_status pcow_storage_new(const pcow_storage_options *options, pcow_storage **storage,
                             pcow_error *error) {
    PCOW_REQUIRE(storage, error);
    pcow_storage *made = calloc(1, sizeof *made);
    if (!made)
        return PCOW_OUT_OF_MEMORY(error);
    atomic_init(&made->references, 1);
    pthread_mutex_init(&made->lock, NULL);
    const pcow_status status = keep_options(made, options, error);
    if (status == PCOW_OK)
        *storage = made;
    else
        pcow_storage_free(made);
    return status;
}

pcow_status pcow_storage_hold(pcow_storage *storage, pcow_storage **held, pcow_error *error) {
    if (!storage)
        return pcow_storage_new(NULL, held, error);
    storage->references++;
    *held = storage;
    return PCOW_OK;
}

/* After a fork the connections are the parent's: even closing them would write to them. */
static void disown_inherited(pcow_storage *storage) {
    if (storage->process != getpid())
        storage->idle_count = 0;
    storage->process = getpid();
}

void pcow_storage_free(pcow_storage *storage) {
    if (!storage || --storage->references > 0)
        return;
    disown_inherited(storage);
    for (size_t i = 0; i < storage->idle_count; i++)
        pcow_http_disconnect(storage->idle[i]);
    pthread_mutex_destroy(&storage->lock);
    pcow_arena_free(&storage->credentials_arena);
    pcow_arena_free(&storage->arena);
    free(storage);
}

static pcow_status settle(pcow_storage *storage, pcow_error *error) {
    pcow_s3_settings settled = storage->settings;
    PCOW_TRY(pcow_s3_load_libraries(error));
    PCOW_TRY(pcow_s3_settle(&settled, &storage->arena, error));
    storage->settings = settled;
    if (!settled.credentials)
        storage->credentials =
            (pcow_credentials){sizeof(pcow_credentials), settled.access_key_id,
                               settled.secret_access_key, settled.session_token, 0};
    storage->is_settled = true;
    return PCOW_OK;
}

pcow_status pcow_storage_settings(pcow_storage *storage, const pcow_s3_settings **settings,
                                  pcow_error *error) {
    pthread_mutex_lock(&storage->lock);
    const pcow_status status = storage->is_settled ? PCOW_OK : settle(storage, error);
    pthread_mutex_unlock(&storage->lock);
    *settings = &storage->settings;
    return status;
}

static bool is_same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool pcow_storage_is_same_server(const pcow_storage *a, const pcow_storage *b) {
    return is_same_text(a->settings.endpoint, b->settings.endpoint);
}

bool pcow_storage_is_alike(const pcow_storage *a, const pcow_storage *b) {
    const pcow_s3_settings *x = &a->settings, *y = &b->settings;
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

static pcow_status renew_credentials(pcow_storage *storage, pcow_error *error) {
    const pcow_s3_settings *settings = &storage->settings;
    const pcow_credentials *old = &storage->credentials;
    const bool are_good =
        old->access_key_id && (!old->expires || time(NULL) + RENEWAL_MARGIN_SECONDS < old->expires);
    if (are_good)
        return PCOW_OK;
    pcow_credentials given = PCOW_INIT(pcow_credentials);
    pcow_error heard;
    pcow_callback_prepare(&heard);
    PCOW_TRY(pcow_callback_status(
        settings->credentials(settings->credentials_context, &given, &heard), &heard, error));
    storage->credentials.access_key_id = NULL;
    pcow_arena_free(&storage->credentials_arena);
    return copy_credentials(&given, &storage->credentials_arena, &storage->credentials, error);
}

pcow_status pcow_storage_credentials(pcow_storage *storage, pcow_arena *arena,
                                     pcow_credentials *credentials, pcow_error *error) {
    pthread_mutex_lock(&storage->lock);
    pcow_status status = renew_credentials(storage, error);
    if (status == PCOW_OK)
        status = copy_credentials(&storage->credentials, arena, credentials, error);
    pthread_mutex_unlock(&storage->lock);
    return status;
}

bool pcow_storage_expire_credentials(pcow_storage *storage) {
    if (!storage->settings.credentials)
        return false;
    pthread_mutex_lock(&storage->lock);
    storage->credentials.access_key_id = NULL;
    pthread_mutex_unlock(&storage->lock);
    return true;
}

void *pcow_storage_take_connection(pcow_storage *storage) {
    pthread_mutex_lock(&storage->lock);
    disown_inherited(storage);
    void *connection = storage->idle_count ? storage->idle[--storage->idle_count] : NULL;
    pthread_mutex_unlock(&storage->lock);
    return connection;
}

void pcow_storage_return_connection(pcow_storage *storage, void *connection) {
    pthread_mutex_lock(&storage->lock);
    const bool is_kept = connection && storage->idle_count < MOST_IDLE;
    if (is_kept)
        storage->idle[storage->idle_count++] = connection;
    pthread_mutex_unlock(&storage->lock);
    if (!is_kept)
        pcow_http_disconnect(connection);
}

pcow_status pcow_storage_for(pcow_storage *storage, size_t count, pcow_task_fn task, void *context,
                             pcow_error *error) {
    if (count == 0)
        return PCOW_OK;
    const pcow_s3_settings *settings;
    PCOW_TRY(pcow_storage_settings(storage, &settings, error));
    pcow_run_options options = PCOW_INIT(pcow_run_options);
    options.threads = PCOW_MIN(count, settings->connections);
    pcow_pool *pool;
    PCOW_TRY(pcow_pool_new(&options, &pool, error));
    const pcow_status status = pcow_pool_for(pool, count, task, context, error);
    pcow_pool_free(pool);
    return status;
}
