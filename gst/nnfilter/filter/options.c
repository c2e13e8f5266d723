/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options.h"

enum {
    PROP_INFERENCE_INTERVAL = NN_PROP_COUNT,
    PROP_ASYNC,
    PROP_INFERENCE_REGION,
    PROP_OBJECT_CLASS,
    PROP_ROI,
    PROP_TILE_SIZE,
    PROP_TILE_OVERLAP,
    PROP_MOTION_THRESHOLD,
};

#define DEFAULT_OVERLAP 0.2

void nn_options_install(GObjectClass *klass)
{
    static const GEnumValue regions[] = {
        {NN_REGION_FRAME, "The frame", "frame"},
        {NN_REGION_OBJECTS, "Each object that an element upstream found", "objects"},
        {NN_REGION_TILES, "Overlapping tiles of the frame, and the whole of it", "tiles"},
        {0},
    };
    const GType region_type = g_enum_register_static("GstNnInferenceRegion", regions);
    gst_type_mark_as_plugin_api(region_type, 0);

    const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS;
    const GParamFlags playing = flags | GST_PARAM_MUTABLE_PLAYING,
                      ready = flags | GST_PARAM_MUTABLE_READY;
    GParamSpec *const specs[] = {
        [NN_PROP_ATTACH_INPUT] = nn_property_spec(NN_PROP_ATTACH_INPUT),
        [NN_PROP_LAYOUT] = nn_property_spec(NN_PROP_LAYOUT),
        [NN_PROP_OBJECT_ALIGN] = nn_property_spec(NN_PROP_OBJECT_ALIGN),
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
            "The labels or class numbers to run on, as \"car,bus\" (default: all)", NULL, playing),
        [PROP_ROI] = g_param_spec_string(
            "roi", "Region of interest",
            "Look only at this rectangle, as \"x,y,width,height\" in pixels", NULL, playing),
        [PROP_TILE_SIZE] = g_param_spec_string(
            "tile-size", "Tile size", "In frame pixels, as \"640x640\" (default: the model's size)",
            NULL, playing),
        [PROP_MOTION_THRESHOLD] = g_param_spec_double(
            "motion-threshold", "Motion threshold",
            "The share of the pixels that must change before the model runs again (0 = off)", 0, 1,
            0, playing),
        [PROP_TILE_OVERLAP] =
            g_param_spec_double("tile-overlap", "Tile overlap",
                                "The least share of a tile that its neighbour shows too", 0, 0.9,
                                DEFAULT_OVERLAP, playing),
    };
    for (guint id = 0; id < G_N_ELEMENTS(specs); id++) {
        if (specs[id])
            g_object_class_install_property(klass, id, specs[id]);
    }
}

static char **text_of(NnOptions *options, guint id)
{
    if (id == PROP_TILE_SIZE)
        return &options->tile_size;
    return id == PROP_ROI ? &options->roi : &options->object_class;
}

void nn_options_set(NnOptions *options, guint id, const GValue *value)
{
    if (id == PROP_INFERENCE_INTERVAL) {
        options->interval = g_value_get_uint(value);
    } else if (id == PROP_ASYNC) {
        options->async = g_value_get_boolean(value);
    } else if (id == PROP_INFERENCE_REGION) {
        options->region = g_value_get_enum(value);
    } else if (id == PROP_MOTION_THRESHOLD) {
        options->motion_threshold = g_value_get_double(value);
    } else if (id == PROP_TILE_OVERLAP) {
        options->tile_overlap = g_value_get_double(value);
    } else {
        g_free(*text_of(options, id));
        *text_of(options, id) = g_value_dup_string(value);
    }
    options->changed = true;
}

void nn_options_get(NnOptions *options, guint id, GValue *value)
{
    if (id == PROP_INFERENCE_INTERVAL)
        g_value_set_uint(value, options->interval);
    else if (id == PROP_ASYNC)
        g_value_set_boolean(value, options->async);
    else if (id == PROP_INFERENCE_REGION)
        g_value_set_enum(value, options->region);
    else if (id == PROP_MOTION_THRESHOLD)
        g_value_set_double(value, options->motion_threshold);
    else if (id == PROP_TILE_OVERLAP)
        g_value_set_double(value, options->tile_overlap);
    else
        g_value_set_string(value, *text_of(options, id));
}

void nn_options_init(NnOptions *options)
{
    *options = (NnOptions){.interval = 1, .tile_overlap = DEFAULT_OVERLAP};
}

void nn_options_clear(NnOptions *options)
{
    g_free(options->object_class);
    g_free(options->roi);
    g_free(options->tile_size);
}
