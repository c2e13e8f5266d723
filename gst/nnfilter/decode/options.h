/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nndecode's properties. */
#pragma once

#include <gst/gst.h>

typedef struct GstNnDecodeOptions {
    gdouble threshold, iou_threshold; /* negative for the model's own */
    gint max_detections, top_k;
    gboolean post_messages, class_agnostic;
    gchar *labels_file, *object_class, *min_size, *max_size;

    gboolean changed, labels_changed;
} GstNnDecodeOptions;

void gst_nn_decode_options_install(GObjectClass *klass);
void gst_nn_decode_options_set(GstNnDecodeOptions *options, guint id, const GValue *value);
void gst_nn_decode_options_get(const GstNnDecodeOptions *options, guint id, GValue *value);

void gst_nn_decode_options_init(GstNnDecodeOptions *options);
GstNnDecodeOptions gst_nn_decode_options_copy(const GstNnDecodeOptions *options);
void gst_nn_decode_options_clear(GstNnDecodeOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GstNnDecodeOptions, gst_nn_decode_options_clear)
