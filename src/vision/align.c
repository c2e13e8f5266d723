/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/align.h"

#include <math.h>

#include "vision/families/family.h"

#define FURTHEST 1e6f
#define PALM_POINTS 7

/* The eyes, the nose and the corners of the mouth, where ArcFace has them in 112 pixels. */
#define TEMPLATE_SIZE 112.0
static const double template[5][2] = {
    {38.79, 52.20}, {74.03, 52.00}, {56.53, 72.24}, {42.05, 92.87}, {71.23, 92.70}};

/* By the number of an object's points: a line between two pairs of them, and where it should head.
 */
static const struct {
    int count, from[2], to[2];
    bool up; /* or else to the right */
} bearings[] = {
    {5, {0, 0}, {1, 1}}, /* faces, by their eyes */
    {6, {0, 0}, {1, 1}},
    {66, {36, 36}, {45, 45}},
    {68, {36, 36}, {45, 45}},
    {468, {33, 33}, {263, 263}},
    {478, {33, 33}, {263, 263}},
    {PALM_POINTS, {0, 0}, {2, 2}, true}, /* hands, from the wrist */
    {21, {0, 0}, {9, 9}, true},
    {17, {11, 12}, {5, 6}, true}, /* bodies, from the hips */
    {33, {23, 24}, {11, 12}, true},
    {4, {0, 0}, {1, 1}, true},
};

/* Alignments are worked out on a page where the frame is upright, and has square pixels. */
typedef struct Page {
    const NnSettings *settings;
    const NnOutline *object;
    NnMapping from_frame, to_frame;
} Page;

static NnKeypoint point_on(const Page *page, int index)
{
    NnKeypoint point = page->object->points[index];
    nn_mapping_apply(&page->from_frame, &point.x, &point.y);
    return point;
}

static NnKeypoint middle_of(const Page *page, const int pair[2])
{
    const NnKeypoint a = point_on(page, pair[0]), b = point_on(page, pair[1]);
    return (NnKeypoint){(a.x + b.x) / 2, (a.y + b.y) / 2};
}

static bool find_angle(const Page *page, float *angle)
{
    const NnOutline *object = page->object;
    if (object->corners) {
        const NnQuad quad = nn_quad_map(*object->corners, &page->from_frame);
        *angle = atan2f(quad.at[1][1] - quad.at[0][1], quad.at[1][0] - quad.at[0][0]);
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bearings); i++) {
        /* Four points are a body's only to the model that goes with their detector. */
        if (bearings[i].count != object->n_points ||
            (object->n_points == 4 && page->settings->family != &nn_family_blazepose))
            continue;
        const NnKeypoint from = middle_of(page, bearings[i].from),
                         to = middle_of(page, bearings[i].to);
        *angle = atan2f(to.y - from.y, to.x - from.x) + (bearings[i].up ? (float) G_PI_2 : 0);
        return true;
    }
    return false;
}

/* The object's own box, before it is turned. */
static NnBox upright_box(const Page *page, float angle)
{
    const NnOutline *object = page->object;
    const NnBox box = nn_mapping_box(&page->from_frame, object->box);
    const float x = (box.x1 + box.x2) / 2, y = (box.y1 + box.y2) / 2, width = box.x2 - box.x1,
                height = box.y2 - box.y1;
    if (object->corners) {
        const NnQuad quad = nn_quad_map(*object->corners, &page->from_frame);
        const NnBox hull = nn_quad_hull(&quad);
        return nn_box_around((hull.x1 + hull.x2) / 2, (hull.y1 + hull.y2) / 2,
                             nn_quad_edge(&quad, 0), nn_quad_edge(&quad, 1));
    }
    if (object->n_points == 4) {
        const NnKeypoint hips = point_on(page, 0), top = point_on(page, 1);
        const float size = 2 * hypotf(top.x - hips.x, top.y - hips.y);
        return nn_box_around(hips.x, hips.y, size, size);
    }
    if (object->n_points != PALM_POINTS)
        return box;
    /* A palm's box leaves out the fingers. With the usual margin, this is 2.6 times as large. */
    const float size = MAX(width, height) * 2.6f / 1.5f;
    return nn_box_around(x + sinf(angle) * height / 2, y - cosf(angle) * height / 2, size, size);
}

static bool rotate(const Page *page, NnQuad *quad)
{
    float angle;
    if (!find_angle(page, &angle))
        return false;
    const NnBox box = upright_box(page, angle);
    double width = box.x2 - box.x1, height = box.y2 - box.y1;
    nn_geometry_grow_object(page->settings, &width, &height);
    *quad = nn_quad_of_box(
        nn_box_around((box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, (float) width, (float) height),
        angle);
    return true;
}

/* The turn, scale and shift that bring the points nearest to the template. BlazeFace has the middle
 * of the mouth in place of its corners. */
static bool fit_face(const Page *page, NnSize input, NnQuad *quad)
{
    const int n_points = page->object->n_points, count = n_points == 6 ? 4 : 5;
    if (n_points != 5 && n_points != 6)
        return false;
    double from[5][2], to[5][2], centres[2][2] = {0};
    for (int i = 0; i < count; i++) {
        const NnKeypoint point = point_on(page, i);
        for (int axis = 0; axis < 2; axis++) {
            from[i][axis] = axis ? point.y : point.x;
            to[i][axis] = (template[i][axis] + template[i == count - 1 ? 4 : i][axis]) / 2;
            centres[0][axis] += from[i][axis] / count;
            centres[1][axis] += to[i][axis] / count;
        }
    }
    double along = 0, across = 0, spread = 0;
    for (int i = 0; i < count; i++) {
        const double x = from[i][0] - centres[0][0], y = from[i][1] - centres[0][1];
        const double u = to[i][0] - centres[1][0], v = to[i][1] - centres[1][1];
        along += x * u + y * v;
        across += y * u - x * v;
        spread += x * x + y * y;
    }

    const double scale = spread / hypot(along, across), angle = atan2(across, along);
    const double u = scale * (TEMPLATE_SIZE / 2 - centres[1][0]),
                 v = scale * (TEMPLATE_SIZE / 2 - centres[1][1]);
    const double height = scale * TEMPLATE_SIZE * (1 + 2 * page->settings->object_margin);
    *quad =
        nn_quad_of_box(nn_box_around((float) (centres[0][0] + cos(angle) * u - sin(angle) * v),
                                     (float) (centres[0][1] + sin(angle) * u + cos(angle) * v),
                                     (float) (height * input.width / input.height), (float) height),
                       (float) angle);
    return true;
}

static bool flatten(const Page *page, NnQuad *quad)
{
    const NnOutline *object = page->object;
    const bool asked = page->settings->source[NN_SETTING_OBJECT_ALIGN] > NN_SOURCE_FAMILY;
    if (object->corners) {
        *quad = nn_quad_map(*object->corners, &page->from_frame);
    } else if (object->n_points == 4 && asked) {
        for (int i = 0; i < 4; i++) {
            quad->at[i][0] = point_on(page, i).x;
            quad->at[i][1] = point_on(page, i).y;
        }
        *quad = nn_quad_sort(*quad);
    } else {
        return false;
    }
    NnMapping mapping;
    const float margin = page->settings->object_margin;
    if (margin && nn_quad_mapping(quad, &mapping))
        *quad = nn_quad_map(nn_quad_of_box(nn_box_grow((NnBox){0, 0, 1, 1}, margin, margin), 0),
                            &mapping);
    return true;
}

/* Fits the quad as a picture of its proportions would be, and then puts it in that one's place. */
static bool pack_quad(const Page *page, const NnQuad *quad, NnRect visible, NnSize input,
                      NnPacking *packing)
{
    const NnMapping shift = nn_mapping_shift(page->object->origin[0], page->object->origin[1]);
    const NnQuad placed = nn_quad_map(nn_quad_map(*quad, &page->to_frame), &shift);
    const NnBox hull = nn_box_grow(nn_quad_hull(&placed), 2, 2);
    const float width = MAX(nn_quad_edge(quad, 0), nn_quad_edge(quad, 2)),
                height = MAX(nn_quad_edge(quad, 1), nn_quad_edge(quad, 3));
    NnMapping to_frame;
    if (!(fabsf(hull.x1) + fabsf(hull.y1) + fabsf(hull.x2) + fabsf(hull.y2) + width + height <
          FURTHEST) ||
        !nn_quad_mapping(&placed, &to_frame))
        return false;

    const float fine = 4096 / MAX(width, height);
    const NnRect picture = {0, 0, (int) ceilf(width * fine), (int) ceilf(height * fine)};
    if (!nn_geometry_pack(page->settings, picture, picture, 1, NN_TURN_NONE, input, packing))
        return false;
    const NnMapping to_picture = nn_packing_mapping(packing);
    const NnMapping to_unit =
        nn_mapping_between(nn_rect_corners(picture), (NnBox){0, 0, 1, 1}, NN_TURN_NONE);
    const NnMapping first = nn_mapping_then(&to_picture, &to_unit);
    packing->warped = true;
    packing->warp = nn_mapping_then(&first, &to_frame);
    packing->source = nn_rect_intersect(
        visible, (NnRect){(int) floorf(hull.x1), (int) floorf(hull.y1),
                          (int) ceilf(hull.x2 - hull.x1) + 1, (int) ceilf(hull.y2 - hull.y1) + 1});
    return packing->source.width > 0;
}

NnAligned nn_align_pack(const NnSettings *settings, const NnOutline *object, NnRect visible,
                        double pixel_aspect, NnTurn turn, NnSize input, NnPacking *packing)
{
    const NnAlign align = settings->object_align;
    if (align == NN_ALIGN_NONE)
        return NN_ALIGNED_NOT;
    const NnBox unit = {0, 0, 1, 1}, pixel = {0, 0, (float) (1 / pixel_aspect), 1};
    const Page page = {settings, object, nn_mapping_between(pixel, unit, nn_turn_invert(turn)),
                       nn_mapping_between(unit, pixel, turn)};
    NnQuad quad;
    if (!(align == NN_ALIGN_ROTATE ? rotate(&page, &quad)
          : align == NN_ALIGN_FACE ? fit_face(&page, input, &quad)
                                   : flatten(&page, &quad)))
        return settings->source[NN_SETTING_OBJECT_ALIGN] > NN_SOURCE_FAMILY ? NN_ALIGNED_LACKING
                                                                            : NN_ALIGNED_NOT;
    return pack_quad(&page, &quad, visible, input, packing) ? NN_ALIGNED : NN_ALIGNED_NOT;
}

const char *nn_align_needs(NnAlign align)
{
    return align == NN_ALIGN_FACE   ? "a face's five points"
           : align == NN_ALIGN_QUAD ? "four corners"
                                    : "corners, or the points of a face, a hand or a body";
}
