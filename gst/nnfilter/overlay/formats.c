/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "formats.h"

#include "../frames/video-output.h"

/* System memory keeps its format. Textures become RGBA, and are downloaded if downstream insists.
 * A DMA-buf is taken for system memory, or for a texture. */
static GstCaps *outputs_of(GstCaps *caps)
{
    g_autoptr(GstCaps) texture = gst_caps_from_string(NN_RGBA_TEXTURE_CAPS);
    g_autoptr(GstCaps) rgba = gst_caps_from_string(GST_VIDEO_CAPS_MAKE("RGBA"));
    GstCaps *result = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(caps); i++) {
        if (nn_caps_are_gl(caps, i)) {
            nn_caps_append_converted(&result, caps, i, texture);
            nn_caps_append_converted(&result, caps, i, rgba);
        } else if (nn_caps_are_dmabuf(caps, i)) {
            nn_caps_append_mapped(&result, caps, i);
            nn_caps_append_converted(&result, caps, i, texture);
        } else {
            result = gst_caps_merge(result, gst_caps_copy_nth(caps, i));
        }
    }
    return result;
}

static GstCaps *inputs_for(GstCaps *caps)
{
    g_autoptr(GstCaps) textures = nn_video_caps(NN_IN_TEXTURES);
    g_autoptr(GstCaps) dmabufs = nn_video_caps(NN_IN_DMABUF);
    g_autoptr(GstCaps) rgba = gst_caps_from_string(GST_VIDEO_CAPS_MAKE("RGBA"));
    GstCaps *result = gst_caps_new_empty(), *last = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(caps); i++) {
        g_autoptr(GstCaps) same = gst_caps_copy_nth(caps, i);
        if (nn_caps_are_gl(caps, i)) {
            nn_caps_append_converted(&result, caps, i, textures);
            nn_caps_append_converted(&last, caps, i, dmabufs);
            continue;
        }
        result = gst_caps_merge(result, gst_caps_ref(same));
        if (gst_caps_can_intersect(same, rgba))
            nn_caps_append_converted(&result, caps, i, textures);
        nn_caps_append_mapped(&last, caps, i);
    }
    return gst_caps_merge(result, last);
}

static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter)
{
    return nn_caps_filter(direction == GST_PAD_SINK ? outputs_of(caps) : inputs_for(caps), filter);
}

/* A DMA-buf becomes a texture if downstream prefers those. One that takes anything needs no GL. */
static GstCaps *fixate_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                            GstCaps *others)
{
    if (direction == GST_PAD_SINK && nn_caps_are_dmabuf(caps, 0)) {
        g_autoptr(GstCaps) preferred = gst_pad_peer_query_caps(base->srcpad, NULL);
        others = nn_caps_filter(others, preferred);
    }
    return gst_caps_is_empty(others) ? others : gst_caps_fixate(others);
}

static gboolean propose_allocation(GstBaseTransform *base, GstQuery *decided, GstQuery *query)
{
    nn_propose_allocation(query);
    return TRUE;
}

void nn_overlay_formats_install(GstBaseTransformClass *klass)
{
    GstCaps *src = gst_caps_from_string(NN_RGBA_TEXTURE_CAPS);
    gst_caps_append(src, nn_video_caps(NN_IN_SYSTEM));
    nn_add_video_pads(GST_ELEMENT_CLASS(klass), src);
    klass->fixate_caps = fixate_caps;
    klass->transform_caps = transform_caps;
    klass->propose_allocation = propose_allocation;
}
