/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnvideo: replaces each frame by an image-to-image model's output. */
#include "../elements.h"
#include "../frames/video-output.h"
#include "renderer.h"

#define OUTPUT_CAPS NN_RGBA_TEXTURE_CAPS "; " GST_VIDEO_CAPS_MAKE("RGBA")

#define GST_TYPE_NN_VIDEO (gst_nn_video_get_type())
G_DECLARE_FINAL_TYPE(GstNnVideo, gst_nn_video, GST, NN_VIDEO, GstNnElement)

struct _GstNnVideo {
    GstNnElement parent;

    /* The streaming thread's. */
    NnLayout *layout;
    NnRenderer renderer;
};

G_DEFINE_TYPE(GstNnVideo, gst_nn_video, GST_TYPE_NN_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(nnvideo, "nnvideo", GST_RANK_NONE, GST_TYPE_NN_VIDEO)
#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS(gst_nn_video_parent_class)

static NnLayout *lay_out(const NnSetup *setup, NnSize frame, GError **error)
{
    const GValue *values = setup->properties.values;
    const NnLayoutOptions options = {
        .mode = g_value_get_enum(&values[NN_PROP_OUTPUT_MODE]),
        .range = g_value_get_string(&values[NN_PROP_OUTPUT_RANGE]),
        .tile = g_value_get_boolean(&values[NN_PROP_TILE]),
        .margin = g_value_get_int(&values[NN_PROP_TILE_MARGIN]),
    };
    return nn_layout_new(setup->network, frame, &options, error);
}

/* A model of free size can only be judged once there are frames. */
static bool accept_setup(GstElement *element, const NnSetup *setup, const NnExtent *extent,
                         GError **error)
{
    const NnNetwork *network = setup->network;
    if (!extent && !network->graph)
        return true;
    const NnSize own = {network->settings->input_width, network->settings->input_height};
    g_autoptr(NnLayout) layout = lay_out(setup, extent ? extent->size : own, error);
    return layout;
}

/* Makes the layout fit the network and frames of this size. It posts its error. */
static bool update_layout(GstNnVideo *self, NnSize frame)
{
    const NnSetup *setup = gst_nn_element_setup(&self->parent);
    if (self->layout && self->layout->network == setup->network &&
        memcmp(&self->layout->tiling.frame, &frame, sizeof frame) == 0)
        return true;

    g_autoptr(GError) error = NULL;
    g_clear_pointer(&self->layout, nn_layout_free);
    self->layout = lay_out(setup, frame, &error);
    if (!self->layout)
        gst_nn_element_fail(&self->parent, setup, error);
    return self->layout;
}

/* Follows the tag or the property, and gives the frame's size as the model sees it. */
static NnSize turn_upright(GstNnVideo *self, const GstVideoInfo *info)
{
    self->renderer.turn = gst_nn_element_follow_turn(&self->parent);
    return nn_turn_size(self->renderer.turn, (NnSize){info->width, info->height});
}

static NnSize output_size(const GstNnVideo *self)
{
    return nn_turn_size(self->renderer.turn, self->layout->tiling.output);
}

/* The size is settled in fixate_caps(), on the streaming thread, where the model may be asked. */
static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter)
{
    g_autoptr(GstCaps) any_size = gst_caps_copy(caps);
    g_autoptr(GstCaps) allowed =
        gst_pad_get_pad_template_caps(direction == GST_PAD_SINK ? base->srcpad : base->sinkpad);
    GstCaps *result = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(any_size); i++) {
        gst_structure_remove_fields(gst_caps_get_structure(any_size, i), "width", "height",
                                    "pixel-aspect-ratio", NULL);
        nn_caps_append_converted(&result, any_size, i, allowed);
    }
    return nn_caps_filter(result, filter);
}

static GstCaps *fixate_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                            GstCaps *others)
{
    GstNnVideo *self = GST_NN_VIDEO(base);
    g_autoptr(GstCaps) allowed = others;
    GstVideoInfo in;
    if (!nn_video_info_from_caps(&in, caps) || !update_layout(self, turn_upright(self, &in)))
        return gst_caps_new_empty();

    const NnSize size = output_size(self);
    g_autoptr(GstCaps) sized = gst_caps_new_simple("video/x-raw", "width", G_TYPE_INT, size.width,
                                                   "height", G_TYPE_INT, size.height, NULL);
    gst_caps_set_features(sized, 0, gst_caps_features_new_any());
    GstCaps *result = gst_caps_intersect_full(allowed, sized, GST_CAPS_INTERSECT_FIRST);
    if (gst_caps_is_empty(result)) {
        GST_ELEMENT_ERROR(self, CORE, NEGOTIATION,
                          ("The model makes frames of %dx%d, which the next element refuses; put a "
                           "scaler after nnvideo",
                           size.width, size.height),
                          (NULL));
        return result;
    }

    /* The picture keeps its shape on the screen, also where the model stretches it. */
    int par_n = in.par_n, par_d = in.par_d;
    gst_util_fraction_multiply(par_n, par_d, in.width, size.width, &par_n, &par_d);
    gst_util_fraction_multiply(par_n, par_d, size.height, in.height, &par_n, &par_d);
    result = gst_caps_make_writable(gst_caps_truncate(result));
    GstStructure *structure = gst_caps_get_structure(result, 0);
    if (gst_structure_has_field(structure, "pixel-aspect-ratio"))
        gst_structure_fixate_field_nearest_fraction(structure, "pixel-aspect-ratio", par_n, par_d);
    else
        gst_structure_set(structure, "pixel-aspect-ratio", GST_TYPE_FRACTION, par_n, par_d, NULL);
    return gst_caps_fixate(result);
}

static gboolean set_caps(GstBaseTransform *base, GstCaps *in, GstCaps *out)
{
    /* A GL element that passes the allocation query on looks for our context as it does so. Any
     * failure shows in decide_allocation(). */
    g_autoptr(GstGLContext) context =
        nn_caps_are_gl(out, 0) ? gst_nn_element_gl_context(GST_NN_ELEMENT(base), NULL) : NULL;
    return PARENT_CLASS->set_caps(base, in, out) &&
           gst_video_info_from_caps(&GST_NN_VIDEO(base)->renderer.info, out);
}

static gboolean propose_allocation(GstBaseTransform *base, GstQuery *decided, GstQuery *query)
{
    nn_propose_allocation(query);
    return TRUE;
}

/* The pool has textures if the model makes them, or if downstream wants them. */
static gboolean decide_allocation(GstBaseTransform *base, GstQuery *query)
{
    GstNnVideo *self = GST_NN_VIDEO(base);
    const NnHold *hold = gst_nn_element_hold(&self->parent);
    GstCaps *caps;
    gst_query_parse_allocation(query, &caps, NULL);

    g_autoptr(GstGLContext) context = NULL;
    g_autoptr(GError) error = NULL;
    if (hold && nn_hold_context(hold))
        context = gst_object_ref(nn_hold_context(hold));
    else if (nn_caps_are_gl(caps, 0))
        context = gst_nn_element_gl_context(&self->parent, &error);
    if (error) {
        GST_ELEMENT_ERROR(
            self, RESOURCE, FAILED,
            ("%s; ask for system memory with video/x-raw after nnvideo", error->message), (NULL));
        return FALSE;
    }
    nn_renderer_set_context(&self->renderer, context);
    return nn_decide_allocation(query, context);
}

/* A new model may need another size or another pool. */
static GstFlowReturn prepare(GstNnBase *base, GstBuffer *buffer)
{
    GstNnVideo *self = GST_NN_VIDEO(base);
    const NnSize frame = turn_upright(self, &self->parent.info);
    GstFlowReturn flow = frame.width
                             ? gst_nn_element_prepare(&self->parent, buffer, (NnExtent){frame, 1})
                             : GST_FLOW_NOT_NEGOTIATED;
    if (flow == GST_FLOW_OK && !update_layout(self, frame))
        flow = GST_FLOW_ERROR;
    if (flow != GST_FLOW_OK)
        return flow;

    const NnSize size = output_size(self);
    const GstGLContext *context = nn_hold_context(gst_nn_element_hold(&self->parent));
    if (size.width != self->renderer.info.width || size.height != self->renderer.info.height ||
        (context && context != self->renderer.context))
        gst_base_transform_reconfigure_src(&base->parent);
    return GST_FLOW_OK;
}

/* Results from upstream follow the new size. */
static gboolean transform_meta(GstBaseTransform *base, GstBuffer *out, GstMeta *meta, GstBuffer *in)
{
    GstNnVideo *self = GST_NN_VIDEO(base);
    if (meta->info->api == GST_VIDEO_CROP_META_API_TYPE || !nn_meta_describes_picture(meta))
        return FALSE;
    if (!gst_meta_api_type_has_tag(meta->info->api,
                                   g_quark_from_static_string(GST_META_TAG_VIDEO_SIZE_STR)))
        return TRUE;
    GstVideoMetaTransform scale = {&self->parent.info, &self->renderer.info};
    if (meta->info->transform_func)
        meta->info->transform_func(out, meta, in, gst_video_meta_transform_scale_get_quark(),
                                   &scale);
    return FALSE;
}

static GstFlowReturn transform(GstBaseTransform *base, GstBuffer *in, GstBuffer *out)
{
    GstNnVideo *self = GST_NN_VIDEO(base);
    g_autoptr(GError) error = NULL;
    if (nn_renderer_render(&self->renderer, &self->parent, self->layout, in, out, &error))
        return GST_FLOW_OK;
    return gst_nn_element_fail(&self->parent, gst_nn_element_setup(&self->parent), error);
}

static gboolean stop(GstBaseTransform *base)
{
    GstNnVideo *self = GST_NN_VIDEO(base);
    nn_renderer_set_context(&self->renderer, NULL);
    g_clear_pointer(&self->layout, nn_layout_free);
    return PARENT_CLASS->stop(base);
}

static void gst_nn_video_init(GstNnVideo *self)
{
}

static void gst_nn_video_class_init(GstNnVideoClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = gst_nn_element_set_property;
    object_class->get_property = gst_nn_element_get_property;
    for (NnProperty i = NN_PROP_OUTPUT_MODE; i <= NN_PROP_TILE_MARGIN; i++)
        g_object_class_install_property(object_class, i, nn_property_spec(i));

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    nn_add_video_pads(element_class, gst_caps_from_string(OUTPUT_CAPS));
    gst_element_class_set_static_metadata(
        element_class, "Neural network video filter", "Filter/Effect/Video",
        "Replaces frames by an image-to-image ONNX model's output", "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->stop = stop;
    transform_class->transform_caps = transform_caps;
    transform_class->fixate_caps = fixate_caps;
    transform_class->set_caps = set_caps;
    transform_class->propose_allocation = propose_allocation;
    transform_class->decide_allocation = decide_allocation;
    transform_class->transform_meta = transform_meta;
    transform_class->transform = transform;

    GST_NN_BASE_CLASS(klass)->prepare = prepare;
    klass->parent_class.accept = accept_setup;
    klass->parent_class.pictures = true;
}
