/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Each form's reader fills a list of strings by class, in which a gap is NULL. */
#pragma once

#include "engine/error.h"
#include "vision/labels/labels.h"

/* The keys under which JSON and YAML files keep their labels, the likeliest first. */
#define NN_LABEL_KEYS "id2label|names|labels|classes|class_names|label_names|label_list|categories"

/* Fails if `number` is no class number, or has a label already. */
bool nn_labels_put(GPtrArray *labels, const char *number, const char *label, GError **error);
char **nn_labels_finish(GPtrArray *labels, GError **error);

bool nn_is_number(const char *text);
bool nn_matches(const char *pattern, const char *text);

/* Both libraries recurse, or slow down, with the depth of brackets. */
bool nn_check_nesting(const char *text, GError **error);

bool nn_labels_read_lines(GPtrArray *labels, char **lines, GError **error);
bool nn_labels_read_json(GPtrArray *labels, JsonNode *node, GError **error);
bool nn_labels_read_yaml(GPtrArray *labels, const char *text, GError **error);
bool nn_labels_read_label_map(GPtrArray *labels, const char *text, GError **error);
