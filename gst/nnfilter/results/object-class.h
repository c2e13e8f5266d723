/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The `object-class` property: labels in any letter case, or class numbers. */
#pragma once

#include <gst/nn/nn.h>
#include <stdbool.h>

typedef struct NnObjectClass NnObjectClass;

/* NULL, which the functions below take for every class, if the text names none. */
NnObjectClass *nn_object_class_new(const char *text);
/* The same, where a name may have its own threshold, as in "person:0.4". */
NnObjectClass *nn_object_class_new_with_thresholds(const char *text);
void nn_object_class_free(NnObjectClass *self);

/* `label` may be NULL, and `class_id` -1. */
bool nn_object_class_has(const NnObjectClass *self, const char *label, int class_id);

/* As NnSieve has them. */
float nn_object_class_threshold(const NnObjectClass *self, const char *label, int class_id);
float nn_object_class_least_threshold(const NnObjectClass *self);

/* Fails, as nn_object_class_check() does, if it names a class that is in none of these lists. */
bool nn_object_class_check_among(NnObjectClass *self, GPtrArray *lists, GError **error);

/* Whether it has one of a tensor meta's `classes`. */
bool nn_object_class_meets(const NnObjectClass *self, const GPtrArray *classes);

/* Fails, with a list of the labels, if the frame at that sink pad shows that it names a class which
 * no model has. Such a slip would otherwise pass for "nothing found". */
bool nn_object_class_check(NnObjectClass *self, GstPad *sink, GstBuffer *frame, GError **error);
