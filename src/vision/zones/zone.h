/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A named polygon or line, and where points lie in relation to it. */
#pragma once

#include <stdint.h>

#include "engine/box.h"
#include "engine/error.h"

/* Pixels along the frame's edge. A box that the edge cuts has its anchor moved in by this much, and
 * a zone's side that lies in there is no way in or out. */
#define NN_ZONE_RIM 1.5

typedef struct NnSpot {
    double x, y;
} NnSpot;

typedef struct NnZone {
    char *name;
    bool is_line;
    GArray *points; /* of NnSpot */
    uint64_t entries, exits;
} NnZone;

/* Reads lists such as "door:10,20,200,20,200,300;till:...", which may be NULL. Gives the polygons
 * and then the lines. */
GPtrArray *nn_zones_parse(const char *polygons, const char *lines, GError **error);

/* Scales the zones from a picture of the size `reference` to the frame. Fails for one that nothing
 * in the frame could touch. */
bool nn_zones_fit(GPtrArray *zones, NnSpot reference, NnSpot frame, GError **error);

bool nn_zone_contains(const NnZone *polygon, NnSpot spot);

/* About how far a point can be inside. */
double nn_zone_depth(const NnZone *polygon);

/* How often a straight move crosses inwards, less how often outwards. */
int nn_zone_crossings(const NnZone *line, NnSpot from, NnSpot to);

/* To the nearest side that is not on the frame's rim; infinite if there is none. */
double nn_zone_distance(const NnZone *zone, NnSpot spot, NnSpot frame);

/* Whether two of a polygon's sides cross. */
bool nn_zone_is_tangled(const NnZone *polygon);
