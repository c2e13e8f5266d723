/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sends one frame with made-up results through nnoverlay, and gives what came out as RGBA. */
#pragma once

#include <gst/check/gstharness.h>
#include <gst/nn/nn.h>
#include <gst/video/video.h>
#include <stdbool.h>

#define FIRST_COLOR 0x3ddc97
#define GREY 0x808080

typedef void (*AttachFunc)(GstBuffer *buffer, int width, int height);

typedef struct Setup {
    const char *format; /* RGBA if NULL */
    bool gl;
    const char *properties;
    int width, height; /* 161x121 if 0 */
    guint32 flat;      /* the frame's colour; 0 gives a fine pattern */
    AttachFunc attach;
} Setup;

typedef struct Shot {
    int width, height;
    guint8 pixels[];
} Shot;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shot, g_free)

Shot *shoot(Setup setup);

const guint8 *pixel_at(const Shot *shot, int x, int y);

/* The largest difference of any channel in a rectangle. */
int difference(const Shot *a, const Shot *b, int x, int y, int width, int height);

/* The largest difference between neighbours in a rectangle. */
int detail(const Shot *shot, int x, int y, int width, int height);

GstNnObject *add_object(GstNnResultsMeta *results, const char *label, int class_id, GstNnBox box);

/* 16x16 values over `box`: `value` in the left half, and 0 in the right. */
GstNnMask *add_half_mask(GstNnDetails *details, GstNnMaskKind kind, GstNnBox box, guint8 value);
