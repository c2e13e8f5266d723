/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/nn/nn.h>

/* The "nn-results" structure that nndecode posts on the bus. Masks and embeddings stay out of it.
 */
GstStructure *gst_nn_results_structure(const GstNnResultsMeta *results, GstClockTime pts,
                                       gboolean partial);
