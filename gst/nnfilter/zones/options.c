/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "options.h"

enum {
    PROP_ZONES = 1,
    PROP_LINES,
    PROP_REFERENCE_SIZE,
    PROP_OBJECT_CLASS,
    PROP_ANCHOR,
    PROP_DWELL_TIME,
    PROP_POST_MESSAGES,
};

void nn_zones_options_install(GObjectClass *klass)
{
    static const GEnumValue anchors[] = {
        {false, "The middle of the box's lower edge", "bottom"},
        {true, "The box's centre", "center"},
        {0},
    };
    const GType anchor_type = g_enum_register_static("GstNnZonesAnchor", anchors);
    gst_type_mark_as_plugin_api(anchor_type, 0);

    const GParamFlags flags =
        G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    GParamSpec *specs[] = {
        [PROP_ZONES] = g_param_spec_string(
            "zones", "Zones", "Named polygons, as door:10,20,200,20,200,300;till:...", NULL, flags),
        [PROP_LINES] = g_param_spec_string("lines", "Lines",
                                           "Named lines, as gate:0,300,768,300;...", NULL, flags),
        [PROP_REFERENCE_SIZE] = g_param_spec_string(
            "reference-size", "Reference size",
            "The WxH that zones and lines refer to, if not the frame's; 1x1 for fractions", NULL,
            flags),
        [PROP_OBJECT_CLASS] =
            g_param_spec_string("object-class", "Object class",
                                "Only these labels or class numbers, split by commas", NULL, flags),
        [PROP_ANCHOR] = g_param_spec_enum("anchor", "Anchor", "The point of a box that counts",
                                          anchor_type, false, flags),
        [PROP_DWELL_TIME] = g_param_spec_uint64(
            "dwell-time", "Dwell time",
            "Nanoseconds in a zone after which an object gets a dwell event; 0 is off", 0,
            G_MAXINT64, 0, flags),
        [PROP_POST_MESSAGES] =
            g_param_spec_boolean("post-messages", "Post messages",
                                 "Post an nn-event message for each event", TRUE, flags),
    };
    g_object_class_install_properties(klass, G_N_ELEMENTS(specs), specs);
}

static char **text_of(NnZonesOptions *options, guint id)
{
    char **const texts[] = {&options->zones, &options->lines, &options->reference_size,
                            &options->object_class};
    return texts[id - PROP_ZONES];
}

void nn_zones_options_set(NnZonesOptions *options, guint id, const GValue *value)
{
    if (id == PROP_ANCHOR) {
        options->centred = g_value_get_enum(value);
    } else if (id == PROP_DWELL_TIME) {
        options->dwell_time = g_value_get_uint64(value);
    } else if (id == PROP_POST_MESSAGES) {
        options->post_messages = g_value_get_boolean(value);
    } else {
        g_free(*text_of(options, id));
        *text_of(options, id) = g_value_dup_string(value);
        *(id == PROP_OBJECT_CLASS ? &options->object_class_changed : &options->geometry_changed) =
            true;
    }
}

void nn_zones_options_get(const NnZonesOptions *options, guint id, GValue *value)
{
    if (id == PROP_ANCHOR)
        g_value_set_enum(value, options->centred);
    else if (id == PROP_DWELL_TIME)
        g_value_set_uint64(value, options->dwell_time);
    else if (id == PROP_POST_MESSAGES)
        g_value_set_boolean(value, options->post_messages);
    else
        g_value_set_string(value, *text_of((NnZonesOptions *) options, id));
}

void nn_zones_options_clear(NnZonesOptions *options)
{
    for (guint id = PROP_ZONES; id <= PROP_OBJECT_CLASS; id++)
        g_free(*text_of(options, id));
}

static bool read_size(const char *text, NnSpot *size, GError **error)
{
    g_auto(GStrv) sides = g_strsplit_set(text, "xX", -1);
    guint64 width, height;
    if (g_strv_length(sides) != 2 ||
        !g_ascii_string_to_unsigned(g_strstrip(sides[0]), 10, 1, G_MAXINT, &width, NULL) ||
        !g_ascii_string_to_unsigned(g_strstrip(sides[1]), 10, 1, G_MAXINT, &height, NULL))
        return nn_fail(error, NN_ERROR_INPUT,
                       "reference-size: \"%s\" is no size such as 1920x1080, or 1x1 for fractions",
                       text);
    *size = (NnSpot){(double) width, (double) height};
    return true;
}

bool nn_geometry_read(NnGeometry *geometry, const NnZonesOptions *options, GError **error)
{
    *geometry = (NnGeometry){g_strdup(options->zones), g_strdup(options->lines)};
    const char *size = options->reference_size;
    if (size && *size && !read_size(size, &geometry->reference, error))
        return false;
    g_autoptr(GPtrArray) zones = nn_zones_parse(geometry->zones, geometry->lines, error);
    return zones != NULL;
}

void nn_geometry_clear(NnGeometry *geometry)
{
    g_free(geometry->zones);
    g_free(geometry->lines);
    *geometry = (NnGeometry){0};
}

GPtrArray *nn_geometry_fit(const NnGeometry *geometry, NnSpot frame, GError **error)
{
    g_autoptr(GPtrArray) zones = nn_zones_parse(geometry->zones, geometry->lines, error);
    const NnSpot reference = geometry->reference.x ? geometry->reference : frame;
    return zones && nn_zones_fit(zones, reference, frame, error) ? g_steal_pointer(&zones) : NULL;
}
