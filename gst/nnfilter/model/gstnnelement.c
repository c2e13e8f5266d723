/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstnnelement.h"

#include "../base/direction.h"
#include "../frames/textures.h"
#include "../frames/video-frame.h"
#include "engine/path.h"
#include "stats.h"

GST_DEBUG_CATEGORY(gst_nn_element_debug);
#define GST_CAT_DEFAULT gst_nn_element_debug

typedef struct GstNnElementPrivate {
    NnGlShare gl;
    NnLoader loader;
    NnStats stats;
    GCancellable *flushing, *stopping; /* the first ends waits of the streaming thread */
    guint64 epoch;

    /* Under the object lock. */
    char *profile_file;
    GstVideoOrientationMethod direction;
    bool live;

    /* Of whichever thread runs the model. */
    NnProfile *profile;
    NnHold *profiled;
} GstNnElementPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(GstNnElement, gst_nn_element, GST_TYPE_NN_BASE)
#define PARENT GST_BASE_TRANSFORM_CLASS(gst_nn_element_parent_class)

enum {
    PROP_STATS = NN_PROP_COUNT,
    PROP_PROFILE_FILE,
    PROP_VIDEO_DIRECTION,
};

static GstNnElementPrivate *private_of(gpointer element)
{
    return gst_nn_element_get_instance_private(element);
}

/* A frame's way */

NnSetup *gst_nn_element_setup(GstNnElement *self)
{
    return private_of(self)->loader.setup;
}

NnHold *gst_nn_element_hold(GstNnElement *self)
{
    return private_of(self)->loader.hold;
}

GstGLContext *gst_nn_element_gl_context(GstNnElement *self, GError **error)
{
    return nn_gl_share_get_context(&private_of(self)->gl, NULL, error);
}

GstFlowReturn gst_nn_element_fail(GstNnElement *self, const NnSetup *setup, const GError *error)
{
    return nn_loader_fail(&private_of(self)->loader, nn_setup_name(setup), error);
}

NnTurn gst_nn_element_follow_turn(GstNnElement *self)
{
    GST_OBJECT_LOCK(self);
    const GstVideoOrientationMethod direction = private_of(self)->direction;
    GST_OBJECT_UNLOCK(self);
    const NnTurn turn = direction == GST_VIDEO_ORIENTATION_AUTO ? self->parent.turn
                                                                : nn_turn_of_direction(direction);
    if (turn != self->turn)
        GST_NN_BASE_GET_CLASS(self)->restart(&self->parent);
    return self->turn = turn;
}

static void describe(GstNnElement *self, const NnHold *hold)
{
    GstNnElementPrivate *private = private_of(self);
    const NnChoice *choice = nn_compiled_choice(hold->compiled);
    nn_stats_set_model(&private->stats, nn_setup_name(private->loader.setup), choice, hold->reason);
    GST_INFO_OBJECT(self, "runs at %dx%d on %s (%s): %s", hold->size.width, hold->size.height,
                    choice->backend->name, choice->backend->renderer, hold->reason);
}

static void announce(GstNnElement *self, const NnHold *hold)
{
    describe(self, hold);
    GstStructure *news = nn_stats_to_structure(&private_of(self)->stats);
    gst_structure_set_name(news, "nn-model-ready");
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_element(GST_OBJECT(self), news));
}

GstFlowReturn gst_nn_element_prepare(GstNnElement *self, GstBuffer *frame, NnExtent extent)
{
    GstNnElementPrivate *private = private_of(self);
    nn_stats_count_frame(&private->stats);

    /* Applications take an announcement for the end of a swap, which this is not. */
    if (nn_loader_follow_contest(&private->loader, frame, extent))
        describe(self, private->loader.hold);

    bool replaced = false;
    const GstFlowReturn flow =
        nn_loader_update(&private->loader, frame, extent, private->flushing, &replaced);
    if (replaced && private->loader.hold)
        announce(self, private->loader.hold);
    return flow;
}

NnInference gst_nn_element_begin(GstNnElement *self)
{
    return (NnInference){gst_nn_element_hold(self), self->info, private_of(self)->epoch,
                         gst_util_get_timestamp()};
}

static NnProfile *profile_for(GstNnElementPrivate *private, NnHold *hold)
{
    if (private->profile && private->profiled != hold) {
        nn_hold_unref(private->profiled);
        private->profiled = nn_hold_ref(hold);
        nn_profile_set_plan(private->profile, nn_plan_info(nn_compiled_plan(hold->compiled)));
    }
    return private->profile;
}

/* Gives their largest batch, or 0. */
static int make_requests(GstNnElement *self, const NnInference *inference, const NnFrame *frame,
                         GError **error)
{
    GstNnElementPrivate *private = private_of(self);
    const NnRequest request = {
        .frame = frame,
        .packings = inference->packings,
        .count = inference->count - inference->ends_reduced,
        .outputs = inference->outputs,
        .state = &inference->hold->state,
        .epoch = inference->epoch,
        .consume = inference->consume,
        .data = inference->data,
        .profile = profile_for(private, inference->hold),
        .cancellable = self->asynchronous ? private->stopping : private->flushing,
    };
    const int batch = nn_queue_run(nn_compiled_queue(inference->hold->compiled), &request, error);
    if (!batch || !inference->ends_reduced)
        return batch;
    const NnRequest last = {
        frame, &request.packings[request.count], 1,
        &request.outputs[(ptrdiff_t) request.count * nn_hold_n_outputs(inference->hold)],
        .cancellable = request.cancellable};
    return nn_queue_run(nn_compiled_queue(inference->hold->reduced->compiled), &last, error) ? batch
                                                                                             : 0;
}

static bool await_outputs(const NnInference *inference, GError **error)
{
    const int count =
        inference->consume ? 0 : inference->count * nn_hold_n_outputs(inference->hold);
    if (inference->consume && nn_hold_context(inference->hold))
        nn_finish_gl(nn_hold_context(inference->hold));
    for (int i = 0; i < count; i++) {
        const NnExcerpt *excerpt;
        if (!nn_tensor_skim(inference->outputs[i], NULL, &excerpt, error))
            return false;
    }
    return true;
}

static void add_time(GstNnElement *self, GstClockTime time)
{
    GstNnElementPrivate *private = private_of(self);
    if (!nn_stats_add_time(&private->stats, time) || self->asynchronous)
        return;
    GST_OBJECT_LOCK(self);
    const bool live = private->live;
    GST_OBJECT_UNLOCK(self);
    if (live)
        gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

bool gst_nn_element_run(GstNnElement *self, const NnInference *inference, GError **error)
{
    NnStats *stats = &private_of(self)->stats;
    GstGLContext *context = nn_hold_context(inference->hold);
    const bool on_gpu = nn_choice_is_gpu(nn_compiled_choice(inference->hold->compiled));
    g_auto(NnMappedFrame) mapped = {0};
    if (!nn_mapped_frame_map(&mapped, &inference->info, inference->frame, context, error))
        return false;

    /* A borrowed frame is waited for anyway, and this way leaves the GL thread free meanwhile. */
    const bool timed =
        self->asynchronous || mapped.borrowed || !on_gpu || nn_stats_wants_time(stats);
    const int batch = make_requests(self, inference, &mapped.frame, error);
    if (!batch)
        return false;
    nn_stats_count_inference(stats, inference->count, batch, mapped.copied || (on_gpu && !context));
    if (!timed)
        return true;

    if (!await_outputs(inference, error))
        return false;
    add_time(self, gst_util_get_timestamp() - inference->start);
    return true;
}

/* Properties */

void gst_nn_element_set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstNnElementPrivate *private = private_of(object);
    if (id < NN_PROP_COUNT) {
        nn_loader_set(&private->loader, id, value);
        return;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(object));
    if (id == PROP_VIDEO_DIRECTION) {
        private->direction = g_value_get_enum(value);
    } else {
        g_free(private->profile_file);
        private->profile_file = g_value_dup_string(value);
    }
}

void gst_nn_element_get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnElementPrivate *private = private_of(object);
    if (id < NN_PROP_COUNT) {
        nn_loader_get(&private->loader, id, value);
        return;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(object));
    if (id == PROP_STATS)
        g_value_take_boxed(value, nn_stats_to_structure(&private->stats));
    else if (id == PROP_VIDEO_DIRECTION)
        g_value_set_enum(value, (int) private->direction);
    else
        g_value_set_string(value, private->profile_file);
}

/* This comes once, at the end of g_object_set(), so a model and its settings change together. */
static void dispatch_properties_changed(GObject *object, guint count, GParamSpec **specs)
{
    nn_loader_commit(&private_of(object)->loader);
    G_OBJECT_CLASS(gst_nn_element_parent_class)->dispatch_properties_changed(object, count, specs);
}

/* States, events and queries */

static char *dup_profile_file(GstBaseTransform *transform)
{
    char *path;
    g_object_get(transform, "profile-file", &path, NULL);
    return path;
}

static gboolean start(GstBaseTransform *transform)
{
    GstNnElement *self = GST_NN_ELEMENT(transform);
    GstNnElementPrivate *private = private_of(self);
    gst_video_info_init(&self->info);
    nn_stats_reset(&private->stats);
    g_cancellable_reset(private->flushing);
    g_cancellable_reset(private->stopping);
    private->loader.accept = GST_NN_ELEMENT_GET_CLASS(self)->accept;
    private->loader.pictures = GST_NN_ELEMENT_GET_CLASS(self)->pictures;
    private->loader.asynchronous = self->asynchronous;

    g_autofree char *profile_file = dup_profile_file(transform);
    g_autoptr(GError) error = NULL;
    if (!nn_path_check("profile-file", profile_file, &error))
        GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
    if (error || !nn_loader_start(&private->loader))
        return FALSE;
    private->profile = profile_file ? nn_profile_new() : NULL;
    return TRUE;
}

static gboolean stop(GstBaseTransform *transform)
{
    GstNnElementPrivate *private = private_of(transform);
    nn_loader_stop(&private->loader);
    g_clear_pointer(&private->profiled, nn_hold_unref);

    g_autoptr(NnProfile) profile = g_steal_pointer(&private->profile);
    g_autofree char *path = dup_profile_file(transform);
    g_autoptr(GError) error = NULL;
    if (profile && path && !nn_profile_write_trace(profile, path, &error))
        GST_ELEMENT_ERROR(transform, RESOURCE, WRITE, ("profile-file: %s", error->message), (NULL));
    return TRUE;
}

static void restart(GstNnBase *base)
{
    private_of(base)->epoch++;
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *in, GstCaps *out)
{
    GstNnElement *self = GST_NN_ELEMENT(transform);
    GstVideoInfo info;
    if (!nn_video_info_from_caps(&info, in))
        return FALSE;
    if (info.width != self->info.width || info.height != self->info.height)
        GST_NN_BASE_GET_CLASS(self)->restart(&self->parent);
    self->info = info;
    return TRUE;
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_START)
        g_cancellable_cancel(private_of(transform)->flushing);
    else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        g_cancellable_reset(private_of(transform)->flushing);
    return PARENT->sink_event(transform, event);
}

static void add_latency(GstNnElement *self, GstQuery *query)
{
    gboolean live;
    GstClockTime min, max;
    gst_query_parse_latency(query, &live, &min, &max);
    GST_OBJECT_LOCK(self);
    private_of(self)->live = live;
    GST_OBJECT_UNLOCK(self);

    const GstClockTime own = self->asynchronous ? 0 : nn_stats_latency(&private_of(self)->stats);
    gst_query_set_latency(query, live, min + own, GST_CLOCK_TIME_IS_VALID(max) ? max + own : max);
}

static gboolean answer_query(GstBaseTransform *transform, GstPadDirection direction,
                             GstQuery *query)
{
    if (nn_gl_share_query(&private_of(transform)->gl, query))
        return TRUE;
    if (!PARENT->query(transform, direction, query))
        return FALSE;
    if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY)
        add_latency(GST_NN_ELEMENT(transform), query);
    return TRUE;
}

static void set_context(GstElement *element, GstContext *context)
{
    nn_gl_share_set_context(&private_of(element)->gl, context);
    GST_ELEMENT_CLASS(gst_nn_element_parent_class)->set_context(element, context);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    GstNnElementPrivate *private = private_of(element);
    nn_gl_share_change_state(&private->gl, transition);

    /* Deactivating the pads waits for the streaming thread, which may wait for its turn. */
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
        g_cancellable_cancel(private->flushing);
        g_cancellable_cancel(private->stopping);
    }
    return GST_ELEMENT_CLASS(gst_nn_element_parent_class)->change_state(element, transition);
}

static void finalize(GObject *object)
{
    GstNnElementPrivate *private = private_of(object);
    nn_loader_clear(&private->loader);
    nn_stats_clear(&private->stats);
    nn_gl_share_clear(&private->gl);
    g_object_unref(private->flushing);
    g_object_unref(private->stopping);
    g_free(private->profile_file);
    G_OBJECT_CLASS(gst_nn_element_parent_class)->finalize(object);
}

static void gst_nn_element_init(GstNnElement *self)
{
    GstNnElementPrivate *private = private_of(self);
    nn_gl_share_init(&private->gl, GST_ELEMENT(self));
    nn_loader_init(&private->loader, GST_ELEMENT(self), &private->gl);
    nn_stats_init(&private->stats);
    private->flushing = g_cancellable_new();
    private->stopping = g_cancellable_new();
    private->direction = GST_VIDEO_ORIENTATION_AUTO;
}

static void gst_nn_element_class_init(GstNnElementClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = gst_nn_element_set_property;
    object_class->get_property = gst_nn_element_get_property;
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
    g_object_class_install_property(
        object_class, PROP_VIDEO_DIRECTION,
        g_param_spec_enum("video-direction", "Video direction",
                          "How to turn the frame upright for the model",
                          GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_AUTO,
                          G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING));

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    element_class->set_context = set_context;
    element_class->change_state = change_state;

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->set_caps = set_caps;
    transform_class->sink_event = sink_event;
    transform_class->query = answer_query;
    klass->parent.restart = restart;

    GST_DEBUG_CATEGORY_INIT(gst_nn_element_debug, "nnfilter", 0, "Elements that run a model");
    gst_type_mark_as_plugin_api(GST_TYPE_NN_ELEMENT, 0);
}
