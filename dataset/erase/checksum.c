#include "dataset/erase/checksum.h"

#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <nettle/version.h>

#include "io/source.h"

enum { BLOCK = 1 << 20 };

pcow_status pcow_checksum_of(const pcow_source *source, pcow_checksum *checksum,
                             pcow_error *error) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    pcow_buffer block = {0};
    pcow_status status = PCOW_OK;
    for (uint64_t at = 0; status == PCOW_OK && at < source->size; at += BLOCK) {
        status =
            pcow_source_load(source, at, PCOW_MIN(source->size - at, (size_t)BLOCK), &block, error);
        if (status == PCOW_OK)
            sha256_update(&hash, block.size, block.data);
    }
    pcow_buffer_free(&block);
    uint8_t digest[SHA256_DIGEST_SIZE];
#if NETTLE_VERSION_MAJOR < 4
    sha256_digest(&hash, sizeof digest, digest);
#else
    sha256_digest(&hash, digest);
#endif
    *checksum = (pcow_checksum){.size = source->size};
    base16_encode_update(checksum->sha256, sizeof digest, digest);
    return status;
}
