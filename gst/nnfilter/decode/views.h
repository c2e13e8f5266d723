/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes one list of objects from what a detector found in several views of a frame. */
#pragma once

#include "findings.h"

typedef struct GstNnView {
    const GstNnTensorMeta *meta;
    const GstNnFindings *findings;
} GstNnView;

/* The result is in the pixels of the first view's input, and has at most `most` objects. */
GstNnFindings *gst_nn_views_merge(const GstNnView *views, guint count, guint most);
