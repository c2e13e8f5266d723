/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Between the files of GstNnElement. */
#pragma once

#include "gstnnelement.h"

#define GST_CAT_DEFAULT gst_nn_element_debug

/* At start and stop. Loading posts its error. */
bool gst_nn_element_load(GstNnElement *self);
void gst_nn_element_unload(GstNnElement *self);

/* `is_new` unless only its packing differs from the one before. */
void gst_nn_element_set_network(GstNnElement *self, NnNetwork *network, bool is_new);
