/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The note that each nnfilter leaves on a frame. It says nothing of the picture, so it outlasts the
 * elements that drop results, and those that change times. */
#pragma once

#include <gst/nn/nn.h>
#include <stdbool.h>

/* Comes before the model's tensor metas are attached. If another model's have been dropped, the
 * frame gets results, of that size, which are partial. */
void nn_visit_add(GstBuffer *frame, GstNnModelInfo *model, int width, int height);

/* Whether that has happened. */
bool nn_visit_found_loss(GstBuffer *frame);

/* The PTS that the frame had at the model's nnfilter, and which a `source_pts` compares with. NULL
 * stands for the first model. Without a note, it is the frame's own. */
GstClockTime nn_visit_pts(GstBuffer *frame, const GstNnModelInfo *model);

/* The model was spared this frame, since it looks like the one that its result is of. */
void nn_visit_mark_still(GstBuffer *frame, const GstNnModelInfo *model);

/* Whether that holds for each model that locates things in the whole frame. */
bool nn_visit_found_still(GstBuffer *frame);
