/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Colour conversion and resizing as textbooks give them, sharing no code with the product. */
#pragma once

#include <gst/check/gstharness.h>
#include <gst/nn/nn.h>
#include <gst/video/video.h>

typedef struct Box {
    int x, y, width, height;
} Box;

/* RGB from 0 to 255. */
typedef struct Image {
    int width, height;
    double (*pixels)[3];
} Image;

void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

/* Seeded noise in every byte. With `padded`, there is more of it after each row and plane, unless
 * the format is in tiles or in groups of pixels. */
GstBuffer *noise_frame(const GstVideoInfo *info, gboolean padded);

Image *image_from_frame(const GstVideoInfo *info, GstBuffer *frame);
GstBuffer *frame_from_image(const GstVideoInfo *info, const Image *image, gboolean padded);

/* Colourful and smooth, so that any format of 8 bits holds it. Up to 128 pixels a side. */
Image *image_gradient(int width, int height);
Image *image_noise(int width, int height);

/* What the model saw, under attach-input. */
Image *image_from_input(const GstNnTensorMeta *meta);

/* A frame that has come out of the harness. */
Image *image_from_output(GstHarness *harness, GstBuffer *frame);

/* The mean difference in levels, in a part or else everywhere. */
double image_distance(const Image *a, const Image *b, const Box *part);

#define assert_alike(name, a, b, part, levels)                                                   \
    fail_unless(image_distance(a, b, part) <= (levels), "%s: %s is %g levels from %s", name, #a, \
                image_distance(a, b, part), #b)

/* A picture of the given size in which `source` is scaled onto `target`, amid 0xRRGGBB. */
typedef struct Resize {
    int width, height;
    Box source, target;
    unsigned pad;
    gboolean area;
} Resize;

Image *image_resize(const Image *image, Resize resize);

/* The meta's last tensor must be that picture, as [1,3,height,width] from 0 to 255. */
void assert_input_is(const GstNnTensorMeta *meta, const Image *image, Resize resize);
