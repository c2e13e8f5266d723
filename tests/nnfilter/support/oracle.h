/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Colour conversion and resizing as textbooks give them, sharing no code with the product. */
#pragma once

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

/* Seeded noise in every byte. With `padded`, there is more of it after each row and plane. */
GstBuffer *noise_frame(const GstVideoInfo *info, gboolean padded);

Image *image_from_frame(const GstVideoInfo *info, GstBuffer *frame);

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
