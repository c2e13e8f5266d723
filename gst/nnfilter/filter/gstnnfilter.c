/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-nnfilter
 * @title: nnfilter
 *
 * Runs an ONNX model on each frame, or on each object in it, and attaches the outputs as
 * #GstNnTensorMeta. The frame passes on untouched.
 *
 * |[
 * gst-launch-1.0 v4l2src ! nnfilter model=yolo11n.onnx ! nndecode ! nnoverlay ! glimagesink
 * ]|
 */
#include "../common/upstream.h"
#include "../elements.h"
#include "../model/lists.h"
#include "batch.h"
#include "options.h"
#include "qos.h"
#include "tensor-caps.h"

G_DECLARE_FINAL_TYPE(GstNnFilter, gst_nn_filter, GST, NN_FILTER, GstNnElement)

struct _GstNnFilter {
    GstNnElement parent;
    NnOptions options; /* under the object lock */
    NnQos qos;

    /* The streaming thread's, from start to stop. */
    bool on_objects;
    guint interval;
    char **labels;
    NnRect roi;
    bool has_roi, warned_of_roi;
    GPtrArray *subjects; /* of the last frame, or NULL */
    NnWorker worker;     /* of NnBatch, under `async` */
};

G_DEFINE_FINAL_TYPE(GstNnFilter, gst_nn_filter, GST_TYPE_NN_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(nnfilter, "nnfilter", GST_RANK_NONE, gst_nn_filter_get_type())

#define GST_CAT_DEFAULT gst_nn_element_debug
#define PARENT GST_BASE_TRANSFORM_CLASS(gst_nn_filter_parent_class)

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    if (id < NN_PROP_COUNT) {
        gst_nn_element_set_model_property(GST_NN_ELEMENT(object), id, value);
        return;
    }
    GST_OBJECT_LOCK(object);
    nn_options_set(&GST_NN_FILTER(object)->options, id, value);
    GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    if (id < NN_PROP_COUNT) {
        gst_nn_element_get_model_property(GST_NN_ELEMENT(object), id, value);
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
        g_strfreev(self->labels);
        self->labels = nn_list_split(options->object_class);
        ok = nn_parse_roi(options->roi, &self->roi, error);
        self->has_roi = ok ? options->roi && *options->roi : self->has_roi;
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

static void follow_subjects(GstNnFilter *self, GstBuffer *frame, NnRect area, bool may_repeat)
{
    g_autoptr(GArray) regions = g_array_new(FALSE, FALSE, sizeof(NnRegion));
    const NnRegion whole = {.id = GST_NN_NO_PARENT, .box = area};
    if (self->on_objects)
        nn_find_objects(frame, self->labels, self->has_roi ? &self->roi : NULL, regions);
    else if (area.width > 0)
        g_array_append_val(regions, whole);

    g_autoptr(GPtrArray) earlier = self->subjects;
    self->subjects = nn_subjects_follow(may_repeat ? earlier : NULL, regions);
}

/* The subjects that are due, or NULL. On a late frame, only those that have no result are. */
static NnBatch *gather(GstNnFilter *self, GstBuffer *frame, const NnPicture *picture, bool late)
{
    g_autoptr(NnBatch) batch = nn_batch_new(&self->parent, picture, GST_BUFFER_PTS(frame));
    for (guint i = 0; i < self->subjects->len; i++) {
        NnSubject *subject = self->subjects->pdata[i];
        if (subject->age >= self->interval && !(late && subject->result.model))
            nn_batch_add(batch, subject);
    }
    return nn_batch_is_empty(batch) ? NULL : g_steal_pointer(&batch);
}

static void attach_results(GstNnFilter *self, GstBuffer *frame, const NnPicture *picture)
{
    for (guint i = 0; i < self->subjects->len; i++) {
        NnSubject *subject = self->subjects->pdata[i];
        const NnNetwork *network = self->parent.network;
        if (!self->on_objects && subject->result.model == network->info)
            gst_nn_upstream_add_tensors(frame, subject->result.tensors,
                                        network->settings->tensor_ids);
        if (nn_subject_attach(subject, frame) || self->on_objects)
            continue;
        g_autoptr(GPtrArray) none = g_ptr_array_new();
        GstNnTensorMeta *meta = gst_buffer_add_nn_tensor_meta(frame, network->info, none);
        meta->freshness = GST_NN_FRESHNESS_PENDING;
        meta->frame_width = picture->frame.width;
        meta->frame_height = picture->frame.height;
    }
}

static GstFlowReturn infer_now(GstNnFilter *self, GstBuffer *frame, const NnPicture *picture,
                               bool late)
{
    g_autoptr(NnBatch) batch = gather(self, frame, picture, late);
    if (batch) {
        nn_batch_set_frame(batch, frame);
        nn_batch_work(batch);
    }
    const GstFlowReturn flow = batch ? nn_batch_finish(batch) : GST_FLOW_OK;
    attach_results(self, frame, picture);
    return flow;
}

static GstFlowReturn infer_aside(GstNnFilter *self, GstBuffer *frame, const NnPicture *picture)
{
    g_autoptr(NnBatch) finished = nn_worker_collect(&self->worker);
    const GstFlowReturn flow = finished ? nn_batch_finish(finished) : GST_FLOW_OK;
    attach_results(self, frame, picture);

    const bool idle = flow == GST_FLOW_OK && self->parent.program && !self->worker.task;
    NnBatch *batch = idle ? gather(self, frame, picture, false) : NULL;
    if (batch) {
        nn_batch_set_frame(batch, frame);
        nn_worker_submit(&self->worker, batch);
    }
    return flow;
}

static GstFlowReturn transform_ip(GstBaseTransform *transform, GstBuffer *frame)
{
    GstNnFilter *self = GST_NN_FILTER(transform);
    GstNnElement *element = &self->parent;
    g_autoptr(GError) error = NULL;
    if (!follow_options(self, &error))
        GST_ELEMENT_WARNING(self, RESOURCE, SETTINGS, ("roi: %s", error->message), (NULL));

    const NnPicture picture = nn_picture_of(&element->info, frame);
    const NnRect area = area_of(self, &picture), sized = area.width > 0 ? area : picture.frame;
    const NnExtent extent = {{sized.width, sized.height}, picture.pixel_aspect};
    const GstFlowReturn flow = gst_nn_element_prepare(element, frame, extent);
    if (flow != GST_FLOW_OK)
        return flow;

    const bool late = nn_qos_is_late(&self->qos, transform, frame);
    follow_subjects(self, frame, area, late || element->asynchronous || self->interval > 1);
    return element->asynchronous ? infer_aside(self, frame, &picture)
                                 : infer_now(self, frame, &picture, late);
}

static bool accept_network(GstElement *element, NnNetwork *network, const NnExtent *extent,
                           GError **error)
{
    if (!GST_NN_FILTER(element)->on_objects)
        return true;
    if (network->states->len > 0)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "a model with state cannot run on objects; use inference-region=frame");
    if (!network->settings->input_width || !network->settings->input_height)
        return nn_fail(
            error, NN_ERROR_INPUT,
            "its input has no fixed size, and objects need one; set input-width and input-height");
    return true;
}

/* A batch that is still running ends up with subjects that nobody follows. */
static void restart(GstNnElement *element)
{
    GstNnFilter *self = GST_NN_FILTER(element);
    g_clear_pointer(&self->subjects, g_ptr_array_unref);
    nn_qos_reset(&self->qos, &element->parent);
}

static gboolean start(GstBaseTransform *transform)
{
    GstNnFilter *self = GST_NN_FILTER(transform);
    GST_OBJECT_LOCK(self);
    self->parent.asynchronous = self->options.async;
    self->on_objects = self->options.region == NN_REGION_OBJECTS;
    self->options.changed = true;
    GST_OBJECT_UNLOCK(self);

    g_autoptr(GError) error = NULL;
    if (follow_options(self, &error))
        return PARENT->start(transform);
    GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("roi: %s", error->message), (NULL));
    return FALSE;
}

static gboolean stop(GstBaseTransform *transform)
{
    GstNnFilter *self = GST_NN_FILTER(transform);
    nn_batch_free(nn_worker_stop(&self->worker));
    restart(&self->parent);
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

/* A camera or a decoder drains when it needs all of its buffers back. */
static gboolean answer_query(GstBaseTransform *transform, GstPadDirection direction,
                             GstQuery *query)
{
    NnWorker *worker = &GST_NN_FILTER(transform)->worker;
    if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN && direction == GST_PAD_SINK && worker->task)
        nn_worker_wait(worker);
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
    return answered;
}

static void finalize(GObject *object)
{
    GstNnFilter *self = GST_NN_FILTER(object);
    nn_worker_clear(&self->worker);
    g_strfreev(self->labels);
    nn_options_clear(&self->options);
    G_OBJECT_CLASS(gst_nn_filter_parent_class)->finalize(object);
}

static void gst_nn_filter_init(GstNnFilter *self)
{
    nn_options_init(&self->options);
    /* Or downstream's caps would go upstream as they are, with their `tensors` field. */
    gst_base_transform_set_prefer_passthrough(GST_BASE_TRANSFORM(self), FALSE);
    nn_worker_init(&self->worker, "nn-infer", nn_batch_work);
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

    static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                                                               GST_STATIC_CAPS(NN_VIDEO_CAPS));
    static GstStaticPadTemplate src =
        GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(NN_VIDEO_CAPS));
    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    gst_element_class_add_static_pad_template(element_class, &sink);
    gst_element_class_add_static_pad_template(element_class, &src);
    gst_element_class_set_static_metadata(
        element_class, "Neural network inference", "Filter/Analyzer/Video",
        "Runs an ONNX model on video, and attaches its outputs", "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->src_event = src_event;
    transform_class->query = answer_query;
    transform_class->propose_allocation = propose_allocation;
    transform_class->transform_ip = transform_ip;
    transform_class->transform_caps = gst_nn_tensor_caps_transform;
    transform_class->fixate_caps = gst_nn_tensor_caps_fixate;

    klass->parent_class.accept = accept_network;
    klass->parent_class.restart = restart;
}
