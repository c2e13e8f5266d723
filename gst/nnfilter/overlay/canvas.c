/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "canvas.h"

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
    const int alpha = nn_alpha_channel(&canvas->info);
    if (!canvas->painter || alpha != canvas->alpha ||
        memcmp(&canvas->format, &job->frame->format, sizeof canvas->format) != 0) {
        g_clear_pointer(&canvas->painter, nn_gl_painter_free);
        canvas->format = job->frame->format;
        canvas->alpha = alpha;
        canvas->painter = nn_gl_painter_new(context, &canvas->format, alpha, error);
    }
    return canvas->painter &&
           nn_gl_paint(canvas->painter, job->drawing, job->frame, &job->visible, texture, error);
}

/* Narrows a frame in system memory to a part, whose corner moves to the nearest chroma sample. */
static void narrow(NnFrame *frame, GstVideoFrame *video, NnRect part)
{
    const NnComponent *chroma = &frame->format.components[1];
    const int x = part.x >> chroma->x_shift << chroma->x_shift;
    const int y = part.y >> chroma->y_shift << chroma->y_shift;
    bool moved[NN_MAX_PLANES] = {false};
    for (int i = 0; i < 3; i++) {
        const NnComponent *c = &frame->format.components[i];
        NnPlane *plane = &frame->planes[c->plane];
        if (!moved[c->plane])
            plane->data += (y >> c->y_shift) * plane->stride + (size_t) (x >> c->x_shift) * c->step;
        moved[c->plane] = true;
        video->data[c->plane] = (void *) plane->data;
    }
    frame->width = video->info.width = part.width;
    frame->height = video->info.height = part.height;
}

static void copy_frame(GstVideoFrame *to, const GstVideoFrame *from)
{
    gst_video_frame_copy(to, from);

    /* At an odd width, that leaves out the last V of each row of packed YUV. */
    if (!GST_VIDEO_INFO_IS_YUV(&to->info) || GST_VIDEO_FRAME_N_PLANES(to) > 1)
        return;
    const int last = (GST_VIDEO_FRAME_COMP_WIDTH(to, GST_VIDEO_COMP_V) - 1) *
                     GST_VIDEO_FRAME_COMP_PSTRIDE(to, GST_VIDEO_COMP_V);
    guint8 *out = GST_VIDEO_FRAME_COMP_DATA(to, GST_VIDEO_COMP_V);
    const guint8 *in = GST_VIDEO_FRAME_COMP_DATA(from, GST_VIDEO_COMP_V);
    for (size_t y = 0; y < (size_t) to->info.height; y++)
        out[y * to->info.stride[0] + last] = in[y * from->info.stride[0] + last];
}

static bool paint_in_memory(const NnCanvas *canvas, const NnDrawing *drawing,
                            const NnMappedFrame *in, NnRect visible, GstBuffer *out, GError **error)
{
    NnFrame frame = in->frame;
    GstVideoFrame source = in->video, target;
    narrow(&frame, &source, visible);
    if (!gst_video_frame_map(&target, &canvas->info, out, GST_MAP_READWRITE))
        return nn_fail(error, NN_ERROR_DEVICE, "cannot map the output buffer");
    copy_frame(&target, &source);

    NnFrame copy = frame;
    for (guint i = 0; i < GST_VIDEO_FRAME_N_PLANES(&target); i++)
        copy.planes[i] = (NnPlane){.data = target.data[i], .stride = target.info.stride[i]};
    nn_host_paint(drawing, &frame, &copy);
    gst_video_frame_unmap(&target);
    return true;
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
    return nn_render_to_buffer(canvas->context, out, render,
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
