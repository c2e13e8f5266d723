/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an element's frames and pictures would make each back end copy. */
#pragma once

#include "runtime/contest/trial.h"

/* Sets the workload's `frames`, and its `pictures` if the element makes any. It sets neither where
 * the GPU of `context` may be the only one that can read the frames. */
void nn_traffic_find(NnWorkload *workload, GstElement *element, GstBuffer *frame,
                     GstGLContext *context, bool makes_pictures);

/* Whether it is in textures or in a DMA-buf. */
bool nn_traffic_is_from_gpu(GstBuffer *frame);
