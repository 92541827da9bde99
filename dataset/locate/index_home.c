#include "dataset/locate/index_home.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "dataset/locate/keys.h"
#include "dataset/table/paths.h"
#include "io/listing.h"
#include "io/local.h"

/* A key that is too long for a name goes by its hash, after a mark that no escape spells. */
#define HASHED "%-"
enum { LONGEST_NAME = 200 };

static const char *name_of(const pcow_index_place *place, pcow_arena *arena) {
    PCOW_AUTO(pcow_buffer) name = {0};
    for (size_t i = 0; i < place->key_count; i++) {
        pcow_buffer_append(&name, ",", i > 0);
        pcow_escape(&name, pcow_bytes_of_text(place->key[i]), "/,.");
    }
    arena->failed |= name.failed;
    const char *text =
        name.size == 0 || name.size > LONGEST_NAME
            ? pcow_arena_printf(arena, "%s%016" PRIx64, HASHED, XXH3_64bits(name.data, name.size))
            : pcow_arena_text(arena, pcow_buffer_bytes(&name));
    return text ? text : "";
}

/* As a URL would have it. */
static const char *label_of_path(const char *path, pcow_arena *arena) {
    char *label = PCOW_NEW(arena, char, 3 * strlen(path) + 1), *end = label;
    for (const uint8_t *at = (const uint8_t *)path; label && *at; at++)
        end +=
            sprintf(end, *at < 128 && (isalnum(*at) || strchr("_.-~", *at)) ? "%c" : "%%%02X", *at);
    return label;
}

/* A table's indexes call a column by its field id, so as to outlast renames. */
static const char *label_of(const pcow_node *leaf, pcow_arena *arena) {
    return leaf->has_field_id ? pcow_arena_printf(arena, "%" PRId32, leaf->field_id)
                              : label_of_path(leaf->path, arena);
}

/* Reads the key of a table's index from the name of its directory, if the table has it. */
static bool resolve(pcow_index_place *place, const pcow_schema *schema, pcow_arena *arena) {
    const char *name = pcow_base_name(place->directory);
    place->key = PCOW_NEW(arena, const char *, strlen(name) + 1);
    place->labels = PCOW_NEW(arena, const char *, strlen(name) + 1);
    place->key_count = 0;
    for (const char *at = name; !arena->failed; at++) {
        const pcow_bytes wanted = pcow_bytes_of(at, strcspn(at, "+"));
        const size_t number = place->key_count++;
        for (size_t i = 0; !place->key[number] && i < schema->leaf_count; i++) {
            const char *label = place->labels[number] = label_of(schema->leaves[i].node, arena);
            if (label && pcow_bytes_equal(pcow_bytes_of_text(label), wanted))
                place->key[number] = schema->leaves[i].node->path;
        }
        at += wanted.size;
        if (!place->key[number] || !*at)
            return place->key[number] != NULL;
    }
    return false;
}

static pcow_status choose_columns(pcow_call *call, const char *const *key, size_t count,
                                  pcow_index_place *place, pcow_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (pcow_partition_column(&call->listing, key[i]) != SIZE_MAX)
            continue;
        const pcow_node *node = NULL;
        if (call->listing.format) {
            PCOW_TRY(pcow_schema_find(call->listing.schema, key[i], &node, error));
            PCOW_TRY(pcow_check_primitive(node, error));
        }
        place->labels[place->key_count++] = node ? label_of(node, &call->arena) : key[i];
    }
    return pcow_arena_status(&call->arena, error);
}

pcow_status pcow_index_place_of(pcow_call *call, const char *const *key, size_t count,
                                bool is_shard, pcow_index_place *place, pcow_error *error) {
    pcow_arena *arena = &call->arena;
    const bool is_table = call->listing.format;
    if (!call->dataset->state)
        return PCOW_FAIL(error, PCOW_INVALID_ARGUMENT,
                         "a list of files with no path needs a directory for its indexes");
    PCOW_TRY(pcow_key_check(key, count, error));
    const char **labels = PCOW_NEW(arena, const char *, count);
    PCOW_TRY_MEMORY(labels, error);
    const char *folder = is_shard && !is_table ? PCOW_SHARDS : "index";
    *place = (pcow_index_place){pcow_join(arena, call->dataset->state, folder), labels, labels, 0};
    PCOW_TRY(choose_columns(call, key, count, place, error));
    if (place->key_count == 0 && !is_shard)
        return PCOW_FAIL(
            error, PCOW_INVALID_ARGUMENT,
            "a key of partition columns alone needs no index: the paths tell its rows");
    pcow_sort_names(labels, place->key_count);
    if (!is_table && !is_shard)
        place->directory = pcow_join(arena, place->directory, name_of(place, arena));
    for (size_t i = 0; (is_table || is_shard) && !arena->failed && i < place->key_count; i++) {
        const char *label = is_table ? labels[i] : label_of_path(labels[i], arena);
        place->directory =
            pcow_arena_printf(arena, "%s%c%s", place->directory, i ? '+' : '/', label ? label : "");
    }
    if (is_table && place->key_count && !arena->failed)
        (void)resolve(place, call->listing.schema, arena);
    return pcow_arena_status(arena, error);
}

static void read_key(const char *name, pcow_arena *arena, pcow_index_place *place) {
    place->labels = place->key = PCOW_NEW(arena, const char *, strlen(name) + 1);
    if (!place->key || strncmp(name, HASHED, sizeof HASHED - 1) == 0)
        return;
    for (const char *at = name;; at++) {
        const size_t size = strcspn(at, ",");
        place->key[place->key_count++] = pcow_unescape(arena, pcow_bytes_of(at, size));
        at += size;
        if (!*at)
            return;
    }
}

pcow_status pcow_index_places(pcow_storage *storage, const char *home, pcow_arena *arena,
                              pcow_buffer *places, pcow_error *error) {
    const char *parent = home ? pcow_join(arena, home, "index") : "";
    PCOW_AUTO(pcow_buffer) names = {0};
    PCOW_TRY(pcow_read_directory_if_there(storage, parent, arena, &names, error));
    PCOW_EACH (const char *, name, names) {
        pcow_index_place place = {.directory = pcow_join(arena, parent, *name)};
        read_key(*name, arena, &place);
        if (**name != '.')
            pcow_buffer_append(places, &place, sizeof place);
    }
    PCOW_TRY(pcow_buffer_status(places, error));
    return pcow_arena_status(arena, error);
}

pcow_status pcow_call_index_places(pcow_call *call, pcow_buffer *places, pcow_error *error) {
    const pcow_dataset *dataset = call->dataset;
    PCOW_TRY(pcow_index_places(dataset->run.storage, dataset->state, &call->arena, places, error));
    size_t kept = 0;
    PCOW_EACH (pcow_index_place, place, *places) {
        if (!call->listing.format || resolve(place, call->listing.schema, &call->arena))
            PCOW_ITEMS(pcow_index_place, *places)[kept++] = *place;
    }
    places->size = kept * sizeof(pcow_index_place);
    return pcow_arena_status(&call->arena, error);
}

void pcow_index_place_vacate(const pcow_index_place *place) {
    PCOW_AUTO(pcow_arena) arena = {0};
    const char *directory = place->directory;
    for (int level = 0; level < 2 && pcow_remove_empty_directory(directory); level++)
        directory = pcow_parent_of(&arena, directory);
}

pcow_status pcow_shards_remove(pcow_storage *storage, const char *home, pcow_error *error) {
    PCOW_AUTO(pcow_arena) arena = {0};
    PCOW_AUTO(pcow_buffer) names = {0};
    const char *folder = pcow_join(&arena, home, PCOW_SHARDS);
    PCOW_TRY(pcow_read_directory_if_there(storage, folder, &arena, &names, error));
    PCOW_EACH (const char *, name, names) {
        const char *shard = pcow_join(&arena, folder, *name);
        PCOW_TRY(pcow_arena_status(&arena, error));
        PCOW_TRY(pcow_remove_directory(storage, shard, error));
    }
    (void)pcow_remove_empty_directory(folder);
    return PCOW_OK;
}
