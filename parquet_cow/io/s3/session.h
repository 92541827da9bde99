/* What a pcow_storage has for S3: settings, credentials and idle connections, for any thread. */
#ifndef PCOW_IO_S3_SESSION_H
#define PCOW_IO_S3_SESSION_H

#include "io/backend.h"
#include "io/s3/http.h"

/* Options with nothing left to look for. `endpoint` is NULL for Amazon's; otherwise it has a
 * scheme and no final slash. There are keys, unless it is anonymous or has a callback. */
typedef pcow_storage_options pcow_s3_settings;

/* Fills in what `settings` lacks, with text in `arena`. */
pcow_status pcow_s3_settle(pcow_s3_settings *settings, pcow_arena *arena, pcow_error *error);

typedef struct pcow_s3_session pcow_s3_session;

/* Gives `storage` its session, and makes `backend` that session's. Free it after a failure too. */
pcow_status pcow_s3_session_new(const pcow_storage_options *options, pcow_storage *storage,
                                pcow_backend *backend, pcow_error *error);
void pcow_s3_session_free(pcow_s3_session *session);

/* Settles them at the first call, which comes before all below. They then last, unchanged, as long
 * as the storage. */
pcow_status pcow_storage_settings(pcow_storage *storage, const pcow_s3_settings **settings,
                                  pcow_error *error);

/* Whether both reach the same server; and as the same user. */
bool pcow_storage_is_same_server(const pcow_storage *a, const pcow_storage *b);
bool pcow_storage_is_alike(const pcow_storage *a, const pcow_storage *b);

/* Copies the credentials that are good now. */
pcow_status pcow_storage_credentials(pcow_storage *storage, pcow_arena *arena,
                                     pcow_credentials *credentials, pcow_error *error);

/* Has the callback asked again. False if there is none. */
bool pcow_storage_expire_credentials(pcow_storage *storage);

/* As pcow_http_exchange, on an idle connection if there is one. */
pcow_status pcow_storage_exchange(pcow_storage *storage, const pcow_http_request *request,
                                  pcow_arena *arena, pcow_http_reply *reply, pcow_error *error);

#endif
