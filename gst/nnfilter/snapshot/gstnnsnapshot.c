/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-nnsnapshot
 *
 * Writes a JPEG of each track's best view, and one for each of nnzones' events.
 */
#include "../base/wall-clock.h"
#include "../elements.h"
#include "../results/object-class.h"
#include "../track/tracks.h"
#include "../zones/events.h"
#include "darkroom.h"
#include "view.h"

/* Past this, a track's view is written at once, and not improved on. */
#define MOST_HELD_BYTES (64 << 20)

/* A view must be this much better to be worth a copy. */
#define IMPROVEMENT 1.02

enum {
    PROP_DIRECTORY = 1,
    PROP_OBJECT_CLASS
};

typedef struct Portrait {
    guint64 track;
    char *label;
    gint64 seen_at;

    GstSample *view; /* NULL once it is written */
    GDateTime *time;
    double merit;
} Portrait;

G_DECLARE_FINAL_TYPE(GstNnSnapshot, gst_nn_snapshot, GST, NN_SNAPSHOT, GstNnBase)

struct _GstNnSnapshot {
    GstNnBase parent;
    char *directory, *classes; /* under the object lock */

    /* The streaming thread's. */
    NnDarkroom *darkroom;
    NnObjectClass *object_class;
    GstVideoInfo info;
    NnTracks tracks;
    GHashTable *portraits; /* by track */
    gsize held;            /* bytes */
    GDateTime *time;       /* of the last frame with results */
};

G_DEFINE_FINAL_TYPE(GstNnSnapshot, gst_nn_snapshot, GST_TYPE_NN_BASE)
GST_ELEMENT_REGISTER_DEFINE(nnsnapshot, "nnsnapshot", GST_RANK_NONE, gst_nn_snapshot_get_type())

static void drop_view(GstNnSnapshot *self, Portrait *portrait)
{
    self->held -= portrait->view ? nn_view_size(portrait->view) : 0;
    g_clear_pointer(&portrait->view, gst_sample_unref);
    g_clear_pointer(&portrait->time, g_date_time_unref);
}

static void write_portrait(GstNnSnapshot *self, Portrait *portrait)
{
    if (!portrait->view)
        return;
    GstStructure *about = gst_structure_new("track", "track", G_TYPE_UINT64, portrait->track, NULL);
    if (portrait->label)
        gst_structure_set(about, "label", G_TYPE_STRING, portrait->label, NULL);
    nn_darkroom_add(self->darkroom, portrait->view, portrait->time, about);
    drop_view(self, portrait);
    portrait->merit = INFINITY;
}

static void end_tracks_seen_before(GstNnSnapshot *self, gint64 time)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, self->portraits);
    for (Portrait *portrait; g_hash_table_iter_next(&iterator, NULL, (gpointer *) &portrait);) {
        if (portrait->seen_at >= time)
            continue;
        write_portrait(self, portrait);
        g_free(portrait->label);
        g_hash_table_iter_remove(&iterator);
    }
}

static bool portray(GstNnSnapshot *self, NnViewfinder *finder, const GstNnResultsMeta *results,
                    const GstNnObject *object, GError **error)
{
    Portrait *portrait = g_hash_table_lookup(self->portraits, &object->track_id);
    if (!portrait && !nn_object_class_has(self->object_class, object->label, object->class_id))
        return true;
    if (!portrait) {
        portrait = g_memdup2(&(Portrait){object->track_id, .merit = -1}, sizeof *portrait);
        g_hash_table_insert(self->portraits, &portrait->track, portrait);
    }
    portrait->seen_at = nn_timeline_now(&self->parent.timeline);
    g_free(portrait->label);
    portrait->label = g_strdup(object->label);

    const double merit = nn_view_merit(results, object);
    if (merit <= IMPROVEMENT * portrait->merit)
        return true;
    GstSample *view = nn_view_of_object(finder, results, object, error);
    if (!view)
        return false;
    drop_view(self, portrait);
    portrait->view = view;
    portrait->time = g_date_time_ref(self->time);
    portrait->merit = merit;
    self->held += nn_view_size(view);
    if (self->held > MOST_HELD_BYTES)
        write_portrait(self, portrait);
    return true;
}

/* The frame does not show a track that has ended, so its events get its best view. `finder` is NULL
 * for a closing. */
static bool picture_events(GstNnSnapshot *self, NnViewfinder *finder, GstBuffer *buffer,
                           GError **error)
{
    const GPtrArray *events = gst_buffer_get_nn_results_meta(buffer)->events;
    const gint64 oldest = nn_timeline_now(&self->parent.timeline) - self->tracks.max_lost_time;
    for (guint i = 0; i < events->len; i++) {
        const GstNnEvent *event = events->pdata[i];
        const Portrait *portrait = g_hash_table_lookup(self->portraits, &event->track_id);
        const bool portrayed =
            portrait && portrait->view && (!finder || portrait->seen_at < oldest);
        if (!portrayed && !finder)
            continue;
        g_autoptr(GstSample) view =
            portrayed ? gst_sample_ref(portrait->view) : nn_view_of_frame(finder, error);
        if (!view)
            return false;
        nn_darkroom_add(self->darkroom, view, self->time,
                        nn_event_structure(event, GST_BUFFER_PTS(buffer)));
    }
    return true;
}

static bool take_views(GstNnSnapshot *self, GstBuffer *buffer, GError **error)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    g_auto(NnViewfinder) finder = {&self->info, buffer, self->parent.turn};
    for (guint i = 0; self->tracks.fresh && i < results->objects->len; i++) {
        const GstNnObject *object = results->objects->pdata[i];
        if (object->track_id && !portray(self, &finder, results, object, error))
            return false;
    }
    return picture_events(self, &finder, buffer, error);
}

static GstFlowReturn transform_ip(GstBaseTransform *base, GstBuffer *buffer)
{
    GstNnSnapshot *self = GST_NN_SNAPSHOT(base);
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    if (!results || results->width < 1 || results->height < 1)
        return GST_FLOW_OK;
    if (nn_darkroom_has_failed(self->darkroom) ||
        !nn_tracks_advance(&self->tracks, &self->parent, buffer))
        return GST_FLOW_ERROR;

    g_clear_pointer(&self->time, g_date_time_unref);
    self->time = nn_wall_clock_of(buffer);
    g_autoptr(GError) error = NULL;
    if (!nn_object_class_check(self->object_class, base->sinkpad, buffer, &error)) {
        GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("object-class: %s", error->message), (NULL));
        return GST_FLOW_ERROR;
    }
    if (!take_views(self, buffer, &error)) {
        GST_ELEMENT_ERROR(self, STREAM, FORMAT, ("Cannot take a snapshot: %s", error->message),
                          (NULL));
        return GST_FLOW_ERROR;
    }
    if (self->tracks.fresh)
        end_tracks_seen_before(self, nn_timeline_now(&self->parent.timeline) -
                                         self->tracks.max_lost_time);
    return GST_FLOW_OK;
}

static void restart(GstNnBase *base)
{
    GstNnSnapshot *self = GST_NN_SNAPSHOT(base);
    end_tracks_seen_before(self, G_MAXINT64);
    self->tracks.detections = 0;
}

/* Programs exit at the stream's end, so that waits for the files. */
static gboolean sink_event(GstBaseTransform *base, GstEvent *event)
{
    GstNnSnapshot *self = GST_NN_SNAPSHOT(base);
    if (nn_closing_buffer(event))
        picture_events(self, NULL, nn_closing_buffer(event), NULL);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
        restart(&self->parent);
        nn_darkroom_drain(self->darkroom);
    }
    return GST_BASE_TRANSFORM_CLASS(gst_nn_snapshot_parent_class)->sink_event(base, event);
}

static gboolean set_caps(GstBaseTransform *base, GstCaps *in, GstCaps *out)
{
    return nn_video_info_from_caps(&GST_NN_SNAPSHOT(base)->info, in);
}

static gboolean start(GstBaseTransform *base)
{
    GstNnSnapshot *self = GST_NN_SNAPSHOT(base);
    g_autofree char *directory = NULL, *classes = NULL;
    g_autoptr(GError) error = NULL;
    g_object_get(self, "directory", &directory, "object-class", &classes, NULL);
    nn_object_class_free(self->object_class);
    self->object_class = nn_object_class_new(classes);
    if (!directory || !*directory)
        GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS,
                          ("Set directory to the folder for the pictures"), (NULL));
    else if (!(self->darkroom = nn_darkroom_new(GST_ELEMENT(self), directory, &error)))
        GST_ELEMENT_ERROR(self, RESOURCE, OPEN_WRITE, ("%s", error->message), (NULL));
    self->tracks = (NnTracks){0};
    return self->darkroom != NULL;
}

static gboolean stop(GstBaseTransform *base)
{
    GstNnSnapshot *self = GST_NN_SNAPSHOT(base);
    restart(&self->parent);
    g_clear_pointer(&self->darkroom, nn_darkroom_free);
    g_clear_pointer(&self->time, g_date_time_unref);
    return TRUE;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstNnSnapshot *self = GST_NN_SNAPSHOT(object);
    GST_OBJECT_LOCK(self);
    char **field = id == PROP_DIRECTORY ? &self->directory : &self->classes;
    g_free(*field);
    *field = g_value_dup_string(value);
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnSnapshot *self = GST_NN_SNAPSHOT(object);
    GST_OBJECT_LOCK(self);
    g_value_set_string(value, id == PROP_DIRECTORY ? self->directory : self->classes);
    GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object)
{
    GstNnSnapshot *self = GST_NN_SNAPSHOT(object);
    g_free(self->directory);
    g_free(self->classes);
    nn_object_class_free(self->object_class);
    g_hash_table_unref(self->portraits);
    G_OBJECT_CLASS(gst_nn_snapshot_parent_class)->finalize(object);
}

static void gst_nn_snapshot_init(GstNnSnapshot *self)
{
    self->portraits = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    gst_base_transform_set_passthrough(GST_BASE_TRANSFORM(self), TRUE);
}

static void gst_nn_snapshot_class_init(GstNnSnapshotClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;

    const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
    g_object_class_install_property(
        object_class, PROP_DIRECTORY,
        g_param_spec_string("directory", "Directory",
                            "The folder for the pictures; it is made at the start", NULL, flags));
    g_object_class_install_property(
        object_class, PROP_OBJECT_CLASS,
        g_param_spec_string("object-class", "Object class",
                            "Only tracks of these labels or class numbers get a best view", NULL,
                            flags));

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    nn_add_video_pads(element_class, nn_video_caps(NN_IN_ANY));
    gst_element_class_set_static_metadata(
        element_class, "Snapshots", "Filter/Analyzer/Video",
        "Writes a JPEG of each track's best view, and of each event", "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->set_caps = set_caps;
    transform_class->sink_event = sink_event;
    transform_class->transform_ip = transform_ip;
    GST_NN_BASE_CLASS(klass)->restart = restart;
}
