/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Our tensors and results in GStreamer's own terms. What needs its analytics library does nothing
 * in a build without it. */
#pragma once

#include <gst/nn/nn.h>
#include <gst/video/video.h>

/* The label, or else the class's number. */
GQuark gst_nn_upstream_quark(const gchar *label, gint class_id);

/* The nearest whole pixels; at least one. */
GstVideoRectangle gst_nn_upstream_pixels(const GstNnBox *box);

/* How many of a tensor's axes upstream is shown: its classifier takes no [1,C,1,1]. */
guint gst_nn_upstream_rank(const gchar *id, const gint64 *dims, guint rank);

/* Before the results of a writable buffer change: whether we wrote every entry and relation of its
 * GstAnalyticsRelationMeta. */
gboolean gst_nn_upstream_is_ours(GstBuffer *buffer);

/* Its entries cannot be removed, so it is written anew if it is `ours`. If not, our own entries are
 * brought up to date, and it gains the objects from `first_new` on. */
void gst_nn_upstream_add_results(GstBuffer *buffer, gboolean ours, guint first_new);

/* Adds a GstTensorMeta that shares a run's tensors. `ids` has upstream's ids by name;
 * any other tensor's id is its name. */
void gst_nn_upstream_add_tensors(GstBuffer *buffer, const GPtrArray *outputs, GHashTable *ids);
