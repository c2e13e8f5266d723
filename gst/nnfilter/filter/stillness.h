/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells whether a scene is still as the model last saw it. The device that has the frame makes a
 * small copy, and only that comes to the CPU. */
#pragma once

#include "../model/gstnnelement.h"

/* It starts as zeros. */
typedef struct NnStillness {
    NnChoice device;
    NnPlan *plan;
    NnSize size; /* of the copies */

    /* What the model last saw, or NULL. */
    NnTensor *copy;
    NnRect area;
    double seconds; /* on the element's timeline */
} NnStillness;

/* Whether less than `threshold` of `area`, in the buffer, has changed. If not, the model is taken
 * to see this frame. A scene is never still for more than a few seconds. */
bool nn_stillness_holds(NnStillness *stillness, GstNnElement *element, GstBuffer *frame,
                        NnRect area, double threshold);

/* The next frame is not still. */
void nn_stillness_forget(NnStillness *stillness);
void nn_stillness_clear(NnStillness *stillness);
