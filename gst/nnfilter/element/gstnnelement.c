/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* GstNnElement's face to GStreamer: properties, states, events and queries. */
#include "private.h"

GST_DEBUG_CATEGORY(gst_nn_element_debug);

G_DEFINE_ABSTRACT_TYPE(GstNnElement, gst_nn_element, GST_TYPE_BASE_TRANSFORM)

enum {
    PROP_STATS = NN_PROP_COUNT,
    PROP_PROFILE_FILE,
};

void gst_nn_element_set_model_property(GstNnElement *self, NnProperty property, const GValue *value)
{
    const NnChange change =
        property < NN_PROP_FIRST_OF_PACKING ? NN_CHANGE_MODEL : NN_CHANGE_PACKING;
    GST_OBJECT_LOCK(self);
    nn_properties_set(&self->properties, property, value);
    self->staged = MAX(self->staged, change);
    GST_OBJECT_UNLOCK(self);
}

void gst_nn_element_get_model_property(GstNnElement *self, NnProperty property, GValue *value)
{
    GST_OBJECT_LOCK(self);
    g_value_copy(&self->properties.values[property], value);
    GST_OBJECT_UNLOCK(self);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstNnElement *self = GST_NN_ELEMENT(object);
    if (id != PROP_PROFILE_FILE) {
        gst_nn_element_set_model_property(self, id, value);
        return;
    }
    GST_OBJECT_LOCK(self);
    g_free(self->profile_file);
    self->profile_file = g_value_dup_string(value);
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnElement *self = GST_NN_ELEMENT(object);
    if (id == PROP_STATS) {
        g_value_take_boxed(value, nn_stats_to_structure(&self->stats));
    } else if (id == PROP_PROFILE_FILE) {
        GST_OBJECT_LOCK(self);
        g_value_set_string(value, self->profile_file);
        GST_OBJECT_UNLOCK(self);
    } else {
        gst_nn_element_get_model_property(self, id, value);
    }
}

/* This comes once, at the end of g_object_set(), so a model and its settings change together. */
static void dispatch_properties_changed(GObject *object, guint count, GParamSpec **specs)
{
    GstNnElement *self = GST_NN_ELEMENT(object);
    GST_OBJECT_LOCK(self);
    self->change = MAX(self->change, self->staged);
    self->staged = NN_CHANGE_NONE;
    GST_OBJECT_UNLOCK(self);
    G_OBJECT_CLASS(gst_nn_element_parent_class)->dispatch_properties_changed(object, count, specs);
}

static char *dup_profile_file(GstNnElement *self)
{
    char *path;
    g_object_get(self, "profile-file", &path, NULL);
    return path;
}

static gboolean start(GstBaseTransform *transform)
{
    GstNnElement *self = GST_NN_ELEMENT(transform);
    gst_video_info_init(&self->info);
    nn_stats_reset(&self->stats);
    nn_worker_interrupt(&self->loader, false);
    if (!gst_nn_element_load(self))
        return FALSE;

    g_autofree char *profile_file = dup_profile_file(self);
    self->profile = profile_file ? nn_profile_new() : NULL;
    return TRUE;
}

static gboolean stop(GstBaseTransform *transform)
{
    GstNnElement *self = GST_NN_ELEMENT(transform);
    gst_nn_element_unload(self);
    g_clear_pointer(&self->profiled, nn_program_unref);

    g_autoptr(NnProfile) profile = g_steal_pointer(&self->profile);
    g_autofree char *path = dup_profile_file(self);
    g_autoptr(GError) error = NULL;
    if (profile && path && !nn_profile_write_trace(profile, path, &error))
        GST_ELEMENT_ERROR(self, RESOURCE, WRITE, ("profile-file: %s", error->message), (NULL));
    return TRUE;
}

static void restart(GstNnElement *self)
{
    const GstNnElementClass *klass = GST_NN_ELEMENT_GET_CLASS(self);
    self->epoch++;
    if (klass->restart)
        klass->restart(self);
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *in, GstCaps *out)
{
    GstNnElement *self = GST_NN_ELEMENT(transform);
    GstVideoInfo info;
    if (!gst_video_info_from_caps(&info, in))
        return FALSE;
    if (info.width != self->info.width || info.height != self->info.height)
        restart(self);
    self->info = info;
    return TRUE;
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event)
{
    GstNnElement *self = GST_NN_ELEMENT(transform);
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_START) {
        nn_worker_interrupt(&self->loader, true);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
        nn_worker_interrupt(&self->loader, false);
        restart(self);
    }
    return GST_BASE_TRANSFORM_CLASS(gst_nn_element_parent_class)->sink_event(transform, event);
}

static void add_latency(GstNnElement *self, GstQuery *query)
{
    gboolean live;
    GstClockTime min, max;
    gst_query_parse_latency(query, &live, &min, &max);
    GST_OBJECT_LOCK(self);
    self->live = live;
    GST_OBJECT_UNLOCK(self);

    const GstClockTime own = self->asynchronous ? 0 : nn_stats_latency(&self->stats);
    gst_query_set_latency(query, live, min + own, GST_CLOCK_TIME_IS_VALID(max) ? max + own : max);
}

static gboolean answer_query(GstBaseTransform *transform, GstPadDirection direction,
                             GstQuery *query)
{
    GstNnElement *self = GST_NN_ELEMENT(transform);
    if (nn_gl_share_query(&self->gl, query))
        return TRUE;
    if (!GST_BASE_TRANSFORM_CLASS(gst_nn_element_parent_class)->query(transform, direction, query))
        return FALSE;
    if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY)
        add_latency(self, query);
    return TRUE;
}

static void set_context(GstElement *element, GstContext *context)
{
    nn_gl_share_set_context(&GST_NN_ELEMENT(element)->gl, context);
    GST_ELEMENT_CLASS(gst_nn_element_parent_class)->set_context(element, context);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GstNnElement *self = GST_NN_ELEMENT(element);
    nn_gl_share_change_state(&self->gl, transition);

    /* Deactivating the pads waits for the streaming thread, which may wait for the compiler. */
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY)
        nn_worker_interrupt(&self->loader, true);
    return GST_ELEMENT_CLASS(gst_nn_element_parent_class)->change_state(element, transition);
}

static void finalize(GObject *object)
{
    GstNnElement *self = GST_NN_ELEMENT(object);
    nn_worker_clear(&self->loader);
    nn_stats_clear(&self->stats);
    nn_properties_clear(&self->properties);
    nn_gl_share_clear(&self->gl);
    g_free(self->profile_file);
    G_OBJECT_CLASS(gst_nn_element_parent_class)->finalize(object);
}

static void gst_nn_element_init(GstNnElement *self)
{
    nn_gl_share_init(&self->gl, GST_ELEMENT(self));
    nn_properties_init(&self->properties);
    nn_stats_init(&self->stats);
    nn_worker_init(&self->loader, "nn-compile", nn_job_work);
}

static void gst_nn_element_class_init(GstNnElementClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->dispatch_properties_changed = dispatch_properties_changed;
    object_class->finalize = finalize;

    nn_properties_install(object_class);
    g_object_class_install_property(
        object_class, PROP_STATS,
        g_param_spec_boxed(
            "stats", "Statistics",
            "Frames seen, inferred and skipped, times, the back end, and whether frames are copied",
            GST_TYPE_STRUCTURE, G_PARAM_READABLE | G_PARAM_STATIC_STRINGS));
    g_object_class_install_property(
        object_class, PROP_PROFILE_FILE,
        g_param_spec_string("profile-file", "Profile file",
                            "Time every step, and write a trace for Perfetto here on stopping",
                            NULL,
                            G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY));

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    element_class->set_context = set_context;
    element_class->change_state = change_state;

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->set_caps = set_caps;
    transform_class->sink_event = sink_event;
    transform_class->query = answer_query;

    GST_DEBUG_CATEGORY_INIT(gst_nn_element_debug, "nnfilter", 0, "Elements that run a model");
    gst_type_mark_as_plugin_api(GST_TYPE_NN_ELEMENT, 0);
}
