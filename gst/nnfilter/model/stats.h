/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the `stats` property reports, and the latency that follows from it. Thread-safe. */
#pragma once

#include <gst/gst.h>

#include "runtime/choice.h"

#define NN_STATS_WINDOW 256

typedef struct NnStats {
    GMutex lock;
    struct NnCounts {
        guint64 seen, inferred, runs, timed;
        int largest_batch;
        bool copying;
        GstClockTime times[NN_STATS_WINDOW]; /* a ring of the latest */
        GstClockTime last_timed, latency;
    } counts;
    GstStructure *device; /* the fields that describe the model */
} NnStats;

void nn_stats_init(NnStats *stats);
void nn_stats_clear(NnStats *stats);
void nn_stats_reset(NnStats *stats);

/* Forgets the times of the model before. */
void nn_stats_set_model(NnStats *stats, const char *name, const NnChoice *choice,
                        const char *reason);

void nn_stats_count_frame(NnStats *stats);
void nn_stats_count_inference(NnStats *stats, int runs, int batch, bool copied);

/* Timing a GPU means waiting for it, so only some inferences are timed. Whether the next is. */
bool nn_stats_wants_time(NnStats *stats);

/* Returns whether that changed the latency. */
bool nn_stats_add_time(NnStats *stats, GstClockTime time);

/* How long a result takes, with room for jitter. */
GstClockTime nn_stats_latency(NnStats *stats);

GstStructure *nn_stats_to_structure(NnStats *stats);
