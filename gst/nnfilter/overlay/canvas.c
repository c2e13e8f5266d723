/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "canvas.h"

#include "../frames/format.h"
#include "../frames/memory.h"
#include "../frames/palette.h"
#include "draw/host.h"

typedef struct GlJob {
    NnCanvas *canvas;
    const NnDrawing *drawing;
    const NnFrame *frame;
    NnRect visible;
} GlJob;

static bool render(GstGLContext *context, unsigned texture, void *data, GError **error)
{
    const GlJob *job = data;
    NnCanvas *canvas = job->canvas;
    if (!canvas->painter ||
        memcmp(&canvas->format, &job->frame->format, sizeof canvas->format) != 0) {
        g_clear_pointer(&canvas->painter, nn_gl_painter_free);
        canvas->format = job->frame->format;
        canvas->painter = nn_gl_painter_new(context, &canvas->format, error);
    }
    return canvas->painter &&
           nn_gl_paint(canvas->painter, job->drawing, job->frame, &job->visible, texture, error);
}

/* Narrows a frame in system memory to a part, whose corner moves to the nearest chroma sample. */
static NnFrame narrow(const NnFrame *whole, NnRect part)
{
    const NnComponent *chroma = &whole->format.components[1];
    const int x = part.x >> chroma->x_shift << chroma->x_shift;
    const int y = part.y >> chroma->y_shift << chroma->y_shift;
    NnFrame frame = *whole;
    for (int i = 0; i < nn_component_count(&frame.format); i++) {
        const NnComponent *c = &frame.format.components[i];
        frame.planes[c->plane].data = nn_frame_row(whole, c, y >> c->y_shift) +
                                      (size_t) (x >> c->x_shift) * c->step - c->offset;
    }
    frame.width = part.width;
    frame.height = part.height;
    return frame;
}

/* `target` has the frame's format and size. */
static void copy_and_paint(const NnDrawing *drawing, const NnFrame *frame, GstVideoFrame *target)
{
    NnFrame copy = *frame;
    for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(target); i++) {
        const NnPlaneExtent extent = nn_plane_extent(&target->info, i);
        const size_t stride = target->info.stride[i];
        uint8_t *data = target->data[i];
        for (size_t y = 0; y < extent.rows; y++)
            memcpy(data + y * stride, frame->planes[i].data + y * frame->planes[i].stride,
                   extent.bytes);
        copy.planes[i] = (NnPlane){.data = data, .stride = stride};
    }
    nn_host_paint(drawing, frame, &copy);
}

static bool paint_unpacked(const NnDrawing *drawing, const NnMappedFrame *in, NnRect visible,
                           GstVideoFrame *target, GError **error)
{
    const NnFrame frame = narrow(&in->frame, visible);
    g_auto(GstVideoFrame) painted = {0};
    if (!nn_video_new_unpacked(&painted, &target->info, error))
        return false;
    copy_and_paint(drawing, &frame, &painted);
    if (!GST_VIDEO_FORMAT_INFO_HAS_PALETTE(target->info.finfo))
        return nn_video_convert(&painted, target, error);
    nn_palette_pack(&painted, &in->packed, visible, target);
    return true;
}

static bool paint_in_memory(const NnCanvas *canvas, const NnDrawing *drawing,
                            const NnMappedFrame *in, NnRect visible, GstBuffer *out, GError **error)
{
    g_auto(GstVideoFrame) target = {0};
    if (!gst_video_frame_map(&target, &canvas->info, out, GST_MAP_READWRITE))
        return nn_fail(error, NN_ERROR_DEVICE, "cannot map the output buffer");
    if (in->packed.buffer)
        return paint_unpacked(drawing, in, visible, &target, error);

    const NnFrame frame = narrow(&in->frame, visible);
    copy_and_paint(drawing, &frame, &target);
    return true;
}

bool nn_canvas_set_caps(NnCanvas *canvas, NnGlShare *gl, GstCaps *in, GstCaps *out, GError **error)
{
    if (!nn_video_info_from_caps(&canvas->info, in))
        return nn_fail(error, NN_ERROR_INPUT, "the caps do not describe a frame");
    if (!nn_caps_are_gl(in, 0) && !nn_caps_are_gl(out, 0)) {
        nn_canvas_release(canvas);
        return true;
    }
    if (!canvas->context)
        canvas->context = nn_gl_share_get_context(gl, NULL, error);
    return canvas->context;
}

bool nn_canvas_paint(NnCanvas *canvas, const NnDrawing *drawing, GstBuffer *in, GstBuffer *out,
                     GError **error)
{
    g_auto(NnMappedFrame) mapped = {0};
    if (!nn_mapped_frame_map(&mapped, &canvas->info, in, canvas->context, error))
        return false;

    const NnRect visible = nn_picture_of(&canvas->info, in).frame;
    if (!canvas->context)
        return paint_in_memory(canvas, drawing, &mapped, visible, out, error);
    return nn_render_to_plane(canvas->context, out, 0, render,
                              &(GlJob){canvas, drawing, &mapped.frame, visible}, error);
}

static void free_painter(GstGLContext *context, gpointer painter)
{
    nn_gl_painter_free(painter);
}

void nn_canvas_release(NnCanvas *canvas)
{
    if (canvas->painter)
        gst_gl_context_thread_add(canvas->context, free_painter, g_steal_pointer(&canvas->painter));
    gst_clear_object(&canvas->context);
}
