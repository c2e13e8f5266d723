/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "camera.h"

#include <gst/allocators/allocators.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/onnx-text.h"

/* llvmpipe takes only files with room for its own rounding of a texture's size. */
#define SLACK (256 * 1024)

static GstMemory *dmabuf_of(const guint8 *bytes, gsize size)
{
    g_autoptr(GstAllocator) allocator = gst_dmabuf_allocator_new();
    const int fd = memfd_create("frame", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    fail_unless(write(fd, bytes, size) == (gssize) size &&
                ftruncate(fd, (off_t) size + SLACK) == 0);
    return gst_dmabuf_allocator_alloc(allocator, fd, size);
}

GstBuffer *in_dmabuf(GstBuffer *frame, gboolean split)
{
    const GstVideoMeta *meta = gst_buffer_get_video_meta(frame);
    g_autofree guint8 *bytes = NULL;
    gsize size;
    gst_buffer_extract_dup(frame, 0, gst_buffer_get_size(frame), (gpointer *) &bytes, &size);
    gst_buffer_remove_all_memory(frame);
    const guint count = split ? meta->n_planes : 1;
    for (guint i = 0; i < count; i++) {
        const gsize start = i ? meta->offset[i] : 0,
                    end = i + 1 < count ? meta->offset[i + 1] : size;
        gst_buffer_append_memory(frame, dmabuf_of(bytes + start, end - start));
    }
    return frame;
}

static gboolean map_surface(GstVideoMeta *meta, guint plane, GstMapInfo *info, gpointer *data,
                            gint *stride, GstMapFlags flags)
{
    GstMiniObject *handle = GST_MINI_OBJECT(gst_buffer_peek_memory(meta->buffer, 0));
    guint8 *pixels = gst_mini_object_get_qdata(handle, g_quark_from_static_string("surface"));
    *data = pixels + meta->offset[plane];
    *stride = meta->stride[plane];
    return TRUE;
}

static gboolean unmap_surface(GstVideoMeta *meta, guint plane, GstMapInfo *info)
{
    return TRUE;
}

GstBuffer *in_surface(GstBuffer *frame)
{
    gpointer pixels;
    gsize size;
    gst_buffer_extract_dup(frame, 0, gst_buffer_get_size(frame), &pixels, &size);
    GstMemory *handle = gst_allocator_alloc(NULL, 1, NULL);
    gst_mini_object_set_qdata(GST_MINI_OBJECT(handle), g_quark_from_static_string("surface"),
                              pixels, g_free);
    gst_buffer_replace_all_memory(frame, handle);

    GstVideoMeta *meta = gst_buffer_get_video_meta(frame);
    meta->map = map_surface;
    meta->unmap = unmap_surface;
    return frame;
}

void rig_set_dmabuf_caps(Rig *rig, gboolean drm)
{
    GstCaps *caps = gst_video_info_to_caps(&rig->info);
    gst_caps_set_features_simple(caps,
                                 gst_caps_features_from_string(GST_CAPS_FEATURE_MEMORY_DMABUF));
#if GST_CHECK_VERSION(1, 24, 0)
    g_autofree char *name = gst_video_dma_drm_fourcc_to_string(
        gst_video_dma_drm_fourcc_from_format(GST_VIDEO_INFO_FORMAT(&rig->info)), 0);
    if (drm)
        gst_caps_set_simple(caps, "format", G_TYPE_STRING, "DMA_DRM", "drm-format", G_TYPE_STRING,
                            name, NULL);
#endif
    gst_harness_set_src_caps(rig->harness, caps);
}

gboolean driver_imports(void)
{
    return g_getenv("GST_NN_TEST_IMPORT") != NULL;
}

const char *model_luma(void)
{
    const char *path = scratch_file("luma.onnx", NULL, 0);
    onnx_text_save("input image float32 1,1,?,?; Relu image out; output out", path);
    return path;
}
