/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-nnzones
 *
 * Turns tracks into events and counts: who came and went, entered a zone, stayed, or crossed a
 * line.
 */
#include "../base/any-video.h"
#include "../elements.h"
#include "../results/object-class.h"
#include "../track/tracks.h"
#include "events.h"
#include "gst/nn/private.h"
#include "options.h"
#include "vision/zones/watch.h"

G_STATIC_ASSERT((int) NN_EVENT_CROSS == (int) GST_NN_EVENT_CROSS);

G_DECLARE_FINAL_TYPE(GstNnZones, gst_nn_zones, GST, NN_ZONES, GstNnBase)

struct _GstNnZones {
    GstNnBase parent;
    NnZonesOptions options; /* under the object lock */

    /* The streaming thread's. */
    NnWatch *watch;
    NnGeometry geometry;
    NnSpot frame; /* the size that the watch's zones fit; zeros before the first results */
    NnObjectClass *object_class;
    NnTracks tracks;
    GstClockTime pts;
    GstNnResultsMeta *results; /* where the watch's events go */
};

G_DEFINE_FINAL_TYPE(GstNnZones, gst_nn_zones, GST_TYPE_NN_BASE)
GST_ELEMENT_REGISTER_DEFINE(nnzones, "nnzones", GST_RANK_NONE, gst_nn_zones_get_type())

static void take_event(const NnEvent *found, void *data)
{
    GstNnZones *self = data;
    const GstNnEvent event = {
        .type = (GstNnEventType) found->type,
        .name = found->zone ? found->zone->name : NULL,
        .inwards = found->inwards,
        .duration = found->duration < 0 ? GST_CLOCK_TIME_NONE : (GstClockTime) found->duration,
        .track_id = found->passer->track,
        .label = (char *) found->passer->label,
        .class_id = found->passer->class_id,
    };
    g_ptr_array_add(self->results->events, gst_nn_event_copy(&event));

    GST_OBJECT_LOCK(self);
    const bool post = self->options.post_messages;
    GST_OBJECT_UNLOCK(self);
    if (post)
        gst_element_post_message(
            GST_ELEMENT(self),
            gst_message_new_element(GST_OBJECT(self), nn_event_structure(&event, self->pts)));
}

static void attach_zones(const GstNnZones *self)
{
    const GPtrArray *zones = nn_watch_zones(self->watch);
    for (guint i = 0; i < zones->len; i++) {
        const NnZone *zone = zones->pdata[i];
        GstNnZone *copy = gst_nn_zone_new(zone->name, zone->is_line);
        for (guint k = 0; k < zone->points->len; k++) {
            const NnSpot spot = g_array_index(zone->points, NnSpot, k);
            g_array_append_vals(copy->points, ((float[]){spot.x, spot.y}), 2);
        }
        copy->entries = zone->entries;
        copy->exits = zone->exits;
        nn_watch_list_inside(self->watch, i, copy->tracks);
        g_ptr_array_add(self->results->zones, copy);
    }
}

/* Every track ends, so that each `enter` gets its `leave`. */
static void close_tracks(GstNnZones *self)
{
    g_autoptr(GstBuffer) buffer = gst_buffer_new();
    GST_BUFFER_PTS(buffer) = self->pts;
    self->results =
        gst_buffer_add_nn_results_meta(buffer, (gint) self->frame.x, (gint) self->frame.y);
    self->tracks.detections = 0;
    nn_watch_end(self->watch);
    attach_zones(self);
    if (self->results->events->len)
        gst_pad_push_event(GST_BASE_TRANSFORM_SRC_PAD(self),
                           nn_closing_new(g_steal_pointer(&buffer)));
}

static bool use_geometry(GstNnZones *self, const NnGeometry *geometry, NnSpot frame, GError **error)
{
    GPtrArray *zones = nn_geometry_fit(geometry, frame, error);
    if (zones) {
        nn_watch_set_zones(self->watch, zones, frame);
        self->frame = frame;
    }
    return zones != NULL;
}

/* A change that is refused while playing leaves the zones as they are. */
static bool follow_geometry(GstNnZones *self, NnSpot frame, GError **error)
{
    g_auto(NnGeometry) wanted = {0};
    g_autoptr(GError) refusal = NULL;
    GST_OBJECT_LOCK(self);
    const bool changed =
        self->options.geometry_changed && nn_geometry_read(&wanted, &self->options, &refusal);
    self->options.geometry_changed = false;
    GST_OBJECT_UNLOCK(self);

    if (changed && use_geometry(self, &wanted, frame, &refusal)) {
        const NnGeometry old = self->geometry;
        self->geometry = wanted;
        wanted = old;
    }
    if (refusal && !self->frame.x) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    if (refusal)
        GST_ELEMENT_WARNING(self, RESOURCE, SETTINGS,
                            ("The zones stay as they were: %s", refusal->message), (NULL));
    return (frame.x == self->frame.x && frame.y == self->frame.y) ||
           use_geometry(self, &self->geometry, frame, error);
}

static NnWatchParams take_params(GstNnZones *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
    if (self->options.object_class_changed) {
        nn_object_class_free(self->object_class);
        self->object_class = nn_object_class_new(self->options.object_class);
        self->options.object_class_changed = false;
    }
    return (NnWatchParams){self->options.centred, self->parent.turn, self->tracks.max_lost_time,
                           (int64_t) self->options.dwell_time};
}

static void see_objects(GstNnZones *self, const NnWatchParams *params, const GPtrArray *objects)
{
    g_autofree NnPasser *passers = g_new(NnPasser, objects->len);
    for (guint i = 0; i < objects->len; i++) {
        const GstNnObject *object = objects->pdata[i];
        passers[i] = (NnPasser){
            .track = object->track_id,
            .box = gst_nn_box_corners(&object->box),
            .class_id = object->class_id,
            .label = object->label,
            .wanted = nn_object_class_has(self->object_class, object->label, object->class_id),
            .stamp = object->source_pts,
            .first_stamp = object->first_pts,
        };
    }
    nn_watch_see(self->watch, params, nn_timeline_now(&self->parent.timeline), passers,
                 (int) objects->len);
}

static GstFlowReturn refuse(GstNnZones *self, const char *prefix, const GError *error)
{
    GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("%s%s", prefix, error->message), (NULL));
    return GST_FLOW_ERROR;
}

static GstFlowReturn transform_ip(GstBaseTransform *base, GstBuffer *buffer)
{
    GstNnZones *self = GST_NN_ZONES(base);
    GstNnResultsMeta *results = self->results = gst_buffer_get_nn_results_meta(buffer);
    self->pts = GST_BUFFER_PTS(buffer);
    if (!results || results->width < 1 || results->height < 1)
        return GST_FLOW_OK;
    if (!nn_tracks_advance(&self->tracks, &self->parent, buffer))
        return GST_FLOW_ERROR;

    g_autoptr(GError) error = NULL;
    const NnWatchParams params = take_params(self);
    if (!nn_object_class_check(self->object_class, base->sinkpad, buffer, &error))
        return refuse(self, "object-class: ", error);
    if (!follow_geometry(self, (NnSpot){results->width, results->height}, &error))
        return refuse(self, "", error);

    /* Between inferences the boxes are guesses, which may overshoot a line. */
    if (self->tracks.fresh)
        see_objects(self, &params, results->objects);
    nn_watch_tick(self->watch, &params, nn_timeline_now(&self->parent.timeline));
    attach_zones(self);
    return GST_FLOW_OK;
}

static void restart(GstNnBase *base)
{
    close_tracks(GST_NN_ZONES(base));
}

static gboolean sink_event(GstBaseTransform *base, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
        close_tracks(GST_NN_ZONES(base));
    return GST_BASE_TRANSFORM_CLASS(gst_nn_zones_parent_class)->sink_event(base, event);
}

static gboolean start(GstBaseTransform *base)
{
    GstNnZones *self = GST_NN_ZONES(base);
    g_autoptr(GError) error = NULL;
    nn_geometry_clear(&self->geometry);
    GST_OBJECT_LOCK(self);
    nn_geometry_read(&self->geometry, &self->options, &error);
    self->options.geometry_changed = false;
    GST_OBJECT_UNLOCK(self);
    if (error)
        refuse(self, "", error);

    nn_watch_free(self->watch);
    self->watch = nn_watch_new(take_event, self);
    self->frame = (NnSpot){0};
    self->tracks = (NnTracks){0};
    return !error;
}

/* By now only the bus hears of it. */
static gboolean stop(GstBaseTransform *base)
{
    close_tracks(GST_NN_ZONES(base));
    return TRUE;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GST_OBJECT_LOCK(object);
    nn_zones_options_set(&GST_NN_ZONES(object)->options, id, value);
    GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GST_OBJECT_LOCK(object);
    nn_zones_options_get(&GST_NN_ZONES(object)->options, id, value);
    GST_OBJECT_UNLOCK(object);
}

static void finalize(GObject *object)
{
    GstNnZones *self = GST_NN_ZONES(object);
    nn_watch_free(self->watch);
    nn_geometry_clear(&self->geometry);
    nn_object_class_free(self->object_class);
    nn_zones_options_clear(&self->options);
    G_OBJECT_CLASS(gst_nn_zones_parent_class)->finalize(object);
}

static void gst_nn_zones_init(GstNnZones *self)
{
    self->watch = nn_watch_new(take_event, self);
}

static void gst_nn_zones_class_init(GstNnZonesClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    nn_zones_options_install(object_class);

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    gst_nn_add_any_video_pads(element_class);
    gst_element_class_set_static_metadata(element_class, "Zones and lines", "Filter/Analyzer/Video",
                                          "Turns tracks into events and counts",
                                          "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->sink_event = sink_event;
    transform_class->transform_ip = transform_ip;
    GST_NN_BASE_CLASS(klass)->restart = restart;
}
