/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An nnlog to push frames through, in an empty working folder. */
#pragma once

#include <glib/gstdio.h>
#include <gst/check/gstharness.h>
#include <gst/nn/nn.h>
#include <stdbool.h>

void init_tests(int *argc, char ***argv);
void add_test(const char *name, GTestFunc test);

/* It is playing, unless it could not start. */
GstHarness *log_new(const char *properties, ...) G_GNUC_PRINTF(1, 2);
void log_free(GstHarness *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstHarness, log_free)

void log_stop(GstHarness *log);
bool log_start(GstHarness *log);

/* Pushes a frame whose PTS and one tensor are `mark`. */
GstFlowReturn log_try(GstHarness *log, guint8 mark);
#define log_push(log, mark) g_assert_cmpint(log_try(log, mark), ==, GST_FLOW_OK)

/* Takes the next error from the element's bus. */
void assert_error_says(GstElement *element, const char *words);

char *read_text(const char *path);
void write_text(const char *path, const char *text);

/* A log in short, as "0:7 1:8": each line's frame and PTS, or the line itself if it is no JSON. */
char *summarise(const char *text);
void assert_log(const char *path, const char *summary);

/* The names in a folder, sorted, with spaces between. */
void assert_listing(const char *folder, const char *names);
