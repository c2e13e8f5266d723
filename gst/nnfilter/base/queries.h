/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What our elements ask of each other. Other elements pass the questions on. */
#pragma once

#include <gst/gst.h>
#include <stdbool.h>

/* Whether an element downstream of a source pad hides by the results. */
bool nn_ask_if_hiding(GstPad *source);
bool nn_query_is_about_hiding(GstQuery *query);

/* The labels of the second-stage detectors upstream of a sink pad, a line each; NULL if there are
 * none. A frame without objects has no sign of those models. */
char *nn_ask_for_stage_labels(GstPad *sink);

/* Each adds to that query, and leaves others as they are. The element then passes it on. `labels`
 * may be NULL; a decoder's take the place of those of the stages before it. */
void nn_query_add_stage(GstQuery *query, const char *labels);
void nn_query_add_decoder(GstQuery *query, const char *labels);

/* The max-lost-time of the nearest nntrack upstream of a sink pad. False if there is none, and the
 * time then is nntrack's default. */
#define NN_DEFAULT_MAX_LOST_TIME (2 * GST_SECOND)
bool nn_ask_for_max_lost_time(GstPad *sink, GstClockTime *time);

/* False for any other query. */
bool nn_query_answer_max_lost_time(GstQuery *query, GstClockTime time);
