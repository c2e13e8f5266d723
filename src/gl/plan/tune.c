/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times the most promising tilings of each product, and keeps the winners in a key file. A layer
 * is known by its dimensions alone, so models share what is learnt. */
#include <inttypes.h>
#include <math.h>

#include "gl/plan/plan.h"

#define CANDIDATES 12
#define GROUP "tilings"

/* A GPU that idled while shaders compiled takes this long to raise its clocks. */
#define WARM_UP_US 400000
#define MOST_TRIALS 15
#define TRIALS_US 20000

typedef struct Contest {
    char *key;
    int first, count; /* among all passes */
} Contest;

typedef struct Tuner {
    NnGlPlan *plan;
    GKeyFile *winners;
    GArray *contests, *passes, *tilings;
} Tuner;

static char *path_of(const NnGlPlan *plan)
{
    g_autofree char *identity = g_strdup_printf("%s %s", NN_VERSION, plan->device->driver);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, identity, -1);
    return nn_gl_cache_path("tunings", digest);
}

static GKeyFile *read_winners(const NnGlPlan *plan)
{
    g_autofree char *path = path_of(plan);
    GKeyFile *file = g_key_file_new();
    g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
    return file;
}

static char *key_of(const NnGlPlan *plan, const NnGlProduct *p)
{
    const NnGlCaps *caps = &plan->caps;
    return g_strdup_printf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
                           " %d %d/%d %d%d%d%d",
                           p->batches, p->pixels, p->slices, p->group_slices, p->depth, p->rounds,
                           p->taps, p->loads, caps->group_size, caps->compute, plan->halves,
                           caps->buffer_weights, caps->buffer_activations);
}

/* The file is only believed if it names a tiling that the device can run. */
static bool recall(NnGlPlan *plan, GKeyFile *winners, int task, const NnGlProduct *product)
{
    g_autofree char *key = key_of(plan, product);
    gsize count = 0;
    g_autofree int *values = g_key_file_get_integer_list(winners, GROUP, key, &count, NULL);
    if (count != 4)
        return false;
    g_autoptr(GArray) tilings = nn_gl_tilings(&plan->caps, product);
    for (guint i = 0; i < tilings->len; i++) {
        const NnGlTiling *t = &g_array_index(tilings, NnGlTiling, i);
        if (t->pixels == values[0] && t->slices == values[1] && t->row == values[2] &&
            t->split == values[3]) {
            plan->tasks[task].tiling = *t;
            return true;
        }
    }
    return false;
}

static void recall_all(NnGlPlan *plan, GKeyFile *winners)
{
    NnGlProduct product;
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        if (nn_gl_task_product(plan, t, &product))
            recall(plan, winners, t, &product);
    }
}

void nn_gl_recall_tilings(NnGlPlan *plan)
{
    g_autoptr(GKeyFile) winners = read_winners(plan);
    recall_all(plan, winners);
}

static void declare_winner(Tuner *tuner, const Contest *contest, int entry)
{
    const NnGlTiling *t = &g_array_index(tuner->tilings, NnGlTiling, contest->first + entry);
    g_key_file_set_integer_list(tuner->winners, GROUP, contest->key,
                                (int[]){t->pixels, t->slices, t->row, t->split}, 4);
}

static void add_contest(Tuner *tuner, int task, const NnGlProduct *product)
{
    NnGlPlan *plan = tuner->plan;
    g_autoptr(GArray) ranked = nn_gl_tilings(&plan->caps, product);
    Contest contest = {key_of(plan, product), (int) tuner->passes->len};
    for (guint i = 0; i < ranked->len && contest.count < CANDIDATES; i++) {
        const NnGlTiling t = plan->tasks[task].tiling = g_array_index(ranked, NnGlTiling, i);
        /* Two of each tile and split at most, so that the rule's errors do not hide the winner. */
        int alike = 0;
        for (guint k = contest.first; k < tuner->tilings->len; k++) {
            const NnGlTiling *other = &g_array_index(tuner->tilings, NnGlTiling, k);
            alike +=
                other->pixels == t.pixels && other->slices == t.slices && other->split == t.split;
        }
        NnGlPass pass;
        if (alike >= 2 || !nn_gl_write_pass(plan, &task, 1, &pass, NULL))
            continue;
        g_array_append_val(tuner->passes, pass);
        g_array_append_val(tuner->tilings, t);
        contest.count++;
    }
    g_array_append_val(tuner->contests, contest);
    /* Equal layers further on now find an entry. */
    if (contest.count)
        declare_winner(tuner, &contest, 0);
}

/* Candidates take turns, so that each finds the caches as cold as a layer in a model does. */
static void hold_contest(Tuner *tuner, NnGlState *state, const Contest *contest, int64_t warm_up_us)
{
    const NnGlPass *passes = &g_array_index(tuner->passes, NnGlPass, contest->first);
    double ns[CANDIDATES] = {0};
    const int64_t warm = g_get_monotonic_time() + warm_up_us;
    do
        nn_gl_passes_time(state, passes, contest->count, (double[CANDIDATES]){0});
    while (g_get_monotonic_time() < warm);

    const int64_t end = g_get_monotonic_time() + TRIALS_US;
    int trials = 0;
    do
        nn_gl_passes_time(state, passes, contest->count, ns);
    while (++trials < MOST_TRIALS && g_get_monotonic_time() < end);

    int best = 0;
    for (int i = 0; i < contest->count; i++) {
        const NnGlTiling *t = &g_array_index(tuner->tilings, NnGlTiling, contest->first + i);
        g_debug("tuning %s: %d %d %d %d takes %.0f ns", contest->key, t->pixels, t->slices, t->row,
                t->split, ns[i] / trials);
        /* A later candidate must win by more than noise. */
        best = ns[i] < 0.98 * ns[best] ? i : best;
    }
    declare_winner(tuner, contest, best);
}

static bool hold_contests(Tuner *tuner, const NnCompileOptions *options, GError **error)
{
    NnGlPlan *plan = tuner->plan;
    NnGlState state = {plan->device, .max_work = plan->caps.max_work};
    GLuint offsets = 0;
    bool ok = nn_gl_passes_build(plan->device, (NnGlPass *) tuner->passes->data,
                                 (int) tuner->passes->len, false, options, &offsets, error);
    for (guint i = 0; ok && i < tuner->contests->len; i++) {
        const Contest *contest = &g_array_index(tuner->contests, Contest, i);
        if (contest->count > 1)
            hold_contest(tuner, &state, contest, i == 0 && !plan->caps.software ? WARM_UP_US : 0);
        ok = nn_gl_check(plan->device, "tuning", error) &&
             nn_compile_progress(options, "tuning", (int) i + 1, (int) tuner->contests->len, error);
    }
    nn_gl_state_reset(&state);
    for (guint i = 0; i < tuner->passes->len; i++)
        nn_gl_pass_clear(plan->device, &g_array_index(tuner->passes, NnGlPass, i));
    nn_gl_delete(plan->device, NN_GL_BUFFER, &offsets);
    return ok;
}

static void clear_contest(void *contest)
{
    g_free(((Contest *) contest)->key);
}

bool nn_gl_tune(NnGlPlan *plan, const NnCompileOptions *options, bool *changed, GError **error)
{
    g_autoptr(GKeyFile) winners = read_winners(plan);
    g_autoptr(GArray) contests = g_array_new(false, false, sizeof(Contest));
    g_autoptr(GArray) passes = g_array_new(false, false, sizeof(NnGlPass));
    g_autoptr(GArray) tilings = g_array_new(false, false, sizeof(NnGlTiling));
    g_array_set_clear_func(contests, clear_contest);
    Tuner tuner = {plan, winners, contests, passes, tilings};

    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        NnGlProduct product;
        if (nn_gl_task_product(plan, t, &product) && !recall(plan, winners, t, &product))
            add_contest(&tuner, t, &product);
    }
    *changed = contests->len > 0;
    if (!*changed)
        return true;
    if (!hold_contests(&tuner, options, error))
        return false;

    recall_all(plan, winners);
    g_autofree char *path = path_of(plan);
    g_key_file_save_to_file(winners, path, NULL);
    return true;
}
