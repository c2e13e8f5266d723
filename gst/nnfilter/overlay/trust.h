/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether a frame's results are enough to hide by: "not looked at" must never pass for "nothing
 * there". */
#pragma once

#include <gst/nn/nn.h>
#include <stdbool.h>

#include "../base/timeline.h"

/* Why nothing can be said about the frame as a whole. */
typedef enum NnGap {
    NN_GAP_NONE,
    NN_GAP_PENDING,
    NN_GAP_ABSENT,
    NN_GAP_UNDECODED,
    NN_GAP_PARTIAL,
    NN_GAP_DROPPED,
    NN_GAP_NO_PLACES,
    NN_GAP_STALE,
} NnGap;

/* It starts as zeros. Times are seconds, as they passed in front of the first model. */
typedef struct NnTrust {
    bool follows_regions; /* another element's, which leaves no sign on a frame that has none */
    GstClockTime pts, first_pts; /* the frame's, here and at the first model */
    double clock;                /* the element's own */
    double now, period;
    double fresh_at; /* of the last frame that repeated no result */
    double age;      /* of the oldest result that covers the frame */
} NnTrust;

/* Takes each frame in turn. */
NnGap nn_trust_judge(NnTrust *trust, GstBuffer *frame, const NnTimeline *timeline,
                     bool has_foreign_regions);

/* The seconds since a model saw that object of the frame. */
double nn_trust_age(const NnTrust *trust, GstBuffer *frame, const GstNnObject *object);

/* The cause and the cure; NULL if there is nothing to mend. */
const char *nn_gap_describe(NnGap gap);
