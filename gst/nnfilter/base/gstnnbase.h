/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The base of all our elements. It follows the stream for them: where it breaks, which way up it
 * is, and which buffers are no frames. Those pass through, and no subclass sees them.
 *
 * A subclass that overrides sink_event chains up. */
#pragma once

#include <gst/base/gstbasetransform.h>

#include "engine/frame.h"
#include "timeline.h"

typedef struct GstNnBase {
    GstBaseTransform parent;

    /* For subclasses, on the streaming thread. */
    NnTimeline timeline; /* at the present frame */
    NnTurn turn;         /* by the stream's tag */
} GstNnBase;

typedef struct GstNnBaseClass {
    GstBaseTransformClass parent;

    /* Optional: the next frame does not follow on from earlier ones. That is so at the start, in a
     * new stream or segment, and after a flush, a turn, a jump in time or a camera's long pause. */
    void (*restart)(GstNnBase *self);

    /* Optional: sees each frame before an output buffer is chosen for it. */
    GstFlowReturn (*prepare)(GstNnBase *self, GstBuffer *frame);
} GstNnBaseClass;

#define GST_TYPE_NN_BASE (gst_nn_base_get_type())
#define GST_NN_BASE(object) G_TYPE_CHECK_INSTANCE_CAST(object, GST_TYPE_NN_BASE, GstNnBase)
#define GST_IS_NN_BASE(object) G_TYPE_CHECK_INSTANCE_TYPE(object, GST_TYPE_NN_BASE)
#define GST_NN_BASE_CLASS(klass) G_TYPE_CHECK_CLASS_CAST(klass, GST_TYPE_NN_BASE, GstNnBaseClass)
#define GST_NN_BASE_GET_CLASS(object) \
    G_TYPE_INSTANCE_GET_CLASS(object, GST_TYPE_NN_BASE, GstNnBaseClass)
GType gst_nn_base_get_type(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnBase, gst_object_unref)
