/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The base of the elements that run a model. It has the model's properties, shares GL, loads,
 * compiles and swaps models, restarts their state, and answers for their latency.
 *
 * For each frame, a subclass calls gst_nn_element_prepare(), and then gst_nn_element_run() if it
 * wants to. If it overrides set_caps, start, stop, sink_event or query, it chains up. */
#pragma once

#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

#include "../common/worker.h"
#include "job.h"
#include "runtime/profile.h"
#include "stats.h"

/* How much a change of properties undoes. */
typedef enum NnChange {
    NN_CHANGE_NONE,
    NN_CHANGE_PACKING,
    NN_CHANGE_MODEL,
} NnChange;

typedef struct GstNnElement {
    GstBaseTransform parent;

    /* For subclasses, on the streaming thread. */
    NnGlShare gl;
    GstVideoInfo info;  /* of the input */
    NnNetwork *network; /* from the first caps to stop; pack frames by its settings */
    NnProgram *program; /* from gst_nn_element_prepare() */
    bool asynchronous;  /* set before start: the model runs on another thread than the frames */

    /* Under the object lock. */
    NnProperties properties;
    NnChange staged, change; /* during g_object_set(), and after it */
    char *profile_file;
    bool live;

    /* Of the first model, if it is remote. */
    struct {
        GThread *thread;
        GCancellable *cancellable;
        gulong block; /* the probe that holds the stream back */
    } download;

    guint64 epoch;   /* counts restarts */
    NnWorker loader; /* of NnJob */
    bool swapping;   /* its job brings a new network */
    NnStats stats;
    NnProfile *profile;
    NnProgram *profiled;
} GstNnElement;

typedef struct GstNnElementClass {
    GstBaseTransformClass parent;

    NnAcceptFunc accept; /* optional; on any thread */
    bool pictures;       /* outputs that are pictures stay on the GPU, as NnTensor.texture */

    /* Optional: earlier frames no longer count, after a flush or a change of size. */
    void (*restart)(GstNnElement *self);
} GstNnElementClass;

#define GST_TYPE_NN_ELEMENT (gst_nn_element_get_type())
#define GST_NN_ELEMENT(object) G_TYPE_CHECK_INSTANCE_CAST(object, GST_TYPE_NN_ELEMENT, GstNnElement)
#define GST_NN_ELEMENT_GET_CLASS(object) \
    G_TYPE_INSTANCE_GET_CLASS(object, GST_TYPE_NN_ELEMENT, GstNnElementClass)
GType gst_nn_element_get_type(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnElement, gst_object_unref)

GST_DEBUG_CATEGORY_EXTERN(gst_nn_element_debug);

/* For a subclass that installs more of nn_property_spec(). */
void gst_nn_element_set_model_property(GstNnElement *self, NnProperty property,
                                       const GValue *value);
void gst_nn_element_get_model_property(GstNnElement *self, NnProperty property, GValue *value);

/* Counts the frame, follows changed properties, and makes `program` fit `extent`. It waits for that
 * unless the element is asynchronous, where `program` is NULL meanwhile. It posts its errors. */
GstFlowReturn gst_nn_element_prepare(GstNnElement *self, GstBuffer *frame, NnExtent extent);

/* Whether another model is on its way. */
bool gst_nn_element_is_swapping(GstNnElement *self);

/* One frame's runs. */
typedef struct NnInference {
    NnProgram *program;
    GstVideoInfo info;
    guint64 epoch; /* the element's, when the frame came */
    GstBuffer *frame;
    int count;
    const NnPacking *packings;
    NnTensor **outputs; /* gets `program->n_outputs` for each packing; the caller drops them */
    /* Optional. The packings then run one by one, and this takes each one's `outputs` in turn. */
    bool (*consume)(void *data, int packing, GError **error);
    void *data;
} NnInference;

/* From one thread at a time. The outputs may still be on the device, unless the element is
 * asynchronous. */
bool gst_nn_element_run(GstNnElement *self, const NnInference *inference, GError **error);

/* Posts the error, with the model's name in front, and returns GST_FLOW_ERROR. */
GstFlowReturn gst_nn_element_fail(GstNnElement *self, const char *model, const GError *error);

/* Posts it as a warning that says that the present model goes on. */
void gst_nn_element_warn_unchanged(GstNnElement *self, const char *model, const GError *error);
