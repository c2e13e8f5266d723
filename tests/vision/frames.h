/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames with hand-made tensor metas, as nnfilter would attach them. */
#pragma once

#include <gst/check/gstharness.h>
#include <gst/nn/nn.h>
#include <gst/video/video.h>

#define FRAME_WIDTH 200
#define FRAME_HEIGHT 100

/* `settings` are the fields of its description, beside its one output "y". */
GstNnModelInfo *model_new(const char *settings);

/* The `number`-th frame at 10 a second. It has no memory, so nothing can map it. */
GstBuffer *frame_new(int number);

/* Attaches a [1, rows, columns] output of a 100x100 input, in which the frame is letterboxed. */
GstNnTensorMeta *add_run(GstBuffer *frame, GstNnModelInfo *model, int rows, int columns,
                         const float *values);

/* Makes the run one on an object, which fills the input. */
void aim_at(GstNnTensorMeta *meta, int parent, GstNnBox box);

GstHarness *harness_new(const char *description);
/* The text of the next message of that type, or NULL. */
char *pop_text(GstHarness *harness, GstMessageType type);
void harness_free(GstHarness *harness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstHarness, harness_free)

GstNnObject *object_at(GstBuffer *frame, guint index);
void assert_box(GstNnBox box, float x, float y, float width, float height);
