/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Zones as users type them. */
#include <math.h>

#include "engine/list.h"
#include "vision/zones/zone.h"

#define MOST_ZONES 256
#define MOST_POINTS 256
#define FURTHEST 1e6

static void zone_free(NnZone *zone)
{
    g_free(zone->name);
    g_array_unref(zone->points);
    g_free(zone);
}

static bool is_same_spot(NnSpot a, NnSpot b)
{
    return a.x == b.x && a.y == b.y;
}

static bool read_number(const char *text, double *number, GError **error)
{
    char *end;
    *number = g_ascii_strtod(text, &end);
    if (strchr(text, ':'))
        return nn_fail(error, NN_ERROR_INPUT, "a semicolon is missing before \"%s\"", text);
    return (!*end && fabs(*number) <= FURTHEST) ||
           nn_fail(error, NN_ERROR_INPUT, "\"%s\" is no coordinate; put commas between numbers",
                   text);
}

/* Drawing tools repeat points, and close a polygon with its first. */
static bool read_points(NnZone *zone, const char *text, GError **error)
{
    g_auto(GStrv) numbers = nn_list_split(text);
    const guint count = g_strv_length(numbers);
    if (count > 2 * MOST_POINTS)
        return nn_fail(error, NN_ERROR_LIMIT, "it has more than %d points", MOST_POINTS);

    GArray *points = zone->points;
    NnSpot spot = {0}, last = {NAN, NAN};
    for (guint i = 0; i < count; i++) {
        if (!read_number(numbers[i], i % 2 ? &spot.y : &spot.x, error))
            return false;
        if (i % 2 && !is_same_spot(spot, last)) {
            g_array_append_val(points, spot);
            last = spot;
        }
    }
    if (!zone->is_line && points->len > 1 && is_same_spot(last, g_array_index(points, NnSpot, 0)))
        g_array_set_size(points, points->len - 1);
    return count % 2 == 0 ||
           nn_fail(error, NN_ERROR_INPUT, "it has an odd number of coordinates, %u; give x,y pairs",
                   count);
}

static bool check_shape(const NnZone *zone, GError **error)
{
    const guint least = zone->is_line ? 2 : 3;
    if (zone->points->len < least)
        return nn_fail(error, NN_ERROR_INPUT, "it needs at least %u different points, and has %u",
                       least, zone->points->len);
    if (zone->is_line)
        return true;
    if (nn_zone_is_tangled(zone))
        return nn_fail(error, NN_ERROR_INPUT,
                       "its sides cross; give its corners in order round it");
    return nn_zone_depth(zone) > 1e-9 ||
           nn_fail(error, NN_ERROR_INPUT, "it has no area, as its points lie on one line");
}

static bool blame(const NnZone *zone, GError **error)
{
    g_prefix_error(error, "%s \"%s\": ", zone->is_line ? "line" : "zone", zone->name);
    return false;
}

static bool check_name(const GPtrArray *zones, const NnZone *last, GError **error)
{
    for (guint i = 0; i + 1 < zones->len; i++) {
        if (g_str_equal(((NnZone *) zones->pdata[i])->name, last->name))
            return nn_fail(error, NN_ERROR_INPUT, "its name is used twice");
    }
    return true;
}

static bool read_list(GPtrArray *zones, const char *text, bool lines, GError **error)
{
    if (text && !g_utf8_validate(text, -1, NULL))
        return nn_fail(error, NN_ERROR_INPUT, "the %s are not in UTF-8", lines ? "lines" : "zones");
    g_auto(GStrv) items = g_strsplit_set(text ? text : "", ";\n", -1);
    for (char **item = items; *item; item++) {
        if (!*g_strstrip(*item))
            continue;
        const char *colon = strchr(*item, ':');
        if (!colon || colon == *item)
            return nn_fail(error, NN_ERROR_INPUT,
                           "\"%s\" has no name; write it as NAME:x,y,x,y,...", *item);
        if (zones->len == MOST_ZONES)
            return nn_fail(error, NN_ERROR_LIMIT, "there are more than %d zones and lines",
                           MOST_ZONES);

        NnZone *zone = g_new(NnZone, 1);
        *zone = (NnZone){g_strchomp(g_strndup(*item, colon - *item)), lines,
                         g_array_new(FALSE, FALSE, sizeof(NnSpot))};
        g_ptr_array_add(zones, zone);
        if (!check_name(zones, zone, error) || !read_points(zone, colon + 1, error) ||
            !check_shape(zone, error))
            return blame(zone, error);
    }
    return true;
}

GPtrArray *nn_zones_parse(const char *polygons, const char *lines, GError **error)
{
    g_autoptr(GPtrArray) zones = g_ptr_array_new_with_free_func((GDestroyNotify) zone_free);
    return read_list(zones, polygons, false, error) && read_list(zones, lines, true, error)
               ? g_steal_pointer(&zones)
               : NULL;
}

static bool fit(NnZone *zone, NnSpot reference, NnSpot frame, GError **error)
{
    NnBox hull = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (guint i = 0; i < zone->points->len; i++) {
        NnSpot *spot = &g_array_index(zone->points, NnSpot, i);
        hull = nn_box_hull(hull, nn_box_around(spot->x, spot->y, 0, 0));
        *spot = (NnSpot){spot->x * frame.x / reference.x, spot->y * frame.y / reference.y};
    }
    if (hull.x2 <= 0 || hull.y2 <= 0 || hull.x1 >= reference.x || hull.y1 >= reference.y)
        return nn_fail(error, NN_ERROR_INPUT,
                       "it lies outside the picture of %gx%g; set reference-size to the size that "
                       "it was drawn for",
                       reference.x, reference.y);
    if (hull.x2 * frame.x / reference.x <= NN_ZONE_RIM &&
        hull.y2 * frame.y / reference.y <= NN_ZONE_RIM)
        return nn_fail(error, NN_ERROR_INPUT,
                       "it lies in the frame's first pixel; for fractions, set reference-size=1x1");
    return true;
}

bool nn_zones_fit(GPtrArray *zones, NnSpot reference, NnSpot frame, GError **error)
{
    for (guint i = 0; i < zones->len; i++) {
        if (!fit(zones->pdata[i], reference, frame, error))
            return blame(zones->pdata[i], error);
    }
    return true;
}
