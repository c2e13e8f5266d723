/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "traffic.h"

#include <gst/allocators/gstdmabuf.h>
#include <gst/base/gstbasetransform.h>

#include "../frames/caps.h"
#include "../frames/textures.h"

/* None for caps that promise DMA-bufs, which need not be mappable. */
static NnTraffic traffic_of(GstPad *pad)
{
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    GstVideoInfo info;
    if (!caps || nn_caps_are_dmabuf(caps, 0) || !nn_video_info_from_caps(&info, caps))
        return (NnTraffic){0};
    const int rows = (int) (info.size / 4 / MAX(info.width, 1));
    return (NnTraffic){info.width, CLAMP(rows, 1, info.height), nn_caps_are_gl(caps, 0)};
}

bool nn_traffic_is_from_gpu(GstBuffer *frame)
{
    return gst_buffer_n_memory(frame) &&
           (nn_texture_of(frame, 0) || gst_is_dmabuf_memory(gst_buffer_peek_memory(frame, 0)));
}

void nn_traffic_find(NnWorkload *workload, GstElement *element, GstBuffer *frame,
                     GstGLContext *context, bool makes_pictures)
{
    /* Another context may have no thread to download on. */
    const GstGLMemory *texture = nn_texture_of(frame, 0);
    if (!gst_buffer_n_memory(frame) || (texture && texture->mem.context != context))
        return;
    workload->frames = traffic_of(GST_BASE_TRANSFORM_SINK_PAD(element));
    /* A GPU reads a device's memory in place, and the CPU about as slowly as it downloads. */
    workload->frames.on_gpu = nn_traffic_is_from_gpu(frame);
    if (makes_pictures)
        workload->pictures = traffic_of(GST_BASE_TRANSFORM_SRC_PAD(element));
}
