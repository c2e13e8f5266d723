/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstnnbase.h"

#include "../results/mirror.h"
#include "direction.h"
#include "gst/nn/private.h"

/* The streaming thread's. */
typedef struct GstNnBasePrivate {
    bool broken; /* since the last frame */
    GstSegment segment;
    GstClockTime base_time; /* at the last frame */
    NnTurn tagged;
    int width, height;
} GstNnBasePrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(GstNnBase, gst_nn_base, GST_TYPE_BASE_TRANSFORM)
#define PARENT GST_BASE_TRANSFORM_CLASS(gst_nn_base_parent_class)

static void break_stream(GstNnBase *self)
{
    GstNnBasePrivate *private = gst_nn_base_get_instance_private(self);
    private->broken = true;
    nn_timeline_restart(&self->timeline);
}

static void set_tagged(GstNnBase *self, NnTurn tagged)
{
    GstNnBasePrivate *private = gst_nn_base_get_instance_private(self);
    const NnTurn turn = nn_turn_left_at(self->parent.sinkpad, tagged);
    if (turn != self->turn)
        break_stream(self);
    private->tagged = tagged;
    self->turn = turn;
}

static void follow_tags(GstNnBase *self, GstEvent *event)
{
    GstTagList *tags;
    GstVideoOrientationMethod direction;
    gst_event_parse_tag(event, &tags);
    if (gst_video_orientation_from_tag(tags, &direction))
        set_tagged(self, nn_turn_of_direction(direction));
}

static void follow_caps(GstNnBase *self, GstEvent *event)
{
    GstNnBasePrivate *private = gst_nn_base_get_instance_private(self);
    GstCaps *caps;
    int frames = 0, seconds = 0;
    gst_event_parse_caps(event, &caps);
    const GstStructure *structure = gst_caps_get_structure(caps, 0);
    gst_structure_get_int(structure, "width", &private->width);
    gst_structure_get_int(structure, "height", &private->height);
    gst_structure_get_fraction(structure, "framerate", &frames, &seconds);
    self->timeline.period = frames > 0 ? gst_util_uint64_scale_int(GST_SECOND, seconds, frames) : 0;
    /* Perhaps a videoflip has changed its mind. */
    set_tagged(self, private->tagged);
}

static void follow_segment(GstNnBase *self, GstEvent *event)
{
    GstNnBasePrivate *private = gst_nn_base_get_instance_private(self);
    const GstSegment *segment;
    gst_event_parse_segment(event, &segment);
    if (!gst_segment_is_equal(segment, &private->segment))
        break_stream(self);
    private->segment = *segment;
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event)
{
    GstNnBase *self = GST_NN_BASE(transform);
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_STREAM_START:
        set_tagged(self, NN_TURN_NONE);
        break_stream(self);
        break;
    case GST_EVENT_FLUSH_STOP:
        break_stream(self);
        break;
    case GST_EVENT_SEGMENT:
        follow_segment(self, event);
        break;
    case GST_EVENT_CAPS:
        follow_caps(self, event);
        break;
    case GST_EVENT_TAG:
        follow_tags(self, event);
        break;
    default:
        break;
    }
    return PARENT->sink_event(transform, event);
}

static bool is_live(GstNnBase *self)
{
    g_autoptr(GstQuery) query = gst_query_new_latency();
    gboolean live = FALSE;
    if (gst_pad_peer_query(self->parent.sinkpad, query))
        gst_query_parse_latency(query, &live, NULL, NULL);
    return live;
}

/* A camera's times stand still while the pipeline is paused, and the world does not. The base time
 * then moves on by as much. */
static bool was_paused_for_long(GstNnBase *self)
{
    GstNnBasePrivate *private = gst_nn_base_get_instance_private(self);
    const GstClockTime before = private->base_time;
    private->base_time = gst_element_get_base_time(GST_ELEMENT(self));
    return before &&
           nn_timeline_is_long(&self->timeline, (GstClockTimeDiff) (private->base_time - before)) &&
           is_live(self);
}

/* A buffer with the flag and with pixels is a frame: videorate marks its copies so. */
static bool is_gap(GstBuffer *buffer)
{
    return GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) && !gst_buffer_get_size(buffer);
}

static bool has_metas_of_other_size(GstBuffer *frame, int width, int height)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(frame);
    const GstNnTensorMeta *tensors = gst_buffer_get_nn_tensor_meta(frame, 0);
    return (results && (results->width != width || results->height != height)) ||
           (tensors && (tensors->frame_width != width || tensors->frame_height != height));
}

/* Where downstream can crop, videocrop only adds a meta, and leaves the others as they are. */
static void follow_crop(GstNnBase *self, GstBuffer **frame)
{
    const GstNnBasePrivate *private = gst_nn_base_get_instance_private(self);
    const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(*frame);
    if (!crop || (int) crop->width != private->width || (int) crop->height != private->height ||
        !has_metas_of_other_size(*frame, private->width, private->height))
        return;
    *frame = gst_buffer_make_writable(*frame);
    GstNnMirror mirror = gst_nn_mirror_begin(*frame);
    _gst_nn_buffer_follow_crop(*frame, gst_buffer_get_video_crop_meta(*frame));
    gst_nn_mirror_end(&mirror);
}

static GstFlowReturn take_frame(GstNnBase *self, GstBuffer **frame)
{
    GstNnBasePrivate *private = gst_nn_base_get_instance_private(self);
    const GstNnBaseClass *klass = GST_NN_BASE_GET_CLASS(self);
    private->broken |= was_paused_for_long(self);
    private->broken |=
        !nn_timeline_advance(&self->timeline, GST_BUFFER_PTS(*frame), self->parent.segment.rate);
    if (private->broken && klass->restart)
        klass->restart(self);
    private->broken = false;
    follow_crop(self, frame);
    return klass->prepare ? klass->prepare(self, *frame) : GST_FLOW_OK;
}

static GstFlowReturn submit_input_buffer(GstBaseTransform *transform, gboolean discont,
                                         GstBuffer *buffer)
{
    const GstFlowReturn flow =
        is_gap(buffer) ? GST_FLOW_OK : take_frame(GST_NN_BASE(transform), &buffer);
    if (flow == GST_FLOW_OK)
        return PARENT->submit_input_buffer(transform, discont, buffer);
    gst_buffer_unref(buffer);
    return flow;
}

static GstFlowReturn generate_output(GstBaseTransform *transform, GstBuffer **out)
{
    if (!transform->queued_buf || !is_gap(transform->queued_buf))
        return PARENT->generate_output(transform, out);
    *out = g_steal_pointer(&transform->queued_buf);
    return GST_FLOW_OK;
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED)
        break_stream(GST_NN_BASE(element));
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(gst_nn_base_parent_class)->change_state(element, transition);
    const GstState reached = result == GST_STATE_CHANGE_FAILURE
                                 ? GST_STATE_TRANSITION_CURRENT(transition)
                                 : GST_STATE_TRANSITION_NEXT(transition);
    _gst_nn_watch_pipeline(element, reached >= GST_STATE_PAUSED);
    return result;
}

static void gst_nn_base_init(GstNnBase *self)
{
}

static void gst_nn_base_class_init(GstNnBaseClass *klass)
{
    GST_ELEMENT_CLASS(klass)->change_state = change_state;
    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->sink_event = sink_event;
    transform_class->submit_input_buffer = submit_input_buffer;
    transform_class->generate_output = generate_output;
    gst_type_mark_as_plugin_api(GST_TYPE_NN_BASE, 0);
}
