/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* nnvideo: replaces each frame by an image-to-image model's output. */
#include "../common/video-output.h"
#include "../elements.h"
#include "renderer.h"

#define OUTPUT_CAPS NN_RGBA_TEXTURE_CAPS "; " GST_VIDEO_CAPS_MAKE("RGBA")

#define GST_TYPE_NN_VIDEO (gst_nn_video_get_type())
G_DECLARE_FINAL_TYPE(GstNnVideo, gst_nn_video, GST, NN_VIDEO, GstNnElement)

struct _GstNnVideo {
    GstNnElement parent;

    /* Under the object lock. */
    NnLayoutOptions options;
    bool options_changed;

    /* The streaming thread's. */
    NnLayout *layout;
    NnRenderer renderer;
};

G_DEFINE_TYPE(GstNnVideo, gst_nn_video, GST_TYPE_NN_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE(nnvideo, "nnvideo", GST_RANK_NONE, GST_TYPE_NN_VIDEO)
#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS(gst_nn_video_parent_class)

enum {
    PROP_OUTPUT_MODE = 1,
    PROP_OUTPUT_RANGE,
    PROP_TILE,
    PROP_TILE_MARGIN,
};

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstNnVideo *self = GST_NN_VIDEO(object);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
    self->options_changed = true;
    switch (id) {
    case PROP_OUTPUT_MODE:
        self->options.mode = g_value_get_enum(value);
        break;
    case PROP_OUTPUT_RANGE:
        g_free(self->options.range);
        self->options.range = g_value_dup_string(value);
        break;
    case PROP_TILE:
        self->options.tile = g_value_get_boolean(value);
        break;
    case PROP_TILE_MARGIN:
        self->options.margin = g_value_get_int(value);
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnVideo *self = GST_NN_VIDEO(object);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(GST_OBJECT_GET_LOCK(self));
    switch (id) {
    case PROP_OUTPUT_MODE:
        g_value_set_enum(value, (int) self->options.mode);
        break;
    case PROP_OUTPUT_RANGE:
        g_value_set_string(value, self->options.range);
        break;
    case PROP_TILE:
        g_value_set_boolean(value, self->options.tile);
        break;
    case PROP_TILE_MARGIN:
        g_value_set_int(value, self->options.margin);
        break;
    default:
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
}

static NnLayout *lay_out(GstNnVideo *self, NnNetwork *network, NnSize frame, GError **error)
{
    GST_OBJECT_LOCK(self);
    NnLayoutOptions options = self->options;
    g_autofree char *range = options.range = g_strdup(options.range);
    GST_OBJECT_UNLOCK(self);
    return nn_layout_new(network, frame, &options, error);
}

/* A model of free size can only be judged once there are frames. */
static bool accept_network(GstElement *element, NnNetwork *network, const NnExtent *extent,
                           GError **error)
{
    if (!extent && !network->graph)
        return true;
    const NnSize own = {network->settings->input_width, network->settings->input_height};
    g_autoptr(NnLayout) layout =
        lay_out(GST_NN_VIDEO(element), network, extent ? extent->size : own, error);
    return layout;
}

/* Makes the layout fit the network, the properties and frames of this size. It posts its error. */
static bool update_layout(GstNnVideo *self, NnSize frame)
{
    NnNetwork *network = self->parent.network;
    const bool fits = self->layout && self->layout->network == network &&
                      memcmp(&self->layout->tiling.frame, &frame, sizeof frame) == 0;
    /* Options that were set with a model are meant for that model. */
    if (fits && gst_nn_element_is_swapping(&self->parent))
        return true;

    GST_OBJECT_LOCK(self);
    const bool changed = self->options_changed;
    self->options_changed = false;
    GST_OBJECT_UNLOCK(self);
    if (fits && !changed)
        return true;

    const char *model = gst_nn_model_info_get_name(network->info);
    g_autoptr(GError) error = NULL;
    NnLayout *layout = lay_out(self, network, frame, &error);
    if (!layout && fits) {
        gst_nn_element_warn_unchanged(&self->parent, model, error);
        return true;
    }
    g_clear_pointer(&self->layout, nn_layout_free);
    self->layout = layout;
    if (!layout)
        gst_nn_element_fail(&self->parent, model, error);
    return layout;
}

/* The size is settled in fixate_caps(), on the streaming thread, where the model may be asked. */
static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter)
{
    g_autoptr(GstCaps) any_size = gst_caps_copy(caps);
    GstCaps *result = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(any_size); i++) {
        gst_structure_remove_fields(gst_caps_get_structure(any_size, i), "width", "height",
                                    "pixel-aspect-ratio", NULL);
        nn_caps_append_converted(&result, any_size, i,
                                 direction == GST_PAD_SINK ? OUTPUT_CAPS : NN_VIDEO_CAPS);
    }
    return nn_caps_filter(result, filter);
}

static GstCaps *fixate_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                            GstCaps *others)
{
    GstNnVideo *self = GST_NN_VIDEO(base);
    g_autoptr(GstCaps) allowed = others;
    GstVideoInfo in;
    if (!gst_video_info_from_caps(&in, caps) || !update_layout(self, (NnSize){in.width, in.height}))
        return gst_caps_new_empty();

    const NnSize size = self->layout->tiling.output;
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
    const NnProgram *program = self->parent.program;
    GstCaps *caps;
    gst_query_parse_allocation(query, &caps, NULL);

    g_autoptr(GstGLContext) context = NULL;
    g_autoptr(GError) error = NULL;
    if (program && program->choice.context)
        context = gst_object_ref(program->choice.context);
    else if (nn_caps_are_gl(caps, 0))
        context = nn_gl_share_get_context(&self->parent.gl, NULL, &error);
    if (error) {
        GST_ELEMENT_ERROR(
            self, RESOURCE, FAILED,
            ("%s; ask for system memory with video/x-raw after nnvideo", error->message), (NULL));
        return FALSE;
    }
    nn_renderer_set_context(&self->renderer, context);
    return nn_decide_allocation(query, context);
}

/* Before the base class picks a buffer, as a new model may need another size or another pool. */
static GstFlowReturn submit_input_buffer(GstBaseTransform *base, gboolean discont,
                                         GstBuffer *buffer)
{
    GstNnVideo *self = GST_NN_VIDEO(base);
    const NnSize frame = {self->parent.info.width, self->parent.info.height};
    GstFlowReturn flow = frame.width
                             ? gst_nn_element_prepare(&self->parent, buffer, (NnExtent){frame, 1})
                             : GST_FLOW_NOT_NEGOTIATED;
    if (flow == GST_FLOW_OK && !update_layout(self, frame))
        flow = GST_FLOW_ERROR;
    if (flow != GST_FLOW_OK) {
        gst_buffer_unref(buffer);
        return flow;
    }

    const NnSize size = self->layout->tiling.output;
    const GstGLContext *context = self->parent.program->choice.context;
    if (size.width != self->renderer.info.width || size.height != self->renderer.info.height ||
        (context && context != self->renderer.context))
        gst_base_transform_reconfigure_src(base);
    return PARENT_CLASS->submit_input_buffer(base, discont, buffer);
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
    return gst_nn_element_fail(&self->parent,
                               nn_properties_model_name(&self->layout->network->properties), error);
}

static gboolean stop(GstBaseTransform *base)
{
    GstNnVideo *self = GST_NN_VIDEO(base);
    nn_renderer_set_context(&self->renderer, NULL);
    g_clear_pointer(&self->layout, nn_layout_free);
    return PARENT_CLASS->stop(base);
}

static void finalize(GObject *object)
{
    g_free(GST_NN_VIDEO(object)->options.range);
    G_OBJECT_CLASS(gst_nn_video_parent_class)->finalize(object);
}

static void gst_nn_video_init(GstNnVideo *self)
{
}

static void install_properties(GObjectClass *klass)
{
    static const GEnumValue modes[] = {
        {NN_PICTURE_AUTO, "By the channels of the input and the outputs", "auto"},
        {NN_PICTURE_COLOR, "The output is the frame; one channel is grey", "color"},
        {NN_PICTURE_LUMA, "The output is the brightness; colour is scaled from the input", "luma"},
        {NN_PICTURE_ALPHA, "The output is the frame's alpha", "alpha"},
        {0},
    };
    const GType mode_type = g_enum_register_static("GstNnVideoOutputMode", modes);
    gst_type_mark_as_plugin_api(mode_type, 0);

    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    g_object_class_install_property(klass, PROP_OUTPUT_MODE,
                                    g_param_spec_enum("output-mode", "Output mode",
                                                      "What the model's output is", mode_type,
                                                      NN_PICTURE_AUTO, flags));
    g_object_class_install_property(
        klass, PROP_OUTPUT_RANGE,
        g_param_spec_string("output-range", "Output range",
                            "The values of black and white, as -1,1; by default those of the input",
                            NULL, flags));
    g_object_class_install_property(
        klass, PROP_TILE,
        g_param_spec_boolean("tile", "Tile",
                             "Cut frames to the model's size, rather than scale them to it", TRUE,
                             flags));
    g_object_class_install_property(
        klass, PROP_TILE_MARGIN,
        g_param_spec_int("tile-margin", "Tile margin",
                         "Input pixels dropped at a tile's inner edges, up to a sixth of the tile",
                         0, 4096, 16, flags));
}

static void gst_nn_video_class_init(GstNnVideoClass *klass)
{
    static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                                                               GST_STATIC_CAPS(NN_VIDEO_CAPS));
    static GstStaticPadTemplate src =
        GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(OUTPUT_CAPS));

    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    install_properties(object_class);

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    gst_element_class_add_static_pad_template(element_class, &sink);
    gst_element_class_add_static_pad_template(element_class, &src);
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
    transform_class->submit_input_buffer = submit_input_buffer;
    transform_class->transform_meta = transform_meta;
    transform_class->transform = transform;

    klass->parent_class.accept = accept_network;
    klass->parent_class.pictures = true;
}
