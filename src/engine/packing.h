/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How a back end fills an input from a frame. */
#pragma once

#include <math.h>

#include "engine/mapping.h"

typedef enum NnInterpolation {
    NN_INTERPOLATION_LINEAR, /* half-pixel centres */
    NN_INTERPOLATION_AREA,   /* on an axis that shrinks, the mean of the covered interval */
} NnInterpolation;

/* Each pixel (with the chroma sample that covers it) becomes RGB, clamped to 0..255. `target` is
 * filled from `source`, reading nothing outside it, and the rest of the tensor is `pad`. Last
 * comes `to_tensor`; integer tensors then round to even and saturate. */
typedef struct NnPacking {
    NnRect source; /* not empty, inside the frame */
    NnRect target; /* not empty, inside the tensor */
    NnInterpolation interpolation;
    float pad[3];            /* RGB, 0 to 255 */
    NnColorMatrix to_tensor; /* channel order, grey, mean and std; one channel takes row 0 */
    NnTurn turn;             /* how `target` lies in `source`, which it is stretched over */
    bool extend;             /* repeat the target's edge pixels in place of `pad` */

    /* Or any mapping from the tensor to the frame. What it takes out of `source` is `pad`. */
    bool warped;
    NnMapping warp;
} NnPacking;

/* From the tensor to the frame. */
static inline NnMapping nn_packing_mapping(const NnPacking *packing)
{
    return packing->warped ? packing->warp
                           : nn_mapping_between(nn_rect_corners(packing->target),
                                                nn_rect_corners(packing->source), packing->turn);
}

/* Both interpolations give an element the mean of the frame over a box. This is half its size
 * along the frame's `axis`, which under perspective is that of the target's middle. */
static inline double nn_packing_radius(const NnPacking *packing, const NnMapping *mapping, int axis)
{
    if (packing->interpolation == NN_INTERPOLATION_LINEAR)
        return 0.5;
    const NnRect *target = &packing->target;
    const double x = target->x + target->width / 2.0, y = target->y + target->height / 2.0;
    const double *row = mapping->m[axis], *last = mapping->m[2];
    const double divisor = last[0] * x + last[1] * y + last[2];
    const double at = (row[0] * x + row[1] * y + row[2]) / divisor;
    const double scale = hypot(row[0] - at * last[0], row[1] - at * last[1]) / fabs(divisor);
    return fmin(fmax(scale, 1), axis ? packing->source.height : packing->source.width) / 2;
}
