/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-nntrack
 *
 * Gives each object from nndecode an id that stays the same from frame to frame, and moves its box
 * on between inferences.
 */
#include "../base/any-video.h"
#include "../base/gstnnbase.h"
#include "../base/queries.h"
#include "../base/visits.h"
#include "../decode/message.h"
#include "../elements.h"
#include "../results/mirror.h"
#include "gst/nn/private.h"
#include "vision/tracking/tracker.h"

#define DEFAULT_STRONG_THRESHOLD 0.5
#define DEFAULT_IOU_THRESHOLD 0.2
#define DEFAULT_MIN_HITS 2
/* For frames with no PTS. */
#define ASSUMED_FRAME_RATE 30.0
/* Seconds; a straight line says little beyond that. */
#define FURTHEST_PREDICTION 2.0

enum {
    PROP_STRONG_THRESHOLD = 1,
    PROP_IOU_THRESHOLD,
    PROP_MAX_LOST_TIME,
    PROP_MIN_HITS,
    PROP_POST_MESSAGES
};

G_DECLARE_FINAL_TYPE(GstNnTrack, gst_nn_track, GST, NN_TRACK, GstNnBase)

struct _GstNnTrack {
    GstNnBase parent;

    /* Under the object lock. */
    gdouble strong_threshold, iou_threshold;
    guint64 max_lost_time;
    gint min_hits;
    gboolean post_messages;

    NnTracker *tracker;
    gdouble now;
    gdouble last_results; /* on the timeline's clock */

    /* The last detections, one for each object of the frames that repeat them. */
    GArray *sightings;
    guint64 detections;
    gint width, height;
};

G_DEFINE_FINAL_TYPE(GstNnTrack, gst_nn_track, GST_TYPE_NN_BASE)
GST_ELEMENT_REGISTER_DEFINE(nntrack, "nntrack", GST_RANK_NONE, gst_nn_track_get_type());

static gdouble seconds_or(GstClockTime time, gdouble otherwise)
{
    return GST_CLOCK_TIME_IS_VALID(time) ? (gdouble) time / GST_SECOND : otherwise;
}

static void take_detections(GstNnTrack *self, const GstNnResultsMeta *results)
{
    GST_OBJECT_LOCK(self);
    const NnTrackerParams params = {results->width,
                                    results->height,
                                    self->strong_threshold,
                                    self->iou_threshold,
                                    (gdouble) self->max_lost_time / GST_SECOND,
                                    self->min_hits};
    GST_OBJECT_UNLOCK(self);

    g_array_set_size(self->sightings, results->objects->len);
    NnSighting *sightings = (NnSighting *) self->sightings->data;
    for (guint i = 0; i < results->objects->len; i++) {
        const GstNnObject *object = results->objects->pdata[i];
        sightings[i] = (NnSighting){.box = gst_nn_box_corners(&object->box),
                                    .score = object->score,
                                    .class_id = object->class_id,
                                    .time = seconds_or(object->source_pts, self->now),
                                    .stamp = object->source_pts,
                                    .label = object->label,
                                    .embedding = object->details->embedding,
                                    .inner = object->parent_id != GST_NN_NO_PARENT};
    }
    nn_tracker_update(self->tracker, &params, seconds_or(results->source_pts, self->now), sightings,
                      (int) self->sightings->len);
    self->detections = results->detections;
    self->width = results->width;
    self->height = results->height;
}

static void halt(GstNnTrack *self)
{
    nn_tracker_rest(self->tracker, self->now);
    for (guint i = 0; i < self->sightings->len; i++) {
        NnSighting *sighting = &g_array_index(self->sightings, NnSighting, i);
        sighting->x_speed = sighting->y_speed = 0;
    }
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

/* Another element's regions keep the names that it gave them. */
static void take_vote(GstNnObject *object, const NnSighting *sighting)
{
    if (object->class_id < 0 || sighting->voted_class < 0)
        return;
    object->class_id = sighting->voted_class;
    g_free(object->label);
    object->label = g_strdup(sighting->voted_label);
}

/* What was found inside an echo passes to the object that stays. */
static void adopt_from_echoes(const GstNnTrack *self, GstNnObject **objects, gsize count)
{
    g_autoptr(GHashTable) heirs = g_hash_table_new(NULL, NULL);
    for (gsize i = 0; i < count; i++) {
        const int echo_of = g_array_index(self->sightings, NnSighting, i).echo_of;
        const GstNnObject *heir =
            g_hash_table_lookup(heirs, GINT_TO_POINTER(objects[i]->parent_id));
        if (heir)
            objects[i]->parent_id = heir->id;
        if (echo_of >= 0)
            g_hash_table_insert(heirs, GINT_TO_POINTER(objects[i]->id), objects[echo_of]);
    }
}

/* A vote must not take an object out of a class that is to be hidden. */
static void apply_tracks(const GstNnTrack *self, GstNnResultsMeta *results)
{
    const gboolean hiding = nn_ask_if_hiding(GST_BASE_TRANSFORM_SRC_PAD(self));
    gsize count;
    g_autofree GstNnObject **objects = (GstNnObject **) g_ptr_array_steal(results->objects, &count);
    if (!hiding)
        adopt_from_echoes(self, objects, count);
    for (gsize i = 0; i < count; i++) {
        const NnSighting *sighting = &g_array_index(self->sightings, NnSighting, i);
        objects[i]->track_id = sighting->track;
        objects[i]->first_pts = sighting->first_stamp;
        if (!hiding)
            take_vote(objects[i], sighting);
        if ((hiding || sighting->echo_of < 0) && move_on(self, results, objects[i], sighting))
            g_ptr_array_add(results->objects, objects[i]);
        else
            gst_nn_object_free(objects[i]);
    }
}

static void post_results(GstNnTrack *self, GstBuffer *buffer)
{
    GST_OBJECT_LOCK(self);
    const gboolean wanted = self->post_messages;
    GST_OBJECT_UNLOCK(self);
    if (!wanted)
        return;
    GstStructure *structure = gst_nn_results_structure(
        gst_buffer_get_nn_results_meta(buffer), GST_BUFFER_PTS(buffer),
        gst_buffer_get_nn_completeness(buffer) != GST_NN_COMPLETENESS_WHOLE);
    gst_element_post_message(GST_ELEMENT(self),
                             gst_message_new_element(GST_OBJECT(self), structure));
}

static void gst_nn_track_restart(GstNnBase *base)
{
    GstNnTrack *self = GST_NN_TRACK(base);
    nn_tracker_reset(self->tracker);
    self->detections = 0;
}

/* A track outlasts a time without frames, or without results, as it would an occlusion. */
static void note_results(GstNnTrack *self, gboolean present)
{
    NnTimeline *timeline = &self->parent.timeline;
    GST_OBJECT_LOCK(self);
    timeline->patience = self->max_lost_time;
    GST_OBJECT_UNLOCK(self);

    if (present)
        self->last_results = timeline->clock;
    else if (timeline->clock - self->last_results > (gdouble) timeline->patience / GST_SECOND)
        gst_nn_track_restart(&self->parent);
}

static GstFlowReturn gst_nn_track_transform_ip(GstBaseTransform *base, GstBuffer *buffer)
{
    GstNnTrack *self = GST_NN_TRACK(base);
    self->now = seconds_or(nn_visit_pts(buffer, NULL), self->now + 1 / ASSUMED_FRAME_RATE);
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    note_results(self, results != NULL);
    if (!results || results->width < 1 || results->height < 1)
        return GST_FLOW_OK;

    /* Results that no nndecode counted, such as another element's regions, are always new. */
    const gboolean fresh = !results->detections || results->detections != self->detections ||
                           results->objects->len != self->sightings->len;
    if (fresh)
        take_detections(self, results);
    if (nn_visit_found_still(buffer))
        halt(self);

    GstNnMirror mirror = gst_nn_mirror_begin(buffer);
    apply_tracks(self, results);
    gst_nn_mirror_end(&mirror);
    if (fresh)
        post_results(self, buffer);
    return GST_FLOW_OK;
}

static gboolean gst_nn_track_query(GstBaseTransform *base, GstPadDirection direction,
                                   GstQuery *query)
{
    GST_OBJECT_LOCK(base);
    const GstClockTime time = GST_NN_TRACK(base)->max_lost_time;
    GST_OBJECT_UNLOCK(base);
    return nn_query_answer_max_lost_time(query, time) ||
           GST_BASE_TRANSFORM_CLASS(gst_nn_track_parent_class)->query(base, direction, query);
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
    case PROP_MIN_HITS:
        self->min_hits = g_value_get_int(value);
        break;
    case PROP_POST_MESSAGES:
        self->post_messages = g_value_get_boolean(value);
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
    case PROP_MIN_HITS:
        g_value_set_int(value, self->min_hits);
        break;
    case PROP_POST_MESSAGES:
        g_value_set_boolean(value, self->post_messages);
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
            G_MAXUINT64, NN_DEFAULT_MAX_LOST_TIME, flags));
    g_object_class_install_property(object, PROP_MIN_HITS,
                                    g_param_spec_int("min-hits", "Minimum hits",
                                                     "Detections before an object gets its id", 1,
                                                     G_MAXINT, DEFAULT_MIN_HITS, flags));
    g_object_class_install_property(
        object, PROP_POST_MESSAGES,
        g_param_spec_boolean("post-messages", "Post messages",
                             "Post an nn-results message for each frame with new detections", FALSE,
                             flags));

    GstElementClass *element = GST_ELEMENT_CLASS(klass);
    gst_element_class_set_static_metadata(
        element, "Object tracker", "Filter/Analyzer/Video",
        "Gives objects stable ids, and moves their boxes on between inferences",
        "The gst-nnfilter project");
    gst_nn_add_any_video_pads(element);

    GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(klass);
    transform->query = gst_nn_track_query;
    transform->start = gst_nn_track_start;
    transform->transform_ip = gst_nn_track_transform_ip;
    GST_NN_BASE_CLASS(klass)->restart = gst_nn_track_restart;
}

static void gst_nn_track_init(GstNnTrack *self)
{
    self->strong_threshold = DEFAULT_STRONG_THRESHOLD;
    self->iou_threshold = DEFAULT_IOU_THRESHOLD;
    self->max_lost_time = NN_DEFAULT_MAX_LOST_TIME;
    self->min_hits = DEFAULT_MIN_HITS;
    self->tracker = nn_tracker_new();
    self->sightings = g_array_new(FALSE, FALSE, sizeof(NnSighting));
}
