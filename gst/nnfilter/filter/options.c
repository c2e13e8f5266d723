/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options.h"

enum {
    PROP_INFERENCE_INTERVAL = NN_PROP_COUNT,
    PROP_ASYNC,
    PROP_INFERENCE_REGION,
    PROP_OBJECT_CLASS,
    PROP_ROI,
};

void nn_options_install(GObjectClass *klass)
{
    static const GEnumValue regions[] = {
        {NN_REGION_FRAME, "The frame", "frame"},
        {NN_REGION_OBJECTS, "Each object that an element upstream found", "objects"},
        {0},
    };
    const GType region_type = g_enum_register_static("GstNnInferenceRegion", regions);
    gst_type_mark_as_plugin_api(region_type, 0);

    const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;
    const GParamFlags playing = flags | GST_PARAM_MUTABLE_PLAYING,
                      ready = flags | GST_PARAM_MUTABLE_READY;
    GParamSpec *const specs[] = {
        [NN_PROP_ATTACH_INPUT] = nn_property_spec(NN_PROP_ATTACH_INPUT),
        [NN_PROP_OBJECT_MARGIN] = nn_property_spec(NN_PROP_OBJECT_MARGIN),
        [PROP_INFERENCE_INTERVAL] =
            g_param_spec_uint("inference-interval", "Inference interval",
                              "Infer on one frame in this many; the others repeat its result", 1,
                              G_MAXUINT, 1, playing),
        [PROP_ASYNC] = g_param_spec_boolean(
            "async", "Asynchronous", "Never hold a frame back; attach the newest finished result",
            FALSE, ready),
        [PROP_INFERENCE_REGION] =
            g_param_spec_enum("inference-region", "Inference region", "What the model runs on",
                              region_type, NN_REGION_FRAME, ready),
        [PROP_OBJECT_CLASS] = g_param_spec_string(
            "object-class", "Object class",
            "The labels of the objects to run on, as \"car,bus\" (default: all)", NULL, playing),
        [PROP_ROI] = g_param_spec_string(
            "roi", "Region of interest",
            "Look only at this rectangle, as \"x,y,width,height\" in pixels", NULL, playing),
    };
    for (guint id = 0; id < G_N_ELEMENTS(specs); id++) {
        if (specs[id])
            g_object_class_install_property(klass, id, specs[id]);
    }
}

void nn_options_set(NnOptions *options, guint id, const GValue *value)
{
    if (id == PROP_INFERENCE_INTERVAL) {
        options->interval = g_value_get_uint(value);
    } else if (id == PROP_ASYNC) {
        options->async = g_value_get_boolean(value);
    } else if (id == PROP_INFERENCE_REGION) {
        options->region = g_value_get_enum(value);
    } else {
        char **text = id == PROP_ROI ? &options->roi : &options->object_class;
        g_free(*text);
        *text = g_value_dup_string(value);
    }
    options->changed = true;
}

void nn_options_get(const NnOptions *options, guint id, GValue *value)
{
    if (id == PROP_INFERENCE_INTERVAL)
        g_value_set_uint(value, options->interval);
    else if (id == PROP_ASYNC)
        g_value_set_boolean(value, options->async);
    else if (id == PROP_INFERENCE_REGION)
        g_value_set_enum(value, options->region);
    else
        g_value_set_string(value, id == PROP_ROI ? options->roi : options->object_class);
}

void nn_options_init(NnOptions *options)
{
    *options = (NnOptions){.interval = 1};
}

void nn_options_clear(NnOptions *options)
{
    g_free(options->object_class);
    g_free(options->roi);
}
