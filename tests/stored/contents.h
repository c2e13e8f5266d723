/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the samples were written from. The samples never change, so neither may these values. */
#pragma once

#include <gst/nn/nn.h>

#define LOGGED_FRAMES 3

GstNnResultsMeta *add_sample_results(GstBuffer *buffer);
GstNnTensorMeta *add_sample_tensors(GstBuffer *buffer);

/* Frames of 768x576. The first has the sample results, the second empty ones, and the third none.
 */
GstBuffer *new_logged_frame(int number);
