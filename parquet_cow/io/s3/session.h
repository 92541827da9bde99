/* What a pcow_storage has for S3: settings, credentials and idle connections, for any thread. */
#ifndef PCOW_IO_S3_SESSION_H
#define PCOW_IO_S3_SESSION_H

#include "io/backend.h"
#include "io/s3/settings.h"

typedef struct pcow_s3_session pcow_s3_session;

/* Free it after a failure too. NULL is allowed there. */
pcow_status pcow_s3_session_new(const pcow_storage_options *options, pcow_s3_session **session,
                                pcow_error *error);
void pcow_s3_session_free(pcow_s3_session *session);

/* Settles them at the first call. They then last, unchanged, as long as the storage. */
pcow_status pcow_storage_settings(pcow_storage *storage, const pcow_s3_settings **settings,
                                  pcow_error *error);

/* Whether both reach the same server; and as the same user. After pcow_storage_settings of both. */
bool pcow_storage_is_same_server(const pcow_storage *a, const pcow_storage *b);
bool pcow_storage_is_alike(const pcow_storage *a, const pcow_storage *b);

/* Copies the credentials that are good now. After pcow_storage_settings. */
pcow_status pcow_storage_credentials(pcow_storage *storage, pcow_arena *arena,
                                     pcow_credentials *credentials, pcow_error *error);

/* Has the callback asked again. False if there is none. */
bool pcow_storage_expire_credentials(pcow_storage *storage);

/* An idle connection of http.h, or NULL. */
void *pcow_storage_take_connection(pcow_storage *storage);
void pcow_storage_return_connection(pcow_storage *storage, void *connection);

#endif
