/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the first pass found, and so what the second hides. */
#pragma once

#include <gst/nn/nn.h>
#include <stdbool.h>

typedef struct PlanFrame {
    GstClockTime pts;
    double time; /* seconds; it always rises */
    int width, height;
    bool whole;    /* the model's results are */
    GArray *boxes; /* of GstNnBox */
} PlanFrame;

typedef struct Plan {
    GArray *frames;        /* of PlanFrame */
    GPtrArray *tracks;     /* by id, less one */
    GstClockTime duration; /* as the file declares it, or 0 */
} Plan;

Plan *plan_new(void);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* Takes each frame in turn, with its tracked results. */
void plan_add(Plan *plan, GstBuffer *frame, const GstNnResultsMeta *results);

/* Adds boxes where the detector may have missed something: before a track, in its gaps, and after.
 */
void plan_fill(Plan *plan);

/* Gives a writable frame the results by which nnoverlay hides it. */
void plan_attach(const PlanFrame *planned, GstBuffer *frame);

void plan_print_report(const Plan *plan);
