/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-nnfilter
 * @title: nnfilter
 *
 * Runs an ONNX or TFLite model on each frame, or on each object in it, and attaches the outputs as
 * #GstNnTensorMeta. The frame passes on untouched.
 *
 * |[
 * gst-launch-1.0 v4l2src ! nnfilter model=yolo11n.onnx ! nndecode ! nnoverlay ! glimagesink
 * ]|
 */
#include "../base/queries.h"
#include "../base/visits.h"
#include "../elements.h"
#include "../results/upstream.h"
#include "options.h"
#include "qos.h"
#include "round.h"
#include "stillness.h"
#include "tensor-caps.h"
#include "vision/families/family.h"
#include "vision/views/views.h"

G_DECLARE_FINAL_TYPE(GstNnFilter, gst_nn_filter, GST, NN_FILTER, GstNnElement)

struct _GstNnFilter {
    GstNnElement parent;

    /* Under the object lock. */
    NnOptions options;
    NnQos qos;
    GstNnModelInfo *stage; /* the model, if it finds things inside objects */

    /* The streaming thread's, from start to stop. */
    bool on_objects, on_tiles;
    guint interval;
    double motion_threshold;
    NnStillness stillness;
    bool still; /* the present frame */
    NnObjectClass *object_class;
    NnRect roi;
    bool has_roi, warned_of_roi;
    NnTiles wanted_tiles; /* with no size for the model's own */
    GArray *tiles;        /* of NnRect, in the present frame; or NULL */
    GPtrArray *subjects;  /* of the last frame, or NULL */
    NnTimeline arrivals;  /* by the wall clock */

    /* Under `async`: the frame that the model has, or is about to get. */
    NnRound *round;
    NnErrand *errand;
};

G_DEFINE_FINAL_TYPE(GstNnFilter, gst_nn_filter, GST_TYPE_NN_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(nnfilter, "nnfilter", GST_RANK_NONE, gst_nn_filter_get_type())

#define LONGEST_ASYNC_PAUSE (2 * GST_SECOND)

#define GST_CAT_DEFAULT gst_nn_element_debug
#define PARENT GST_BASE_TRANSFORM_CLASS(gst_nn_filter_parent_class)

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    if (id < NN_PROP_COUNT) {
        gst_nn_element_set_property(object, id, value, spec);
        return;
    }
    GST_OBJECT_LOCK(object);
    nn_options_set(&GST_NN_FILTER(object)->options, id, value);
    GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    if (id < NN_PROP_COUNT) {
        gst_nn_element_get_property(object, id, value, spec);
        return;
    }
    GST_OBJECT_LOCK(object);
    nn_options_get(&GST_NN_FILTER(object)->options, id, value);
    GST_OBJECT_UNLOCK(object);
}

static bool follow_options(GstNnFilter *self, GError **error)
{
    NnOptions *options = &self->options;
    bool ok = true;
    GST_OBJECT_LOCK(self);
    if (options->changed) {
        self->interval = options->interval;
        self->motion_threshold = options->motion_threshold;
        nn_stillness_forget(&self->stillness);
        nn_object_class_free(self->object_class);
        self->object_class = nn_object_class_new(options->object_class);
        ok = nn_parse_roi(options->roi, &self->roi, error);
        self->has_roi = ok ? options->roi && *options->roi : self->has_roi;
        ok = nn_parse_size("tile-size", options->tile_size, &self->wanted_tiles.size,
                           ok ? error : NULL) &&
             ok;
        self->wanted_tiles.overlap = options->tile_overlap;
        self->warned_of_roi = options->changed = false;
    }
    GST_OBJECT_UNLOCK(self);
    return ok;
}

/* The part of the frame that counts, in frame coordinates. */
static NnRect area_of(GstNnFilter *self, const NnPicture *picture)
{
    NnRect visible = picture->visible;
    visible.x -= picture->frame.x;
    visible.y -= picture->frame.y;
    const NnRect area = nn_rect_intersect(visible, self->roi);
    if (area.width == 0 && !self->warned_of_roi) {
        self->warned_of_roi = true;
        GST_ELEMENT_WARNING(
            self, RESOURCE, SETTINGS,
            ("The roi or the crop lies outside the %dx%d frame, so the model sees nothing.",
             picture->frame.width, picture->frame.height),
            (NULL));
    }
    return area;
}

/* Gives what is left of the earlier objects, or NULL. Freeing their results can wait until the
 * device has its work. */
static GPtrArray *follow_subjects(GstNnFilter *self, GstBuffer *frame, NnRect area, bool may_repeat)
{
    g_autoptr(GArray) regions = g_array_new(FALSE, FALSE, sizeof(NnRegion));
    const NnRegion whole = {.id = GST_NN_NO_PARENT, .box = area};
    if (self->on_objects)
        nn_find_objects(frame, self->object_class, self->has_roi ? &self->roi : NULL, regions);
    else if (area.width > 0)
        g_array_append_val(regions, whole);

    g_autoptr(GPtrArray) earlier = self->subjects;
    self->subjects = nn_subjects_follow(may_repeat ? earlier : NULL, regions);
    return self->on_objects ? g_steal_pointer(&earlier) : NULL;
}

/* Looks only if a subject is due. A result of the model before is no reason to rest. */
static bool is_still(GstNnFilter *self, GstBuffer *frame, const NnPicture *picture)
{
    bool is_due = false;
    for (guint i = 0; self->motion_threshold > 0 && i < self->subjects->len; i++) {
        const NnSubject *subject = self->subjects->pdata[i];
        is_due |= subject->age >= self->interval;
        if (subject->result.model &&
            subject->result.model != gst_nn_element_setup(&self->parent)->info)
            nn_stillness_forget(&self->stillness);
    }
    NnRect area = is_due ? area_of(self, picture) : (NnRect){0};
    area.x += picture->frame.x;
    area.y += picture->frame.y;
    return area.width > 0 &&
           nn_stillness_holds(&self->stillness, &self->parent, frame, area, self->motion_threshold);
}

/* The subjects that are due, or NULL. On a late or a still frame, only those that have no result
 * are. */
static NnRound *gather(GstNnFilter *self, GstBuffer *frame, const NnPicture *picture, bool late)
{
    self->still = !late && is_still(self, frame, picture);
    const bool rests = late || self->still;
    g_autoptr(NnRound) round =
        nn_round_new(&self->parent, picture, GST_BUFFER_PTS(frame), self->subjects->len);
    for (guint i = 0; i < self->subjects->len; i++) {
        NnSubject *subject = self->subjects->pdata[i];
        if (subject->age >= self->interval && !(rests && subject->result.model))
            nn_round_add(round, subject);
    }
    if (nn_round_is_empty(round))
        return NULL;
    self->still = false;
    if (!self->on_objects)
        nn_round_add_views(round, self->tiles);
    return g_steal_pointer(&round);
}

static void attach_results(GstNnFilter *self, GstBuffer *frame, const NnPicture *picture)
{
    const NnSetup *setup = gst_nn_element_setup(&self->parent);

    /* A second stage may attach nothing, which must not look like a loss. */
    if (self->subjects->len && (!self->on_objects || gst_buffer_get_nn_tensor_meta(frame, 0)))
        nn_visit_add(frame, setup->info, picture->frame.width, picture->frame.height);
    for (guint i = 0; i < self->subjects->len; i++) {
        NnSubject *subject = self->subjects->pdata[i];
        if (!self->on_objects && subject->result.model == setup->info)
            gst_nn_upstream_add_tensors(frame, subject->result.tensors,
                                        setup->network->settings->tensor_ids);
        if (nn_subject_attach(subject, frame) || self->on_objects)
            continue;
        g_autoptr(GPtrArray) none = g_ptr_array_new();
        GstNnTensorMeta *meta = gst_buffer_add_nn_tensor_meta(frame, setup->info, none);
        meta->freshness = GST_NN_FRESHNESS_PENDING;
        meta->frame_width = picture->frame.width;
        meta->frame_height = picture->frame.height;
    }
}

static GstFlowReturn infer_now(GstNnFilter *self, GstBuffer *frame, const NnPicture *picture,
                               bool late)
{
    g_autoptr(NnRound) round = gather(self, frame, picture, late);
    if (round) {
        nn_round_set_frame(round, frame);
        nn_round_work(round);
    }
    const GstFlowReturn flow = round ? nn_round_finish(round) : GST_FLOW_OK;
    attach_results(self, frame, picture);
    return flow;
}

static NnRound *take_back(GstNnFilter *self)
{
    g_clear_pointer(&self->errand, nn_errand_free);
    return g_steal_pointer(&self->round);
}

static GstFlowReturn infer_aside(GstNnFilter *self, GstBuffer *frame, const NnPicture *picture)
{
    g_autoptr(NnRound) finished =
        self->errand && nn_errand_is_done(self->errand) ? take_back(self) : NULL;
    const GstFlowReturn flow = finished ? nn_round_finish(finished) : GST_FLOW_OK;
    attach_results(self, frame, picture);
    if (self->on_objects)
        nn_subjects_mark_waiting(self->subjects, frame, picture->frame);

    const NnHold *hold = gst_nn_element_hold(&self->parent);
    if (flow != GST_FLOW_OK || !hold || self->errand)
        return flow;
    self->round = gather(self, frame, picture, false);
    if (self->round) {
        nn_round_set_frame(self->round, frame);
        self->errand =
            nn_queue_start(nn_compiled_queue(hold->compiled), nn_round_work, self->round);
    }
    return flow;
}

/* Frames may be stamped as if none had been held up, and an asynchronous result would then pass for
 * a recent one. */
static void notice_pause(GstNnFilter *self)
{
    GstNnBase *base = GST_NN_BASE(self);
    self->arrivals.period = base->timeline.period;
    if (!nn_timeline_advance(&self->arrivals, gst_util_get_timestamp(), 1))
        GST_NN_BASE_GET_CLASS(self)->restart(base);
}

/* Only a reader of text may leave its width free for objects. It gets room for a line of a book. */
static const NnExtent line_of_text = {{24, 1}, 1};

static NnExtent upright_extent(NnRect area, double pixel_aspect, NnTurn turn)
{
    return turn & NN_TURN_TRANSPOSE ? (NnExtent){{area.height, area.width}, 1 / pixel_aspect}
                                    : (NnExtent){{area.width, area.height}, pixel_aspect};
}

/* In the frame as it is stored. */
static NnSize tile_size(GstNnFilter *self)
{
    if (self->wanted_tiles.size.width)
        return self->wanted_tiles.size;
    const NnSize size = nn_views_tile_size(gst_nn_element_setup(&self->parent)->network->settings);
    return self->parent.turn & NN_TURN_TRANSPOSE ? (NnSize){size.height, size.width} : size;
}

/* What sets the size of a model that leaves it free. */
static NnRect sized_part(GstNnFilter *self, NnRect area)
{
    if (!self->on_tiles)
        return area;
    const NnSize tile = tile_size(self);
    return (NnRect){0, 0, MIN(tile.width, area.width), MIN(tile.height, area.height)};
}

static bool lay_tiles(GstNnFilter *self, NnRect area)
{
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&self->tiles, g_array_unref);
    self->tiles =
        nn_views_tile(area, &(NnTiles){tile_size(self), self->wanted_tiles.overlap}, &error);
    if (!self->tiles)
        GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
    return self->tiles;
}

static void set_stage(GstNnFilter *self, const NnSetup *setup)
{
    const NnFamily *family = setup ? setup->network->settings->family : NULL;
    GST_OBJECT_LOCK(self);
    g_autoptr(GstNnModelInfo) old = self->stage;
    self->stage = family && !family->describes ? gst_nn_model_info_ref(setup->info) : NULL;
    GST_OBJECT_UNLOCK(self);
}

static bool prepare_for_objects(GstNnFilter *self, GstBuffer *frame)
{
    g_autoptr(GError) error = NULL;
    set_stage(self, gst_nn_element_setup(&self->parent));
    if (!nn_object_class_check(self->object_class, GST_BASE_TRANSFORM_SINK_PAD(self), frame,
                               &error))
        GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("object-class: %s", error->message), (NULL));
    return !error;
}

static GstFlowReturn transform_ip(GstBaseTransform *transform, GstBuffer *frame)
{
    GstNnFilter *self = GST_NN_FILTER(transform);
    GstNnElement *element = &self->parent;
    g_autoptr(GError) error = NULL;
    if (!follow_options(self, &error))
        GST_ELEMENT_WARNING(self, RESOURCE, SETTINGS, ("%s", error->message), (NULL));

    const NnPicture picture = nn_picture_of(&element->info, frame);
    const NnRect area = area_of(self, &picture), sized = area.width > 0 ? area : picture.frame;
    if (element->asynchronous)
        notice_pause(self);
    const NnTurn turn = gst_nn_element_follow_turn(element);
    const NnExtent extent =
        self->on_objects ? line_of_text
                         : upright_extent(sized_part(self, sized), picture.pixel_aspect, turn);
    const GstFlowReturn flow = gst_nn_element_prepare(element, frame, extent);
    if (flow != GST_FLOW_OK)
        return flow;
    if ((self->on_objects && !prepare_for_objects(self, frame)) ||
        (self->on_tiles && !lay_tiles(self, area)))
        return GST_FLOW_ERROR;

    const bool late = nn_qos_is_late(&self->qos, transform, frame);
    const bool may_repeat =
        late || element->asynchronous || self->interval > 1 || self->motion_threshold > 0;
    G_GNUC_UNUSED g_autoptr(GPtrArray) earlier = follow_subjects(self, frame, area, may_repeat);
    self->still = false;
    const GstFlowReturn inferred = element->asynchronous ? infer_aside(self, frame, &picture)
                                                         : infer_now(self, frame, &picture, late);
    if (self->still)
        nn_visit_mark_still(frame, gst_nn_element_setup(element)->info);
    return inferred;
}

static bool accept_setup(GstElement *element, const NnSetup *setup, const NnExtent *extent,
                         GError **error)
{
    const NnNetwork *network = setup->network;
    const NnSettings *settings = network->settings;
    const GstNnFilter *self = GST_NN_FILTER(element);
    if ((self->on_objects || self->on_tiles) && network->states->len > 0)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "a model with state cannot run on %s; use inference-region=frame",
                       self->on_tiles ? "tiles" : "objects");
    if (self->on_tiles && settings->family && settings->family->describes)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "tiles are for detectors, and its family is %s; use inference-region=frame, "
                       "or family=none for each tile's tensors",
                       settings->family->name);
    if (self->on_objects && (!settings->input_height ||
                             (!settings->input_width && settings->resize_mode != NN_RESIZE_LINE)))
        return nn_fail(
            error, NN_ERROR_INPUT,
            "its input has no fixed size, and objects need one; set input-width and input-height");
    return true;
}

/* A round that is still running ends up with subjects that nobody follows. */
static void restart(GstNnBase *base)
{
    GstNnFilter *self = GST_NN_FILTER(base);
    g_clear_pointer(&self->subjects, g_ptr_array_unref);
    nn_stillness_forget(&self->stillness);
    nn_qos_reset(&self->qos, &base->parent);
    GST_NN_BASE_CLASS(gst_nn_filter_parent_class)->restart(base);
}

static gboolean start(GstBaseTransform *transform)
{
    GstNnFilter *self = GST_NN_FILTER(transform);
    GST_OBJECT_LOCK(self);
    self->parent.asynchronous = self->options.async;
    self->on_objects = self->options.region == NN_REGION_OBJECTS;
    self->on_tiles = self->options.region == NN_REGION_TILES;
    self->options.changed = true;
    GST_OBJECT_UNLOCK(self);

    g_autoptr(GError) error = NULL;
    if (follow_options(self, &error))
        return PARENT->start(transform);
    GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
    return FALSE;
}

static gboolean stop(GstBaseTransform *transform)
{
    GstNnFilter *self = GST_NN_FILTER(transform);
    nn_round_free(take_back(self));
    restart(GST_NN_BASE(self));
    set_stage(self, NULL);
    nn_stillness_clear(&self->stillness);
    g_clear_pointer(&self->tiles, g_array_unref);
    return PARENT->stop(transform);
}

static gboolean src_event(GstBaseTransform *transform, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) != GST_EVENT_QOS)
        return PARENT->src_event(transform, event);

    /* GstBaseTransform must not see it, or it would drop frames. */
    nn_qos_update(&GST_NN_FILTER(transform)->qos, transform, event);
    return gst_pad_push_event(transform->sinkpad, event);
}

static gboolean answer_query(GstBaseTransform *transform, GstPadDirection direction,
                             GstQuery *query)
{
    GstNnFilter *self = GST_NN_FILTER(transform);
    GST_OBJECT_LOCK(self);
    if (self->stage)
        nn_query_add_stage(query,
                           gst_structure_get_string(gst_nn_model_info_get_description(self->stage),
                                                    nn_setting_name(NN_SETTING_LABELS)));
    GST_OBJECT_UNLOCK(self);

    /* A camera or a decoder drains when it needs all of its buffers back. */
    if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN && direction == GST_PAD_SINK && self->errand)
        nn_errand_wait(self->errand, NULL);
    return PARENT->query(transform, direction, query);
}

/* Downstream answers. Under `async` the model keeps one more of the pool's frames. */
static gboolean propose_allocation(GstBaseTransform *transform, GstQuery *decided, GstQuery *query)
{
    const gboolean answered = PARENT->propose_allocation(transform, decided, query);

    /* With this, glvideoflip leaves its work to the sink, and the model would see it undone. */
    guint index;
    while (gst_query_find_allocation_meta(query, GST_VIDEO_AFFINE_TRANSFORMATION_META_API_TYPE,
                                          &index))
        gst_query_remove_nth_allocation_meta(query, index);

    const guint pools = gst_query_get_n_allocation_pools(query);
    for (guint i = 0; GST_NN_ELEMENT(transform)->asynchronous && i < pools; i++) {
        g_autoptr(GstBufferPool) pool = NULL;
        guint size, min, max;
        gst_query_parse_nth_allocation_pool(query, i, &pool, &size, &min, &max);
        gst_query_set_nth_allocation_pool(query, i, pool, size, min + (!max || min < max), max);
    }

    /* Decoders give no DMA-bufs without this meta, and whoever takes those must read it. */
    GstCaps *caps;
    gst_query_parse_allocation(query, &caps, NULL);
    if (!caps || !nn_caps_are_dmabuf(caps, 0))
        return answered;
    if (!gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL))
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
}

static void finalize(GObject *object)
{
    GstNnFilter *self = GST_NN_FILTER(object);
    nn_object_class_free(self->object_class);
    nn_options_clear(&self->options);
    G_OBJECT_CLASS(gst_nn_filter_parent_class)->finalize(object);
}

static void gst_nn_filter_init(GstNnFilter *self)
{
    nn_options_init(&self->options);
    self->arrivals.patience = LONGEST_ASYNC_PAUSE;
    /* Or downstream's caps would go upstream as they are, with their `tensors` field. */
    gst_base_transform_set_prefer_passthrough(GST_BASE_TRANSFORM(self), FALSE);
    gst_base_transform_set_gap_aware(GST_BASE_TRANSFORM(self), TRUE);
    gst_base_transform_set_qos_enabled(GST_BASE_TRANSFORM(self), TRUE);
}

static void gst_nn_filter_class_init(GstNnFilterClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    nn_options_install(object_class);

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    nn_add_video_pads(element_class, nn_video_caps(NN_IN_ANY));
    gst_element_class_set_static_metadata(
        element_class, "Neural network inference", "Filter/Analyzer/Video",
        "Runs an ONNX or TFLite model on video, and attaches its outputs",
        "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->src_event = src_event;
    transform_class->query = answer_query;
    transform_class->propose_allocation = propose_allocation;
    transform_class->transform_ip = transform_ip;
    transform_class->transform_caps = gst_nn_tensor_caps_transform;
    transform_class->fixate_caps = gst_nn_tensor_caps_fixate;

    klass->parent_class.accept = accept_setup;
    GST_NN_BASE_CLASS(klass)->restart = restart;
}
