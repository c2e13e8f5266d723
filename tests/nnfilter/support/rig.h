/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A piece of pipeline in a GstHarness, with a bus, in a GL context that all tests share. */
#pragma once

#include <gst/check/gstcheck.h>
#include <gst/check/gstharness.h>
#include <gst/gl/gl.h>
#include <gst/nn/nn.h>
#include <gst/video/video.h>

#include "common/shared-context.h"
#include "common/tested-gpu.h"
#include "models.h"

#define FRAME_TIME (GST_SECOND / 25)

/* Tests that loop over back ends run with `__i__` from 0 to 1. Runs for Vulkan skip the CPU. */
#define BACKEND (__i__ % 2 ? tested_gpu() : "cpu")
#define add_test_on_backends(tcase, test) tcase_add_loop_test(tcase, test, on_vulkan(), 2)

/* Whether that back end leaves textures where they are. */
#define READS_TEXTURES (__i__ % 2 && gpu_reads_textures())

/* The first model's input is the frame as it is, and no guess is warned of. */
#define RAW_PIXELS "family=none mean=0 std=1"

typedef struct Rig {
    GstHarness *harness;
    GstBus *bus;
    GstElement *filter; /* the one named "nn" */
    GstVideoInfo info;
    guint64 frames;
} Rig;

void give_display(GstElement *element, GstGLDisplay *display);

/* From a gst-launch line. */
Rig *rig_new(const char *format, ...) G_GNUC_PRINTF(1, 2);
Rig *rig_new_for_bin(GstElement *bin);
void rig_free(Rig *rig); /* fails on an error or a warning that no one took from the bus */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, rig_free)

void rig_set_info(Rig *rig, const GstVideoInfo *info);
void rig_set_format(Rig *rig, GstVideoFormat format, int width, int height);

/* Stamps the frame, pushes it, and gives what comes out. */
GstBuffer *rig_process(Rig *rig, GstBuffer *frame);

/* The same, for a frame whose every byte is `level`. */
GstBuffer *rig_process_flat(Rig *rig, guint8 level);

/* Pushes flat frames until one has a new result of that model, and gives that frame. */
GstBuffer *rig_await_model(Rig *rig, const char *model, guint8 level);

void rig_flush(Rig *rig);
guint64 stats_count(GstElement *filter, const char *field);
gboolean rig_is_copying(Rig *rig);

/* A whole pipeline, in the shared context. */
GstElement *pipeline_new(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Plays it to its end and stops it. Gives the text of the first error, or NULL. */
char *pipeline_run(GstElement *pipeline);

/* The text of the next error or warning of that type, or NULL. Other messages are dropped. */
char *pop_text(GstBus *bus, GstMessageType type);

#define assert_contains(text, part) \
    fail_unless((text) && strstr(text, part), "'%s' lacks '%s'", GST_STR_NULL(text), part)
#define assert_near(value, expected, tolerance)                                             \
    do {                                                                                    \
        const double got_ = (value), expected_ = (expected);                                \
        fail_unless(ABS(got_ - expected_) <= (tolerance), "%s is %g, not %g", #value, got_, \
                    expected_);                                                             \
    } while (0)

GstNnTensorMeta *first_meta(GstBuffer *buffer);
double tensor_value(GstNnTensor *tensor, gsize index);
double result_of(const GstNnTensorMeta *meta, const char *name); /* its first value */

/* Each file's tests. */
void add_frame_tests(TCase *tcase);
void add_format_tests(TCase *tcase);
void add_memory_tests(TCase *tcase);
void add_geometry_tests(TCase *tcase);
void add_property_tests(TCase *tcase);
void add_meta_tests(TCase *tcase);
void add_context_tests(TCase *tcase);
void add_error_tests(TCase *tcase);
void add_device_tests(TCase *tcase);
void add_download_tests(TCase *tcase);
void add_live_tests(TCase *tcase);
void add_live_tests_for_hardware(TCase *tcase);
void add_sharing_tests(TCase *tcase);
void add_sharing_tests_for_hardware(TCase *tcase);
void add_contest_tests(TCase *tcase);
void add_cascade_tests(TCase *tcase);
void add_batch_tests(TCase *tcase);
void add_gate_tests(TCase *tcase);
void add_view_tests(TCase *tcase);
void add_seam_tests(TCase *tcase);
void add_swap_tests(TCase *tcase);
void add_change_tests(TCase *tcase);
void add_file_tests(TCase *tcase);
void add_state_tests(TCase *tcase);
void add_stress_tests(TCase *tcase);
void add_soak_tests(TCase *tcase);
