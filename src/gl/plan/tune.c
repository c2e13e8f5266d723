/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Times the most promising tilings of each product, and keeps the winners in a key file. A layer
 * is known by its dimensions alone, so models share what is learnt. */
#include <inttypes.h>
#include <math.h>

#include "gl/plan/plan.h"

#define CANDIDATES 12
#define TRIALS 3
#define TRIAL_NS 2e5
#define GROUP "tilings"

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
    return g_strdup_printf(
        "%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %d %d/%d %d%d%d",
        p->batches, p->pixels, p->slices, p->group_slices, p->depth, p->rounds, p->taps, p->loads,
        caps->group_size, plan->halves, caps->buffer_weights, caps->buffer_activations);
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

void nn_gl_recall_tilings(NnGlPlan *plan)
{
    g_autoptr(GKeyFile) winners = read_winners(plan);
    NnGlProduct product;
    for (int t = 0; t < plan->schedule->n_tasks; t++) {
        if (nn_gl_task_product(plan, t, &product))
            recall(plan, winners, t, &product);
    }
}

static double best_time(NnGlState *state, const NnGlPass *pass)
{
    nn_gl_pass_time(state, pass, 1);
    const int repeats = (int) CLAMP(TRIAL_NS / MAX(nn_gl_pass_time(state, pass, 1), 1), 1, 32);
    double best = INFINITY;
    for (int i = 0; i < TRIALS; i++)
        best = fmin(best, nn_gl_pass_time(state, pass, repeats));
    return best;
}

static bool tune_task(NnGlPlan *plan, int task, const NnGlProduct *product, GKeyFile *winners,
                      GError **error)
{
    g_autoptr(GArray) ranked = nn_gl_tilings(&plan->caps, product);
    g_autofree char *key = key_of(plan, product);
    const int most = g_getenv("NN_SWEEP") ? atoi(g_getenv("NN_SWEEP")) : CANDIDATES;
    NnGlTiling tilings[256];
    NnGlPass passes[256] = {0};
    int count = 0;
    /* Two of each tile and split at most, so that the rule's errors do not hide the winner. */
    for (guint i = 0; i < ranked->len && count < most; i++) {
        const NnGlTiling t = g_array_index(ranked, NnGlTiling, i);
        int alike = 0;
        for (int k = 0; k < count; k++)
            alike += tilings[k].pixels == t.pixels && tilings[k].slices == t.slices &&
                     tilings[k].split == t.split;
        plan->tasks[task].tiling = tilings[count] = t;
        count += alike < 2 && nn_gl_write_pass(plan, &task, 1, &passes[count], NULL);
    }

    GLuint offsets = 0;
    NnGlState state = {plan->device, .max_work = plan->caps.max_work};
    const bool ok = nn_gl_passes_build(plan->device, passes, count, false, NULL, &offsets, error);
    double best = INFINITY;
    for (int i = 0; ok && i < count; i++) {
        const NnGlTiling *t = &tilings[i];
        const double ns = best_time(&state, &passes[i]);
        g_debug("tuning %s: %d %d %d %d takes %.0f ns", key, t->pixels, t->slices, t->row, t->split,
                ns);
        /* A later candidate must win by more than noise. */
        if (ns < 0.98 * best) {
            best = ns;
            g_key_file_set_integer_list(winners, GROUP, key,
                                        (int[]){t->pixels, t->slices, t->row, t->split}, 4);
        }
    }
    nn_gl_state_reset(&state);
    for (int i = 0; i < count; i++)
        nn_gl_pass_clear(plan->device, &passes[i]);
    nn_gl_delete(plan->device, NN_GL_BUFFER, &offsets);
    plan->tasks[task].tiling = g_array_index(ranked, NnGlTiling, 0);
    return ok && nn_gl_check(plan->device, "tuning", error);
}

bool nn_gl_tune(NnGlPlan *plan, const NnCompileOptions *options, bool *changed, GError **error)
{
    g_autoptr(GKeyFile) winners = read_winners(plan);
    bool ok = true;
    for (int t = 0; ok && t < plan->schedule->n_tasks; t++) {
        NnGlProduct product;
        if (!nn_gl_task_product(plan, t, &product) || recall(plan, winners, t, &product))
            continue;
        *changed = true;
        ok = nn_compile_progress(options, "tuning", t, plan->schedule->n_tasks, error) &&
             tune_task(plan, t, &product, winners, error);
        recall(plan, winners, t, &product);
    }
    if (*changed) {
        g_autofree char *path = path_of(plan);
        g_key_file_save_to_file(winners, path, NULL);
    }
    return ok;
}
