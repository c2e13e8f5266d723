/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/zones/zone.h"

#include <math.h>

typedef struct Side {
    NnSpot a, b;
} Side;

static guint count_sides(const NnZone *zone)
{
    return zone->points->len - zone->is_line;
}

static Side side_at(const NnZone *zone, guint index)
{
    const NnSpot *points = (const NnSpot *) zone->points->data;
    return (Side){points[index], points[(index + 1) % zone->points->len]};
}

/* Positive below a side that runs from left to right. */
static double leaning(Side side, NnSpot spot)
{
    return (side.b.x - side.a.x) * (spot.y - side.a.y) -
           (side.b.y - side.a.y) * (spot.x - side.a.x);
}

static double length_of(Side side)
{
    return hypot(side.b.x - side.a.x, side.b.y - side.a.y);
}

bool nn_zone_contains(const NnZone *polygon, NnSpot spot)
{
    bool inside = false;
    for (guint i = 0; i < count_sides(polygon); i++) {
        const Side side = side_at(polygon, i);
        if ((side.a.y > spot.y) != (side.b.y > spot.y))
            inside ^= (leaning(side, spot) > 0) == (side.b.y > side.a.y);
    }
    return inside;
}

/* The area over the perimeter: half of a strip's width, and a quarter of a square's. */
double nn_zone_depth(const NnZone *polygon)
{
    double area = 0, perimeter = 0;
    for (guint i = 0; i < count_sides(polygon); i++) {
        area += leaning(side_at(polygon, i), side_at(polygon, 0).a) / 2;
        perimeter += length_of(side_at(polygon, i));
    }
    return fabs(area) / perimeter;
}

/* A point on a line counts to one side of it, so that stopping there, or passing through a bend,
 * makes one crossing. */
int nn_zone_crossings(const NnZone *line, NnSpot from, NnSpot to)
{
    const Side move = {from, to};
    int sum = 0;
    for (guint i = 0; i < count_sides(line); i++) {
        const Side side = side_at(line, i);
        if ((leaning(move, side.a) > 0) != (leaning(move, side.b) > 0))
            sum += (leaning(side, to) > 0) - (leaning(side, from) > 0);
    }
    return sum;
}

static bool is_on_rim(double a, double b, double size)
{
    return MAX(a, b) < NN_ZONE_RIM || MIN(a, b) > size - NN_ZONE_RIM;
}

double nn_zone_distance(const NnZone *zone, NnSpot spot, NnSpot frame)
{
    double least = INFINITY;
    for (guint i = 0; i < count_sides(zone); i++) {
        const Side side = side_at(zone, i);
        if (is_on_rim(side.a.x, side.b.x, frame.x) || is_on_rim(side.a.y, side.b.y, frame.y))
            continue;
        const NnSpot run = {side.b.x - side.a.x, side.b.y - side.a.y};
        const NnSpot way = {spot.x - side.a.x, spot.y - side.a.y};
        const double along = (way.x * run.x + way.y * run.y) / (run.x * run.x + run.y * run.y);
        const double share = CLAMP(along, 0, 1);
        least = fmin(least, hypot(way.x - share * run.x, way.y - share * run.y));
    }
    return least;
}

static bool straddles(Side side, Side other)
{
    return leaning(side, other.a) * leaning(side, other.b) < 0;
}

bool nn_zone_is_tangled(const NnZone *polygon)
{
    for (guint i = 0; i < count_sides(polygon); i++) {
        for (guint k = 0; k < i; k++) {
            const Side a = side_at(polygon, i), b = side_at(polygon, k);
            if (straddles(a, b) && straddles(b, a))
                return true;
        }
    }
    return false;
}
