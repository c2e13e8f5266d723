/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stats.h"

#define ALWAYS_TIMED 8   /* a program's first inferences */
#define TIMING_PERIOD 32 /* after those */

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

static void describe(NnStats *stats, const char *model, const char *backend, const char *renderer)
{
    gst_structure_set(stats->device, "model", G_TYPE_STRING, model, "backend", G_TYPE_STRING,
                      backend, "renderer", G_TYPE_STRING, renderer, NULL);
}

void nn_stats_reset(NnStats *stats)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    stats->counts = (struct NnCounts){0};
    describe(stats, "", "", "");
}

void nn_stats_set_program(NnStats *stats, const NnProgram *program)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    const NnBackend *backend = program->choice.backend;
    g_autofree char *model =
        g_utf8_make_valid(gst_nn_model_info_get_name(program->network->info), -1);
    describe(stats, model, program->choice.context ? "gl" : "cpu", backend->renderer);
    stats->counts.timed = 0;
    stats->counts.latency = 0;
}

void nn_stats_count_frame(NnStats *stats)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    stats->counts.seen++;
}

void nn_stats_count_inference(NnStats *stats, int runs, bool copied)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    stats->counts.inferred++;
    stats->counts.runs += runs;
    stats->counts.copying = copied;
}

bool nn_stats_wants_time(NnStats *stats)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    return stats->counts.timed < ALWAYS_TIMED || stats->counts.inferred % TIMING_PERIOD == 0;
}

static int compare_times(const void *a, const void *b)
{
    const GstClockTime first = *(const GstClockTime *) a, second = *(const GstClockTime *) b;
    return (first > second) - (first < second);
}

static GstClockTime percentile(const struct NnCounts *counts, size_t percent)
{
    const size_t count = MIN(counts->timed, NN_STATS_WINDOW);
    if (count == 0)
        return 0;
    g_autofree GstClockTime *sorted = g_memdup2(counts->times, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_times);
    return sorted[(count - 1) * percent / 100];
}

bool nn_stats_add_time(NnStats *stats, GstClockTime time)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stats->lock);
    struct NnCounts *counts = &stats->counts;
    counts->times[counts->timed++ % NN_STATS_WINDOW] = time;

    /* Each change makes the sinks skip or stall once, so it rises in steps, and ignores outliers
     * such as the first frame. */
    const bool suspect = counts->timed == 2 || (counts->timed > 2 && time > counts->latency);
    const GstClockTime usual = suspect ? percentile(counts, 90) : 0;
    if (usual <= counts->latency)
        return false;
    counts->latency = usual + usual / 4;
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
        "p50-ms", G_TYPE_DOUBLE, (double) percentile(counts, 50) / GST_MSECOND,
        "p90-ms", G_TYPE_DOUBLE, (double) percentile(counts, 90) / GST_MSECOND,
        "p99-ms", G_TYPE_DOUBLE, (double) percentile(counts, 99) / GST_MSECOND,
        "copying", G_TYPE_BOOLEAN, counts->copying,
        NULL);
    /* clang-format on */
    return structure;
}
