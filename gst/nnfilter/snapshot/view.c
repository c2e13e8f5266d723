/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "view.h"

#include <math.h>

#include "../base/direction.h"
#include "gst/nn/private.h"

#define MARGIN 0.15f /* on each side of a box, as a share of its size */
#define LEAST_SIDE 16
#define LONGEST_SIDE 1024.0 /* of an object's view */
#define CUT_MERIT 0.3

void nn_viewfinder_clear(NnViewfinder *finder)
{
    nn_mapped_frame_clear(&finder->mapped);
    g_clear_pointer(&finder->whole, gst_sample_unref);
}

static GstStructure *describe(const NnViewfinder *finder)
{
    int direction = GST_VIDEO_ORIENTATION_IDENTITY;
    while (nn_turn_of_direction(direction) != finder->turn)
        direction++;
    return gst_structure_new("view", "direction", G_TYPE_INT, direction, NULL);
}

/* Copies `part` of the buffer to a picture of that format, `scale` times as large. */
static GstSample *take(const NnViewfinder *finder, NnRect part, GstVideoFormat format, double scale,
                       GError **error)
{
    const GstVideoFrame *from = &finder->mapped.video;
    GstVideoInfo info;
    gst_video_info_set_format(&info, format, MAX(lround(part.width * scale), 1),
                              MAX(lround(part.height * scale), 1));
    info.par_n = from->info.par_n;
    info.par_d = from->info.par_d;
    if (format == from->info.finfo->format) {
        info.colorimetry = from->info.colorimetry;
        info.chroma_site = from->info.chroma_site;
    }

    GstVideoInfo source = from->info;
    source.interlace_mode = info.interlace_mode;
    info.fps_n = source.fps_n;
    info.fps_d = source.fps_d;
    GstVideoConverter *converter = gst_video_converter_new(
        &source, &info,
        gst_structure_new("options", GST_VIDEO_CONVERTER_OPT_SRC_X, G_TYPE_INT, part.x,
                          GST_VIDEO_CONVERTER_OPT_SRC_Y, G_TYPE_INT, part.y,
                          GST_VIDEO_CONVERTER_OPT_SRC_WIDTH, G_TYPE_INT, part.width,
                          GST_VIDEO_CONVERTER_OPT_SRC_HEIGHT, G_TYPE_INT, part.height, NULL));
    g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(NULL, info.size, NULL);
    GstVideoFrame to;
    const bool ready = converter && gst_video_frame_map(&to, &info, buffer, GST_MAP_WRITE);
    if (ready) {
        gst_video_converter_frame(converter, from, &to);
        gst_video_frame_unmap(&to);
    }
    g_clear_pointer(&converter, gst_video_converter_free);
    if (!ready) {
        g_set_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED,
                    "the frame cannot be converted; put videoconvert in front");
        return NULL;
    }
    g_autoptr(GstCaps) caps = gst_video_info_to_caps(&info);
    return gst_sample_new(buffer, caps, NULL, describe(finder));
}

static bool map(NnViewfinder *finder, GError **error)
{
    return finder->mapped.video.buffer ||
           nn_mapped_frame_map(&finder->mapped, finder->info, finder->buffer, NULL, error);
}

GstSample *nn_view_of_frame(NnViewfinder *finder, GError **error)
{
    if (!finder->whole && map(finder, error))
        finder->whole = take(finder, nn_picture_of(finder->info, finder->buffer).frame,
                             finder->mapped.video.info.finfo->format, 1, error);
    return finder->whole ? gst_sample_ref(finder->whole) : NULL;
}

/* It starts on a chroma sample. */
static void span(float from, float to, int size, int *start, int *length)
{
    const float margin = fmaxf(MARGIN * (to - from), (LEAST_SIDE - (to - from)) / 2);
    *start = (int) fmaxf(fminf(from - margin, (float) size - LEAST_SIDE), 0) & ~3;
    *length = (int) fminf(fmaxf(ceilf(to + margin) - (float) *start, LEAST_SIDE),
                          (float) (size - *start));
}

GstSample *nn_view_of_object(NnViewfinder *finder, const GstNnResultsMeta *results,
                             const GstNnObject *object, GError **error)
{
    const NnRect frame = nn_picture_of(finder->info, finder->buffer).frame;
    const NnBox box =
        nn_box_scale(gst_nn_box_corners(&object->box), (float) frame.width / (float) results->width,
                     (float) frame.height / (float) results->height);
    NnRect part;
    span(box.x1, box.x2, frame.width, &part.x, &part.width);
    span(box.y1, box.y2, frame.height, &part.y, &part.height);
    part.x += frame.x;
    part.y += frame.y;
    const double scale = fmin(LONGEST_SIDE / MAX(part.width, part.height), 1);
    return map(finder, error) ? take(finder, part, GST_VIDEO_FORMAT_RGBx, scale, error) : NULL;
}

double nn_view_merit(const GstNnResultsMeta *results, const GstNnObject *object)
{
    const NnBox box = gst_nn_box_corners(&object->box);
    const bool cut = box.x1 < 1 || box.y1 < 1 || box.x2 > (float) results->width - 1 ||
                     box.y2 > (float) results->height - 1;
    return object->score * sqrt(sqrt((double) nn_box_area(box))) * (cut ? CUT_MERIT : 1);
}

gsize nn_view_size(GstSample *view)
{
    return gst_buffer_get_size(gst_sample_get_buffer(view));
}

static GstSample *run_encoder(GstElement *pipeline, GstSample *view, GError **error)
{
    g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    GstFlowReturn flow;
    gst_element_set_state(pipeline, GST_STATE_PLAYING);
    g_signal_emit_by_name(source, "push-sample", view, &flow);
    g_signal_emit_by_name(source, "end-of-stream", &flow);
    g_autoptr(GstMessage) message = gst_bus_timed_pop_filtered(
        GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);

    GstSample *jpeg = NULL;
    g_object_get(sink, "last-sample", &jpeg, NULL);
    if (!jpeg && GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
        gst_message_parse_error(message, error, NULL);
    else if (!jpeg)
        g_set_error(error, NN_ERROR, NN_ERROR_UNSUPPORTED, "jpegenc gave no picture");
    gst_element_set_state(pipeline, GST_STATE_NULL);
    return jpeg;
}

/* jpegenc would take YUV of any range and matrix for JPEG's own, so it gets RGB. */
GstSample *nn_view_encode(GstSample *view, GError **error)
{
    int direction;
    gst_structure_get_int(gst_sample_get_info(view), "direction", &direction);
    g_autofree char *text =
        g_strdup_printf("appsrc name=source format=time ! videoconvert ! videoscale ! "
                        "video/x-raw,format=RGBx,pixel-aspect-ratio=1/1 "
                        "! videoflip video-direction=%d ! jpegenc quality=90 ! fakesink name=sink",
                        direction);
    g_autoptr(GstElement) pipeline =
        gst_parse_launch_full(text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
    return pipeline ? run_encoder(pipeline, view, error) : NULL;
}
