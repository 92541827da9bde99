#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/options.h"

enum { MOST_THREADS = 256 };

typedef struct item {
    size_t weight;
    bool is_done;
} item;

/* The pool's lock guards all of a job but its task and context. */
typedef struct job {
    struct job *older;
    pcow_task_fn task;
    void *context;
    size_t next;  /* the first index that no thread has taken */
    size_t limit; /* indices from here on must wait */
    size_t running;
    bool is_for_idle;
    const pcow_pipeline *pipeline; /* or NULL */
    item *items;                   /* by index, for a pipeline */
    size_t in_flight;              /* the weight of those that are admitted, and not yet consumed */
    size_t failed_at;              /* SIZE_MAX while all is well */
    pcow_error error;
} job;

struct pcow_pool {
    pcow_run_options options;
    pthread_t owner;
    atomic_bool cancelled;
    pcow_error cancellation; /* written once, before `cancelled` is set */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job *newest;
    bool closing;
    size_t started;
    pthread_t workers[MOST_THREADS];
};

static bool has_work(const job *work) {
    return work->next < work->limit && work->failed_at == SIZE_MAX;
}

/* The newest job with work, no older than `oldest`. Newest first finishes what is under way. */
static job *find_work(pcow_pool *pool, const job *oldest) {
    job *last_resort = NULL;
    for (job *work = pool->newest; work; work = work == oldest ? NULL : work->older) {
        if (has_work(work) && !work->is_for_idle)
            return work;
        if (has_work(work))
            last_resort = work;
    }
    return last_resort;
}

static void note_failure(job *work, size_t index, pcow_status status, const pcow_error *error) {
    if (status != PCOW_OK && index <= work->failed_at) {
        work->failed_at = index;
        work->error = *error;
        work->error.status = status;
    }
}

static size_t weight_of(const pcow_pipeline *pipeline, size_t index) {
    return pipeline->weight ? pipeline->weight(pipeline->context, index) : 0;
}

/* Lets production go as far as the budget allows, and at least up to `least` items. */
static void admit(job *work, size_t least) {
    for (; work->limit < work->pipeline->count; work->limit++) {
        const size_t weight = weight_of(work->pipeline, work->limit);
        if (work->limit >= least && pcow_size_add(work->in_flight, weight) > work->pipeline->budget)
            break;
        work->items[work->limit].weight = weight;
        work->in_flight += weight;
    }
}

static void note_produced(job *work, size_t index) {
    const item produced = {weight_of(work->pipeline, index), true};
    work->in_flight += produced.weight - work->items[index].weight;
    work->items[index] = produced;
    admit(work, 0);
}

/* An item that fits the budget leaves it as it is handed over, so that the other threads need not
 * wait for the consumer. */
static void hand_over(pcow_pool *pool, job *work, item *ready) {
    if (ready->weight > work->pipeline->budget)
        return;
    work->in_flight -= ready->weight;
    ready->weight = 0;
    admit(work, 0);
    pthread_cond_broadcast(&pool->changed);
}

/* Runs one task, or sleeps until something changes. The lock is held before and after. */
static void work_or_wait(pcow_pool *pool, job *work) {
    if (!work) {
        pthread_cond_wait(&pool->changed, &pool->lock);
        return;
    }
    const size_t index = work->next++;
    work->running++;
    pthread_mutex_unlock(&pool->lock);
    pcow_error error;
    const pcow_status status = work->task(work->context, index, &error);
    pthread_mutex_lock(&pool->lock);
    work->running--;
    note_failure(work, index, status, &error);
    if (work->pipeline && status == PCOW_OK)
        note_produced(work, index);
    pthread_cond_broadcast(&pool->changed);
}

static void *serve(void *context) {
    pcow_pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing)
        work_or_wait(pool, find_work(pool, NULL));
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Workers block signals, which belong to the program. One that cannot start is done without. */
static void start_workers(pcow_pool *pool, size_t tasks) {
    const size_t wanted = PCOW_MIN(pool->options.threads, pool->started + tasks) - 1;
    if (pool->started >= wanted)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool->started < wanted &&
           pthread_create(&pool->workers[pool->started], NULL, serve, pool) == 0)
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void begin_job(pcow_pool *pool, job *work, size_t count) {
    work->failed_at = SIZE_MAX;
    pthread_mutex_lock(&pool->lock);
    work->older = pool->newest;
    pool->newest = work;
    start_workers(pool, count);
    pthread_cond_broadcast(&pool->changed);
}

static pcow_status end_job(pcow_pool *pool, job *work, pcow_error *error) {
    while (has_work(work) || work->running > 0)
        work_or_wait(pool, has_work(work) ? work : find_work(pool, work));
    job **link = &pool->newest;
    while (*link != work)
        link = &(*link)->older;
    *link = work->older;
    pthread_mutex_unlock(&pool->lock);
    return work->failed_at == SIZE_MAX ? PCOW_OK : pcow_error_pass(&work->error, error);
}

/* The calling thread holds the lock until it has taken the first index, so that one is its own. */
pcow_status pcow_pool_for(pcow_pool *pool, size_t count, pcow_task_fn task, void *context,
                          pcow_error *error) {
    if (count == 0)
        return PCOW_OK;
    job work = {.task = task, .context = context, .limit = count};
    begin_job(pool, &work, count);
    return end_job(pool, &work, error);
}

pcow_status pcow_pool_for_idle(pcow_pool *pool, size_t count, pcow_task_fn task, void *context,
                               pcow_error *error) {
    job work = {.task = task, .context = context, .limit = count, .is_for_idle = true};
    begin_job(pool, &work, PCOW_MAX(count, (size_t)1));
    return end_job(pool, &work, error);
}

pcow_status pcow_pool_pipeline(pcow_pool *pool, const pcow_pipeline *pipeline, pcow_error *error) {
    if (pipeline->count == 0)
        return PCOW_OK;
    job work = {.task = pipeline->produce, .context = pipeline->context, .pipeline = pipeline};
    work.items = calloc(pipeline->count, sizeof *work.items);
    PCOW_TRY_MEMORY(work.items, error);

    begin_job(pool, &work, PCOW_MAX(pipeline->count, (size_t)2));
    for (size_t i = 0; i < pipeline->count && i < work.failed_at; i++) {
        admit(&work, i + 1);
        pthread_cond_broadcast(&pool->changed);
        while (!work.items[i].is_done && i < work.failed_at)
            work_or_wait(pool, find_work(pool, &work));
        if (i >= work.failed_at)
            break;
        hand_over(pool, &work, &work.items[i]);
        pthread_mutex_unlock(&pool->lock);
        pcow_error consumed;
        const pcow_status status = pipeline->consume(pipeline->context, i, &consumed);
        pthread_mutex_lock(&pool->lock);
        work.in_flight -= work.items[i].weight;
        note_failure(&work, i, status, &consumed);
    }
    const pcow_status status = end_job(pool, &work, error);
    free(work.items);
    return status;
}

pcow_status pcow_pool_progress(pcow_pool *pool, const char *stage, uint64_t done, uint64_t total,
                               pcow_error *error) {
    const pcow_run_options *options = &pool->options;
    if (options->progress && !pool->cancelled && pthread_equal(pthread_self(), pool->owner)) {
        pcow_error heard;
        const pcow_status status = options->progress(options->progress_context, stage, done, total,
                                                     pcow_callback_prepare(&heard));
        pool->cancelled = pcow_callback_status(status, &heard, &pool->cancellation) != PCOW_OK;
    }
    return pool->cancelled ? pcow_error_pass(&pool->cancellation, error) : PCOW_OK;
}

static size_t usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

pcow_status pcow_pool_new(const pcow_run_options *options, pcow_pool **pool, pcow_error *error) {
    pcow_run_options chosen;
    PCOW_TRY(PCOW_READ_OPTIONS(&chosen, options, error));
    if (chosen.threads == 0)
        chosen.threads = usable_cores();
    chosen.threads = PCOW_MIN(chosen.threads, (size_t)MOST_THREADS);

    pcow_pool *made = calloc(1, sizeof *made);
    PCOW_TRY_MEMORY(made, error);
    made->options = chosen;
    made->owner = pthread_self();
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->changed, NULL);
    *pool = made;
    return PCOW_OK;
}

int64_t pcow_pool_compression_level(const pcow_pool *pool) {
    return pool->options.compression_level;
}

pcow_storage *pcow_pool_storage(const pcow_pool *pool) {
    return pool->options.storage;
}

void pcow_pool_free(pcow_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->started; i++)
        pthread_join(pool->workers[i], NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
