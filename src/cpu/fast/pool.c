/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each thread has a share of a job's tasks, the same part of the picture in job after job, so data
 * stays in its cache. Whoever runs out takes tasks from the far end of the others' shares. So the
 * caller never waits for a worker to wake, and on a busy machine it does the work itself. */
#include "cpu/fast/pool.h"

#include <stdatomic.h>

/* About what it costs to sleep and be woken. */
#define SPIN_MICROSECONDS 100

/* The tasks that nobody has begun: the first in the low half, and the end in the high half. */
typedef _Atomic uint64_t Share;

typedef struct Worker {
    Share share;
    NnThreadPool *pool;
    GThread *thread;
    char own_cache_line[128];
} Worker;

/* Something that threads wait for: first awake, and then asleep. */
typedef struct Signal {
    atomic_uint count;
    atomic_int sleepers;
    GCond changed;
} Signal;

struct NnThreadPool {
    int threads;
    Worker *workers; /* the first is the caller */
    bool started;
    atomic_bool taken, stopping;
    GMutex lock;
    Signal posted, finished;

    /* Valid for a thread that holds a task. */
    const NnJob *job;
    float *scratch;
    int64_t scratch_stride;
    atomic_uint unfinished;
};

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static void raise_signal(NnThreadPool *pool, Signal *signal)
{
    signal->count++;
    if (signal->sleepers > 0) {
        g_mutex_lock(&pool->lock);
        g_cond_broadcast(&signal->changed);
        g_mutex_unlock(&pool->lock);
    }
}

static void await_signal(NnThreadPool *pool, Signal *signal, unsigned seen)
{
    const int64_t deadline = g_get_monotonic_time() + SPIN_MICROSECONDS;
    while (signal->count == seen && pool->taken && g_get_monotonic_time() < deadline)
        relax();
    if (signal->count != seen)
        return;

    g_mutex_lock(&pool->lock);
    signal->sleepers++;
    while (signal->count == seen)
        g_cond_wait(&signal->changed, &pool->lock);
    signal->sleepers--;
    g_mutex_unlock(&pool->lock);
}

/* A task, or -1. */
static int64_t claim(Share *share, bool from_front)
{
    uint64_t range = *share;
    while ((uint32_t) range < range >> 32) {
        const uint64_t rest = from_front ? range + 1 : range - (UINT64_C(1) << 32);
        if (atomic_compare_exchange_weak(share, &range, rest))
            return from_front ? (uint32_t) range : (int64_t) (rest >> 32);
    }
    return -1;
}

static void work(NnThreadPool *pool, int self)
{
    unsigned done = 0;
    for (int i = 0; i < pool->threads; i++) {
        Share *share = &pool->workers[(self + i) % pool->threads].share;
        for (int64_t task; (task = claim(share, i == 0)) >= 0; done++)
            pool->job->kernel(pool->job, task, pool->scratch + self * pool->scratch_stride);
    }
    if (done > 0 && atomic_fetch_sub(&pool->unfinished, done) == done)
        raise_signal(pool, &pool->finished);
}

static void *worker_main(void *data)
{
    Worker *worker = data;
    NnThreadPool *pool = worker->pool;
    for (unsigned seen = pool->posted.count; !pool->stopping; seen = pool->posted.count) {
        work(pool, (int) (worker - pool->workers));
        await_signal(pool, &pool->posted, seen);
    }
    return NULL;
}

/* The share of a thread that cannot start is taken by the others. */
static void start_workers(NnThreadPool *pool)
{
    pool->started = true;
    for (int i = 1; i < pool->threads; i++) {
        g_autoptr(GError) error = NULL;
        pool->workers[i].pool = pool;
        pool->workers[i].thread =
            g_thread_try_new("nn-cpu", worker_main, &pool->workers[i], &error);
        if (error)
            g_message("running with fewer threads: %s", error->message);
    }
}

void nn_thread_pool_run(NnThreadPool *pool, const NnJob *job, float *scratch,
                        int64_t scratch_stride)
{
    if (!pool || job->tasks == 1) {
        for (int64_t task = 0; task < job->tasks; task++)
            job->kernel(job, task, scratch);
        return;
    }
    if (!pool->started)
        start_workers(pool);

    const unsigned seen = pool->finished.count;
    pool->job = job;
    pool->scratch = scratch;
    pool->scratch_stride = scratch_stride;
    pool->unfinished = job->tasks;
    for (int i = 0; i < pool->threads; i++) {
        const uint64_t first = nn_div_up(job->tasks * i, pool->threads);
        const uint64_t end = nn_div_up(job->tasks * (i + 1), pool->threads);
        pool->workers[i].share = first | end << 32;
    }
    raise_signal(pool, &pool->posted);
    work(pool, 0);
    await_signal(pool, &pool->finished, seen);
}

NnThreadPool *nn_thread_pool_acquire(NnThreadPool *pool)
{
    return pool->threads > 1 && !atomic_exchange(&pool->taken, true) ? pool : NULL;
}

void nn_thread_pool_release(NnThreadPool *pool)
{
    if (pool)
        pool->taken = false;
}

NnThreadPool *nn_thread_pool_new(int threads)
{
    NnThreadPool *pool = g_new0(NnThreadPool, 1);
    pool->threads = threads;
    pool->workers = g_new0(Worker, threads);
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->posted.changed);
    g_cond_init(&pool->finished.changed);
    return pool;
}

void nn_thread_pool_free(NnThreadPool *pool)
{
    pool->stopping = true;
    raise_signal(pool, &pool->posted);
    for (int i = 1; i < pool->threads; i++) {
        if (pool->workers[i].thread)
            g_thread_join(pool->workers[i].thread);
    }
    g_cond_clear(&pool->posted.changed);
    g_cond_clear(&pool->finished.changed);
    g_mutex_clear(&pool->lock);
    g_free(pool->workers);
    g_free(pool);
}
