/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "direction.h"

#include "engine/mapping.h"
#include "gstnnbase.h"

/* No pipeline is so long, but one may be a loop. */
#define FURTHEST_PAD 1024

NnTurn nn_turn_of_direction(GstVideoOrientationMethod direction)
{
    static const NnTurn turns[] = {
        [GST_VIDEO_ORIENTATION_90R] = NN_TURN_TRANSPOSE | NN_TURN_FLIP_Y,
        [GST_VIDEO_ORIENTATION_180] = NN_TURN_FLIP_X | NN_TURN_FLIP_Y,
        [GST_VIDEO_ORIENTATION_90L] = NN_TURN_TRANSPOSE | NN_TURN_FLIP_X,
        [GST_VIDEO_ORIENTATION_HORIZ] = NN_TURN_FLIP_X,
        [GST_VIDEO_ORIENTATION_VERT] = NN_TURN_FLIP_Y,
        [GST_VIDEO_ORIENTATION_UL_LR] = NN_TURN_TRANSPOSE,
        [GST_VIDEO_ORIENTATION_UR_LL] = NN_TURN_TRANSPOSE | NN_TURN_FLIP_X | NN_TURN_FLIP_Y,
    };
    return direction < G_N_ELEMENTS(turns) ? turns[direction] : NN_TURN_NONE;
}

/* False unless the element can turn frames. Ours have the property, but turn only what a model
 * sees. */
static bool get_direction(GstElement *element, GstVideoOrientationMethod *direction)
{
    const GParamSpec *spec =
        g_object_class_find_property(G_OBJECT_GET_CLASS(element), "video-direction");
    if (!spec || spec->value_type != GST_TYPE_VIDEO_ORIENTATION_METHOD || GST_IS_NN_BASE(element))
        return false;
    g_object_get(element, "video-direction", direction, NULL);
    return true;
}

static int compare_streams(gconstpointer item, gconstpointer stream)
{
    g_autofree char *other = gst_pad_get_stream_id(g_value_get_object(item));
    return stream && g_strcmp0(other, stream) != 0;
}

/* The sink pad that feeds a source pad: of several, the one with its stream. Or NULL. */
static GstPad *input_of(GstPad *source, const char *stream)
{
    g_autoptr(GstIterator) inputs = gst_pad_iterate_internal_links(source);
    g_auto(GValue) found = G_VALUE_INIT;
    if (!inputs)
        return NULL;
    if (gst_iterator_find_custom(inputs, compare_streams, &found, (gpointer) stream))
        return g_value_dup_object(&found);
    gst_iterator_resync(inputs);
    return gst_iterator_find_custom(inputs, compare_streams, &found, NULL)
               ? g_value_dup_object(&found)
               : NULL;
}

NnTurn nn_turn_left_at(GstPad *pad, NnTurn tagged)
{
    g_autofree char *stream = gst_pad_get_stream_id(pad);
    g_autoptr(GstPad) sink = gst_object_ref(pad);
    NnTurn done = NN_TURN_NONE; /* how the pad's frames lie in the tagged ones */
    GstObject *turner = NULL;   /* the last; it may be a bin of others */
    for (int i = 0; tagged && sink && i < FURTHEST_PAD; i++) {
        g_autoptr(GstPad) source = gst_pad_get_peer(sink);
        g_autoptr(GstElement) element = source ? gst_pad_get_parent_element(source) : NULL;
        GstVideoOrientationMethod direction;
        if (element && !(turner && gst_object_has_as_ancestor(GST_OBJECT(element), turner)) &&
            get_direction(element, &direction)) {
            if (direction == GST_VIDEO_ORIENTATION_AUTO)
                return NN_TURN_NONE;
            done = nn_turn_then(done, nn_turn_of_direction(direction));
            turner = GST_OBJECT(element);
        }
        gst_object_unref(sink);
        sink = source ? input_of(source, stream) : NULL;
    }
    return nn_turn_then(tagged, nn_turn_invert(done));
}
