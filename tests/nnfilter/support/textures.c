/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "textures.h"

GstBuffer *texture_frame(GstGLContext *context, GstVideoInfo *info, GstGLTextureTarget target)
{
    g_autoptr(GstGLMemoryAllocator) allocator = gst_gl_memory_allocator_get_default(context);
    GstGLVideoAllocationParams *params =
        gst_gl_video_allocation_params_new(context, NULL, info, 0, NULL, target, GST_GL_RGBA);
    GstBuffer *frame = gst_buffer_new();
    fail_unless(gst_gl_memory_setup_buffer(allocator, frame, params, NULL, NULL, 0));
    gst_gl_allocation_params_free((GstGLAllocationParams *) params);
    return frame;
}

GstBuffer *noise_texture(GstGLContext *context, GstVideoInfo *info, Image **image)
{
    g_autoptr(GstBuffer) noise = noise_frame(info, FALSE);
    GstBuffer *frame = texture_frame(context, info, GST_GL_TEXTURE_TARGET_2D);
    GstMapInfo map;
    fail_unless(gst_buffer_map(frame, &map, GST_MAP_WRITE));
    gst_buffer_extract(noise, 0, map.data, map.size);
    gst_buffer_unmap(frame, &map);
    *image = image_from_frame(info, noise);
    return frame;
}

void rig_set_texture_caps(Rig *rig, const char *target)
{
    GstCaps *caps = gst_video_info_to_caps(&rig->info);
    gst_caps_set_features_simple(caps,
                                 gst_caps_features_from_string(GST_CAPS_FEATURE_MEMORY_GL_MEMORY));
    gst_caps_set_simple(caps, "texture-target", G_TYPE_STRING, target, NULL);
    gst_harness_set_src_caps(rig->harness, caps);
}
