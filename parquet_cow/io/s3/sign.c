#include "io/s3/sign.h"

#include <nettle/base16.h>
#include <nettle/base64.h>
#include <nettle/hmac.h>
#include <nettle/md5.h>
#include <nettle/sha2.h>
#include <nettle/version.h>

#include "base/buffer.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

#if NETTLE_VERSION_MAJOR < 4
#define FINISH(function, state, digest) function(state, sizeof digest, digest)
#else
#define FINISH(function, state, digest) function(state, digest)
#endif

typedef struct hex_digest {
    char text[2 * SHA256_DIGEST_SIZE + 1];
} hex_digest;

static hex_digest hex_of(const uint8_t *digest) {
    hex_digest hex = {""};
    base16_encode_update(hex.text, SHA256_DIGEST_SIZE, digest);
    return hex;
}

static hex_digest hash(pcow_bytes data) {
    struct sha256_ctx state;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_init(&state);
    if (data.size > 0)
        sha256_update(&state, data.size, data.data);
    FINISH(sha256_digest, &state, digest);
    return hex_of(digest);
}

/* Blanks count as one space between words, and not at all at either end. */
static void append_words(pcow_buffer *out, const char *value) {
    for (const char *gap = ""; *(value += strspn(value, " \t")); gap = " ") {
        const size_t size = strcspn(value, " \t");
        pcow_buffer_printf(out, "%s%.*s", gap, (int)size, value);
        value += size;
    }
}

static const char *join_names(const pcow_header *headers, pcow_arena *arena) {
    const char *names = "";
    for (; names && headers; headers = headers->next)
        names = pcow_arena_printf(arena, "%s%s%s", names, *names ? ";" : "", headers->name);
    return names ? names : "";
}

static hex_digest hash_request(const pcow_s3_message *message, const pcow_header *headers,
                               const char *names, const char *body_hash, pcow_arena *arena) {
    PCOW_AUTO(pcow_buffer) text = {0};
    pcow_buffer_printf(&text, "%s\n%s\n%s\n", message->method, message->path, message->query);
    for (; headers; headers = headers->next) {
        pcow_buffer_printf(&text, "%s:", headers->name);
        append_words(&text, headers->value);
        pcow_buffer_append_u8(&text, '\n');
    }
    pcow_buffer_printf(&text, "\n%s\n%s", names, body_hash);
    arena->failed |= text.failed;
    return hash(pcow_buffer_bytes(&text));
}

/* Each step is signed with the result of the one before. */
static hex_digest chain(const char *secret, const char *const *steps, size_t count) {
    uint8_t digest[SHA256_DIGEST_SIZE] = {0};
    pcow_bytes key = pcow_bytes_of_text(secret);
    for (size_t i = 0; i < count; i++) {
        struct hmac_sha256_ctx state;
        hmac_sha256_set_key(&state, key.size, key.data);
        hmac_sha256_update(&state, strlen(steps[i]), (const uint8_t *)steps[i]);
        FINISH(hmac_sha256_digest, &state, digest);
        key = pcow_bytes_of(digest, sizeof digest);
    }
    return hex_of(digest);
}

pcow_status pcow_s3_sign(const pcow_s3_message *message, const pcow_credentials *credentials,
                         pcow_arena *arena, pcow_header **headers, pcow_error *error) {
    struct tm utc = {0};
    char moment[32] = "", day[16] = "";
    gmtime_r(&message->time, &utc);
    (void)strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", &utc);
    (void)strftime(day, sizeof day, "%Y%m%d", &utc);

    const hex_digest body = hash(message->body);
    pcow_header_set(arena, headers, "x-amz-content-sha256", body.text);
    pcow_header_set(arena, headers, "x-amz-date", moment);
    pcow_header_set(arena, headers, "x-amz-security-token", credentials->session_token);
    const char *names = join_names(*headers, arena);
    const hex_digest request = hash_request(message, *headers, names, body.text, arena);

    const char *scope = pcow_arena_printf(arena, "%s/%s/s3/aws4_request", day, message->region);
    const char *secret = pcow_arena_printf(arena, "AWS4%s", credentials->secret_access_key);
    PCOW_TRY(pcow_arena_status(arena, error));
    const char *statement =
        pcow_arena_printf(arena, ALGORITHM "\n%s\n%s\n%s", moment, scope, request.text);
    const char *const steps[] = {day, message->region, "s3", "aws4_request", statement};
    PCOW_TRY(pcow_arena_status(arena, error));
    const hex_digest signature = chain(secret, steps, PCOW_COUNT_OF(steps));
    pcow_header_set(arena, headers, "authorization",
                    pcow_arena_printf(arena,
                                      ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                                      credentials->access_key_id, scope, names, signature.text));
    return pcow_arena_status(arena, error);
}

void pcow_s3_add_checksum(pcow_bytes body, pcow_arena *arena, pcow_header **headers) {
    struct md5_ctx state;
    uint8_t digest[MD5_DIGEST_SIZE];
    char text[BASE64_ENCODE_RAW_LENGTH(MD5_DIGEST_SIZE) + 1] = "";
    md5_init(&state);
    if (body.size > 0)
        md5_update(&state, body.size, body.data);
    FINISH(md5_digest, &state, digest);
    base64_encode_raw(text, sizeof digest, digest);
    pcow_header_set(arena, headers, "content-md5", text);
}
