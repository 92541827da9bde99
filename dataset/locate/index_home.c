#include "dataset/locate/index_home.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "dataset/table/column.h"
#include "dataset/table/paths.h"
#include "io/listing.h"
#include "io/local.h"

/* A key that is too long for a name goes by its hash, after a mark that no escape spells. */
#define HASHED "%-"
enum { LONGEST_NAME = 200 };

static const char *name_of(const pcow_index_place *place, pcow_arena *arena) {
    pcow_buffer name = {0};
    for (size_t i = 0; i < place->key_count; i++) {
        pcow_buffer_append(&name, ",", i > 0);
        pcow_escape(&name, pcow_bytes_of_text(place->key[i]), "/,.");
    }
    arena->failed |= name.failed;
    const char *text =
        name.size == 0 || name.size > LONGEST_NAME
            ? pcow_arena_printf(arena, "%s%016" PRIx64, HASHED, XXH3_64bits(name.data, name.size))
            : pcow_arena_text(arena, pcow_buffer_bytes(&name));
    pcow_buffer_free(&name);
    return text ? text : "";
}

pcow_status pcow_index_place_for(const char *home, const char *const *columns, size_t count,
                                 pcow_arena *arena, pcow_index_place *place, pcow_error *error) {
    *place = (pcow_index_place){.key = PCOW_NEW(arena, const char *, count), .key_count = count};
    PCOW_TRY(pcow_arena_status(arena, error));
    for (size_t i = 0; i < count; i++)
        place->key[i] = columns[i];
    pcow_sort_names(place->key, count);
    place->labels = place->key;
    place->directory = pcow_join(arena, pcow_join(arena, home, "index"), name_of(place, arena));
    return pcow_arena_status(arena, error);
}

const char *pcow_index_label_of(const char *path, pcow_arena *arena) {
    char *label = PCOW_NEW(arena, char, 3 * strlen(path) + 1), *end = label;
    for (const uint8_t *at = (const uint8_t *)path; label && *at; at++)
        end +=
            sprintf(end, *at < 128 && (isalnum(*at) || strchr("_.-~", *at)) ? "%c" : "%%%02X", *at);
    return label;
}

static const char *label_of(const pcow_node *leaf, pcow_arena *arena) {
    return leaf->has_field_id ? pcow_arena_printf(arena, "%" PRId32, leaf->field_id)
                              : pcow_index_label_of(leaf->path, arena);
}

bool pcow_index_place_resolve(pcow_index_place *place, const pcow_schema *schema,
                              pcow_arena *arena) {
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

pcow_status pcow_index_place_in_table(const char *home, const pcow_schema *schema,
                                      const char *const *columns, size_t count, pcow_arena *arena,
                                      pcow_index_place *place, pcow_error *error) {
    const char **labels = PCOW_NEW(arena, const char *, count);
    for (size_t i = 0; labels && i < count; i++) {
        const pcow_node *node;
        PCOW_TRY(pcow_schema_find(schema, columns[i], &node, error));
        PCOW_TRY(pcow_check_primitive(node, error));
        labels[i] = label_of(node, arena);
    }
    PCOW_TRY(pcow_arena_status(arena, error));
    pcow_sort_names(labels, count);
    *place = (pcow_index_place){.directory = pcow_join(arena, home, "index")};
    for (size_t i = 0; !arena->failed && i < count; i++)
        place->directory =
            pcow_arena_printf(arena, "%s%c%s", place->directory, i ? '+' : '/', labels[i]);
    if (!arena->failed)
        (void)pcow_index_place_resolve(place, schema, arena);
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
    pcow_buffer names = {0};
    const pcow_status status = pcow_read_directory_if_there(storage, parent, arena, &names, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(char *, names); i++) {
        const char *name = PCOW_ITEMS(const char *, names)[i];
        pcow_index_place place = {.directory = pcow_join(arena, parent, name)};
        read_key(name, arena, &place);
        if (name[0] != '.')
            pcow_buffer_append(places, &place, sizeof place);
    }
    pcow_buffer_free(&names);
    PCOW_TRY(status);
    PCOW_TRY(pcow_buffer_status(places, error));
    return pcow_arena_status(arena, error);
}

void pcow_index_place_vacate(const pcow_index_place *place) {
    pcow_arena arena = {0};
    const char *directory = place->directory;
    for (int level = 0; level < 2 && pcow_remove_empty_directory(directory); level++)
        directory = pcow_parent_of(&arena, directory);
    pcow_arena_free(&arena);
}

pcow_status pcow_shards_remove(pcow_storage *storage, const char *home, pcow_error *error) {
    pcow_arena arena = {0};
    pcow_buffer names = {0};
    const char *folder = pcow_join(&arena, home, PCOW_SHARDS);
    pcow_status status = pcow_read_directory_if_there(storage, folder, &arena, &names, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(char *, names); i++) {
        const char *shard = pcow_join(&arena, folder, PCOW_ITEMS(const char *, names)[i]);
        status =
            arena.failed ? PCOW_OUT_OF_MEMORY(error) : pcow_remove_directory(storage, shard, error);
    }
    (void)pcow_remove_empty_directory(folder);
    pcow_buffer_free(&names);
    pcow_arena_free(&arena);
    return status;
}
