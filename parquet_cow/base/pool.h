/* The threads of one call, and its progress callback.
 *
 * The calling thread works too, and a task may start work of its own on the same pool. When
 * several tasks fail, the error is that of the lowest index, as it would be on one thread. */
#ifndef PCOW_BASE_POOL_H
#define PCOW_BASE_POOL_H

#include "base/error.h"

typedef struct pcow_pool pcow_pool;

/* `error` is never NULL. */
typedef pcow_status (*pcow_task_fn)(void *context, size_t index, pcow_error *error);

/* `options` is the caller's struct, or NULL. Threads start when there is first work for them. */
pcow_status pcow_pool_new(const pcow_run_options *options, pcow_pool **pool, pcow_error *error);
void pcow_pool_free(pcow_pool *pool);

/* That of the options, so it may be NULL. */
pcow_storage *pcow_pool_storage(const pcow_pool *pool);

/* Likewise; 0 for none. */
int64_t pcow_pool_compression_level(const pcow_pool *pool);

/* Runs `task` for every index below `count`, and waits. */
pcow_status pcow_pool_for(pcow_pool *pool, size_t count, pcow_task_fn task, void *context,
                          pcow_error *error);

/* The same for tasks that cost more on other threads, which help only if they have nothing else. */
pcow_status pcow_pool_for_idle(pcow_pool *pool, size_t count, pcow_task_fn task, void *context,
                               pcow_error *error);

/* Items that any thread produces, and that the calling thread consumes in order. */
typedef struct pcow_pipeline {
    size_t count;
    void *context;
    pcow_task_fn produce;
    pcow_task_fn consume;
    /* Optional: the bytes that an item holds until it is consumed, asked on any thread before it
     * is produced and again after. Production runs no further ahead than `budget` allows, though
     * always one item. The one that is being consumed counts only if it exceeds the budget. */
    size_t (*weight)(void *context, size_t index);
    size_t budget;
} pcow_pipeline;

/* After a failure, items that were produced and not consumed are the caller's to free. */
pcow_status pcow_pool_pipeline(pcow_pool *pool, const pcow_pipeline *pipeline, pcow_error *error);

/* Tells the callback, when called on the thread that made the pool. On any thread, it gives
 * PCOW_CANCELLED once the callback has asked to stop. */
pcow_status pcow_pool_progress(pcow_pool *pool, const char *stage, uint64_t done, uint64_t total,
                               pcow_error *error);

#endif
