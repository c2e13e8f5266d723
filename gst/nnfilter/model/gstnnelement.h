/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The base of the elements that run a model. It has the model's properties, shares GL, turns a
 * frame into a request, and answers for the latency.
 *
 * For each frame, a subclass calls gst_nn_element_prepare(), and then gst_nn_element_run() if it
 * wants to. If it overrides restart, set_caps, start, stop, sink_event or query, it chains up. */
#pragma once

#include <gst/video/video.h>

#include "../base/gstnnbase.h"
#include "loader.h"

typedef struct GstNnElement {
    GstNnBase parent;

    /* For subclasses, on the streaming thread. */
    GstVideoInfo info; /* of the input */
    NnTurn turn;       /* from gst_nn_element_follow_turn() */
    bool asynchronous; /* set before start: the model runs on another thread than the frames */
} GstNnElement;

typedef struct GstNnElementClass {
    GstNnBaseClass parent;

    /* As in NnLoader. */
    NnAcceptFunc accept;
    bool pictures;
} GstNnElementClass;

#define GST_TYPE_NN_ELEMENT (gst_nn_element_get_type())
#define GST_NN_ELEMENT(object) G_TYPE_CHECK_INSTANCE_CAST(object, GST_TYPE_NN_ELEMENT, GstNnElement)
#define GST_NN_ELEMENT_GET_CLASS(object) \
    G_TYPE_INSTANCE_GET_CLASS(object, GST_TYPE_NN_ELEMENT, GstNnElementClass)
GType gst_nn_element_get_type(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnElement, gst_object_unref)

/* For a subclass that installs more of nn_property_spec(). */
void gst_nn_element_set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec);
void gst_nn_element_get_property(GObject *object, guint id, GValue *value, GParamSpec *spec);

/* The present ones, as in NnLoader; not new references. */
NnSetup *gst_nn_element_setup(GstNnElement *self);
NnHold *gst_nn_element_hold(GstNnElement *self);

/* A reference to the pipeline's context. */
GstGLContext *gst_nn_element_gl_context(GstNnElement *self, GError **error);

/* How the model is to see the next frame, by `video-direction` or the tag. A change restarts. */
NnTurn gst_nn_element_follow_turn(GstNnElement *self);

/* Counts the frame, follows changed properties, and makes the compiled model fit `extent`. It waits
 * for that unless the element is asynchronous, where there is no hold meanwhile. */
GstFlowReturn gst_nn_element_prepare(GstNnElement *self, GstBuffer *frame, NnExtent extent);

/* One frame's runs. */
typedef struct NnInference {
    NnHold *hold;
    GstVideoInfo info;
    guint64 epoch; /* counts the element's restarts */
    GstClockTime start;

    GstBuffer *frame;
    int count;
    const NnPacking *packings;
    bool ends_reduced;  /* the last packing is for the hold's `reduced` */
    NnTensor **outputs; /* gets nn_hold_n_outputs() for each packing; the caller drops them */
    /* Optional, as in NnRequest. */
    bool (*consume)(void *data, int packing, NnTensor *const *outputs, GError **error);
    void *data;
} NnInference;

/* With the first four fields, for the present frame. It borrows the hold. */
NnInference gst_nn_element_begin(GstNnElement *self);

/* From one thread at a time. The outputs may still be on the device, unless the element is
 * asynchronous. */
bool gst_nn_element_run(GstNnElement *self, const NnInference *inference, GError **error);

/* As nn_loader_fail(). */
GstFlowReturn gst_nn_element_fail(GstNnElement *self, const NnSetup *setup, const GError *error);
