/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnoverlay: draws results on a copy of the frame, or blurs by them. */
#include <gst/nn/nn.h>

#include "../common/gl-share.h"
#include "../elements.h"
#include "../model/lists.h"
#include "canvas.h"
#include "scene.h"
#include "vision/geometry.h"

typedef enum {
    GST_NN_OVERLAY_DRAW,
    GST_NN_OVERLAY_BLUR_OBJECTS,
    GST_NN_OVERLAY_BLUR_BACKGROUND,
} GstNnOverlayMode;

#define GST_TYPE_NN_OVERLAY (gst_nn_overlay_get_type())
G_DECLARE_FINAL_TYPE(GstNnOverlay, gst_nn_overlay, GST, NN_OVERLAY, GstBaseTransform)

struct _GstNnOverlay {
    GstBaseTransform parent;
    NnGlShare gl;

    /* Under the object lock. */
    GstNnOverlayMode mode;
    NnSceneStyle style; /* without its labels */
    char *object_class;

    /* The streaming thread's. */
    NnCanvas canvas;
    NnDrawing *drawing;
    NnTypesetter *typesetter;
    bool follows_regions; /* another element's, which leaves no sign on a frame that has none */
    bool warned;
};

G_DEFINE_TYPE(GstNnOverlay, gst_nn_overlay, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(nnoverlay, "nnoverlay", GST_RANK_NONE, GST_TYPE_NN_OVERLAY)

enum {
    PROP_MODE = 1,
    PROP_OBJECT_CLASS,
    PROP_SHOW_LABELS,
    PROP_SHOW_SCORES,
    PROP_SCALE,
    PROP_BLUR_STRENGTH,
};

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstNnOverlay *self = GST_NN_OVERLAY(object);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
    switch (id) {
    case PROP_MODE:
        self->mode = g_value_get_enum(value);
        break;
    case PROP_OBJECT_CLASS:
        g_free(self->object_class);
        self->object_class = g_value_dup_string(value);
        break;
    case PROP_SHOW_LABELS:
        self->style.show_labels = g_value_get_boolean(value);
        break;
    case PROP_SHOW_SCORES:
        self->style.show_scores = g_value_get_boolean(value);
        break;
    case PROP_SCALE:
        self->style.scale = g_value_get_float(value);
        break;
    case PROP_BLUR_STRENGTH:
        self->style.blur_strength = g_value_get_float(value);
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnOverlay *self = GST_NN_OVERLAY(object);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
    switch (id) {
    case PROP_MODE:
        g_value_set_enum(value, (int) self->mode);
        break;
    case PROP_OBJECT_CLASS:
        g_value_set_string(value, self->object_class);
        break;
    case PROP_SHOW_LABELS:
        g_value_set_boolean(value, self->style.show_labels);
        break;
    case PROP_SHOW_SCORES:
        g_value_set_boolean(value, self->style.show_scores);
        break;
    case PROP_SCALE:
        g_value_set_float(value, self->style.scale);
        break;
    case PROP_BLUR_STRENGTH:
        g_value_set_float(value, self->style.blur_strength);
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
}

static GstFlowReturn fail(GstNnOverlay *self, const GError *error)
{
    GST_ELEMENT_ERROR(self, RESOURCE, FAILED, ("Cannot draw: %s", error->message), (NULL));
    return GST_FLOW_ERROR;
}

/* Appends, in GstNnObject's form, the regions that are not just a copy of one of our objects. */
static void adopt_regions(GPtrArray *adopted, GstBuffer *buffer, const GstNnResultsMeta *results)
{
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    for (guint i = 0; results && i < results->objects->len; i++)
        g_hash_table_add(own, GINT_TO_POINTER(((GstNnObject *) results->objects->pdata[i])->id));

    gpointer state = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(
                             buffer, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));) {
        const GstVideoRegionOfInterestMeta *region = (GstVideoRegionOfInterestMeta *) meta;
        const NnRect rect = nn_rect_from_unsigned(region->x, region->y, region->w, region->h);
        const GstNnBox box = {(float) rect.x, (float) rect.y, (float) rect.width,
                              (float) rect.height};
        /* Only the first with an id is the copy; a later element may use that id again. */
        if (!g_hash_table_remove(own, GINT_TO_POINTER(region->id)))
            g_ptr_array_add(adopted,
                            gst_nn_object_new(g_quark_to_string(region->roi_type), -1, 0, &box));
    }
}

static void check_decoded(GstNnOverlay *self, GstBuffer *buffer)
{
    const GstNnTensorMeta *tensors = gst_buffer_get_nn_tensor_meta(buffer, 0);
    if (self->warned || !tensors || tensors->decoded ||
        tensors->freshness == GST_NN_FRESHNESS_PENDING)
        return;
    self->warned = true;
    GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                        ("Frames carry tensors but no results: put nndecode in front of nnoverlay"),
                        (NULL));
}

/* Whether an asynchronous model has yet to give its first result. */
static bool is_pending(GstBuffer *buffer)
{
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(buffer, &state));) {
        if (meta->freshness == GST_NN_FRESHNESS_PENDING)
            return true;
    }
    return false;
}

/* `buffer` is writable. */
static void describe(GstNnOverlay *self, GstBuffer *buffer)
{
    GST_OBJECT_LOCK(self);
    const GstNnOverlayMode mode = self->mode;
    NnSceneStyle style = self->style;
    g_auto(GStrv) labels = nn_list_split(self->object_class);
    GST_OBJECT_UNLOCK(self);
    style.labels = *labels ? labels : NULL;

    const GstVideoInfo *info = &self->canvas.info;
    GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(buffer);
    if (results)
        gst_nn_results_meta_scale(results, info->width, info->height);
    else
        check_decoded(self, buffer);

    g_autoptr(GPtrArray) adopted =
        g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_object_free);
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    adopt_regions(adopted, buffer, results);
    if (results)
        g_ptr_array_extend(objects, results->objects, NULL, NULL);
    g_ptr_array_extend(objects, adopted, NULL, NULL);
    self->follows_regions = !results && !gst_buffer_get_nn_tensor_meta(buffer, 0) &&
                            (self->follows_regions || adopted->len);

    const NnScene scene = {self->drawing, self->typesetter, &style, objects,
                           results ? results->details : NULL};
    nn_drawing_reset(self->drawing, info->width, info->height);
    if (mode == GST_NN_OVERLAY_DRAW)
        nn_scene_annotate(&scene);
    else if (mode == GST_NN_OVERLAY_BLUR_BACKGROUND)
        nn_scene_blur_background(&scene);
    else if (self->follows_regions || (results && !is_pending(buffer)))
        nn_scene_blur_objects(&scene);
    else
        nn_scene_hide(&scene);
}

static GstFlowReturn transform(GstBaseTransform *base, GstBuffer *in, GstBuffer *out)
{
    GstNnOverlay *self = GST_NN_OVERLAY(base);
    g_autoptr(GError) error = NULL;
    describe(self, out);
    return nn_canvas_paint(&self->canvas, self->drawing, in, out, &error) ? GST_FLOW_OK
                                                                          : fail(self, error);
}

static gboolean transform_meta(GstBaseTransform *base, GstBuffer *out, GstMeta *meta, GstBuffer *in)
{
    if (meta->info->api != GST_VIDEO_CROP_META_API_TYPE)
        return nn_meta_describes_picture(meta);

    /* A crop that is the frame has been applied. */
    const NnPicture picture = nn_picture_of(&GST_NN_OVERLAY(base)->canvas.info, in);
    return memcmp(&picture.frame, &picture.visible, sizeof picture.frame) != 0;
}

/* System memory keeps its format. Textures become RGBA, and are downloaded if downstream insists.
 */
static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter)
{
    g_autoptr(GstCaps) rgba = gst_caps_from_string(GST_VIDEO_CAPS_MAKE("RGBA"));
    GstCaps *result = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(caps); i++) {
        const bool gl = nn_caps_are_gl(caps, i);
        g_autoptr(GstCaps) same = gst_caps_copy_nth(caps, i);
        if (!gl)
            result = gst_caps_merge(result, gst_caps_ref(same));
        if (direction == GST_PAD_SINK && gl)
            nn_caps_append_converted(&result, caps, i,
                                     NN_RGBA_TEXTURE_CAPS "; " GST_VIDEO_CAPS_MAKE("RGBA"));
        if (direction == GST_PAD_SRC && (gl || gst_caps_can_intersect(same, rgba)))
            nn_caps_append_converted(&result, caps, i,
                                     "video/x-raw(" GST_CAPS_FEATURE_MEMORY_GL_MEMORY ")");
    }
    return nn_caps_filter(result, filter);
}

static gboolean set_caps(GstBaseTransform *base, GstCaps *in, GstCaps *out)
{
    GstNnOverlay *self = GST_NN_OVERLAY(base);
    if (!nn_caps_are_gl(in, 0)) {
        nn_canvas_release(&self->canvas);
    } else if (!self->canvas.context) {
        g_autoptr(GError) error = NULL;
        self->canvas.context = nn_gl_share_get_context(&self->gl, NULL, &error);
        if (!self->canvas.context) {
            fail(self, error);
            return FALSE;
        }
    }
    return gst_video_info_from_caps(&self->canvas.info, in);
}

static gboolean propose_allocation(GstBaseTransform *base, GstQuery *decided, GstQuery *query)
{
    nn_propose_allocation(query);
    return TRUE;
}

static gboolean decide_allocation(GstBaseTransform *base, GstQuery *query)
{
    return nn_decide_allocation(query, GST_NN_OVERLAY(base)->canvas.context);
}

static gboolean start(GstBaseTransform *base)
{
    GstNnOverlay *self = GST_NN_OVERLAY(base);
    self->drawing = nn_drawing_new();
    self->typesetter = nn_typesetter_new();
    self->follows_regions = self->warned = false;
    return TRUE;
}

static gboolean stop(GstBaseTransform *base)
{
    GstNnOverlay *self = GST_NN_OVERLAY(base);
    nn_canvas_release(&self->canvas);
    g_clear_pointer(&self->drawing, nn_drawing_free);
    g_clear_pointer(&self->typesetter, nn_typesetter_free);
    return TRUE;
}

static gboolean answer_query(GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
    return nn_gl_share_query(&GST_NN_OVERLAY(base)->gl, query) ||
           GST_BASE_TRANSFORM_CLASS(gst_nn_overlay_parent_class)->query(base, direction, query);
}

static void set_context(GstElement *element, GstContext *context)
{
    nn_gl_share_set_context(&GST_NN_OVERLAY(element)->gl, context);
    GST_ELEMENT_CLASS(gst_nn_overlay_parent_class)->set_context(element, context);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
    nn_gl_share_change_state(&GST_NN_OVERLAY(element)->gl, transition);
    return GST_ELEMENT_CLASS(gst_nn_overlay_parent_class)->change_state(element, transition);
}

static void finalize(GObject *object)
{
    GstNnOverlay *self = GST_NN_OVERLAY(object);
    nn_gl_share_clear(&self->gl);
    g_free(self->object_class);
    G_OBJECT_CLASS(gst_nn_overlay_parent_class)->finalize(object);
}

static void gst_nn_overlay_init(GstNnOverlay *self)
{
    nn_gl_share_init(&self->gl, GST_ELEMENT(self));
}

static void install_properties(GObjectClass *klass)
{
    static const GEnumValue modes[] = {
        {GST_NN_OVERLAY_DRAW, "Draw boxes, labels, keypoints and masks", "draw"},
        {GST_NN_OVERLAY_BLUR_OBJECTS, "Blur what was found; black until there is a result",
         "blur-objects"},
        {GST_NN_OVERLAY_BLUR_BACKGROUND, "Blur all but what was found", "blur-background"},
        {0},
    };
    const GType mode_type = g_enum_register_static("GstNnOverlayMode", modes);
    gst_type_mark_as_plugin_api(mode_type, 0);

    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    GParamSpec *specs[] = {
        [PROP_MODE] = g_param_spec_enum("mode", "Mode", "What to do with the results", mode_type,
                                        GST_NN_OVERLAY_DRAW, flags),
        [PROP_OBJECT_CLASS] =
            g_param_spec_string("object-class", "Object class",
                                "Only these labels or class numbers, split by commas", NULL, flags),
        [PROP_SHOW_LABELS] =
            g_param_spec_boolean("show-labels", "Show labels", "Draw text", TRUE, flags),
        [PROP_SHOW_SCORES] = g_param_spec_boolean("show-scores", "Show scores",
                                                  "Put scores in the labels", TRUE, flags),
        [PROP_SCALE] = g_param_spec_float("scale", "Scale",
                                          "Of lines and text, which also follow the frame's size",
                                          0.25f, 8, 1, flags),
        [PROP_BLUR_STRENGTH] = g_param_spec_float(
            "blur-strength", "Blur strength", "A factor on the blur's radius", 0.25f, 8, 1, flags),
    };
    for (guint id = PROP_MODE; id < G_N_ELEMENTS(specs); id++)
        g_object_class_install_property(klass, id, specs[id]);
}

static void gst_nn_overlay_class_init(GstNnOverlayClass *klass)
{
    static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                                                               GST_STATIC_CAPS(NN_VIDEO_CAPS));
    static GstStaticPadTemplate src = GST_STATIC_PAD_TEMPLATE(
        "src", GST_PAD_SRC, GST_PAD_ALWAYS,
        GST_STATIC_CAPS(NN_RGBA_TEXTURE_CAPS "; " GST_VIDEO_CAPS_MAKE("{ " NN_HOST_FORMATS " }")));

    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    install_properties(object_class);

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    element_class->set_context = set_context;
    element_class->change_state = change_state;
    gst_element_class_add_static_pad_template(element_class, &sink);
    gst_element_class_add_static_pad_template(element_class, &src);
    gst_element_class_set_static_metadata(
        element_class, "Neural network overlay", "Filter/Effect/Video",
        "Draws a model's results, or blurs by them", "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->query = answer_query;
    transform_class->transform_caps = transform_caps;
    transform_class->set_caps = set_caps;
    transform_class->propose_allocation = propose_allocation;
    transform_class->decide_allocation = decide_allocation;
    transform_class->transform_meta = transform_meta;
    transform_class->transform = transform;
}
