/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/compiled/ladder.h"

#include <string.h>

#include "runtime/errand.h"

/* Of all sizes together, each of which has its own weights. */
#define MOST_WEIGHT_BYTES (128. * (1 << 20))
#define MOST_ACTIVATION_BYTES (1024. * (1 << 20))
#define MOST_CHOSEN 32

/* A size is compiled once a quarter of so many members have missed it. That stalls some drivers, so
 * the sizes that streams fall into only now and then are worth it only on demand. */
#define WINDOW 256

/* Roughly what a run of a small model costs beyond its members, in members. */
#define OVERHEAD 4

struct NnLadder {
    NnBatching batching;

    GMutex lock;
    int most;    /* lower than the batching's, once a size could not be compiled */
    int room;    /* for more plans */
    int largest; /* of its plans */
    bool failed[NN_MAX_MEMBERS + 1];
    GQueue idle;                          /* of NnPlan */
    int seen, missed[NN_MAX_MEMBERS + 1]; /* members in this window */
    NnErrand *errand;
    int growing; /* the size that it compiles, or 0 */
};

int nn_ladder_choose_most(const NnPlanInfo *single)
{
    double flops = 0;
    for (int i = 0; i < single->n_steps; i++)
        flops += single->steps[i].flops;

    int most = 1;
    for (int sizes = 1; most < MOST_CHOSEN; sizes++, most *= 2) {
        if (2 * most * flops >= single->backend->batch_flops ||
            sizes * (double) single->weight_bytes > MOST_WEIGHT_BYTES ||
            4 * most * (double) single->activation_bytes > MOST_ACTIVATION_BYTES)
            break;
    }
    return most;
}

static int size_of(const NnPlan *plan)
{
    return nn_plan_info(plan)->members;
}

static void grow(void *data)
{
    NnLadder *ladder = data;
    const int size = ladder->growing;
    g_autoptr(GError) error = NULL;
    NnPlan *plan = ladder->batching.compile(ladder->batching.data, size, &error);
    if (!plan)
        g_log(G_LOG_DOMAIN,
              ladder->batching.demanded && !g_error_matches(error, NN_ERROR, NN_ERROR_CANCELLED)
                  ? G_LOG_LEVEL_MESSAGE
                  : G_LOG_LEVEL_DEBUG,
              "running without batches of %d: %s", size, error->message);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ladder->lock);
    if (plan) {
        g_queue_push_head(&ladder->idle, plan);
        ladder->largest = MAX(ladder->largest, size);
        ladder->room--;
    } else {
        ladder->failed[size] = true;
        if (size > ladder->largest)
            ladder->most = 1 << (g_bit_storage(size - 1) - 1);
    }
    ladder->growing = 0;
    ladder->seen = WINDOW;
}

NnLadder *nn_ladder_new(const NnBatching *batching)
{
    NnLadder *ladder = g_new(NnLadder, 1);
    *ladder = (NnLadder){*batching, .most = batching->most};
    /* Runs side by side may want one size twice, but its own choice has memory for each size once.
     */
    ladder->room = batching->demanded ? G_MAXINT : (int) g_bit_storage(batching->most - 1);
    g_mutex_init(&ladder->lock);
    while (batching->demanded && ladder->most > 1 && !ladder->idle.length) {
        ladder->growing = ladder->most;
        grow(ladder);
    }
    return ladder;
}

void nn_ladder_free(NnLadder *ladder)
{
    nn_errand_free(ladder->errand);
    g_queue_clear_full(&ladder->idle, (GDestroyNotify) nn_plan_free);
    g_mutex_clear(&ladder->lock);
    g_free(ladder);
}

static void note(NnLadder *ladder, int members, int missed_size)
{
    if (ladder->seen >= WINDOW) {
        ladder->seen = 0;
        memset(ladder->missed, 0, sizeof ladder->missed);
    }
    ladder->seen += members;
    ladder->missed[missed_size] += members;
    if (!missed_size || ladder->growing || !ladder->room || ladder->failed[missed_size] ||
        (!ladder->batching.demanded && ladder->missed[missed_size] < WINDOW / 4))
        return;
    nn_errand_free(ladder->errand);
    ladder->growing = missed_size;
    ladder->errand = nn_errand_start(NULL, grow, ladder);
}

/* For each member that it serves. */
static double cost(int size, int members)
{
    return (double) (OVERHEAD + size) / MIN(size, members);
}

NnPlan *nn_ladder_take(NnLadder *ladder, int members)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ladder->lock);
    members = MIN(members, ladder->most);
    if (members < 2) {
        note(ladder, 1, 0);
        return NULL;
    }

    const int fitting = MIN(1 << g_bit_storage(members - 1), ladder->most);
    double least = cost(1, members);
    NnPlan *best = NULL;
    for (const GList *link = ladder->idle.head; link; link = link->next) {
        const int size = size_of(link->data);
        const double own = size == fitting ? 0 : cost(size, members);
        best = own < least ? link->data : best;
        least = MIN(least, own);
    }
    note(ladder, members, least > 0 ? fitting : 0);
    g_queue_remove(&ladder->idle, best);
    return best;
}

void nn_ladder_return(NnLadder *ladder, NnPlan *plan)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ladder->lock);
    g_queue_push_head(&ladder->idle, plan);
}
