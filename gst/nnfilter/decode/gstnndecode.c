/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-nndecode
 *
 * Turns the tensors from nnfilter into objects, classes, keypoints, masks and text, in frame
 * coordinates. It never maps the frame.
 */
#include <gst/base/gstbasetransform.h>

#include "../common/any-video.h"
#include "../elements.h"
#include "message.h"
#include "models.h"

#define MODELS_OWN (-1.0)
#define DEFAULT_MAX_DETECTIONS 300
#define DEFAULT_TOP_K 5

enum {
    PROP_THRESHOLD = 1,
    PROP_IOU_THRESHOLD,
    PROP_MAX_DETECTIONS,
    PROP_TOP_K,
    PROP_LABELS_FILE,
    PROP_POST_MESSAGES
};

typedef struct Options {
    gdouble threshold, iou_threshold;
    gint max_detections, top_k;
    gboolean post_messages;
} Options;

typedef struct Run {
    guint64 sequence; /* first, as the key */
    GstClockTime source_pts;
    GstNnFindings *findings;
} Run;

G_DECLARE_FINAL_TYPE(GstNnDecode, gst_nn_decode, GST, NN_DECODE, GstBaseTransform)

struct _GstNnDecode {
    GstBaseTransform parent;

    /* Under the object lock. */
    Options wanted;
    gchar *labels_file;
    gboolean changed;

    Options options;
    GstNnKnownModels models;
    GHashTable *runs; /* those of the last frame */
    guint64 detections;
    gboolean has_decoded;
};

G_DEFINE_FINAL_TYPE(GstNnDecode, gst_nn_decode, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(nndecode, "nndecode", GST_RANK_NONE, gst_nn_decode_get_type());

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

/* If the labels cannot be read, the old ones stay. */
static gboolean take_properties(GstNnDecode *self, GError **error)
{
    GST_OBJECT_LOCK(self);
    const gboolean changed = self->changed;
    g_autofree gchar *path = changed ? g_strdup(self->labels_file) : NULL;
    self->options = self->wanted;
    self->changed = FALSE;
    GST_OBJECT_UNLOCK(self);
    if (!changed)
        return TRUE;

    forget(self);
    self->models.threshold = self->options.threshold;
    self->models.iou_threshold = self->options.iou_threshold;
    g_autoptr(NnSettings) read = nn_settings_new();
    if (path && *path && !nn_settings_read_labels(read, path, NN_SOURCE_PROPERTY, error))
        return FALSE;
    g_free(self->models.labels);
    self->models.labels = g_strdup(read->text[NN_SETTING_LABELS]);
    return TRUE;
}

/* The work on one frame. */
typedef struct Pass {
    GstNnMirror mirror;
    GHashTable *earlier_runs;
    GstNnResultsMeta *results; /* once there are any; a search for it passes every other meta */
    gboolean fresh, detected;
    GstNnModelInfo *unknown; /* a model of no family */
} Pass;

static const GstNnFindings *find_findings(GstNnDecode *self, Pass *pass, GstNnKnownModel *model,
                                          const GstNnTensorMeta *meta, GError **error)
{
    Run *run = g_hash_table_lookup(pass->earlier_runs, &meta->sequence);
    if (run && run->source_pts == meta->source_pts) {
        g_hash_table_steal(pass->earlier_runs, run);
    } else {
        const NnDecodeParams params = {model->settings,
                                       .max_detections = self->options.max_detections,
                                       .top_k = self->options.top_k};
        GstNnFindings *findings = gst_nn_findings_new(meta, params, error);
        if (!findings)
            return NULL;
        gst_nn_known_models_warn(&self->models, model, findings->warning);
        gst_nn_known_models_doubt(&self->models, model, findings->doubt);
        run = g_memdup2(&(Run){meta->sequence, meta->source_pts, findings}, sizeof *run);
        pass->fresh = TRUE;
        pass->detected |=
            findings->detects || (findings->objects->len && meta->parent_id == GST_NN_NO_PARENT);
    }
    g_hash_table_add(self->runs, run);
    return run->findings;
}

static GstNnResultsMeta *ensure_results(GstBuffer *buffer, const GstNnTensorMeta *meta)
{
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    return results ? results
                   : gst_buffer_add_nn_results_meta(buffer, meta->frame_width, meta->frame_height);
}

static gboolean decode_meta(GstNnDecode *self, Pass *pass, GstNnTensorMeta *meta, GError **error)
{
    GstNnKnownModel *model = gst_nn_known_models_find(&self->models, meta->model, error);
    if (!model)
        return FALSE;
    if (!model->settings->family) {
        pass->unknown = model->settings->text[NN_SETTING_FAMILY] ? pass->unknown : meta->model;
        return TRUE;
    }
    self->has_decoded = TRUE;
    if (meta->freshness == GST_NN_FRESHNESS_PENDING)
        return TRUE;
    if (meta->frame_width < 1 || meta->frame_height < 1)
        return nn_fail(error, NN_ERROR_INPUT, "its tensor meta has no frame size");

    const GstNnFindings *findings = find_findings(self, pass, model, meta, error);
    if (!findings)
        return FALSE;
    if (!pass->results)
        pass->results = ensure_results(pass->mirror.buffer, meta);
    gst_nn_findings_attach(findings, meta, &pass->mirror, pass->results);
    meta->decoded = TRUE;
    return TRUE;
}

/* With nothing else to decode, silence would pass for "nothing found". */
static gboolean report_unknown(GstNnDecode *self, GstNnKnownModel *model, GError **error)
{
    static const gchar text[] = "its outputs are of no known family; set nnfilter's family";
    if (!self->has_decoded)
        return nn_fail(error, NN_ERROR_UNSUPPORTED, "%s", text);
    gst_nn_known_models_warn(&self->models, model, text);
    return TRUE;
}

static gboolean decode_metas(GstNnDecode *self, Pass *pass, GstBuffer *buffer)
{
    g_autoptr(GError) error = NULL;
    const GstNnModelInfo *culprit = NULL;
    gpointer state = NULL;
    GstNnTensorMeta *meta;
    while (!culprit && (meta = gst_buffer_iterate_nn_tensor_meta(buffer, &state))) {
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
    return !error;
}

static GstFlowReturn gst_nn_decode_transform_ip(GstBaseTransform *base, GstBuffer *buffer)
{
    GstNnDecode *self = GST_NN_DECODE(base);
    g_autoptr(GError) error = NULL;
    if (!take_properties(self, &error))
        GST_ELEMENT_WARNING(self, RESOURCE, READ, ("Cannot use %s", error->message), (NULL));

    Pass pass = {gst_nn_mirror_begin(buffer), self->runs};
    self->runs = runs_new();
    const gboolean good = decode_metas(self, &pass, buffer);
    gst_nn_mirror_end(&pass.mirror);
    g_hash_table_unref(pass.earlier_runs);
    if (!good)
        return GST_FLOW_ERROR;
    if (!pass.results)
        return GST_FLOW_OK;

    GstNnResultsMeta *results = pass.results;
    self->detections += pass.detected;
    results->detections += self->detections;
    if (pass.fresh && self->options.post_messages) {
        GstStructure *structure = gst_nn_results_structure(results, GST_BUFFER_PTS(buffer));
        gst_element_post_message(GST_ELEMENT(self),
                                 gst_message_new_element(GST_OBJECT(self), structure));
    }
    return GST_FLOW_OK;
}

static gboolean gst_nn_decode_start(GstBaseTransform *base)
{
    GstNnDecode *self = GST_NN_DECODE(base);
    GST_OBJECT_LOCK(self);
    self->changed = TRUE;
    GST_OBJECT_UNLOCK(self);
    self->has_decoded = FALSE;

    g_autoptr(GError) error = NULL;
    if (take_properties(self, &error))
        return TRUE;
    GST_ELEMENT_ERROR(self, RESOURCE, READ, ("Cannot use %s", error->message), (NULL));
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
    self->changed = TRUE;
    switch (id) {
    case PROP_THRESHOLD:
        self->wanted.threshold = g_value_get_double(value);
        break;
    case PROP_IOU_THRESHOLD:
        self->wanted.iou_threshold = g_value_get_double(value);
        break;
    case PROP_MAX_DETECTIONS:
        self->wanted.max_detections = g_value_get_int(value);
        break;
    case PROP_TOP_K:
        self->wanted.top_k = g_value_get_int(value);
        break;
    case PROP_LABELS_FILE:
        g_free(self->labels_file);
        self->labels_file = g_value_dup_string(value);
        break;
    case PROP_POST_MESSAGES:
        self->wanted.post_messages = g_value_get_boolean(value);
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
    GST_OBJECT_UNLOCK(self);
}

static void gst_nn_decode_get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnDecode *self = GST_NN_DECODE(object);
    GST_OBJECT_LOCK(self);
    switch (id) {
    case PROP_THRESHOLD:
        g_value_set_double(value, self->wanted.threshold);
        break;
    case PROP_IOU_THRESHOLD:
        g_value_set_double(value, self->wanted.iou_threshold);
        break;
    case PROP_MAX_DETECTIONS:
        g_value_set_int(value, self->wanted.max_detections);
        break;
    case PROP_TOP_K:
        g_value_set_int(value, self->wanted.top_k);
        break;
    case PROP_LABELS_FILE:
        g_value_set_string(value, self->labels_file);
        break;
    case PROP_POST_MESSAGES:
        g_value_set_boolean(value, self->wanted.post_messages);
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
    GST_OBJECT_UNLOCK(self);
}

static void gst_nn_decode_finalize(GObject *object)
{
    GstNnDecode *self = GST_NN_DECODE(object);
    g_hash_table_unref(self->runs);
    g_free(self->labels_file);
    g_free(self->models.labels);
    G_OBJECT_CLASS(gst_nn_decode_parent_class)->finalize(object);
}

static void gst_nn_decode_class_init(GstNnDecodeClass *klass)
{
    GObjectClass *object = G_OBJECT_CLASS(klass);
    object->set_property = gst_nn_decode_set_property;
    object->get_property = gst_nn_decode_get_property;
    object->finalize = gst_nn_decode_finalize;

    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    g_object_class_install_property(
        object, PROP_THRESHOLD,
        g_param_spec_double("threshold", "Threshold",
                            "The score that a result must pass (-1 = the model's)", MODELS_OWN, 1,
                            MODELS_OWN, flags));
    g_object_class_install_property(
        object, PROP_IOU_THRESHOLD,
        g_param_spec_double(
            "iou-threshold", "IoU threshold",
            "The overlap past which the weaker box of a class is dropped (-1 = the model's)",
            MODELS_OWN, 1, MODELS_OWN, flags));
    g_object_class_install_property(object, PROP_MAX_DETECTIONS,
                                    g_param_spec_int("max-detections", "Maximum detections",
                                                     "The most objects from one run of a model", 1,
                                                     10000, DEFAULT_MAX_DETECTIONS, flags));
    g_object_class_install_property(object, PROP_TOP_K,
                                    g_param_spec_int("top-k", "Top k",
                                                     "The most classes from a classifier", 1,
                                                     G_MAXINT, DEFAULT_TOP_K, flags));
    g_object_class_install_property(
        object, PROP_LABELS_FILE,
        g_param_spec_string("labels-file", "Labels file",
                            "A UTF-8 file with a label a line, in place of the model's own", NULL,
                            flags));
    g_object_class_install_property(
        object, PROP_POST_MESSAGES,
        g_param_spec_boolean("post-messages", "Post messages",
                             "Post an nn-results message for each frame with a new result", FALSE,
                             flags));

    GstElementClass *element = GST_ELEMENT_CLASS(klass);
    gst_element_class_set_static_metadata(
        element, "Neural network decoder", "Filter/Analyzer/Video",
        "Turns nnfilter's tensors into objects, classes, keypoints, masks and text",
        "The gst-nnfilter project");
    gst_nn_add_any_video_pads(element);

    GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(klass);
    transform->start = gst_nn_decode_start;
    transform->stop = gst_nn_decode_stop;
    transform->transform_ip = gst_nn_decode_transform_ip;
}

static void gst_nn_decode_init(GstNnDecode *self)
{
    self->wanted = (Options){MODELS_OWN, MODELS_OWN, DEFAULT_MAX_DETECTIONS, DEFAULT_TOP_K};
    self->models.element = GST_ELEMENT(self);
    self->runs = runs_new();
}
