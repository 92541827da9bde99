/* A storage in memory, which counts what it is asked, and can be cut off as by a crash. */
#ifndef TESTS_SUPPORT_MEMORY_H
#define TESTS_SUPPORT_MEMORY_H

#include <pthread.h>

#include "parquet_cow/storage.h"

enum { MOST_MEMORY_FILES = 64 };

typedef struct memory_file {
    char path[256];
    char version[24];
    uint8_t *data;
    size_t size;
} memory_file;

typedef struct memory {
    pcow_storage_calls calls;
    pthread_mutex_t mutex;
    memory_file files[MOST_MEMORY_FILES]; /* a free one has no path */
    size_t writes_left;                   /* then every call fails; SIZE_MAX for never */
    size_t versions, reads, opens_of_known_size, bytes_copied;
} memory;

void memory_open(memory *store, const char *scheme, bool renames);
void memory_close(memory *store);

/* NULL when there is none. */
memory_file *memory_find(memory *store, const char *path);

/* Counts the files whose paths hold `part`. */
size_t memory_count(const memory *store, const char *part);

#endif
