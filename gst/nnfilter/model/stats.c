/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stats.h"

#define ALWAYS_TIMED 8                      /* a model's first inferences */
#define TIMING_PERIOD 32                    /* after those, */
#define TIMING_INTERVAL (100 * GST_MSECOND) /* or this, if it ends sooner */
#define RECENT 32                           /* timings that the latency goes by */

void nn_stats_init(NnStats *stats)
{
    g_mutex_init(&stats->lock);
    stats->device = gst_structure_new_empty("nn-stats");
    nn_stats_reset(stats);
}

void nn_stats_clear(NnStats *stats)
{
    gst_structure_free(stats->device);
    g_mutex_clear(&stats->lock);
}

static void describe(NnStats *stats, const char *model, const char *backend, const char *renderer,
                     const char *reason)
{
    gst_structure_set(stats->device, "model", G_TYPE_STRING, model, "backend", G_TYPE_STRING,
                      backend, "renderer", G_TYPE_STRING, renderer, "backend-reason", G_TYPE_STRING,
                      reason, NULL);
}

void nn_stats_reset(NnStats *stats)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    stats->counts = (struct NnCounts){0};
    describe(stats, "", "", "", "");
}

void nn_stats_set_model(NnStats *stats, const char *name, const NnChoice *choice,
                        const char *reason)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    g_autofree char *model = g_utf8_make_valid(name, -1);
    describe(stats, model, nn_backend_kind_names[choice->kind], choice->backend->renderer, reason);
    stats->counts.timed = 0;
    stats->counts.latency = 0;
}

void nn_stats_count_frame(NnStats *stats)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    stats->counts.seen++;
}

void nn_stats_count_inference(NnStats *stats, int runs, int batch, bool copied)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    stats->counts.inferred++;
    stats->counts.runs += runs;
    stats->counts.largest_batch = MAX(stats->counts.largest_batch, batch);
    stats->counts.copying = copied;
}

bool nn_stats_wants_time(NnStats *stats)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    return stats->counts.timed < ALWAYS_TIMED || stats->counts.inferred % TIMING_PERIOD == 0 ||
           gst_util_get_timestamp() - stats->counts.last_timed > TIMING_INTERVAL;
}

static int compare_times(const void *a, const void *b)
{
    const GstClockTime first = *(const GstClockTime *) a, second = *(const GstClockTime *) b;
    return (first > second) - (first < second);
}

/* Of the `latest` timings. */
static GstClockTime percentile(const struct NnCounts *counts, size_t latest, size_t percent)
{
    GstClockTime sorted[NN_STATS_WINDOW];
    const size_t count = MIN(counts->timed, latest);
    for (size_t i = 0; i < count; i++)
        sorted[i] = counts->times[(counts->timed - 1 - i) % NN_STATS_WINDOW];
    qsort(sorted, count, sizeof *sorted, compare_times);
    return count ? sorted[(count - 1) * percent / 100] : 0;
}

/* Each change makes the sinks skip or stall once. So the latency moves in steps, ignores outliers
 * such as the first frame, and comes down only by a third or more. */
bool nn_stats_add_time(NnStats *stats, GstClockTime time)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    struct NnCounts *counts = &stats->counts;
    counts->times[counts->timed++ % NN_STATS_WINDOW] = time;
    counts->last_timed = gst_util_get_timestamp();
    const bool may_rise = counts->timed == 2 || (counts->timed > 2 && time > counts->latency);
    const bool may_fall = counts->timed % RECENT == 0;
    if (!may_rise && !may_fall)
        return false;

    const GstClockTime usual = percentile(counts, RECENT, 90), wanted = usual + usual / 4;
    if (usual <= counts->latency && !(may_fall && 3 * wanted <= 2 * counts->latency))
        return false;
    counts->latency = wanted;
    return true;
}

GstClockTime nn_stats_latency(NnStats *stats)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    return stats->counts.latency;
}

GstStructure *nn_stats_to_structure(NnStats *stats)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    const struct NnCounts *counts = &stats->counts;
    GstStructure *structure = gst_structure_copy(stats->device);
    /* clang-format off */
    gst_structure_set(structure,
        "frames-seen", G_TYPE_UINT64, counts->seen,
        "frames-inferred", G_TYPE_UINT64, counts->inferred,
        "frames-skipped", G_TYPE_UINT64, counts->seen - counts->inferred,
        "runs", G_TYPE_UINT64, counts->runs,
        "largest-batch", G_TYPE_UINT64, (guint64) counts->largest_batch,
        "p50-ms", G_TYPE_DOUBLE, (double) percentile(counts, NN_STATS_WINDOW, 50) / GST_MSECOND,
        "p90-ms", G_TYPE_DOUBLE, (double) percentile(counts, NN_STATS_WINDOW, 90) / GST_MSECOND,
        "p99-ms", G_TYPE_DOUBLE, (double) percentile(counts, NN_STATS_WINDOW, 99) / GST_MSECOND,
        "copying", G_TYPE_BOOLEAN, counts->copying,
        NULL);
    /* clang-format on */
    return structure;
}
