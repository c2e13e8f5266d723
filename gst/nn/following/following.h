/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* How both metas follow a frame through other elements. */
#pragma once

#include "../private.h"

/* With tags that say it depends on the picture's size and orientation. GStreamer 1.22's glupload
 * drops such a meta; without the tags, crops would pass it on with wrong coordinates. */
GType gst_nn_meta_api_register(const gchar *name);

/* What an element does to the picture. */
typedef struct GstNnChange {
    enum {
        GST_NN_CHANGE_NONE,
        GST_NN_CHANGE_KNOWN,   /* as the fields below say */
        GST_NN_CHANGE_UNKNOWN, /* results cannot follow it */
    } kind;
    NnMapping mapping; /* it keeps boxes */
    gint width, height;
    NnBox window; /* the part of the new frame that shows the old one */
    GstNnStretch stretch;
} GstNnChange;

/* From the arguments of a meta's transform function, for a meta that refers to a frame of that
 * size. False for a type of transform that we do not know. */
gboolean gst_nn_change_read(GstNnChange *change, GstBuffer *to, GQuark type, gpointer data,
                            gint width, gint height);

void gst_nn_results_meta_follow(GstNnResultsMeta *self, const GstNnChange *change);
void gst_nn_tensor_meta_follow(GstNnTensorMeta *self, const GstNnChange *change);
