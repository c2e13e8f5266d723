/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The camera's own movement, as the shift that all objects have in common. It needs no pixels. */
#pragma once

#include "vision/box_tree.h"
#include "vision/tracking/motion.h"

/* More tracks than this add nothing to the estimate. */
#define NN_CAMERA_WITNESSES 16

/* `predicted` are those of tracks that were seen in the last two results, and `tree` holds `boxes`
 * in group 0. Writes x and y, which are 0 unless the tracks agree on them. */
void nn_camera_shift(const NnMotion *predicted, int count, const NnBoxTree *tree,
                     const NnBox *boxes, const NnScatter *scatter, double shift[2]);
