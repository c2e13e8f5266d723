/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Our metas as bytes: a version byte, then a little-endian GVariant in normal form. Private. */
#pragma once

#include <gst/gst.h>

/* Takes a floating variant. */
GBytes *gst_nn_store(GVariant *variant);

/* NULL unless `bytes` are of this version and type. */
GVariant *gst_nn_restore(GBytes *bytes, const gchar *type);

/* As gst_meta_register(), and lets GStreamer 1.24 and later serialise the meta. */
const GstMetaInfo *gst_nn_meta_register(GType api, const gchar *name, gsize size,
                                        GstMetaInitFunction init, GstMetaFreeFunction clear,
                                        GstMetaTransformFunction transform);
