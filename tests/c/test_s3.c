/* What S3 requests would be, with no network: URLs, signatures, parts, and merged reads. */
#include <stdlib.h>

#include "io/remote.h"
#include "io/s3/sign.h"
#include "io/s3/upload.h"
#include "io/source.h"
#include "support/check.h"

#define MIB ((uint64_t)1 << 20)

static void check_url(pcow_s3_settings settings, const char *path, const char *expected) {
    pcow_error error;
    pcow_arena arena = {0};
    pcow_s3_name name;
    pcow_s3_address address;
    settings.anonymous = true;
    assert_ok(pcow_s3_settle(&settings, &arena, &error));
    assert_ok(pcow_s3_split(path, &name, &error));
    assert_ok(pcow_s3_locate(&settings, name, &arena, &address, &error));
    assert_string_equal(
        pcow_arena_printf(&arena, "%s%s%s", address.scheme, address.host, address.path), expected);
    pcow_arena_free(&arena);
}

static void a_path_becomes_the_url_that_the_settings_ask_for(void **state) {
    (void)state;
    assert_int_equal(clearenv(), 0);
    check_url((pcow_s3_settings){0}, "s3://lake/a b/d=é+%",
              "https://lake.s3.us-east-1.amazonaws.com/a%20b/d%3D%C3%A9%2B%25");
    check_url((pcow_s3_settings){.region = "eu-west-3"}, "s3://my.lake/k",
              "https://s3.eu-west-3.amazonaws.com/my.lake/k");
    check_url((pcow_s3_settings){.region = "cn-north-1"}, "s3://lake",
              "https://lake.s3.cn-north-1.amazonaws.com.cn/");
    check_url((pcow_s3_settings){.endpoint = "store.invalid:9000/base/"}, "s3://lake/k",
              "https://store.invalid:9000/base/lake/k");
    check_url(
        (pcow_s3_settings){.endpoint = "http://store.invalid", .addressing = PCOW_ADDRESSING_HOST},
        "s3://lake/k", "http://lake.store.invalid/k");

    setenv("AWS_DEFAULT_REGION", "us-west-2", 1);
    check_url((pcow_s3_settings){0}, "s3://lake/k", "https://lake.s3.us-west-2.amazonaws.com/k");
    setenv("AWS_ENDPOINT_URL", "http://any.invalid", 1);
    setenv("AWS_ENDPOINT_URL_S3", "http://s3.invalid", 1);
    check_url((pcow_s3_settings){0}, "s3://lake/k", "http://s3.invalid/lake/k");
    check_url((pcow_s3_settings){.endpoint = "http://own.invalid"}, "s3://lake/k",
              "http://own.invalid/lake/k");
}

static const char *signature_of(const char *path, const char *query, const char *range,
                                pcow_arena *arena) {
    pcow_error error;
    const pcow_credentials keys = {.access_key_id = "AKIAIOSFODNN7EXAMPLE",
                                   .secret_access_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"};
    const pcow_s3_message message = {"GET", path, query, {0}, "us-east-1", 1369353600};
    pcow_header *headers = NULL;
    pcow_header_set(arena, &headers, "Range", range);
    pcow_header_set(arena, &headers, "Host", "examplebucket.s3.amazonaws.com");
    assert_ok(pcow_s3_sign(&message, &keys, arena, &headers, &error));
    return strrchr(pcow_header_get(headers, "authorization"), '=') + 1;
}

static void signatures_are_those_of_the_examples_in_the_s3_reference(void **state) {
    (void)state;
    pcow_arena arena = {0};
    assert_string_equal(signature_of("/test.txt", "", "bytes=0-9", &arena),
                        "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
    assert_string_equal(signature_of("/", "max-keys=2&prefix=J", NULL, &arena),
                        "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
    pcow_arena_free(&arena);
}

static void a_copy_of_any_size_keeps_to_the_limits_on_parts(void **state) {
    (void)state;
    for (size_t before = 0; before < 9000; before += 999)
        for (uint64_t size = pcow_s3_least_part(before); size < 2 * MIB * MIB; size += size / 3) {
            size_t count = before;
            for (uint64_t left = size, part; left > 0; left -= part) {
                part = pcow_s3_copied_part(count++, left);
                assert_in_range(part, 5 * MIB, PCOW_MIN(left, 5120 * MIB));
            }
            assert_true(count <= 10000);
        }
    uint64_t least = 0;
    for (size_t count = 0; count < 10000; count++)
        least += pcow_s3_least_part(count);
    assert_true(least > 48 * MIB * MIB / 10);
}

/* A file whose byte at each offset is that offset modulo 251. */
typedef struct far_file {
    size_t requests;
    uint64_t bytes;
    bool is_down;
} far_file;

static pcow_status fetch(void *context, const pcow_byte_span *spans, uint8_t *const *into,
                         size_t count, pcow_error *error) {
    far_file *file = context;
    if (file->is_down)
        return PCOW_FAIL(error, PCOW_IO_ERROR, "down");
    for (size_t i = 0; i < count; i++) {
        file->requests++;
        file->bytes += spans[i].size;
        for (uint64_t at = 0; at < spans[i].size; at++)
            into[i][at] = (uint8_t)((spans[i].offset + at) % 251);
    }
    return PCOW_OK;
}

static void check_read(const pcow_source *cache, uint64_t offset) {
    pcow_error error;
    uint8_t bytes[1000];
    assert_ok(pcow_source_read(cache, offset, sizeof bytes, bytes, &error));
    for (size_t i = 0; i < sizeof bytes; i += 37)
        assert_int_equal(bytes[i], (offset + i) % 251);
}

static void reads_are_merged_and_never_fetch_much_more_than_they_need(void **state) {
    (void)state;
    pcow_error error;
    far_file file = {0};
    pcow_source source = {sizeof source,     &file, "far", 400 * MIB, .request_cost = 128 << 10,
                          .read_many = fetch};
    const pcow_source *cache = &source;
    assert_ok(pcow_source_wrap(&source, &error));
    assert_int_equal(file.bytes, PCOW_TAIL_FETCH);
    file = (far_file){0};
    for (uint64_t at = 0; at < 4 * MIB; at += 1000)
        check_read(cache, at);
    assert_in_range(file.requests, 1, 10);
    assert_in_range(file.bytes, 4 * MIB, 8 * MIB);

    file = (far_file){0};
    const pcow_byte_span spans[] = {
        {20 * MIB, 1000}, {20 * MIB + 5000, 1000}, {30 * MIB, 1000}, {UINT64_MAX, 1000}};
    assert_ok(pcow_source_prefetch(cache, spans, PCOW_COUNT_OF(spans), &error));
    for (size_t i = 0; i < 3; i++)
        check_read(cache, spans[i].offset);
    assert_int_equal(file.requests, 2);
    assert_int_equal(file.bytes, 7000);

    file = (far_file){.is_down = true};
    pcow_source_expect(cache, 200 * MIB, UINT64_MAX);
    assert_int_equal(pcow_source_read(cache, 200 * MIB, 1, (uint8_t[1]){0}, &error), PCOW_IO_ERROR);
    file.is_down = false;
    for (uint64_t at = 200 * MIB; at < 400 * MIB; at += MIB / 2)
        check_read(cache, at);
    assert_in_range(file.requests, 1, 7);
    assert_int_equal(file.bytes, 200 * MIB);
    check_read(cache, 0); /* which has made way by now */
    assert_true(file.bytes > 200 * MIB);
    pcow_source_close(&source);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_becomes_the_url_that_the_settings_ask_for),
        cmocka_unit_test(signatures_are_those_of_the_examples_in_the_s3_reference),
        cmocka_unit_test(a_copy_of_any_size_keeps_to_the_limits_on_parts),
        cmocka_unit_test(reads_are_merged_and_never_fetch_much_more_than_they_need),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
