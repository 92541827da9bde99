/* Where files are. Wherever a call takes a path, "s3://bucket/key" names an object, or the objects
 * below a prefix. The key is taken as it stands, with no percent-decoding. Any other URL needs your
 * own pcow_storage_calls, or is PCOW_UNSUPPORTED. No file is written under the name of a prefix:
 * that is PCOW_INVALID_ARGUMENT.
 *
 * By default S3's settings come from the AWS_* variables and the shared files. To give your own,
 * make a pcow_storage and name it in pcow_run_options. docs/scale.md has the rules in full. */
#ifndef PCOW_STORAGE_H
#define PCOW_STORAGE_H

#include "parquet_cow/io.h"

/* An entry of a listing. It lasts until the callback returns. */
typedef struct pcow_object {
    size_t struct_size;
    const char *path; /* a folder's ends with a slash */
    uint64_t size;
    /* Its version: opaque text, which changes when the content does. "" for a
     * folder, and for the marker of a delete. */
    const char *etag;
    const char *version_id; /* by which a storage keeps old content, or an upload's id; or NULL */
    bool is_latest;         /* the marker of a delete that hides the other old versions */
} pcow_object;

/* Called on the thread that made the call, which a failure ends. */
typedef pcow_status (*pcow_object_fn)(void *context, const pcow_object *object, pcow_error *error);

/* These values never change. */
typedef enum pcow_listed {
    PCOW_LIST_FILES = 0,
    PCOW_LIST_OLD_VERSIONS = 1, /* what is kept of replaced and removed files */
    PCOW_LIST_UPLOADS = 2       /* writes that are neither published nor closed */
} pcow_listed;

typedef struct pcow_query {
    size_t struct_size;
    pcow_listed what;
    const char *prefix; /* how the paths start */
    bool is_shallow;    /* those with a further slash come as one folder */
    size_t enough;      /* it may stop once there are this many; 0 for all */
    bool *is_denied;    /* optional: to be denied sets it, and is then no failure */
} pcow_query;

typedef struct pcow_new_file {
    size_t struct_size;
    const char *path;
    const char *expected;      /* the version that it must replace; "" for none, NULL for any */
    const pcow_source *origin; /* optional: what it is made from, and takes its access from */
    const char *like;          /* optional: the file to take after, if there is no such origin */
} pcow_new_file;

#define PCOW_UNKNOWN_SIZE UINT64_MAX

/* A storage. The disk and S3 are one each, and you may add your own, for "SCHEME://bucket/key". Any
 * thread may call it, and several at once. Without one of the first three it is refused; without
 * another, only the work that needs that one is. A version that does not hold is PCOW_CONFLICT. */
typedef struct pcow_storage_calls {
    size_t struct_size;
    const char *scheme;      /* without its "://" */
    void *context;           /* must outlast the pcow_storage, and all that was opened with it */
    uint64_t request_cost;   /* for its sources, as in io.h */
    size_t requests_at_once; /* the threads that may wait for it together; 0 means 1 */

    /* Fills `source`, with its size and version; once that has been replaced, a read is
     * PCOW_CONFLICT. `size` is what a listing said, or PCOW_UNKNOWN_SIZE. If it fails for want of
     * the file, it sets `is_missing`. `path` outlasts the source. */
    pcow_status (*open)(void *context, const char *path, uint64_t size, pcow_source *source,
                        bool *is_missing, pcow_error *error);
    /* Tells of the file, if there is one. */
    pcow_status (*stat)(void *context, const char *path, pcow_object_fn on_object, void *listener,
                        pcow_error *error);
    /* In any order. Only a storage with `purge` is asked for more than files. */
    pcow_status (*list)(void *context, const pcow_query *query, pcow_object_fn on_object,
                        void *listener, pcow_error *error);

    /* Fills `sink`, whose context is the `writing` of the next three. `file` lasts until `close`,
     * which follows whenever that context was set. */
    pcow_status (*create)(void *context, const pcow_new_file *file, pcow_sink *sink,
                          pcow_error *error);
    /* Optional, after the last byte: from now on it is listed as an upload, which can be purged. */
    pcow_status (*announce)(void *writing, pcow_error *error);
    /* The file appears, whole and durable, if the expected version still holds. */
    pcow_status (*publish)(void *writing, pcow_error *error);
    /* Leaves nothing of a file that was not published. */
    void (*close)(void *writing);

    /* An atomic rename, which keeps the version. `expected` is for `to`, as in a pcow_new_file.
     * Without it a file is copied, and then removed. */
    pcow_status (*rename)(void *context, const char *from, const char *to, const char *expected,
                          pcow_error *error);
    /* `expected` is a version, or NULL. What is gone already is no failure, here and next. */
    pcow_status (*remove)(void *context, const char *path, const char *expected, pcow_error *error);
    /* Removes an old version or an upload for good. */
    pcow_status (*purge)(void *context, pcow_listed what, const char *path, const char *id,
                         pcow_error *error);

    /* Does not wait, but leaves `lock` NULL while another has it. While it is held, listings show a
     * file at `path`. A holder that dies must not keep it for ever. */
    pcow_status (*lock)(void *context, const char *path, void **lock, pcow_error *error);
    /* For a lock that can be lost: PCOW_CONFLICT if it has been. The storage then also needs
     * `announce` and `purge`, by which the next holder stops the writes that are on their way. */
    pcow_status (*confirm)(void *lock, pcow_error *error);
    void (*unlock)(void *lock);
} pcow_storage_calls;

typedef struct pcow_credentials {
    size_t struct_size;
    const char *access_key_id;
    const char *secret_access_key;
    const char *session_token; /* optional */
    int64_t expires;           /* in seconds since 1970; 0 for never */
} pcow_credentials;

/* Fills `credentials`, whose text must last until the next call. It is called before the first
 * request, shortly before they expire, and when the server says that they have: on any thread, but
 * on one at a time. */
typedef pcow_status (*pcow_credentials_fn)(void *context, pcow_credentials *credentials,
                                           pcow_error *error);

/* These values never change. */
typedef enum pcow_addressing {
    PCOW_ADDRESSING_AUTO = 0, /* the bucket goes in the path if there is an endpoint */
    PCOW_ADDRESSING_PATH = 1,
    PCOW_ADDRESSING_HOST = 2
} pcow_addressing;

/* The text is copied. What is NULL or 0 is looked for in the environment. */
typedef struct pcow_storage_options {
    size_t struct_size;
    const char *endpoint; /* such as "https://storage.example:9000"; the default is Amazon's */
    const char *region;
    const char *profile; /* of the shared files */
    const char *access_key_id;
    const char *secret_access_key;
    const char *session_token;
    pcow_credentials_fn credentials; /* in place of the three above */
    void *credentials_context;
    const char *ca_file; /* the certificates to trust, in place of the system's */
    size_t attempts;     /* at each request; default 8 */
    size_t connections;  /* that one read or write uses at once; default 8 */
    pcow_addressing addressing;
    bool anonymous; /* sign nothing */
    /* How the server is to encrypt what is written, in S3's own words. With no `encryption`, an
     * object is encrypted as the one that it is made from, or else as the bucket says. */
    const char *encryption; /* "AES256", "aws:kms" or "aws:kms:dsse" */
    const char *kms_key_id;
    const char *kms_bucket_key; /* "true" or "false" */
    /* Your own storages, which are copied. One for the scheme "s3" takes the place of ours. */
    const pcow_storage_calls *const *own;
    size_t own_count;
} pcow_storage_options;

/* Holds settings and open connections, and may be shared between threads. It looks at neither the
 * environment nor the network before the first s3:// path. */
PCOW_API pcow_status pcow_storage_new(const pcow_storage_options *options, pcow_storage **storage,
                                      pcow_error *error);

/* Files, datasets and indexes that use it keep it alive, and may go on calling its callback. NULL
 * is allowed. */
PCOW_API void pcow_storage_free(pcow_storage *storage);

/* The calls below take local paths too, and a NULL `storage` for the defaults. */

/* Opens a file as a source, declared with PCOW_INIT, for pcow_file_open_source; or else call its
 * `close`. It borrows `path` as its name. Once an object has been replaced, reading more of it is
 * PCOW_CONFLICT. */
PCOW_API pcow_status pcow_storage_open(pcow_storage *storage, const char *path, pcow_source *source,
                                       pcow_error *error);

/* Writes a small file that appears whole or not at all, such as an entry of a table's log.
 * PCOW_CONFLICT if `path` exists. After PCOW_COMMIT_UNKNOWN it may have been written. */
PCOW_API pcow_status pcow_storage_create(pcow_storage *storage, const char *path, const void *data,
                                         size_t size, pcow_error *error);

/* The next three are for what belongs to a table but is not made from one of its files. `like` is a
 * file or a directory of the table; NULL leaves all to the umask or the bucket. On a disk, the same
 * users may then read `path`, or only you if `like` is in S3. In the bucket of `like`, an object
 * gets its grants and encryption. PCOW_CONFLICT if a local `like` is gone. */

PCOW_API pcow_status pcow_storage_create_like(pcow_storage *storage, const char *path,
                                              const char *like, const void *data, size_t size,
                                              pcow_error *error);

/* With its missing parents. One that exists is left as it is. Only a disk has any to make. */
PCOW_API pcow_status pcow_storage_make_directory(const char *path, const char *like,
                                                 pcow_error *error);

/* For a local file that another library has just written. Anything else is left as it is. */
PCOW_API pcow_status pcow_storage_take_after(const char *path, const char *like, pcow_error *error);

/* A file that does not exist is no failure. */
PCOW_API pcow_status pcow_storage_remove(pcow_storage *storage, const char *path,
                                         pcow_error *error);

/* Removes an empty directory, or the empty object that stands for one. `is_gone` tells whether
 * nothing is left there. */
PCOW_API pcow_status pcow_storage_remove_directory(pcow_storage *storage, const char *path,
                                                   bool *is_gone, pcow_error *error);

/* Gives a file another name, in place of any file of that name. Both are in one storage. In S3
 * this is a copy and then a removal. After PCOW_COMMIT_UNKNOWN it may have the new name. */
PCOW_API pcow_status pcow_storage_move(pcow_storage *storage, const char *from, const char *to,
                                       pcow_error *error);

/* Tells of the file at `path`, or of the folder if that ends with a slash; or else of nothing. */
PCOW_API pcow_status pcow_storage_stat(pcow_storage *storage, const char *path,
                                       pcow_object_fn on_object, void *context, pcow_error *error);

/* Tells of the files whose paths start with `prefix`. If `is_shallow`, those with a further slash
 * come as one folder. Symbolic links are followed. */
PCOW_API pcow_status pcow_storage_list(pcow_storage *storage, const char *prefix, bool is_shallow,
                                       pcow_object_fn on_object, void *context, pcow_error *error);

/* Tells of what a versioned bucket keeps of replaced and deleted objects, at `path` and below it:
 * each version with content, and each other whose key names a partition. A local path has none. */
PCOW_API pcow_status pcow_storage_old_versions(pcow_storage *storage, const char *path,
                                               pcow_object_fn on_object, void *context,
                                               pcow_error *error);

/* Removes for good all old versions and markers of deletes, at `path` and below it. After a
 * failure some may be gone: call it again. A local path has none. */
PCOW_API pcow_status pcow_storage_purge(pcow_storage *storage, const char *path, pcow_error *error);

#endif
