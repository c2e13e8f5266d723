/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "properties.h"

#include "draw/picture/recipe.h"
#include "runtime/location.h"

#define AUTO (-1)
#define AUTO_VALUE                                                   \
    {                                                                \
        AUTO, "From the sidecar, the metadata or the family", "auto" \
    }
#define FLAGS (G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)

static const GEnumValue backends[] = {
    {NN_BACKEND_AUTO, "A hardware GPU, unless there is none or the CPU is much faster", "auto"},
    {NN_BACKEND_GL, "OpenGL shaders", "gl"},
    {NN_BACKEND_CPU, "The CPU", "cpu"},
    {NN_BACKEND_VULKAN, "Vulkan shaders", "vulkan"},
    {0},
};

static const GEnumValue precisions[] = {
    {NN_PRECISION_FP32, "Single precision", "fp32"},
    {NN_PRECISION_FP16, "Half precision where it is safe", "fp16"},
    {0},
};

static const GEnumValue resize_modes[] = {
    AUTO_VALUE,
    {NN_RESIZE_STRETCH, "Fill the input, whatever the aspect ratio", "stretch"},
    {NN_RESIZE_LETTERBOX, "Keep the aspect ratio, and pad both sides", "letterbox"},
    {NN_RESIZE_LETTERBOX_TOP_LEFT, "Keep the aspect ratio, and pad right or below",
     "letterbox-top-left"},
    {NN_RESIZE_CROP, "Keep the aspect ratio, and cut both sides off", "crop"},
    {NN_RESIZE_LINE, "Fill the height, and pad right; squeeze only what is too long", "line"},
    {0},
};

static const GEnumValue alignments[] = {
    AUTO_VALUE,
    {NN_ALIGN_NONE, "The object's box", "none"},
    {NN_ALIGN_ROTATE, "Turned upright by its keypoints", "rotate"},
    {NN_ALIGN_FACE, "Its five points laid onto ArcFace's template", "face"},
    {NN_ALIGN_QUAD, "Its four corners, with the perspective undone", "quad"},
    {0},
};

static const GEnumValue interpolations[] = {
    AUTO_VALUE,
    {NN_INTERPOLATION_LINEAR, "Bilinear, with half-pixel centres", "linear"},
    {NN_INTERPOLATION_AREA, "The mean of the covered pixels", "area"},
    {0},
};

static const GEnumValue color_orders[] = {
    AUTO_VALUE,
    {NN_COLOR_RGB, "Red, green, blue", "rgb"},
    {NN_COLOR_BGR, "Blue, green, red", "bgr"},
    {0},
};

static const GEnumValue output_modes[] = {
    {NN_PICTURE_AUTO, "By the channels of the input and the outputs", "auto"},
    {NN_PICTURE_COLOR, "The output is the frame; one channel is grey", "color"},
    {NN_PICTURE_LUMA, "The output is the brightness; colour is scaled from the input", "luma"},
    {NN_PICTURE_ALPHA, "The output is the frame's alpha", "alpha"},
    {0},
};

static GParamSpec *text(const char *name, const char *nick, const char *blurb)
{
    return g_param_spec_string(name, nick, blurb, NULL, FLAGS);
}

/* Its default is the first value. */
static GParamSpec *choice(const char *name, const char *nick, const char *blurb,
                          const char *type_name, const GEnumValue *values)
{
    const GType type = g_enum_register_static(type_name, values);
    gst_type_mark_as_plugin_api(type, 0);
    return g_param_spec_enum(name, nick, blurb, type, values[0].value, FLAGS);
}

static GParamSpec *count(const char *name, const char *nick, const char *blurb, int max)
{
    return g_param_spec_int(name, nick, blurb, 0, max, 0, FLAGS);
}

static void specify_model(GParamSpec **specs)
{
    specs[NN_PROP_MODEL] =
        text("model", "Model",
             "An ONNX or TFLite model: a path, or a file:, resource:, http: or https: URI");
    specs[NN_PROP_MODEL_BYTES] =
        g_param_spec_boxed("model-bytes", "Model bytes",
                           "The model in memory, in place of \"model\"", G_TYPE_BYTES, FLAGS);
    specs[NN_PROP_BACKEND] =
        choice("backend", "Back end", "Where the model runs", "GstNnBackend", backends);
    specs[NN_PROP_PRECISION] = choice("precision", "Precision", "Of weights and activations",
                                      "GstNnPrecision", precisions);
    specs[NN_PROP_THREADS] =
        count("threads", "Threads", "Of the CPU back end (0 = one a core)", 1024);
    specs[NN_PROP_MAX_BATCH] =
        count("max-batch", "Largest batch",
              "The most frames, objects or tiles in one run (0 = by the device, 1 = no batches); "
              "never over " G_STRINGIFY(NN_MAX_MEMBERS),
              1024);
    specs[NN_PROP_TUNE] = g_param_spec_boolean(
        "tune", "Tune", "Time kernel variants on this GPU once, and remember the best", FALSE,
        FLAGS);
    specs[NN_PROP_OUTPUTS] =
        text("outputs", "Outputs", "The outputs to compute, as \"boxes,scores\" (default: all)");
    specs[NN_PROP_ATTACH_INPUT] =
        g_param_spec_boolean("attach-input", "Attach input",
                             "Also attach the exact input tensor, after the outputs", FALSE, FLAGS);
    specs[NN_PROP_FAMILY] = g_param_spec_string(
        "family", "Family", "\"auto\", \"none\" or the name of a model family", "auto", FLAGS);
    specs[NN_PROP_LAYOUT] = text(
        "layout", "Layout",
        "A detector's columns, as \"batch,x1,y1,x2,y2,score,class\" (default: from its graph)");
    specs[NN_PROP_INPUT_WIDTH] =
        count("input-width", "Input width", "For a model of free size (0 = follow the frame)",
              G_MAXUINT16);
    specs[NN_PROP_INPUT_HEIGHT] =
        count("input-height", "Input height", "For a model of free size (0 = follow the frame)",
              G_MAXUINT16);
    specs[NN_PROP_INPUTS] =
        text("inputs", "Inputs",
             "Values for the model's other inputs, as \"ratio=0.25,size=640,480,table=file.npy\"");
    specs[NN_PROP_STATE] = text(
        "state", "State", "Outputs that feed inputs at the next frame, as \"r1o:r1i,r2o:r2i\"");
}

static void specify_packing(GParamSpec **specs)
{
    specs[NN_PROP_RESIZE_MODE] =
        choice("resize-mode", "Resize mode", "How the frame is fitted to the model's input",
               "GstNnResizeMode", resize_modes);
    specs[NN_PROP_INTERPOLATION] =
        choice("interpolation", "Interpolation", "How the frame is sampled", "GstNnInterpolation",
               interpolations);
    specs[NN_PROP_PAD_COLOR] = g_param_spec_int("pad-color", "Pad color",
                                                "Of a letterbox's borders, as 0xRRGGBB (-1 = auto)",
                                                AUTO, 0xffffff, AUTO, FLAGS);
    specs[NN_PROP_COLOR_ORDER] =
        choice("color-order", "Color order", "Of the model's input channels", "GstNnColorOrder",
               color_orders);
    specs[NN_PROP_MEAN] = text("mean", "Mean",
                               "One or three numbers in the model's channel order; it gets (pixel "
                               "- mean) / std, with pixels from 0 to 255");
    specs[NN_PROP_STD] = text("std", "Standard deviation", "One or three numbers; see \"mean\"");
    specs[NN_PROP_OBJECT_ALIGN] =
        choice("object-align", "Object alignment", "How an object is laid into the model's input",
               "GstNnObjectAlign", alignments);
    specs[NN_PROP_OBJECT_MARGIN] = g_param_spec_double(
        "object-margin", "Object margin",
        "What is added on each side of an object, as a share of its size (-1 = auto)", AUTO, 4,
        AUTO, FLAGS);
}

static void specify_picture(GParamSpec **specs)
{
    specs[NN_PROP_OUTPUT_MODE] = choice("output-mode", "Output mode", "What the model's output is",
                                        "GstNnVideoOutputMode", output_modes);
    specs[NN_PROP_OUTPUT_RANGE] =
        text("output-range", "Output range",
             "The values of black and white, as -1,1; by default those of the input");
    specs[NN_PROP_TILE] = g_param_spec_boolean(
        "tile", "Tile", "Cut frames to the model's size, rather than scale them to it", TRUE,
        FLAGS);
    specs[NN_PROP_TILE_MARGIN] =
        g_param_spec_int("tile-margin", "Tile margin",
                         "Input pixels dropped at a tile's inner edges, up to a sixth of the tile",
                         0, 4096, 16, FLAGS);
}

GParamSpec *nn_property_spec(NnProperty property)
{
    static GParamSpec *specs[NN_PROP_COUNT];
    static gsize made;
    if (g_once_init_enter(&made)) {
        specify_model(specs);
        specify_packing(specs);
        specify_picture(specs);
        g_once_init_leave(&made, 1);
    }
    return specs[property];
}

void nn_properties_install(GObjectClass *klass)
{
    for (NnProperty i = NN_PROP_MODEL; i < NN_PROP_OBJECT_MARGIN; i++) {
        if (i != NN_PROP_ATTACH_INPUT && i != NN_PROP_LAYOUT)
            g_object_class_install_property(klass, i, nn_property_spec(i));
    }
}

void nn_properties_init(NnProperties *properties)
{
    for (NnProperty i = NN_PROP_MODEL; i < NN_PROP_COUNT; i++) {
        GParamSpec *spec = nn_property_spec(i);
        g_param_value_set_default(spec, g_value_init(&properties->values[i], spec->value_type));
    }
}

void nn_properties_copy(NnProperties *to, const NnProperties *from)
{
    nn_properties_init(to);
    for (NnProperty i = NN_PROP_MODEL; i < NN_PROP_COUNT; i++)
        g_value_copy(&from->values[i], &to->values[i]);
    to->location_name = g_strdup(from->location_name);
}

void nn_properties_clear(NnProperties *properties)
{
    for (NnProperty i = NN_PROP_MODEL; i < NN_PROP_COUNT; i++)
        g_value_unset(&properties->values[i]);
    g_clear_pointer(&properties->location_name, g_free);
}

void nn_properties_set(NnProperties *properties, NnProperty property, const GValue *value)
{
    g_value_copy(value, &properties->values[property]);
    if (property == NN_PROP_MODEL && g_value_get_string(value))
        g_value_reset(&properties->values[NN_PROP_MODEL_BYTES]);
    if (property == NN_PROP_MODEL_BYTES && g_value_get_boxed(value))
        g_value_reset(&properties->values[NN_PROP_MODEL]);

    const char *location = g_value_get_string(&properties->values[NN_PROP_MODEL]);
    g_free(properties->location_name);
    properties->location_name = location ? nn_location_name(location) : NULL;
}

const char *nn_properties_model_name(const NnProperties *properties)
{
    if (g_value_get_boxed(&properties->values[NN_PROP_MODEL_BYTES]))
        return "model-bytes";
    return properties->location_name ? properties->location_name : "model";
}

/* As it would stand in a sidecar, or NULL if the user left it alone. */
static char *setting_text(NnProperty property, const GValue *value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_param_value_defaults(nn_property_spec(property), value))
        return NULL;
    if (property == NN_PROP_PAD_COLOR)
        return g_strdup_printf("0x%06x", g_value_get_int(value));
    if (G_VALUE_HOLDS_DOUBLE(value))
        return g_strdup(g_ascii_dtostr(number, sizeof number, g_value_get_double(value)));
    return G_VALUE_HOLDS_STRING(value) ? g_value_dup_string(value) : gst_value_serialize(value);
}

NnNetwork *nn_properties_resolve(const NnProperties *properties, NnModel *model,
                                 const NnNetwork *earlier, NnPropertySet changed, GError **error)
{
    NnNetworkParams params = {
        .location = g_value_get_string(&properties->values[NN_PROP_MODEL]),
        .outputs = g_value_get_string(&properties->values[NN_PROP_OUTPUTS]),
        .attach_input = g_value_get_boolean(&properties->values[NN_PROP_ATTACH_INPUT]),
        .earlier = earlier,
        .new_inputs = changed & NN_PROP_BIT(NN_PROP_INPUTS),
    };
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (NnSetting setting = 0; setting < NN_SETTING_COUNT; setting++) {
        for (NnProperty i = NN_PROP_MODEL; i < NN_PROP_COUNT; i++) {
            if (!g_str_equal(nn_setting_name(setting), nn_property_spec(i)->name))
                continue;
            char *value = setting_text(i, &properties->values[i]);
            g_ptr_array_add(texts, value);
            params.properties[setting] = value;
        }
    }
    return nn_network_new(model, &params, error);
}

NnTarget nn_properties_target(const NnProperties *properties)
{
    const GValue *values = properties->values;
    return (NnTarget){
        .backend = {g_value_get_enum(&values[NN_PROP_BACKEND]),
                    .threads = g_value_get_int(&values[NN_PROP_THREADS])},
        .options = {g_value_get_enum(&values[NN_PROP_PRECISION]),
                    .tune = g_value_get_boolean(&values[NN_PROP_TUNE])},
        .max_batch = g_value_get_int(&values[NN_PROP_MAX_BATCH]),
    };
}
