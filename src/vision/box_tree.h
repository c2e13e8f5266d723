/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the boxes that overlap one by some share, among many of any sizes. */
#pragma once

#include "vision/box.h"

typedef struct NnBoxTree NnBoxTree;

/* For up to `capacity` boxes, which may reach out of the picture. */
NnBoxTree *nn_box_tree_new(int capacity, float width, float height);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnBoxTree, g_free)

void nn_box_tree_add(NnBoxTree *tree, NnBox box, int group, int id);

/* Writes the ids of up to `most` of the group's boxes whose overlap with `box` is over `iou`, and
 * gives how many. */
int nn_box_tree_find(const NnBoxTree *tree, NnBox box, int group, float iou, int *ids, int most);
