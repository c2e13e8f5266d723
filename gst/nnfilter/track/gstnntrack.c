/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-nntrack
 *
 * Gives each object from nndecode an id that stays the same from frame to frame, and moves its box
 * on between inferences.
 */
#include <gst/base/gstbasetransform.h>

#include "../common/any-video.h"
#include "../common/mirror.h"
#include "../elements.h"
#include "vision/tracker.h"

#define DEFAULT_STRONG_THRESHOLD 0.5
#define DEFAULT_IOU_THRESHOLD 0.2
#define DEFAULT_MAX_LOST_TIME (2 * GST_SECOND)
/* For frames with no PTS. */
#define ASSUMED_FRAME_RATE 30.0
/* Seconds; a straight line says little beyond that. */
#define FURTHEST_PREDICTION 2.0

enum {
    PROP_STRONG_THRESHOLD = 1,
    PROP_IOU_THRESHOLD,
    PROP_MAX_LOST_TIME
};

G_DECLARE_FINAL_TYPE(GstNnTrack, gst_nn_track, GST, NN_TRACK, GstBaseTransform)

struct _GstNnTrack {
    GstBaseTransform parent;

    /* Under the object lock. */
    gdouble strong_threshold, iou_threshold;
    guint64 max_lost_time;

    NnTracker *tracker;
    gdouble now;

    /* The last detections, one for each object of the frames that repeat them. */
    GArray *sightings;
    guint64 detections;
    gint width, height;
};

G_DEFINE_FINAL_TYPE(GstNnTrack, gst_nn_track, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(nntrack, "nntrack", GST_RANK_NONE, gst_nn_track_get_type());

static gdouble seconds_or(GstClockTime time, gdouble otherwise)
{
    return GST_CLOCK_TIME_IS_VALID(time) ? (gdouble) time / GST_SECOND : otherwise;
}

static void take_detections(GstNnTrack *self, const GstNnResultsMeta *results)
{
    GST_OBJECT_LOCK(self);
    const NnTrackerParams params = {results->width, results->height, self->strong_threshold,
                                    self->iou_threshold,
                                    (gdouble) self->max_lost_time / GST_SECOND};
    GST_OBJECT_UNLOCK(self);

    g_array_set_size(self->sightings, results->objects->len);
    NnSighting *sightings = (NnSighting *) self->sightings->data;
    for (guint i = 0; i < results->objects->len; i++) {
        const GstNnObject *object = results->objects->pdata[i];
        const GstNnBox *box = &object->box;
        sightings[i] = (NnSighting){{box->x, box->y, box->x + box->width, box->y + box->height},
                                    object->score,
                                    object->class_id,
                                    seconds_or(object->source_pts, self->now)};
    }
    nn_tracker_update(self->tracker, &params, seconds_or(results->source_pts, self->now), sightings,
                      (int) self->sightings->len);
    self->detections = results->detections;
    self->width = results->width;
    self->height = results->height;
}

/* False once it has left the frame. */
static gboolean move_on(const GstNnTrack *self, const GstNnResultsMeta *results,
                        GstNnObject *object, const NnSighting *sighting)
{
    const gdouble elapsed =
        CLAMP(self->now - sighting->time, -FURTHEST_PREDICTION, FURTHEST_PREDICTION);
    if (elapsed == 0)
        return TRUE;
    const GstNnBox from = {0, 0, 1, 1};
    const GstNnBox to = {sighting->x_speed * elapsed * results->width / self->width,
                         sighting->y_speed * elapsed * results->height / self->height, 1, 1};
    gst_nn_object_move(object, &from, &to);
    return gst_nn_box_clip(&object->box, results);
}

static GstFlowReturn gst_nn_track_transform_ip(GstBaseTransform *base, GstBuffer *buffer)
{
    GstNnTrack *self = GST_NN_TRACK(base);
    self->now = seconds_or(GST_BUFFER_PTS(buffer), self->now + 1 / ASSUMED_FRAME_RATE);
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    if (!results || results->width < 1 || results->height < 1)
        return GST_FLOW_OK;

    /* Results that no nndecode counted, such as another element's regions, are always new. */
    if (!results->detections || results->detections != self->detections ||
        results->objects->len != self->sightings->len)
        take_detections(self, results);

    GstNnMirror mirror = gst_nn_mirror_begin(buffer);
    gsize count;
    g_autofree GstNnObject **objects = (GstNnObject **) g_ptr_array_steal(results->objects, &count);
    for (gsize i = 0; i < count; i++) {
        const NnSighting *sighting = &g_array_index(self->sightings, NnSighting, i);
        objects[i]->track_id = sighting->track;
        if (move_on(self, results, objects[i], sighting))
            g_ptr_array_add(results->objects, objects[i]);
        else
            gst_nn_object_free(objects[i]);
    }
    gst_nn_mirror_end(&mirror);
    return GST_FLOW_OK;
}

static gboolean gst_nn_track_sink_event(GstBaseTransform *base, GstEvent *event)
{
    GstNnTrack *self = GST_NN_TRACK(base);
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP ||
        GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START) {
        nn_tracker_reset(self->tracker);
        self->detections = 0;
    }
    return GST_BASE_TRANSFORM_CLASS(gst_nn_track_parent_class)->sink_event(base, event);
}

static gboolean gst_nn_track_start(GstBaseTransform *base)
{
    GstNnTrack *self = GST_NN_TRACK(base);
    nn_tracker_free(self->tracker);
    self->tracker = nn_tracker_new();
    self->detections = 0;
    self->now = 0;
    return TRUE;
}

static void gst_nn_track_set_property(GObject *object, guint id, const GValue *value,
                                      GParamSpec *spec)
{
    GstNnTrack *self = GST_NN_TRACK(object);
    GST_OBJECT_LOCK(self);
    switch (id) {
    case PROP_STRONG_THRESHOLD:
        self->strong_threshold = g_value_get_double(value);
        break;
    case PROP_IOU_THRESHOLD:
        self->iou_threshold = g_value_get_double(value);
        break;
    case PROP_MAX_LOST_TIME:
        self->max_lost_time = g_value_get_uint64(value);
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
    GST_OBJECT_UNLOCK(self);
}

static void gst_nn_track_get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnTrack *self = GST_NN_TRACK(object);
    GST_OBJECT_LOCK(self);
    switch (id) {
    case PROP_STRONG_THRESHOLD:
        g_value_set_double(value, self->strong_threshold);
        break;
    case PROP_IOU_THRESHOLD:
        g_value_set_double(value, self->iou_threshold);
        break;
    case PROP_MAX_LOST_TIME:
        g_value_set_uint64(value, self->max_lost_time);
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
    GST_OBJECT_UNLOCK(self);
}

static void gst_nn_track_finalize(GObject *object)
{
    GstNnTrack *self = GST_NN_TRACK(object);
    nn_tracker_free(self->tracker);
    g_array_unref(self->sightings);
    G_OBJECT_CLASS(gst_nn_track_parent_class)->finalize(object);
}

static void gst_nn_track_class_init(GstNnTrackClass *klass)
{
    GObjectClass *object = G_OBJECT_CLASS(klass);
    object->set_property = gst_nn_track_set_property;
    object->get_property = gst_nn_track_get_property;
    object->finalize = gst_nn_track_finalize;

    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    g_object_class_install_property(
        object, PROP_STRONG_THRESHOLD,
        g_param_spec_double("strong-threshold", "Strong threshold",
                            "Objects from this score choose their tracks before the rest", 0, 1,
                            DEFAULT_STRONG_THRESHOLD, flags));
    g_object_class_install_property(
        object, PROP_IOU_THRESHOLD,
        g_param_spec_double("iou-threshold", "IoU threshold",
                            "The overlap with a track's predicted box that an object must pass", 0,
                            1, DEFAULT_IOU_THRESHOLD, flags));
    g_object_class_install_property(
        object, PROP_MAX_LOST_TIME,
        g_param_spec_uint64(
            "max-lost-time", "Maximum lost time",
            "Nanoseconds for which an object may go undetected and still get its id back", 0,
            G_MAXUINT64, DEFAULT_MAX_LOST_TIME, flags));

    GstElementClass *element = GST_ELEMENT_CLASS(klass);
    gst_element_class_set_static_metadata(
        element, "Object tracker", "Filter/Analyzer/Video",
        "Gives objects stable ids, and moves their boxes on between inferences",
        "The gst-nnfilter project");
    gst_nn_add_any_video_pads(element);

    GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(klass);
    transform->start = gst_nn_track_start;
    transform->sink_event = gst_nn_track_sink_event;
    transform->transform_ip = gst_nn_track_transform_ip;
}

static void gst_nn_track_init(GstNnTrack *self)
{
    self->strong_threshold = DEFAULT_STRONG_THRESHOLD;
    self->iou_threshold = DEFAULT_IOU_THRESHOLD;
    self->max_lost_time = DEFAULT_MAX_LOST_TIME;
    self->tracker = nn_tracker_new();
    self->sightings = g_array_new(FALSE, FALSE, sizeof(NnSighting));
}
