/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Mirrors a buffer's results in the metas that other elements read: a region of interest for each
 * object, and upstream's analytics meta. An element that changes results brackets the change. */
#pragma once

#include <gst/nn/nn.h>
#include <gst/video/video.h>

typedef struct GstNnMirror {
    GstBuffer *buffer;
    GHashTable *regions; /* the first region meta of each id */
    GHashTable *objects; /* by id */
    gint last_id;
    guint n_objects; /* at the start */
    guint n_settled;
    gboolean owns_analytics;
} GstNnMirror;

GstNnMirror gst_nn_mirror_begin(GstBuffer *buffer);
void gst_nn_mirror_end(GstNnMirror *mirror);

/* Does now what the end would do for the objects so far. From here on, objects may be added, but
 * none removed, and the box, class and track of these must stay. */
void gst_nn_mirror_settle(GstNnMirror *mirror);

/* Takes `object`, gives it an id and appends it to the buffer's results. */
void gst_nn_mirror_add(GstNnMirror *mirror, GstNnResultsMeta *results, GstNnObject *object);

/* The object of that id, which is first made from another element's region if need be; or NULL. */
GstNnObject *gst_nn_mirror_find(GstNnMirror *mirror, GstNnResultsMeta *results, gint id);

/* Cuts the box to the frame. False if nothing is left. */
gboolean gst_nn_box_clip(GstNnBox *box, const GstNnResultsMeta *results);
