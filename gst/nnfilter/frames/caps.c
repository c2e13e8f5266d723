/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "caps.h"

#include <gst/allocators/allocators.h>

#define GL_CAPS(formats)                                                          \
    GST_VIDEO_CAPS_MAKE_WITH_FEATURES(GST_CAPS_FEATURE_MEMORY_GL_MEMORY, formats) \
    ", texture-target = (string) { 2D, rectangle, external-oes }"

/* A source picks from the first structure that suits it, by its own order: the deepest first. */
#define USUAL_FORMATS                                                                          \
    "RGBA, BGRA, RGBx, BGRx, ARGB, ABGR, xRGB, xBGR, RGB, BGR, NV12, NV21, I420, YV12, Y42B, " \
    "Y444, GRAY8"
#define USUAL_HOST_FORMATS USUAL_FORMATS ", YUY2, UYVY"

#if GST_CHECK_VERSION(1, 24, 0)

static bool allows(const GstStructure *structure, const char *field, const char *name)
{
    const GValue *allowed = gst_structure_get_value(structure, field);
    g_auto(GValue) value = G_VALUE_INIT;
    g_value_set_static_string(g_value_init(&value, G_TYPE_STRING), name);
    return !allowed || gst_value_intersect(NULL, allowed, &value);
}

/* The `drm-format` of a format's linear planes, or NULL. */
static char *drm_name_of(GstVideoFormat format)
{
    const guint32 fourcc = gst_video_dma_drm_fourcc_from_format(format);
    const bool linear = fourcc && gst_video_dma_drm_fourcc_to_format(fourcc) == format;
    return linear ? gst_video_dma_drm_fourcc_to_string(fourcc, 0) : NULL;
}

/* From `format` to `drm-format`, or back. False if no format is left. */
static bool translate(GstStructure *structure, bool to_drm)
{
    static const char *const fields[] = {"format", "drm-format"};
    g_auto(GValue) list = G_VALUE_INIT;
    g_value_init(&list, GST_TYPE_LIST);
    guint count;
    const GstVideoFormat *formats = gst_video_formats_raw(&count);
    for (guint i = 0; i < count; i++) {
        g_autofree char *drm_name = drm_name_of(formats[i]);
        const char *names[] = {gst_video_format_to_string(formats[i]), drm_name};
        if (!drm_name || !allows(structure, fields[!to_drm], names[!to_drm]))
            continue;
        GValue name = G_VALUE_INIT;
        g_value_set_string(g_value_init(&name, G_TYPE_STRING), names[to_drm]);
        gst_value_list_append_and_take_value(&list, &name);
    }

    const guint left = gst_value_list_get_size(&list);
    gst_structure_remove_field(structure, "drm-format");
    gst_structure_set(structure, "format", G_TYPE_STRING, "DMA_DRM", NULL);
    gst_structure_set_value(structure, fields[to_drm],
                            left == 1 ? gst_value_list_get_value(&list, 0) : &list);
    return left > 0;
}

bool nn_video_info_from_caps(GstVideoInfo *info, const GstCaps *caps)
{
    if (!gst_video_is_dma_drm_caps(caps))
        return gst_video_info_from_caps(info, caps);
    g_autoptr(GstCaps) named = gst_caps_copy(caps);
    return translate(gst_caps_get_structure(named, 0), false) && gst_caps_is_fixed(named) &&
           gst_video_info_from_caps(info, named);
}

#else

static bool translate(GstStructure *structure, bool to_drm)
{
    return false;
}

bool nn_video_info_from_caps(GstVideoInfo *info, const GstCaps *caps)
{
    return gst_video_info_from_caps(info, caps);
}

#endif

static void append(GstCaps **to, const GstStructure *structure, const char *memory)
{
    *to = gst_caps_merge_structure_full(*to, gst_structure_copy(structure),
                                        gst_caps_features_from_string(memory));
}

void nn_caps_append_mapped(GstCaps **to, const GstCaps *from, guint index)
{
    g_autoptr(GstStructure) structure = gst_structure_copy(gst_caps_get_structure(from, index));
    if (nn_caps_are_dmabuf(from, index)) {
        const bool drm = !g_strcmp0(gst_structure_get_string(structure, "format"), "DMA_DRM");
        if (!drm || translate(structure, false))
            append(to, structure, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
        return;
    }
    if (translate(structure, true))
        append(to, structure, GST_CAPS_FEATURE_MEMORY_DMABUF);
    append(to, gst_caps_get_structure(from, index), GST_CAPS_FEATURE_MEMORY_DMABUF);
}

GstCaps *nn_video_caps(NnMemories memories)
{
    static struct {
        NnMemories memory;
        GstStaticCaps caps;
    } choices[] = {
        {NN_IN_TEXTURES, GST_STATIC_CAPS(GL_CAPS("{ " USUAL_FORMATS " }"))},
        {NN_IN_SYSTEM, GST_STATIC_CAPS(GST_VIDEO_CAPS_MAKE("{ " USUAL_HOST_FORMATS " }"))},
        {NN_IN_TEXTURES, GST_STATIC_CAPS(GL_CAPS(GST_GL_MEMORY_VIDEO_FORMATS_STR))},
        {NN_IN_SYSTEM, GST_STATIC_CAPS(GST_VIDEO_CAPS_MAKE(GST_VIDEO_FORMATS_ALL))},
    };
    GstCaps *caps = gst_caps_new_empty();
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        if (memories & choices[i].memory)
            gst_caps_append(caps, gst_static_caps_get(&choices[i].caps));
    }
    if (memories & NN_IN_DMABUF) {
        g_autoptr(GstCaps) system = nn_video_caps(NN_IN_SYSTEM);
        for (guint i = 0; i < gst_caps_get_size(system); i++)
            nn_caps_append_mapped(&caps, system, i);
    }
    return caps;
}

void nn_add_video_pads(GstElementClass *klass, GstCaps *src)
{
    g_autoptr(GstCaps) sink = nn_video_caps(NN_IN_ANY);
    gst_element_class_add_pad_template(
        klass, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, sink));
    gst_element_class_add_pad_template(
        klass, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, src));
    gst_caps_unref(src);
}

bool nn_caps_are_gl(const GstCaps *caps, guint index)
{
    return gst_caps_features_contains(gst_caps_get_features(caps, index),
                                      GST_CAPS_FEATURE_MEMORY_GL_MEMORY);
}

bool nn_caps_are_dmabuf(const GstCaps *caps, guint index)
{
    return gst_caps_features_contains(gst_caps_get_features(caps, index),
                                      GST_CAPS_FEATURE_MEMORY_DMABUF);
}

void nn_caps_append_converted(GstCaps **to, const GstCaps *from, guint index, GstCaps *allowed)
{
    GstStructure *structure = gst_structure_copy(gst_caps_get_structure(from, index));
    gst_structure_remove_fields(structure, "format", "drm-format", "colorimetry", "chroma-site",
                                "texture-target", NULL);
    g_autoptr(GstCaps) kept = gst_caps_new_empty();
    gst_caps_append_structure_full(kept, structure, gst_caps_features_new_any());
    *to = gst_caps_merge(*to, gst_caps_intersect_full(allowed, kept, GST_CAPS_INTERSECT_FIRST));
}

GstCaps *nn_caps_filter(GstCaps *caps, GstCaps *filter)
{
    if (!filter)
        return caps;
    GstCaps *filtered = gst_caps_intersect_full(filter, caps, GST_CAPS_INTERSECT_FIRST);
    gst_caps_unref(caps);
    return filtered;
}
