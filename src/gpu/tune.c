/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/tune.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "gpu/cache.h"

#define CANDIDATES 12
#define GROUP "tilings"

/* A GPU that idled while shaders compiled takes this long to raise its clocks. */
#define WARM_UP_US 400000
#define MOST_TRIALS 15
#define TRIALS_US 20000

typedef struct Contest {
    char *key;
    int first, count; /* among all candidates */
} Contest;

typedef struct Tuner {
    NnShaderPlan *plan;
    const NnGpuStopwatch *stopwatch;
    GKeyFile *winners;
    GArray *contests, *tilings;
    GPtrArray *candidates; /* of NnShaderDispatch, one for each tiling */
} Tuner;

static char *path_of(const NnGpu *gpu)
{
    g_autofree char *key = nn_gpu_cache_key(NN_VERSION " ", gpu->driver);
    return nn_gpu_cache_path("tunings", key);
}

static GKeyFile *read_winners(const NnGpu *gpu)
{
    g_autofree char *path = path_of(gpu);
    GKeyFile *file = g_key_file_new();
    g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
    return file;
}

static char *key_of(const NnShaderPlan *plan, const NnShaderProduct *p)
{
    const NnShaderCaps *caps = &plan->caps;
    return g_strdup_printf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
                           " %d %d %d%d%d/%d %d%d%d%d%s%s",
                           p->batches, p->pixels, p->slices, p->group_slices, p->depth, p->rounds,
                           p->taps, p->loads, p->halves, p->attends, p->held != NN_NONE,
                           caps->group_size, caps->compute, plan->halves, caps->buffer_weights,
                           caps->buffer_activations, p->cooperates ? " m" : "",
                           p->bytes ? " b" : "");
}

/* The file is only believed if it names a tiling that the device can run. */
static bool recall(NnShaderPlan *plan, GKeyFile *winners, int task, const NnShaderProduct *product)
{
    g_autofree char *key = key_of(plan, product);
    gsize count = 0;
    g_autofree int *values = g_key_file_get_integer_list(winners, GROUP, key, &count, NULL);
    if (count * sizeof(int) != sizeof(NnShaderTiling))
        return false;
    g_autoptr(GArray) tilings = nn_shader_tilings(&plan->caps, product);
    for (guint i = 0; i < tilings->len; i++) {
        const NnShaderTiling *t = &g_array_index(tilings, NnShaderTiling, i);
        if (memcmp(t, values, sizeof(*t)) == 0) {
            plan->tasks[task].tiling = *t;
            return true;
        }
    }
    return false;
}

static void recall_all(NnShaderPlan *plan, GKeyFile *winners)
{
    NnShaderProduct product;
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        if (nn_shader_task_product(plan, t, &product))
            recall(plan, winners, t, &product);
    }
}

void nn_gpu_recall_tilings(const NnGpu *gpu, NnShaderPlan *shaders)
{
    g_autoptr(GKeyFile) winners = read_winners(gpu);
    recall_all(shaders, winners);
}

static void declare_winner(Tuner *tuner, const Contest *contest, int entry)
{
    const NnShaderTiling *t =
        &g_array_index(tuner->tilings, NnShaderTiling, contest->first + entry);
    g_key_file_set_integer_list(tuner->winners, GROUP, contest->key, (int *) t,
                                sizeof *t / sizeof(int));
}

static void add_contest(Tuner *tuner, int task, const NnShaderProduct *product)
{
    NnShaderPlan *plan = tuner->plan;
    g_autoptr(GArray) ranked = nn_shader_tilings(&plan->caps, product);
    Contest contest = {key_of(plan, product), (int) tuner->candidates->len};
    for (guint i = 0; i < ranked->len && contest.count < CANDIDATES; i++) {
        const NnShaderTiling t = plan->tasks[task].tiling =
            g_array_index(ranked, NnShaderTiling, i);
        /* Two of each tile and split at most, so that the rule's errors do not hide the winner. */
        int alike = 0;
        for (guint k = contest.first; k < tuner->tilings->len; k++) {
            const NnShaderTiling *other = &g_array_index(tuner->tilings, NnShaderTiling, k);
            alike += other->pixels == t.pixels && other->slices == t.slices &&
                     other->split == t.split && !other->staged == !t.staged &&
                     other->parts == t.parts && other->dots == t.dots;
        }
        NnShaderDispatch *candidate =
            alike < 2 ? nn_shader_write_tasks(plan, &task, 1, NULL) : NULL;
        if (!candidate)
            continue;
        g_ptr_array_add(tuner->candidates, candidate);
        g_array_append_val(tuner->tilings, t);
        contest.count++;
    }
    g_array_append_val(tuner->contests, contest);
    /* Equal layers further on now find an entry. */
    if (contest.count)
        declare_winner(tuner, &contest, 0);
}

/* Candidates take turns, so that each finds the caches as cold as a layer in a model does. Gives
 * the number of trials, or 0. */
static int time_candidates(const Tuner *tuner, const Contest *contest, int64_t us, int most,
                           double *ns, GError **error)
{
    const NnGpuStopwatch *stopwatch = tuner->stopwatch;
    const int64_t end = g_get_monotonic_time() + us;
    int trials = 0;
    do {
        if (!stopwatch->time(stopwatch->data, contest->first, contest->count, ns, error))
            return 0;
    } while (++trials < most && g_get_monotonic_time() < end);
    return trials;
}

static bool hold_contest(Tuner *tuner, const Contest *contest, int64_t warm_up_us, GError **error)
{
    double ns[CANDIDATES] = {0};
    if (!time_candidates(tuner, contest, warm_up_us, G_MAXINT, (double[CANDIDATES]){0}, error))
        return false;
    const int trials = time_candidates(tuner, contest, TRIALS_US, MOST_TRIALS, ns, error);
    if (!trials)
        return false;

    int best = 0;
    for (int i = 0; i < contest->count; i++) {
        const NnShaderTiling *t =
            &g_array_index(tuner->tilings, NnShaderTiling, contest->first + i);
        g_debug("tuning %s: %d %d %d %d %d %d %d takes %.0f ns", contest->key, t->pixels, t->slices,
                t->row, t->split, t->staged, t->down, t->parts, ns[i] / trials);
        /* A later candidate must win by more than noise. */
        best = ns[i] < 0.98 * ns[best] ? i : best;
    }
    declare_winner(tuner, contest, best);
    return true;
}

static bool hold_contests(Tuner *tuner, const NnCompileOptions *options, GError **error)
{
    bool ok = tuner->stopwatch->build(tuner->stopwatch->data,
                                      (NnShaderDispatch **) tuner->candidates->pdata,
                                      (int) tuner->candidates->len, error);
    for (guint i = 0; ok && i < tuner->contests->len; i++) {
        const Contest *contest = &g_array_index(tuner->contests, Contest, i);
        const int64_t warm_up_us = i == 0 && !tuner->plan->caps.software ? WARM_UP_US : 0;
        ok = (contest->count < 2 || hold_contest(tuner, contest, warm_up_us, error)) &&
             nn_compile_progress(options, "tuning", (int) i + 1, (int) tuner->contests->len, error);
    }
    return ok;
}

static void clear_contest(void *contest)
{
    g_free(((Contest *) contest)->key);
}

bool nn_gpu_tune(const NnGpu *gpu, NnShaderPlan *shaders, const NnGpuStopwatch *stopwatch,
                 const NnCompileOptions *options, bool *changed, GError **error)
{
    g_autoptr(GKeyFile) winners = read_winners(gpu);
    g_autoptr(GArray) contests = g_array_new(false, false, sizeof(Contest));
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_with_free_func((GDestroyNotify) nn_shader_dispatch_free);
    g_autoptr(GArray) tilings = g_array_new(false, false, sizeof(NnShaderTiling));
    g_array_set_clear_func(contests, clear_contest);
    Tuner tuner = {shaders, stopwatch, winners, contests, tilings, candidates};

    for (int t = 0; t < shaders->schedule->n_tasks; t++) {
        NnShaderProduct product;
        if (nn_shader_task_product(shaders, t, &product) && !recall(shaders, winners, t, &product))
            add_contest(&tuner, t, &product);
    }
    *changed = contests->len > 0;
    if (!*changed)
        return true;
    if (!hold_contests(&tuner, options, error))
        return false;

    recall_all(shaders, winners);
    g_autofree char *path = path_of(gpu);
    g_key_file_save_to_file(winners, path, NULL);
    return true;
}
