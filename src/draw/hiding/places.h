/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where objects may be by now. A box grows with its age, by how far its object can have come, and
 * stays for a while after the detector has lost it. */
#pragma once

#include "draw/hiding/surprise.h"
#include "engine/box.h"

typedef struct NnPlaces NnPlaces;

/* A box on the present frame. */
typedef struct NnSeen {
    NnBox box;  /* finite, with an area */
    double age; /* since a model found it */
} NnSeen;

typedef struct NnWhereabouts {
    NnBox seen;     /* as it last was; it gives the object's size */
    NnBox possible; /* holds all of the object */
    NnBox certain;  /* what the object surely still covers; it may have no area */
} NnWhereabouts;

NnPlaces *nn_places_new(void);
void nn_places_free(NnPlaces *places);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NnPlaces, nn_places_free)

/* Gives an NnWhereabouts for each of `seen`, and after those for each object that was lost. */
GArray *nn_places_update(NnPlaces *places, const NnMoment *moment, const NnSeen *seen, int count);

/* The frame's size has changed by these factors. */
void nn_places_scale(NnPlaces *places, float x, float y);
