/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The decoder's part of a model's settings, as it travels on the tensor meta: a structure named
 * "nn-decoding" with a string field for each setting that has a value. */
#pragma once

#include <gst/gst.h>

#include "vision/settings.h"

GstStructure *gst_nn_decoding_new(const NnSettings *settings);
NnSettings *gst_nn_decoding_parse(const GstStructure *decoding, GError **error);
