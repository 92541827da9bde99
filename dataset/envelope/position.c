#include "dataset/envelope/position.h"

#include <ctype.h>
#include <inttypes.h>

#include "dataset/table/column.h"
#include "dataset/table/position_text.h"

enum { MOST_COUNTERS = 7 };

typedef struct reading {
    const pcow_json *source;
    bool is_snapshot;
    uint64_t counters[MOST_COUNTERS];
} reading;

/* Of a string or a number; else empty. */
static const char *text_of(const pcow_json *source, const char *field) {
    const pcow_json *value = pcow_json_get(source, field);
    const bool has_text =
        pcow_json_is(value, PCOW_JSON_STRING) || pcow_json_is(value, PCOW_JSON_NUMBER);
    return has_text ? (const char *)value->text.data : "";
}

static bool take_counter(const char **text, unsigned base, uint64_t *counter) {
    const char *start = *text;
    for (*counter = 0; (base == 16 ? isxdigit : isdigit)((unsigned char)**text); ++*text) {
        const unsigned digit = (unsigned)(**text <= '9' ? **text - '0' : (**text | ' ') - 'a' + 10);
        if (__builtin_mul_overflow(*counter, base, counter) ||
            __builtin_add_overflow(*counter, digit, counter))
            return false;
    }
    return *text > start;
}

/* In these two, empty text leaves the counters as they are. */

static bool read_decimal(const char *text, uint64_t *counter) {
    return !*text || (take_counter(&text, 10, counter) && !*text);
}

/* Such as 00000027:00000758:0005 and 0x000012.00000345.0010. */
static bool read_triple(const char *text, uint64_t counters[3]) {
    text += strspn(text, " ");
    if (!*text)
        return true;
    text += pcow_starts_with(text, "0x") ? 2 : 0;
    for (size_t i = 0; i < 3; i++)
        if (!take_counter(&text, 16, &counters[i]) || (i < 2 && (!*text || !strchr(":.", *text++))))
            return false;
    return !text[strspn(text, " ")];
}

/* `sequence` is such as ["24023119","24023128"]: the commit before this transaction's, and the LSN.
 * Either may be null. */
static bool read_sequence(const char *text, uint64_t counters[2]) {
    for (size_t i = 0; *text && i < 2; i++) {
        text += strspn(text, "[\", ");
        if (pcow_starts_with(text, "null"))
            text += strlen("null");
        else if (!take_counter(&text, 10, &counters[i]))
            return false;
    }
    return !text[strspn(text, "\" ]")];
}

/* Locks put the changes of one row in the order of their LSNs. But a transaction may have made its
 * changes before the LSN of a snapshot that does not see them, which only the last commit shows. */
static bool read_postgres(reading *r) {
    uint64_t *counters = r->counters;
    if (!read_sequence(text_of(r->source, "sequence"), counters) ||
        !read_decimal(text_of(r->source, "lsn"), &counters[1]))
        return false;
    counters[0] = PCOW_MAX(counters[0], counters[1]);
    counters[1] = r->is_snapshot ? 0 : counters[1];
    return true;
}

static bool read_binlog(reading *r) {
    const char *file = text_of(r->source, "file"), *dot = strrchr(file, '.');
    return (dot ? read_decimal(dot + 1, &r->counters[0]) : !*file) &&
           read_decimal(text_of(r->source, "pos"), &r->counters[1]) &&
           read_decimal(text_of(r->source, "row"), &r->counters[2]);
}

static bool read_sql_server(reading *r) {
    return read_triple(text_of(r->source, "commit_lsn"), r->counters) &&
           read_triple(text_of(r->source, "change_lsn"), r->counters + 3) &&
           read_decimal(text_of(r->source, "event_serial_no"), &r->counters[6]);
}

/* A snapshot has no commit, and sees those up to its SCN. */
static bool read_oracle(reading *r) {
    uint64_t *counters = r->counters;
    if (!read_decimal(text_of(r->source, "commit_scn"), &counters[0]) ||
        !read_decimal(text_of(r->source, "scn"), &counters[1]))
        return false;
    counters[0] = PCOW_MAX(counters[0], counters[1]);
    return read_triple(text_of(r->source, "rs_id"), counters + 2) &&
           read_decimal(text_of(r->source, "ssn"), &counters[5]);
}

typedef struct connector {
    const char *name;
    const char *field; /* that every change has */
    const char *fields;
    bool (*read)(reading *r);
    int digits[MOST_COUNTERS]; /* of each counter */
} connector;

static const connector CONNECTORS[] = {
    {"postgresql", "lsn", "lsn and sequence", read_postgres, {16, 16}},
    {"mysql", "pos", "file, pos and row", read_binlog, {8, 16, 8}},
    {"mariadb", "pos", "file, pos and row", read_binlog, {8, 16, 8}},
    {"sqlserver",
     "commit_lsn",
     "commit_lsn and change_lsn",
     read_sql_server,
     {8, 8, 4, 8, 8, 4, 8}},
    {"oracle", "scn", "scn, commit_scn, rs_id and ssn", read_oracle, {16, 16, 8, 8, 4, 8}},
};

/* A source that does not name its connector shows it by its fields. */
static pcow_status find_connector(const pcow_json *source, const connector **found,
                                  pcow_error *error) {
    const char *name = text_of(source, "connector");
    for (*found = CONNECTORS; *found < CONNECTORS + PCOW_COUNT_OF(CONNECTORS); ++*found)
        if (*name ? strcmp(name, (*found)->name) == 0 : *text_of(source, (*found)->field) != '\0')
            return PCOW_OK;
    if (!*name)
        return PCOW_FAIL(error, PCOW_BAD_BATCH, "the event has no source with a position in a log");
    return PCOW_FAIL(error, PCOW_UNSUPPORTED,
                     "the positions of the connector \"%.*s\" are not supported: only those of "
                     "postgresql, mysql, mariadb, sqlserver and oracle are",
                     pcow_shown_size(pcow_bytes_of_text(name)), name);
}

bool pcow_source_is_postgres(const pcow_json *source) {
    const connector *kind;
    return find_connector(source, &kind, NULL) == PCOW_OK && kind->read == read_postgres;
}

pcow_status pcow_position_spell(const pcow_json *source, bool is_snapshot, pcow_buffer *out,
                                pcow_error *error) {
    const connector *kind;
    PCOW_TRY(find_connector(source, &kind, error));
    pcow_buffer_printf(out, PCOW_POSITION_VERSION);
    /* An incremental snapshot may have no position. */
    reading r = {.source = source, .is_snapshot = is_snapshot};
    bool is_valid = kind->read(&r) && (is_snapshot || *text_of(source, kind->field));
    for (size_t i = 0; is_valid && i < MOST_COUNTERS && kind->digits[i]; i++) {
        is_valid = pcow_bit_width(r.counters[i]) <= 4 * (unsigned)kind->digits[i];
        pcow_buffer_printf(out, "%0*" PRIX64 ":", kind->digits[i], r.counters[i]);
    }
    if (is_valid)
        return PCOW_OK;
    return PCOW_FAIL(error, PCOW_BAD_BATCH, "the source's %s are no position in a log of %s",
                     kind->fields, kind->name);
}
