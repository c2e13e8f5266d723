/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How GLib orders threads. ThreadSanitizer sees what is built on pthreads (GThread, GRecMutex and
 * GRWLock), but not the futexes and atomics of a GLib that was built without it.
 *
 * This is a shared library that comes before GLib, so it also gets GStreamer's and GIO's calls. It
 * does not get those within GLib, so GLib's own hand-overs are listed too. It is not instrumented,
 * so its own atomics order nothing.
 */
#include <sched.h>
#include <stdlib.h>
#include <time.h>

#include "forward.h"

#define ORDER(name, before, after) FORWARD("default", RTLD_NEXT, name, before, after)

static void acquire_if(bool condition, void *address)
{
    if (condition)
        __tsan_acquire(address);
}

/* A gboolean fills only half of its register. */
#define IS_TRUE(result) ((int) (intptr_t) (result) != 0)

#define TAKES(name) ORDER(name, , __tsan_acquire(a))
#define MAY_TAKE(name) ORDER(name, , acquire_if(IS_TRUE(result), a))
#define GIVES(name) ORDER(name, __tsan_release(a), )

/* clang-format off */

/* --- Locks, conditions and queues --- */

TAKES(g_mutex_lock)
MAY_TAKE(g_mutex_trylock)
GIVES(g_mutex_unlock)
ORDER(g_cond_wait, __tsan_release(b), __tsan_acquire(b))
ORDER(g_cond_wait_until, __tsan_release(b), __tsan_acquire(b))

TAKES(g_bit_lock)
MAY_TAKE(g_bit_trylock)
GIVES(g_bit_unlock)

GIVES(g_async_queue_push)
GIVES(g_async_queue_push_front)
GIVES(g_async_queue_push_sorted)
TAKES(g_async_queue_pop)
TAKES(g_async_queue_try_pop)
TAKES(g_async_queue_timeout_pop)
TAKES(g_async_queue_lock)
GIVES(g_async_queue_unlock)
ORDER(g_async_queue_pop_unlocked, __tsan_release(a), __tsan_acquire(a))
ORDER(g_async_queue_timeout_pop_unlocked, __tsan_release(a), __tsan_acquire(a))

GIVES(g_main_loop_quit)
TAKES(g_main_loop_run)

/* --- Once. The fast paths are atomic loads in the caller, which pair with these releases. --- */

TAKES(g_once_init_enter)
GIVES(g_once_init_leave)
TAKES(g_once_init_enter_pointer)
GIVES(g_once_init_leave_pointer)

/* clang-format on */

typedef struct Once {
    void *status; /* which heads the GOnce */
    void *(*func)(void *data);
    void *data;
} Once;

static void *run_once(void *data)
{
    const Once *once = data;
    void *result = once->func(once->data);
    __tsan_release(once->status);
    return result;
}

ORDER(g_once_impl, Once once = ((Once){a, b, c}); b = run_once; c = &once, __tsan_acquire(a))

/* --- References --- */

/* Whoever drops the last one runs a finalizer, which comes after all the other drops. Which drop
 * is the last cannot be known beforehand, so drops take turns, and each comes after those before.
 * A finalizer may wait for another thread, so nobody waits long for a turn. */
#define TURNS 4093
#define PATIENCE_SECONDS 2

static _Thread_local char this_thread;
static char *_Atomic turns[TURNS];

static char *_Atomic *take_turn(void *object)
{
    char *_Atomic *turn = &turns[(uintptr_t) object % TURNS];
    const time_t deadline = time(NULL) + PATIENCE_SECONDS;
    char *holder = NULL;
    while (!atomic_compare_exchange_strong(turn, &holder, &this_thread) && holder != &this_thread &&
           time(NULL) < deadline) {
        holder = NULL;
        sched_yield();
    }
    if (object) {
        __tsan_release(object);
        __tsan_acquire(object);
    }
    return holder ? NULL : turn;
}

static void end_turn(char *_Atomic *turn)
{
    if (turn)
        *turn = NULL;
}

#define DROPS(name) ORDER(name, char *_Atomic *turn = take_turn(a), end_turn(turn))

/* clang-format off */
DROPS(g_atomic_rc_box_release)
DROPS(g_atomic_rc_box_release_full)
DROPS(g_array_unref)
DROPS(g_async_queue_unref)
DROPS(g_bytes_unref)
DROPS(g_hash_table_unref)
DROPS(g_object_unref)
DROPS(g_ptr_array_unref)
DROPS(g_source_unref)
DROPS(gst_mini_object_unref)
ORDER(g_atomic_ref_count_dec, __tsan_release(a), acquire_if(IS_TRUE(result), a))
/* clang-format on */

/* --- Thread pools, and so GTask. What stands in for a callback here is never freed. --- */

typedef struct Pool {
    void (*func)(void *item, void *data);
    void *data;
} Pool;

static void run_item(void *item, void *data)
{
    Pool *pool = data;
    __tsan_acquire(&pool->func);
    pool->func(item, pool->data);
    __tsan_release(&pool->data);
}

static Pool *new_pool(void *func, void *data)
{
    Pool *pool = malloc(sizeof(Pool));
    *pool = (Pool){func, data};
    return pool;
}

/* A GThreadPool starts as a Pool does. */
static Pool *pool_of(void *thread_pool)
{
    return ((Pool *) thread_pool)->data;
}

/* clang-format off */
ORDER(g_thread_pool_new, b = new_pool(a, b); a = run_item, )
ORDER(g_thread_pool_new_full, b = new_pool(a, b); a = run_item, )
ORDER(g_thread_pool_push, __tsan_release(&pool_of(a)->func), )
ORDER(g_thread_pool_free, Pool *pool = pool_of(a), __tsan_acquire(&pool->data))
/* clang-format on */

/* --- Main contexts --- */

typedef struct SourceFuncs {
    void *prepare, *check;
    int (*dispatch)(void *source, void *callback, void *data);
    void *finalize, *closure_callback, *closure_marshal;
} SourceFuncs;

/* How a GSource starts. */
typedef struct Source {
    void *callback_data, *callback_funcs;
    const SourceFuncs *funcs;
} Source;

/* The source gets the first, and the second is what it had. */
static int dispatch(void *source, void *callback, void *data)
{
    __tsan_acquire(source);
    return ((Source *) source)->funcs[1].dispatch(source, callback, data);
}

static void watch_source(Source *source)
{
    SourceFuncs *funcs = malloc(2 * sizeof(SourceFuncs));
    funcs[0] = funcs[1] = *source->funcs;
    funcs[0].dispatch = dispatch;
    source->funcs = funcs;
    __tsan_release(source);
}

ORDER(g_source_attach, watch_source(a), )

typedef struct Callback {
    int (*func)(void *data);
    void *data;
    void (*destroy)(void *data);
} Callback;

static int call_back(void *data)
{
    __tsan_acquire(data);
    const Callback *callback = data;
    return callback->func(callback->data);
}

static void destroy_callback(void *data)
{
    const Callback *callback = data;
    callback->destroy(callback->data);
}

static void watch_callback(void **func, void **data, void **destroy)
{
    Callback *callback = malloc(sizeof(Callback));
    *callback = (Callback){*func, *data, destroy ? *destroy : NULL};
    *func = call_back;
    *data = callback;
    if (callback->destroy)
        *destroy = destroy_callback;
    __tsan_release(callback);
}

/* clang-format off */
ORDER(g_idle_add, watch_callback(&a, &b, NULL), )
ORDER(g_idle_add_full, watch_callback(&b, &c, &d), )
ORDER(g_timeout_add, watch_callback(&b, &c, NULL), )
ORDER(g_timeout_add_full, watch_callback(&c, &d, &e), )
ORDER(g_main_context_invoke, watch_callback(&b, &c, NULL), )
ORDER(g_main_context_invoke_full, watch_callback(&c, &d, &e), )
/* clang-format on */
