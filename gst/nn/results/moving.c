/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Results under a mapping. */
#include <math.h>

#include "../private.h"

#define LARGEST_WARPED_MASK 1024

static void map_box(GstNnBox *box, const NnMapping *mapping)
{
    const NnBox own = gst_nn_box_corners(box);
    const NnBox other_diagonal = {own.x2, own.y1, own.x1, own.y2};
    *box = gst_nn_box_from_corners(
        nn_box_hull(nn_mapping_box(mapping, own), nn_mapping_box(mapping, other_diagonal)));
}

/* Up to a factor, which a mapping does not mind. */
static NnMapping invert(const NnMapping *mapping)
{
    const double(*m)[3] = mapping->m;
    NnMapping inverse;
    for (int i = 0; i < 9; i++) {
        const int a = (i / 3 + 1) % 3, b = (i / 3 + 2) % 3, c = (i + 1) % 3, d = (i + 2) % 3;
        inverse.m[i % 3][i / 3] = m[a][c] * m[b][d] - m[a][d] * m[b][c];
    }
    return inverse;
}

/* Draws it anew, in the upright box that holds it. */
static void warp_mask(GstNnMask *mask, const NnMapping *mapping)
{
    const GstNnMask old = *mask;
    g_autoptr(GBytes) old_data = mask->data;
    const guint8 *from = g_bytes_get_data(old_data, NULL);
    map_box(&mask->box, mapping);
    mask->width = mask->height = MIN(MAX(old.width, old.height), LARGEST_WARPED_MASK);

    const NnMapping back = invert(mapping);
    const gsize size = (gsize) mask->width * mask->height;
    guint8 *bytes = g_malloc0(size), *to = bytes;
    for (int row = 0; row < mask->height; row++) {
        for (int column = 0; column < mask->width; column++, to++) {
            float x = mask->box.x + (column + 0.5f) * mask->box.width / mask->width;
            float y = mask->box.y + (row + 0.5f) * mask->box.height / mask->height;
            nn_mapping_apply(&back, &x, &y);
            x = (x - old.box.x) * old.width / old.box.width;
            y = (y - old.box.y) * old.height / old.box.height;
            if (x >= 0 && x < old.width && y >= 0 && y < old.height)
                *to = from[(gsize) y * old.width + (gsize) x];
        }
    }
    mask->data = g_bytes_new_take(bytes, size);
}

static void turn_mask(GstNnMask *mask, NnTurn turn)
{
    const gint width = mask->width, height = mask->height;
    g_autoptr(GBytes) old = mask->data;
    guint8 *turned = g_malloc(g_bytes_get_size(old));
    nn_turn_bytes(turn, g_bytes_get_data(old, NULL), width, height, turned);
    mask->data = g_bytes_new_take(turned, g_bytes_get_size(old));
    mask->width = turn & NN_TURN_TRANSPOSE ? height : width;
    mask->height = turn & NN_TURN_TRANSPOSE ? width : height;
}

void _gst_nn_details_map(GstNnDetails *self, const NnMapping *mapping)
{
    for (guint i = 0; i < self->masks->len; i++) {
        GstNnMask *mask = self->masks->pdata[i];
        if (!nn_mapping_keeps_boxes(mapping)) {
            warp_mask(mask, mapping);
            continue;
        }
        map_box(&mask->box, mapping);
        if (nn_mapping_turn(mapping))
            turn_mask(mask, nn_mapping_turn(mapping));
    }
}

/* As nn_mapping_apply(), with the x and y of two points as a vector: a frame of face meshes has
 * thousands. An odd last point is its own partner. */
void _gst_nn_points_map(GstNnKeypoint *to, const GstNnKeypoint *from, gsize count,
                        const NnMapping *mapping)
{
    typedef gfloat Vector __attribute__((vector_size(sizeof *to), aligned(4), may_alias));
    const double(*m)[3] = mapping->m;
    Vector above[3], below[3];
    for (int c = 0; c < 3; c++) {
        const gfloat x = (gfloat) m[0][c], y = (gfloat) m[1][c], w = (gfloat) m[2][c];
        above[c] = (Vector){x, y, x, y};
        below[c] = (Vector){w, w, w, w};
    }
    const gfloat depth = (gfloat) hypot(m[0][0], m[0][1]);
    const Vector scale = {depth, 1, depth, 1};
    for (gsize i = 0; i < count; i += 2) {
        const gsize next = MIN(i + 1, count - 1);
        const Vector a = *(const Vector *) &from[i], b = *(const Vector *) &from[next];
        const Vector x = {a[0], a[0], b[0], b[0]}, y = {a[1], a[1], b[1], b[1]};
        const Vector place =
            (above[0] * x + above[1] * y + above[2]) / (below[0] * x + below[1] * y + below[2]);
        const Vector rest = (Vector){a[2], a[3], b[2], b[3]} * scale;
        *(Vector *) &to[i] = (Vector){place[0], place[1], rest[0], rest[1]};
        *(Vector *) &to[next] = (Vector){place[2], place[3], rest[2], rest[3]};
    }
}

void _gst_nn_object_map(GstNnObject *self, const NnMapping *mapping)
{
    _gst_nn_details_map(self->details, mapping);
    map_box(&self->box, mapping);
    GstNnKeypoint *points = (GstNnKeypoint *) self->keypoints->data;
    _gst_nn_points_map(points, points, self->keypoints->len, mapping);
    for (guint i = 0; self->corners && i + 1 < self->corners->len; i += 2)
        nn_mapping_apply(mapping, &g_array_index(self->corners, gfloat, i),
                         &g_array_index(self->corners, gfloat, i + 1));
}

static NnMapping mapping_between(const GstNnBox *from, const GstNnBox *to)
{
    return nn_mapping_between(gst_nn_box_corners(from), gst_nn_box_corners(to), NN_TURN_NONE);
}

/**
 * gst_nn_details_move:
 * @self: details
 * @from: a rectangle
 * @to: where it goes
 *
 * Shifts and scales the masks as @from is shifted and scaled onto @to.
 */
void gst_nn_details_move(GstNnDetails *self, const GstNnBox *from, const GstNnBox *to)
{
    const NnMapping mapping = mapping_between(from, to);
    _gst_nn_details_map(self, &mapping);
}

/**
 * gst_nn_object_move:
 * @self: an object
 * @from: a rectangle, which may be the object's box
 * @to: where it goes
 *
 * Shifts and scales the box, the keypoints and the masks as @from is shifted and scaled onto @to.
 */
void gst_nn_object_move(GstNnObject *self, const GstNnBox *from, const GstNnBox *to)
{
    const NnMapping mapping = mapping_between(from, to);
    _gst_nn_object_map(self, &mapping);
}
