/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-nndecode
 *
 * Turns the tensors from nnfilter into objects, classes, keypoints, masks and text, in frame
 * coordinates. It never maps the frame.
 */
#include "../base/any-video.h"
#include "../base/gstnnbase.h"
#include "../base/queries.h"
#include "../elements.h"
#include "engine/limit.h"
#include "gst/nn/private.h"
#include "message.h"
#include "models.h"
#include "options.h"
#include "runtime/location.h"
#include "views.h"
#include "vision/geometry.h"

/* For an application's decoder, where the model has no such threshold. */
#define USUAL_IOU_THRESHOLD 0.5f

typedef struct Run {
    guint64 sequence; /* first, as the key */
    GstClockTime source_pts;
    gboolean has_parent;
    GstNnFindings *findings;
} Run;

G_DECLARE_FINAL_TYPE(GstNnDecode, gst_nn_decode, GST, NN_DECODE, GstNnBase)

struct _GstNnDecode {
    GstNnBase parent;

    GstNnDecodeOptions wanted; /* under the object lock */

    NnDecodeParams params; /* its limits and its filter */
    gboolean post_messages;
    GstNnKnownModels models; /* its labels change under the object lock */
    GHashTable *runs;        /* those of the last frame */
    guint64 detections;
    gboolean has_decoded;
};

G_DEFINE_FINAL_TYPE(GstNnDecode, gst_nn_decode, GST_TYPE_NN_BASE)
GST_ELEMENT_REGISTER_DEFINE(nndecode, "nndecode", GST_RANK_NONE, gst_nn_decode_get_type());

static guint decode_signal;

static void run_free(gpointer data)
{
    gst_nn_findings_free(((Run *) data)->findings);
    g_free(data);
}

static GHashTable *runs_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, run_free);
}

static void forget(GstNnDecode *self)
{
    gst_nn_known_models_forget(&self->models);
    g_hash_table_remove_all(self->runs);
}

static void keep_repeated_runs(GstNnDecode *self, GstBuffer *buffer)
{
    g_autoptr(GHashTable) earlier = self->runs;
    self->runs = runs_new();
    gpointer position = NULL, run;
    for (GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(buffer, &position));) {
        if (g_hash_table_steal_extended(earlier, &meta->sequence, &run, NULL))
            g_hash_table_add(self->runs, run);
    }
}

static gboolean read_labels(GstNnDecode *self, const gchar *path, GError **error)
{
    g_autoptr(NnSettings) read = nn_settings_new();
    if (path && *path && !nn_settings_read_labels(read, path, NN_SOURCE_PROPERTY, error))
        return FALSE;
    GST_OBJECT_LOCK(self);
    g_free(self->models.labels);
    self->models.labels = g_strdup(read->text[NN_SETTING_LABELS]);
    GST_OBJECT_UNLOCK(self);
    return TRUE;
}

static float threshold_of(void *object_class, const char *label, int class_id)
{
    return nn_object_class_threshold(object_class, label, class_id);
}

static gboolean take_sizes(NnSieve *sieve, const GstNnDecodeOptions *options, GError **error)
{
    NnSize least, most;
    if (!nn_parse_size("min-size", options->min_size, &least, error) ||
        !nn_parse_size("max-size", options->max_size, &most, error))
        return FALSE;
    if (most.width && (most.width < least.width || most.height < least.height))
        return nn_fail(error, NN_ERROR_INPUT, "max-size: %s is under min-size, %s",
                       options->max_size, options->min_size);
    sieve->min_size = least;
    sieve->max_size = most;
    return TRUE;
}

/* Labels are read only when their file is set. Where that fails, or a size, the old ones stay. */
static gboolean take_properties(GstNnDecode *self, GError **error)
{
    GST_OBJECT_LOCK(self);
    g_auto(GstNnDecodeOptions) options =
        self->wanted.changed ? gst_nn_decode_options_copy(&self->wanted) : (GstNnDecodeOptions){0};
    self->wanted.changed = self->wanted.labels_changed = FALSE;
    GST_OBJECT_UNLOCK(self);
    if (!options.changed)
        return TRUE;

    forget(self);
    nn_object_class_free(self->models.object_class);
    NnObjectClass *classes = self->models.object_class =
        nn_object_class_new_with_thresholds(options.object_class);
    self->models.threshold = options.threshold;
    self->models.iou_threshold = options.iou_threshold;
    self->post_messages = options.post_messages;
    self->params.max_detections = options.max_detections;
    self->params.top_k = options.top_k;

    NnSieve *sieve = &self->params.sieve;
    sieve->threshold_of = classes ? threshold_of : NULL;
    sieve->data = classes;
    sieve->least_threshold = classes ? nn_object_class_least_threshold(classes) : 1;
    sieve->class_agnostic = options.class_agnostic;
    const gboolean labelled =
        !options.labels_changed || read_labels(self, options.labels_file, error);
    return take_sizes(sieve, &options, labelled ? error : NULL) && labelled;
}

static void refuse_property(GstNnDecode *self, GstMessageType type, const GError *error)
{
    gst_element_message_full(
        GST_ELEMENT(self), type, GST_RESOURCE_ERROR, nn_resource_error_of(error),
        g_strdup_printf("Cannot use %s", error->message), NULL, __FILE__, GST_FUNCTION, __LINE__);
}

/* The work on one frame. */
typedef struct Pass {
    GstNnMirror mirror;
    gpointer position;         /* among the buffer's metas */
    GstNnResultsMeta *results; /* once there are any; a search for it passes every other meta */
    gboolean by_application, fresh, detected, pending;
    GstNnModelInfo *unknown; /* a model of no family */
} Pass;

static GstNnFindings *ask_family(GstNnDecode *self, GstNnKnownModel *model,
                                 const GstNnTensorMeta *meta, GError **error)
{
    NnDecodeParams params = self->params;
    params.settings = model->settings;
    GPtrArray *classes = NULL;
    GstNnFindings *findings =
        gst_nn_findings_new(meta, params, model->names ? NULL : &classes, error);
    gst_nn_known_models_learn(&self->models, model, classes, classes != NULL);
    return findings;
}

static GstNnFindings *ask_application(GstNnDecode *self, GstNnKnownModel *model,
                                      const GstNnTensorMeta *meta, GError **error)
{
    g_autoptr(GstNnReading) reading = _gst_nn_reading_new(meta);
    gboolean done = FALSE;
    g_signal_emit(self, decode_signal, 0, reading, &done);
    if (!done || reading->failure) {
        g_set_error(error, NN_ERROR, NN_ERROR_INPUT, "the decode handler failed: %s",
                    reading->failure ? reading->failure
                                     : "it raised an exception, or did not return true");
        return NULL;
    }

    NnSettings settings = *model->settings;
    if (self->models.iou_threshold < 0 && settings.iou_threshold >= 1)
        settings.iou_threshold = USUAL_IOU_THRESHOLD;
    NnDecodeParams params = self->params;
    params.settings = &settings;
    GstNnFindings *findings = gst_nn_findings_of_reading(meta, params, reading, error);
    gst_nn_known_models_learn(&self->models, model, NULL, findings && findings->detects);
    return findings;
}

static const GstNnFindings *find_findings(GstNnDecode *self, Pass *pass, GstNnKnownModel *model,
                                          const GstNnTensorMeta *meta, GError **error)
{
    Run *run = g_hash_table_lookup(self->runs, &meta->sequence);
    const gboolean has_parent = meta->parent_id != GST_NN_NO_PARENT;
    if (!run || run->source_pts != meta->source_pts || run->has_parent != has_parent) {
        GstNnFindings *findings =
            (pass->by_application ? ask_application : ask_family)(self, model, meta, error);
        if (!findings)
            return NULL;
        gst_nn_known_models_warn(&self->models, model, findings->warning);
        gst_nn_known_models_doubt(&self->models, model, findings->doubt);
        run =
            g_memdup2(&(Run){meta->sequence, meta->source_pts, has_parent, findings}, sizeof *run);
        g_hash_table_add(self->runs, run);
        pass->fresh = TRUE;
        pass->detected |= findings->detects || (findings->objects->len && !has_parent);
    }
    return run->findings;
}

static GstNnResultsMeta *ensure_results(GstBuffer *buffer, const GstNnTensorMeta *meta)
{
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    return results ? results
                   : gst_buffer_add_nn_results_meta(buffer, meta->frame_width, meta->frame_height);
}

static void mark_decoded(GstNnTensorMeta *meta, const GstNnKnownModel *model)
{
    meta->decoded = TRUE;
    g_clear_pointer(&meta->classes, g_ptr_array_unref);
    meta->classes = model->classes ? g_ptr_array_ref(model->classes) : NULL;
}

/* Attaches `first` together with the further views of its frame, which follow it. */
static gboolean attach_views(GstNnDecode *self, Pass *pass, GstNnKnownModel *model, GstNnView first,
                             GError **error)
{
    g_autoptr(GArray) views = NULL;
    gpointer position = pass->position;
    GstNnTensorMeta *meta;
    while (first.findings->detects &&
           (meta = gst_buffer_iterate_nn_tensor_meta(pass->mirror.buffer, &position)) &&
           meta->view && !meta->decoded) {
        const GstNnView view = {meta, find_findings(self, pass, model, meta, error)};
        if (!view.findings)
            return FALSE;
        views = views ? views : g_array_append_val(g_array_new(FALSE, FALSE, sizeof view), first);
        g_array_append_val(views, view);
        mark_decoded(meta, model);
    }
    GstNnFindings *merged = views ? gst_nn_views_merge((GstNnView *) views->data, views->len,
                                                       self->params.max_detections)
                                  : NULL;
    gst_nn_findings_attach(merged ? merged : first.findings, first.meta, &pass->mirror,
                           pass->results);
    g_clear_pointer(&merged, gst_nn_findings_free);
    return TRUE;
}

static gboolean decode_meta(GstNnDecode *self, Pass *pass, GstNnTensorMeta *meta, GError **error)
{
    GstNnKnownModel *model = gst_nn_known_models_find(&self->models, meta->model, error);
    if (!model)
        return FALSE;
    if (!model->settings->family && !pass->by_application) {
        pass->unknown = model->settings->text[NN_SETTING_FAMILY] ? pass->unknown : meta->model;
        return TRUE;
    }
    self->has_decoded = TRUE;
    if (meta->freshness == GST_NN_FRESHNESS_PENDING) {
        pass->pending = TRUE;
        return TRUE;
    }
    if (meta->frame_width < 1 || meta->frame_height < 1)
        return nn_fail(error, NN_ERROR_INPUT, "its tensor meta has no frame size");

    const GstNnFindings *findings = find_findings(self, pass, model, meta, error);
    if (!findings)
        return FALSE;
    if (!pass->results)
        pass->results = ensure_results(pass->mirror.buffer, meta);
    mark_decoded(meta, model);
    return attach_views(self, pass, model, (GstNnView){meta, findings}, error);
}

/* With nothing else to decode, silence would pass for "nothing found". */
static gboolean report_unknown(GstNnDecode *self, GstNnKnownModel *model, GError **error)
{
    const gchar *text = model->settings->refusal
                            ? model->settings->refusal
                            : "its outputs are of no known family; set nnfilter's family";
    if (!self->has_decoded)
        return nn_fail(error, NN_ERROR_UNSUPPORTED, "%s", text);
    gst_nn_known_models_warn(&self->models, model, text);
    return TRUE;
}

static gboolean decode_metas(GstNnDecode *self, Pass *pass, GstBuffer *buffer)
{
    g_autoptr(GError) error = NULL;
    const GstNnModelInfo *culprit = NULL;
    GstNnTensorMeta *meta;
    while (!culprit && (meta = gst_buffer_iterate_nn_tensor_meta(buffer, &pass->position))) {
        if (!meta->decoded && !decode_meta(self, pass, meta, &error))
            culprit = meta->model;
    }
    if (!culprit && pass->unknown) {
        GstNnKnownModel *model = gst_nn_known_models_find(&self->models, pass->unknown, &error);
        if (!model || !report_unknown(self, model, &error))
            culprit = pass->unknown;
    }
    if (error)
        GST_ELEMENT_ERROR(
            self, STREAM, DECODE,
            ("Cannot decode %s: %s", gst_nn_model_info_get_name(culprit), error->message), (NULL));
    else if (!pass->pending && !gst_nn_known_models_check(&self->models, &error))
        GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("object-class: %s", error->message), (NULL));
    return !error;
}

static GstFlowReturn gst_nn_decode_transform_ip(GstBaseTransform *base, GstBuffer *buffer)
{
    GstNnDecode *self = GST_NN_DECODE(base);
    g_autoptr(GError) error = NULL;
    if (!take_properties(self, &error))
        refuse_property(self, GST_MESSAGE_WARNING, error);

    Pass pass = {gst_nn_mirror_begin(buffer)};
    pass.by_application = g_signal_has_handler_pending(self, decode_signal, 0, FALSE);
    self->params.most_bytes = nn_limit(NN_LIMIT_TENSOR_BYTES);

    /* Before any tensor is waited for, so that the device works meanwhile. */
    keep_repeated_runs(self, buffer);
    gst_nn_mirror_settle(&pass.mirror);
    const gboolean good = decode_metas(self, &pass, buffer);
    gst_nn_mirror_end(&pass.mirror);
    if (!good)
        return GST_FLOW_ERROR;

    /* The results say so themselves, since they may be stored without the tensor metas. */
    if (pass.pending && gst_buffer_get_nn_results_meta(buffer))
        gst_buffer_get_nn_results_meta(buffer)->partial = TRUE;
    if (!pass.results)
        return GST_FLOW_OK;

    GstNnResultsMeta *results = pass.results;
    self->detections += pass.detected;
    results->detections += self->detections;
    if (pass.fresh && self->post_messages) {
        GstStructure *structure = gst_nn_results_structure(results, GST_BUFFER_PTS(buffer),
                                                           gst_buffer_get_nn_completeness(buffer) !=
                                                               GST_NN_COMPLETENESS_WHOLE);
        gst_element_post_message(GST_ELEMENT(self),
                                 gst_message_new_element(GST_OBJECT(self), structure));
    }
    return GST_FLOW_OK;
}

static gboolean gst_nn_decode_query(GstBaseTransform *base, GstPadDirection direction,
                                    GstQuery *query)
{
    GST_OBJECT_LOCK(base);
    nn_query_add_decoder(query, GST_NN_DECODE(base)->models.labels);
    GST_OBJECT_UNLOCK(base);
    return GST_BASE_TRANSFORM_CLASS(gst_nn_decode_parent_class)->query(base, direction, query);
}

static gboolean gst_nn_decode_start(GstBaseTransform *base)
{
    GstNnDecode *self = GST_NN_DECODE(base);
    GST_OBJECT_LOCK(self);
    self->wanted.changed = self->wanted.labels_changed = TRUE;
    GST_OBJECT_UNLOCK(self);
    self->has_decoded = FALSE;

    g_autoptr(GError) error = NULL;
    if (take_properties(self, &error))
        return TRUE;
    refuse_property(self, GST_MESSAGE_ERROR, error);
    return FALSE;
}

static gboolean gst_nn_decode_stop(GstBaseTransform *base)
{
    forget(GST_NN_DECODE(base));
    return TRUE;
}

static void gst_nn_decode_set_property(GObject *object, guint id, const GValue *value,
                                       GParamSpec *spec)
{
    GstNnDecode *self = GST_NN_DECODE(object);
    GST_OBJECT_LOCK(self);
    gst_nn_decode_options_set(&self->wanted, id, value);
    GST_OBJECT_UNLOCK(self);
}

static void gst_nn_decode_get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnDecode *self = GST_NN_DECODE(object);
    GST_OBJECT_LOCK(self);
    gst_nn_decode_options_get(&self->wanted, id, value);
    GST_OBJECT_UNLOCK(self);
}

static void gst_nn_decode_finalize(GObject *object)
{
    GstNnDecode *self = GST_NN_DECODE(object);
    g_hash_table_unref(self->runs);
    gst_nn_decode_options_clear(&self->wanted);
    nn_object_class_free(self->models.object_class);
    g_free(self->models.labels);
    G_OBJECT_CLASS(gst_nn_decode_parent_class)->finalize(object);
}

static void gst_nn_decode_class_init(GstNnDecodeClass *klass)
{
    GObjectClass *object = G_OBJECT_CLASS(klass);
    object->set_property = gst_nn_decode_set_property;
    object->get_property = gst_nn_decode_get_property;
    object->finalize = gst_nn_decode_finalize;

    gst_nn_decode_options_install(object);

    /**
     * GstNnDecode::decode:
     * @reading: the tensors of one run, and room for what they say
     *
     * While a handler is connected, it decodes in place of the models' families. It is called on
     * the streaming thread, once for each new run.
     *
     * Returns: %TRUE if it has read the tensors; anything else is an error
     */
    decode_signal = g_signal_new("decode", G_TYPE_FROM_CLASS(klass), G_SIGNAL_RUN_LAST, 0,
                                 g_signal_accumulator_true_handled, NULL, NULL, G_TYPE_BOOLEAN, 1,
                                 GST_TYPE_NN_READING);

    GstElementClass *element = GST_ELEMENT_CLASS(klass);
    gst_element_class_set_static_metadata(
        element, "Neural network decoder", "Filter/Analyzer/Video",
        "Turns nnfilter's tensors into objects, classes, keypoints, masks and text",
        "The gst-nnfilter project");
    gst_nn_add_any_video_pads(element);

    GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(klass);
    transform->start = gst_nn_decode_start;
    transform->stop = gst_nn_decode_stop;
    transform->query = gst_nn_decode_query;
    transform->transform_ip = gst_nn_decode_transform_ip;
}

static void gst_nn_decode_init(GstNnDecode *self)
{
    gst_nn_decode_options_init(&self->wanted);
    self->models.element = GST_ELEMENT(self);
    self->runs = runs_new();
}
