/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds the boxes that overlap one by some share, among many of any sizes. */
#pragma once

#include "engine/box.h"

typedef struct NnBoxTree NnBoxTree;

/* It lives in the caller's memory, of this size. Boxes may reach out of the picture. */
size_t nn_box_tree_size(int capacity);
NnBoxTree *nn_box_tree_init(void *memory, float width, float height);

void nn_box_tree_add(NnBoxTree *tree, NnBox box, int group, int id);

/* Writes the ids of up to `most` of the group's boxes whose overlap with `box` is over `iou`, and
 * gives how many. */
int nn_box_tree_find(const NnBoxTree *tree, NnBox box, int group, float iou, int *ids, int most);
