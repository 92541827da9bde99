/* Settles each setting: the caller's, else the AWS_* variables', else the shared files'. */
#include "io/s3/session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_ATTEMPTS = 8 };

#define BLANKS " \t\r\n"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

typedef struct finder {
    pcow_arena *arena;
    bool has_profile;
    pcow_header *profile; /* its settings, of which the one read last counts */
} finder;

static char *trim(char *text) {
    text += strspn(text, BLANKS);
    for (size_t size = strlen(text); size > 0 && strchr(BLANKS, text[size - 1]); size--)
        text[size - 1] = 0;
    return text;
}

/* `line` is "[name]" or "[profile name]". */
static bool opens_profile(char *line, const char *name) {
    line[strcspn(line, "]")] = 0;
    char *title = trim(line + 1);
    if (strncmp(title, "profile ", 8) == 0)
        title = trim(title + 8);
    return strcmp(title, name) == 0;
}

static void read_lines(finder *f, FILE *file, const char *name) {
    char *raw = NULL;
    size_t capacity = 0, outer_indent = SIZE_MAX;
    for (bool is_ours = false; getline(&raw, &capacity, file) >= 0;) {
        char *line = trim(raw);
        const size_t indent = (size_t)(line - raw);
        if (*line == '[') {
            is_ours = opens_profile(line, name);
            f->has_profile |= is_ours;
            outer_indent = SIZE_MAX;
        } else if (is_ours && !strchr("#;", *line) && indent <= outer_indent) {
            /* What is indented further belongs to the setting above it. */
            outer_indent = indent;
            const char *key = trim(strsep(&line, "="));
            pcow_header_set(f->arena, &f->profile, key, line ? trim(line) : NULL);
        }
    }
    free(raw);
}

/* A path that is NULL, or names no file that we may read, adds nothing. */
static pcow_status read_shared_file(finder *f, const char *path, const char *name,
                                    pcow_error *error) {
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file && (!path || errno == ENOENT || errno == ENOTDIR || errno == EACCES))
        return PCOW_OK;
    if (file)
        read_lines(f, file, name);
    const pcow_status status = file && feof(file) ? pcow_arena_status(f->arena, error)
                                                  : PCOW_FAIL_ERRNO(error, "cannot read %s", path);
    if (file)
        (void)fclose(file);
    return status;
}

static const char *setting(const finder *f, const char *key) {
    const char *value = pcow_header_get(f->profile, key);
    return value && *value ? value : NULL;
}

static const char *variable(pcow_arena *arena, const char *name) {
    const char *value = getenv(name);
    return value && *value ? pcow_arena_string(arena, value) : NULL;
}

/* `second` may be NULL. */
static const char *find(finder *f, const char *given, const char *first, const char *second,
                        const char *in_profile) {
    const char *value = given ? given : variable(f->arena, first);
    if (!value && second)
        value = variable(f->arena, second);
    return value ? value : setting(f, in_profile);
}

static const char *shared_file(pcow_arena *arena, const char *override, const char *name) {
    const char *path = variable(arena, override), *home = variable(arena, "HOME");
    if (path && home && strncmp(path, "~/", 2) == 0)
        return pcow_arena_printf(arena, "%s%s", home, path + 1);
    return path || !home ? path : pcow_arena_printf(arena, "%s/.aws/%s", home, name);
}

static pcow_status read_profile(finder *f, const char *given, pcow_error *error) {
    const char *name = given ? given : variable(f->arena, "AWS_PROFILE");
    const char *config = shared_file(f->arena, "AWS_CONFIG_FILE", "config");
    const char *keys = shared_file(f->arena, "AWS_SHARED_CREDENTIALS_FILE", "credentials");
    PCOW_TRY(read_shared_file(f, config, name ? name : "default", error));
    PCOW_TRY(read_shared_file(f, keys, name ? name : "default", error));
    if (name && !f->has_profile && strcmp(name, "default") != 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the shared AWS files have no profile \"%s\"", name);
    return PCOW_OK;
}

/* The key, the secret and the token come from one place, never some from each. */
static pcow_status find_keys(finder *f, pcow_s3_settings *s, pcow_error *error) {
    if (s->anonymous || s->credentials)
        return PCOW_OK;
    if (!s->access_key_id && !s->secret_access_key && !s->profile) {
        s->access_key_id = variable(f->arena, "AWS_ACCESS_KEY_ID");
        s->secret_access_key = variable(f->arena, "AWS_SECRET_ACCESS_KEY");
        s->session_token = variable(f->arena, "AWS_SESSION_TOKEN");
    }
    if (!s->access_key_id && !s->secret_access_key) {
        if (setting(f, "role_arn"))
            return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                             "the AWS profile assumes a role, which is not supported: export the "
                             "role's credentials, or give a callback");
        s->access_key_id = setting(f, "aws_access_key_id");
        s->secret_access_key = setting(f, "aws_secret_access_key");
        s->session_token = setting(f, "aws_session_token");
    }
    PCOW_TRY(pcow_arena_status(f->arena, error));
    if (!s->access_key_id || !s->secret_access_key)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "there are no S3 credentials: set AWS_ACCESS_KEY_ID and "
                         "AWS_SECRET_ACCESS_KEY, or put both in ~/.aws/credentials");
    return PCOW_OK;
}

/* The error does not repeat the endpoint, which may hold a password. */
static pcow_status tidy_endpoint(pcow_s3_settings *s, pcow_arena *arena, pcow_error *error) {
    const char *mark = strstr(s->endpoint, "://");
    const char *host = mark ? mark + 3 : s->endpoint;
    const bool is_plain = strncmp(s->endpoint, "http://", 7) == 0;
    size_t size = strspn(host, WORD_CHARACTERS ".:[]/~");
    if ((mark && !is_plain && strncmp(s->endpoint, "https://", 8) != 0) || host[size] ||
        strcspn(host, "/") == 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "the S3 endpoint is not of the form http[s]://host[:port][/path]");
    while (host[size - 1] == '/')
        size--;
    s->endpoint = pcow_arena_printf(arena, "http%s://%.*s", is_plain ? "" : "s", (int)size, host);
    return PCOW_OK;
}

static pcow_status find_attempts(finder *f, pcow_s3_settings *s, pcow_error *error) {
    const char *text = s->attempts ? NULL : find(f, NULL, "AWS_MAX_ATTEMPTS", NULL, "max_attempts");
    if (text) {
        s->attempts = strtoul(text, NULL, 10);
        if (!s->attempts || text[strspn(text, "0123456789")])
            return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                             "AWS_MAX_ATTEMPTS is \"%s\", which is no positive number", text);
    }
    if (!s->attempts)
        s->attempts = DEFAULT_ATTEMPTS;
    return PCOW_OK;
}

/* The variables are those of delta-rs. The three settings come from one place. */
static pcow_status find_encryption(pcow_arena *arena, pcow_s3_settings *s, pcow_error *error) {
    if (!s->encryption && !s->kms_key_id && !s->kms_bucket_key) {
        s->encryption = variable(arena, "AWS_SERVER_SIDE_ENCRYPTION");
        s->kms_key_id = variable(arena, "AWS_SSE_KMS_KEY_ID");
        s->kms_bucket_key = variable(arena, "AWS_SSE_BUCKET_KEY_ENABLED");
    }
    const char *kind = s->encryption ? s->encryption : "";
    const bool is_kms = strcmp(kind, "aws:kms") == 0 || strcmp(kind, "aws:kms:dsse") == 0;
    if (*kind && !is_kms && strcmp(kind, "AES256") != 0)
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "the server-side encryption \"%s\" is not supported: only AES256, "
                         "aws:kms and aws:kms:dsse are",
                         kind);
    if (s->kms_key_id && (!is_kms || s->kms_key_id[strspn(s->kms_key_id, WORD_CHARACTERS ":/.")]))
        return PCOW_FAIL(
            error, PCOW_INVALID_ARGUMENT,
            "a KMS key is an id, an alias or an ARN, and needs the encryption aws:kms");
    if (s->kms_bucket_key && strcmp(s->kms_bucket_key, "true") != 0 &&
        strcmp(s->kms_bucket_key, "false") != 0)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "the use of a bucket key is true or false");
    return PCOW_OK;
}

pcow_status pcow_s3_settle(pcow_s3_settings *s, pcow_arena *arena, pcow_error *error) {
    finder f = {.arena = arena};
    PCOW_TRY(read_profile(&f, s->profile, error));
    s->endpoint = find(&f, s->endpoint, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "endpoint_url");
    if (s->endpoint)
        PCOW_TRY(tidy_endpoint(s, arena, error));
    else if (setting(&f, "services"))
        return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                         "the AWS profile's \"services\" section is not supported: set "
                         "AWS_ENDPOINT_URL_S3");
    s->region = find(&f, s->region, "AWS_REGION", "AWS_DEFAULT_REGION", "region");
    if (!s->region)
        s->region = "us-east-1";
    if (s->region[strspn(s->region, WORD_CHARACTERS)])
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT, "\"%s\" is no S3 region", s->region);
    s->ca_file = find(&f, s->ca_file, "AWS_CA_BUNDLE", NULL, "ca_bundle");
    PCOW_TRY(find_attempts(&f, s, error));
    PCOW_TRY(find_encryption(arena, s, error));
    PCOW_TRY(find_keys(&f, s, error));
    return pcow_arena_status(arena, error);
}
