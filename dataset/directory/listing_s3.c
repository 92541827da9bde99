#include "dataset/directory/listing_s3.h"

#include "dataset/directory/objects.h"
#include "dataset/directory/table_formats.h"
#include "dataset/directory/walk.h"
#include "dataset/table/paths.h"
#include "format/footer.h"
#include "io/s3/reader.h"
#include "io/source.h"

typedef struct walk {
    const pcow_dataset *dataset;
    pcow_listing *listing;
    pcow_buffer entries;
    const char *previous;    /* the name of the entry before: its directories have been judged */
    const char *passed_over; /* the last directory that holds no data, with its slash */
} walk;

/* Whether a directory holds the state of this dataset, or of a part that was edited alone. */
static bool is_state(const walk *w, const char *path) {
    if (strcmp(path, w->dataset->state) == 0)
        return true;
    if (!pcow_ends_with(path, PCOW_STATE_SUFFIX))
        return false;
    const size_t stem = strlen(path) - strlen(PCOW_STATE_SUFFIX);
    for (size_t i = 0; i < PCOW_ITEM_COUNT(pcow_s3_entry, w->entries); i++) {
        const char *other = PCOW_ITEMS(pcow_s3_entry, w->entries)[i].path;
        if (strncmp(other, path, stem) == 0 && strchr("/", other[stem]))
            return true;
    }
    return false;
}

/* Judges each directory on the way to an entry, when it is first met. */
static pcow_status enter_directories(walk *w, const pcow_s3_entry *entry, pcow_error *error) {
    pcow_arena *arena = &w->listing->arena;
    for (const char *end = strchr(entry->name, '/'); end; end = strchr(end + 1, '/')) {
        if (strncmp(w->previous, entry->name, (size_t)(end + 1 - entry->name)) == 0)
            continue;
        const char *path =
            pcow_arena_text(arena, pcow_bytes_of(entry->path, (size_t)(end - entry->path)));
        PCOW_TRY(pcow_arena_status(arena, error));
        PCOW_TRY(pcow_refuse_table_entry(w->dataset->run.storage, pcow_parent_of(arena, path),
                                         pcow_base_name(path), error));
        pcow_listing_note_state(w->listing, path + (entry->name - entry->path), path);
        if (pcow_is_hidden(pcow_base_name(path)) || is_state(w, path)) {
            w->passed_over = pcow_arena_printf(arena, "%s/", path);
            break;
        }
    }
    w->previous = entry->name;
    return pcow_arena_status(arena, error);
}

static bool is_passed_over(const walk *w, const pcow_s3_entry *entry) {
    return w->passed_over && pcow_starts_with(entry->path, w->passed_over);
}

static pcow_status walk_entry(walk *w, const pcow_s3_entry *entry, pcow_error *error) {
    if (!is_passed_over(w, entry))
        PCOW_TRY(enter_directories(w, entry, error));
    if (is_passed_over(w, entry))
        return PCOW_OK;
    const char *base = pcow_base_name(entry->name);
    if (entry->size == 0 || pcow_is_hidden(base))
        return PCOW_OK;
    if (!pcow_stays_inside(entry->name))
        return pcow_in_file(PCOW_FAIL(error, PCOW_UNSUPPORTED, "a part of its key is empty"), error,
                            entry->path);
    const pcow_data_file file = {.name = entry->name,
                                 .path = entry->path,
                                 .identity = pcow_object_identity(entry->size, &entry->etag),
                                 .run = &w->dataset->run};
    pcow_buffer_append(&w->listing->file_list, &file, sizeof file);
    return PCOW_OK;
}

/* Takes the name from a file that proves not to be Parquet. */
static pcow_status look_into(void *context, size_t index, pcow_error *error) {
    pcow_data_file *file = (pcow_data_file *)context + index;
    if (pcow_ends_with(file->name, ".parquet"))
        return PCOW_OK;
    pcow_source source;
    PCOW_TRY(pcow_s3_open(file->run->storage, file->path, &source, NULL, error));
    char magic[PCOW_MAGIC_SIZE] = {0};
    const pcow_status status =
        pcow_source_read(&source, 0, PCOW_MIN(source.size, sizeof magic), magic, error);
    pcow_source_close(&source);
    if (memcmp(magic, PCOW_MAGIC, sizeof magic) != 0 && memcmp(magic, "PARE", sizeof magic) != 0)
        file->name = NULL;
    return status;
}

static pcow_status keep_data(pcow_storage *storage, pcow_buffer *list, pcow_error *error) {
    pcow_data_file *files = PCOW_ITEMS(pcow_data_file, *list);
    const size_t count = PCOW_ITEM_COUNT(pcow_data_file, *list);
    PCOW_TRY(pcow_storage_for(storage, count, look_into, files, error));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (files[i].name)
            files[kept++] = files[i];
    list->size = kept * sizeof *files;
    return PCOW_OK;
}

pcow_status pcow_list_objects(const pcow_dataset *dataset, pcow_listing *listing,
                              pcow_error *error) {
    walk w = {.dataset = dataset, .listing = listing, .previous = ""};
    pcow_status status = pcow_list_below(dataset->run.storage, dataset->root, (pcow_s3_query){0},
                                         &listing->arena, &w.entries, error);
    for (size_t i = 0; status == PCOW_OK && i < PCOW_ITEM_COUNT(pcow_s3_entry, w.entries); i++)
        status = walk_entry(&w, &PCOW_ITEMS(pcow_s3_entry, w.entries)[i], error);
    pcow_buffer_free(&w.entries);
    return status == PCOW_OK ? keep_data(dataset->run.storage, &listing->file_list, error) : status;
}

static pcow_status identify_one(void *context, size_t index, pcow_error *error) {
    pcow_data_file *file = (pcow_data_file *)context + index;
    bool exists = true;
    if (pcow_is_s3(file->path))
        PCOW_TRY(pcow_identify(file->run->storage, file->path, &exists, &file->identity, error));
    if (exists)
        return PCOW_OK;
    return pcow_in_file(PCOW_FAIL(error, PCOW_IO_ERROR, "cannot open: there is no such object"),
                        error, file->path);
}

pcow_status pcow_identify_objects(const pcow_dataset *dataset, pcow_listing *listing,
                                  pcow_error *error) {
    pcow_data_file *files = PCOW_ITEMS(pcow_data_file, listing->file_list);
    const size_t count = PCOW_ITEM_COUNT(pcow_data_file, listing->file_list);
    for (size_t i = 0; i < count; i++)
        if (pcow_is_s3(files[i].path))
            return pcow_storage_for(dataset->run.storage, count, identify_one, files, error);
    return PCOW_OK;
}
