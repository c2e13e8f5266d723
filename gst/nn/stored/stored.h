/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Our metas as bytes: a version byte, then a little-endian GVariant in normal form. In version 1
 * that is a meta's core; in version 2, a pair of the core and its extras. Private. */
#pragma once

#include <gst/nn/gstnnresults.h>

/* Readers may turn coordinates into integers. */
#define STORED_FURTHEST 1e9

/* Takes floating variants. */
GBytes *gst_nn_store(GVariant *core, GVariant *extras);

/* The core, or NULL unless `bytes` are of a known version and these types. Version 1 leaves
 * `extras` NULL. */
GVariant *gst_nn_restore(GBytes *bytes, const gchar *core_type, const gchar *extras_type,
                         GVariant **extras);

/* From "(dd)". False if it makes no sense. */
gboolean gst_nn_restore_stretch(GVariant *variant, GstNnStretch *stretch);

/* As gst_meta_register(), and lets GStreamer 1.24 and later serialise the meta. */
const GstMetaInfo *gst_nn_meta_register(GType api, const gchar *name, gsize size,
                                        GstMetaInitFunction init, GstMetaFreeFunction clear,
                                        GstMetaTransformFunction transform);
