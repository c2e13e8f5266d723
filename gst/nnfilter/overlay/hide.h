/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The modes that hide. Where it is not known that a place is safe to show, it is hidden. */
#pragma once

#include "scene.h"

/* What earlier frames of the stream had. It starts as zeros. */
typedef struct NnHider {
    int width, height;
    NnPlaces *places;
    GArray *trails; /* of NnTrail, one for each of a frame's masks */
} NnHider;

/* With `blind`, all is hidden. */
void nn_hide(NnHider *hider, const NnScene *scene, bool blind);

void nn_hider_clear(NnHider *hider);
