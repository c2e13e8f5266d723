/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The ways on which events leave nnzones, beside a frame's results. */
#pragma once

#include <gst/nn/nn.h>

/* The "nn-event" structure for the bus. */
GstStructure *nn_event_structure(const GstNnEvent *event, GstClockTime pts);

/* "in" or "out" for a crossing, and else NULL. */
const char *nn_event_direction(const GstNnEvent *event);

/* The events at a stream's end or break have no frame. They go downstream in a closing: an empty
 * buffer with results, inside a serialised event. It takes the buffer. */
GstEvent *nn_closing_new(GstBuffer *buffer);

/* NULL for any other event. */
GstBuffer *nn_closing_buffer(GstEvent *event);
