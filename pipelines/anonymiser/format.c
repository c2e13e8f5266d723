/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "format.h"

static const char *const vp8[] = {
    "video/x-raw,format=I420 ! vp8enc deadline=1 cpu-used=4 max-quantizer=12 threads=4", NULL};
static const char *const h264[] = {
    "video/x-raw,format=I420 ! x264enc pass=qual quantizer=19 bitrate=200000 speed-preset=veryfast "
    "! h264parse",
    "video/x-raw,format=I420 ! openh264enc qp-min=18 qp-max=22 ! h264parse", NULL};
static const char *const vorbis[] = {"vorbisenc quality=0.8", NULL};
static const char *const flac[] = {"flacenc padding=0 seekpoints=0", NULL};
static const char *const aac[] = {"avenc_aac bitrate=192000", "voaacenc bitrate=192000", NULL};
static const char *const png[] = {"pngenc", NULL};

/* jpegenc would take YUV of any range and matrix for JPEG's own. */
static const char *const jpeg[] = {"video/x-raw,format=RGB ! jpegenc quality=95", NULL};

static const Format formats[] = {
    {".webm", "webmmux", vp8, vorbis},
    {".mkv", "matroskamux", vp8, flac},
    {".mp4", "mp4mux", h264, aac, .even = true},
    {".mov", "qtmux", h264, aac, .even = true},
    {".jpg", .video = jpeg},
    {".jpeg", .video = jpeg},
    {".png", .video = png},
};

const Format *format_of(const char *path, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_str_has_suffix(lower, formats[i].suffix))
            return &formats[i];
    }
    (void) fail(
        error, "cannot write %s: the name must end in .webm, .mkv, .mp4, .mov, .jpg or .png", path);
    return NULL;
}

const char *format_choose(const char *const *lines, GError **error)
{
    g_autoptr(GError) missing = NULL;
    for (; *lines; lines++) {
        g_autofree char *line = g_strconcat("identity ! ", *lines, NULL);
        g_autoptr(GstElement) trial = gst_parse_launch_full(line, NULL, GST_PARSE_FLAG_FATAL_ERRORS,
                                                            missing ? NULL : &missing);
        if (trial)
            return *lines;
    }
    (void) fail(error,
                "there is no encoder for this kind of file (%s). Install GStreamer's plugins for "
                "it, or write .webm",
                missing ? missing->message : "");
    return NULL;
}

/* The headers of FLAC and Speex hold tags, and so perhaps a location. */
bool format_can_copy(const Format *format, const GstCaps *caps)
{
    if (program_caps_are(caps, "audio/x-flac") || program_caps_are(caps, "audio/x-speex"))
        return false;
    g_autoptr(GstElementFactory) muxer = gst_element_factory_find(format->muxer);
    return muxer && gst_element_factory_can_sink_all_caps(muxer, caps);
}
