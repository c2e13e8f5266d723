/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shot.h"

static GstPadProbeReturn attach(GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
    const Setup *setup = data;
    info->data = gst_buffer_make_writable(info->data);
    if (setup->attach)
        setup->attach(info->data, setup->width, setup->height);
    return GST_PAD_PROBE_OK;
}

/* A checkerboard of brightness over a gradient of colour. */
static GstBuffer *make_frame(const Setup *setup)
{
    const size_t size = (size_t) setup->width * setup->height * 4;
    guint8 *data = g_malloc(size), *pixel = data;
    for (int y = 0; y < setup->height; y++) {
        for (int x = 0; x < setup->width; x++, pixel += 4) {
            const int level = (x / 2 + y / 2) % 2 ? 150 : 30;
            pixel[0] = level + 80 * x / setup->width;
            pixel[1] = level;
            pixel[2] = level + 80 * y / setup->height;
            if (setup->flat)
                GST_WRITE_UINT24_BE(pixel, setup->flat);
            pixel[3] = 200;
        }
    }
    return gst_buffer_new_wrapped(data, size);
}

Shot *shoot(Setup setup)
{
    setup.width = setup.width ? setup.width : 161;
    setup.height = setup.height ? setup.height : 121;
    g_autofree char *line = g_strdup_printf(
        "videoconvert ! video/x-raw,format=%s ! %s ! nnoverlay name=overlay %s ! %s ! videoconvert "
        "! capsfilter caps=video/x-raw,format=RGBA",
        setup.format ? setup.format : "RGBA",
        setup.gl ? "glupload ! video/x-raw(memory:GLMemory)" : "identity",
        setup.properties ? setup.properties : "",
        setup.gl ? "video/x-raw(memory:GLMemory) ! gldownload" : "identity");
    g_autofree char *caps = g_strdup_printf(
        "video/x-raw,format=RGBA,width=%d,height=%d,framerate=30/1", setup.width, setup.height);

    GstHarness *harness = gst_harness_new_parse(line);
    gst_harness_add_probe(harness, "nnoverlay", "sink", GST_PAD_PROBE_TYPE_BUFFER, attach, &setup,
                          NULL);
    gst_harness_set_src_caps_str(harness, caps);
    g_assert_cmpint(gst_harness_push(harness, make_frame(&setup)), ==, GST_FLOW_OK);

    GstBuffer *out = gst_harness_pull(harness);
    const size_t size = (size_t) setup.width * setup.height * 4;
    Shot *shot = g_malloc(sizeof *shot + size);
    *shot = (Shot){setup.width, setup.height};
    g_assert_cmpuint(gst_buffer_extract(out, 0, shot->pixels, size), ==, size);
    gst_buffer_unref(out);
    gst_harness_teardown(harness);
    return shot;
}

const guint8 *pixel_at(const Shot *shot, int x, int y)
{
    return shot->pixels + ((size_t) y * shot->width + x) * 4;
}

static int distance(const guint8 *a, const guint8 *b)
{
    int largest = 0;
    for (int c = 0; c < 4; c++)
        largest = MAX(largest, ABS(a[c] - b[c]));
    return largest;
}

int difference(const Shot *a, const Shot *b, int x, int y, int width, int height)
{
    int largest = 0;
    for (int j = y; j < y + height; j++) {
        for (int i = x; i < x + width; i++)
            largest = MAX(largest, distance(pixel_at(a, i, j), pixel_at(b, i, j)));
    }
    return largest;
}

int detail(const Shot *shot, int x, int y, int width, int height)
{
    int largest = 0;
    for (int j = y; j < y + height; j++) {
        for (int i = x; i + 1 < x + width; i++)
            largest = MAX(largest, distance(pixel_at(shot, i, j), pixel_at(shot, i + 1, j)));
    }
    return largest;
}

GstNnObject *add_object(GstNnResultsMeta *results, const char *label, int class_id, GstNnBox box)
{
    GstNnObject *object = gst_nn_object_new(label, class_id, 0.85f, &box);
    object->id = (int) results->objects->len;
    g_ptr_array_add(results->objects, object);
    return object;
}

GstNnMask *add_half_mask(GstNnDetails *details, GstNnMaskKind kind, GstNnBox box, guint8 value)
{
    guint8 values[16 * 16];
    for (size_t i = 0; i < sizeof values; i++)
        values[i] = i % 16 < 8 ? value : 0;
    g_autoptr(GBytes) data = g_bytes_new(values, sizeof values);
    GstNnMask *mask = gst_nn_mask_new(kind, &box, 16, 16, data);
    if (kind == GST_NN_MASK_CLASSES) {
        g_ptr_array_add(mask->classes, gst_nn_class_new("background", 0, 0.5f));
        g_ptr_array_add(mask->classes, gst_nn_class_new("cat", value, 0.5f));
    }
    g_ptr_array_add(details->masks, mask);
    return mask;
}
