/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The patches of a map that are over a threshold, each as the smallest rectangle that holds it. */
#pragma once

#include "vision/families/decoder.h"

/* The box joins the centres of the outermost cells, and is turned about its centre by `angle`. The
 * mean is of the blob's own cells, so a bent line scores as well as a straight one. */
typedef void (*NnBlobFunc)(NnDecoder *decoder, NnBox box, float angle, float mean);

/* `cells` are those of the map to look at. Cells that touch at a corner belong together. */
void nn_find_blobs(NnDecoder *decoder, const float *map, int width, NnCells cells, float threshold,
                   NnBlobFunc found);
