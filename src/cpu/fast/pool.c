/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whenever a crew begins or ends, the pool decides how many helpers each may have. Workers take
 * the seats that this opens and leave those that it closes, so the jobs between need no lock.
 *
 * Each seat has a share of a job's tasks, the same part of the picture in job after job, so data
 * stays in its thread's cache. Whoever runs out takes tasks from the far end of the others' shares.
 * So the caller never waits for a worker to come, and on a busy machine it does the work itself. */
#include "cpu/fast/pool.h"

#include <stdatomic.h>

/* About what it costs to sleep and be woken. */
#define SPIN_MICROSECONDS 100

/* The tasks that nobody has begun: the first in the low half, and the end in the high half. */
typedef _Atomic uint64_t Share;

typedef struct Seat {
    Share share;
    bool taken; /* under the pool's lock */
    char own_cache_line[128];
} Seat;

/* Something that threads wait for: first awake, and then asleep. */
typedef struct Signal {
    atomic_uint count;
    atomic_int sleepers;
    GMutex lock;
    GCond changed;
} Signal;

struct NnCrew {
    NnThreadPool *pool;
    int threads;
    Seat *seats; /* the first is the caller's */
    Signal posted, finished;

    /* Written under the pool's lock. */
    atomic_int quota; /* the last seat that is open */
    atomic_int helpers;
    bool is_leaving;

    /* Valid for a thread that holds a task. */
    const NnJob *job;
    float *scratch;
    int64_t scratch_stride;
    atomic_uint unfinished;
};

struct NnThreadPool {
    int processors;
    GMutex lock;
    GCond seat_opened, seat_left;
    GPtrArray *crews;   /* that have begun */
    GPtrArray *workers; /* of GThread, or NULL for one that could not start */
    int max_workers;
    int lent, seated; /* the sums of the crews' quotas, and of their helpers */
    bool stopping;
};

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static void init_signal(Signal *signal)
{
    g_mutex_init(&signal->lock);
    g_cond_init(&signal->changed);
}

static void clear_signal(Signal *signal)
{
    g_cond_clear(&signal->changed);
    g_mutex_clear(&signal->lock);
}

static void raise_signal(Signal *signal)
{
    signal->count++;
    if (signal->sleepers > 0) {
        g_mutex_lock(&signal->lock);
        g_cond_broadcast(&signal->changed);
        g_mutex_unlock(&signal->lock);
    }
}

static void await_signal(Signal *signal, unsigned seen)
{
    const int64_t deadline = g_get_monotonic_time() + SPIN_MICROSECONDS;
    while (signal->count == seen && g_get_monotonic_time() < deadline)
        relax();
    if (signal->count != seen)
        return;

    g_mutex_lock(&signal->lock);
    signal->sleepers++;
    while (signal->count == seen)
        g_cond_wait(&signal->changed, &signal->lock);
    signal->sleepers--;
    g_mutex_unlock(&signal->lock);
}

/* --- Sharing out a job --- */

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

static void work(NnCrew *crew, int seat)
{
    unsigned done = 0;
    for (int i = 0; i < crew->threads; i++) {
        Share *share = &crew->seats[(seat + i) % crew->threads].share;
        for (int64_t task; (task = claim(share, i == 0)) >= 0; done++)
            crew->job->kernel(crew->job, task, crew->scratch + seat * crew->scratch_stride);
    }
    if (done > 0 && atomic_fetch_sub(&crew->unfinished, done) == done)
        raise_signal(&crew->finished);
}

/* Returns when the seat is closed. */
static void help(NnCrew *crew, int seat)
{
    for (unsigned seen = crew->posted.count; seat <= crew->quota; seen = crew->posted.count) {
        work(crew, seat);
        await_signal(&crew->posted, seen);
    }
}

/* --- Lending workers, under the pool's lock --- */

static NnCrew *find_open_seat(NnThreadPool *pool, int *seat)
{
    for (guint i = 0; i < pool->crews->len; i++) {
        NnCrew *crew = pool->crews->pdata[i];
        for (*seat = 1; *seat <= crew->quota; ++*seat) {
            if (!crew->seats[*seat].taken)
                return crew;
        }
    }
    return NULL;
}

static void sit(NnCrew *crew, int seat)
{
    NnThreadPool *pool = crew->pool;
    crew->seats[seat].taken = true;
    crew->helpers++;
    pool->seated++;
    g_mutex_unlock(&pool->lock);
    help(crew, seat);
    g_mutex_lock(&pool->lock);
    crew->seats[seat].taken = false;
    pool->seated--;
    if (--crew->helpers == 0 && crew->is_leaving)
        g_cond_broadcast(&pool->seat_left);
}

static void *worker_main(void *data)
{
    NnThreadPool *pool = data;
    g_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        int seat;
        NnCrew *crew = find_open_seat(pool, &seat);
        if (crew)
            sit(crew, seat);
        else
            g_cond_wait(&pool->seat_opened, &pool->lock);
    }
    g_mutex_unlock(&pool->lock);
    return NULL;
}

static void set_quota(NnCrew *crew, int quota)
{
    const int before = atomic_exchange(&crew->quota, quota);
    crew->pool->lent += quota - before;
    if (quota < before)
        raise_signal(&crew->posted);
}

/* What the crews would have if none had more than `level` helpers. */
static int count_helpers(const GPtrArray *crews, int level)
{
    int count = 0;
    for (guint i = 0; i < crews->len; i++)
        count += MIN(level, ((NnCrew *) crews->pdata[i])->threads - 1);
    return count;
}

static void set_quotas(NnThreadPool *pool)
{
    const int callers = (int) pool->crews->len;
    const int workers =
        callers == 1 ? pool->max_workers : CLAMP(pool->processors - callers, 0, pool->max_workers);
    int level = 0;
    while (level < workers && count_helpers(pool->crews, level + 1) <= workers)
        level++;

    int spare = workers - count_helpers(pool->crews, level);
    for (int i = 0; i < callers; i++) {
        NnCrew *crew = pool->crews->pdata[i];
        const int seats = crew->threads - 1;
        set_quota(crew, seats > level ? level + (spare-- > 0) : seats);
    }
}

/* The share of a worker that cannot start is taken by the others. */
static void call_workers(NnThreadPool *pool)
{
    g_mutex_lock(&pool->lock);
    while ((int) pool->workers->len < pool->lent) {
        g_autoptr(GError) error = NULL;
        g_ptr_array_add(pool->workers, g_thread_try_new("nn-cpu", worker_main, pool, &error));
        if (error)
            g_message("running with fewer threads: %s", error->message);
    }
    const bool needs_all = pool->lent == (int) pool->workers->len;
    const int missing = pool->lent - pool->seated;
    g_mutex_unlock(&pool->lock);

    if (needs_all)
        g_cond_broadcast(&pool->seat_opened);
    for (int i = 0; !needs_all && i < missing; i++)
        g_cond_signal(&pool->seat_opened);
}

/* --- Crews --- */

void nn_crew_run(NnCrew *crew, const NnJob *job, float *scratch, int64_t scratch_stride)
{
    const int threads = 1 + crew->quota;
    if (threads == 1 || job->tasks <= 1) {
        for (int64_t task = 0; task < job->tasks; task++)
            job->kernel(job, task, scratch);
        return;
    }

    const unsigned seen = crew->finished.count;
    crew->job = job;
    crew->scratch = scratch;
    crew->scratch_stride = scratch_stride;
    crew->unfinished = job->tasks;
    for (int i = 0; i < threads; i++) {
        const uint64_t first = nn_div_up(job->tasks * i, threads);
        const uint64_t end = nn_div_up(job->tasks * (i + 1), threads);
        crew->seats[i].share = first | end << 32;
    }
    raise_signal(&crew->posted);
    if (crew->helpers < crew->quota)
        call_workers(crew->pool);
    work(crew, 0);
    await_signal(&crew->finished, seen);
}

void nn_crew_begin(NnCrew *crew)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->pool->lock);
    g_ptr_array_add(crew->pool->crews, crew);
    set_quotas(crew->pool);
}

void nn_crew_end(NnCrew *crew)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->pool->lock);
    g_ptr_array_remove(crew->pool->crews, crew);
    set_quotas(crew->pool);
    set_quota(crew, 0);
}

NnCrew *nn_crew_new(NnThreadPool *pool, int threads)
{
    NnCrew *crew = g_new0(NnCrew, 1);
    crew->pool = pool;
    crew->threads = threads;
    crew->seats = g_new0(Seat, threads);
    init_signal(&crew->posted);
    init_signal(&crew->finished);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&pool->lock);
    pool->max_workers = MAX(pool->max_workers, threads - 1);
    return crew;
}

void nn_crew_free(NnCrew *crew)
{
    g_mutex_lock(&crew->pool->lock);
    crew->is_leaving = true;
    while (crew->helpers > 0)
        g_cond_wait(&crew->pool->seat_left, &crew->pool->lock);
    g_mutex_unlock(&crew->pool->lock);

    clear_signal(&crew->posted);
    clear_signal(&crew->finished);
    g_free(crew->seats);
    g_free(crew);
}

/* --- The pool --- */

NnThreadPool *nn_thread_pool_new(int processors)
{
    NnThreadPool *pool = g_new0(NnThreadPool, 1);
    pool->processors = processors;
    pool->crews = g_ptr_array_new();
    pool->workers = g_ptr_array_new();
    g_mutex_init(&pool->lock);
    g_cond_init(&pool->seat_opened);
    g_cond_init(&pool->seat_left);
    return pool;
}

void nn_thread_pool_free(NnThreadPool *pool)
{
    g_mutex_lock(&pool->lock);
    pool->stopping = true;
    g_cond_broadcast(&pool->seat_opened);
    g_mutex_unlock(&pool->lock);
    for (guint i = 0; i < pool->workers->len; i++) {
        if (pool->workers->pdata[i])
            g_thread_join(pool->workers->pdata[i]);
    }

    g_cond_clear(&pool->seat_opened);
    g_cond_clear(&pool->seat_left);
    g_mutex_clear(&pool->lock);
    g_ptr_array_unref(pool->workers);
    g_ptr_array_unref(pool->crews);
    g_free(pool);
}
