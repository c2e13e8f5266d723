/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/quad.h"

#include <math.h>
#include <string.h>

NnQuad nn_quad_of_box(NnBox box, float angle)
{
    const float c = cosf(angle), s = sinf(angle);
    NnQuad quad;
    for (int i = 0; i < 4; i++) {
        const float x = (box.x2 - box.x1) * (i == 1 || i == 2 ? 0.5f : -0.5f);
        const float y = (box.y2 - box.y1) * (i >= 2 ? 0.5f : -0.5f);
        quad.at[i][0] = (box.x1 + box.x2) / 2 + c * x - s * y;
        quad.at[i][1] = (box.y1 + box.y2) / 2 + s * x + c * y;
    }
    return quad;
}

NnQuad nn_quad_sort(NnQuad quad)
{
    float centre[2] = {0}, angles[4];
    for (int i = 0; i < 8; i++)
        centre[i % 2] += quad.at[i / 2][i % 2] / 4;
    for (int i = 0; i < 4; i++)
        angles[i] = atan2f(quad.at[i][1] - centre[1], quad.at[i][0] - centre[0]);

    NnQuad ring = quad;
    for (int i = 0; i < 4; i++) {
        int place = 0;
        for (int k = 0; k < 4; k++)
            place += angles[k] < angles[i] || (angles[k] == angles[i] && k < i);
        memcpy(ring.at[place], quad.at[i], sizeof quad.at[i]);
    }

    int top = 0;
    float most = -INFINITY;
    for (int i = 0; i < 4; i++) {
        const float rightward = (ring.at[(i + 1) % 4][0] - ring.at[i][0]) / nn_quad_edge(&ring, i);
        if (rightward > most) {
            most = rightward;
            top = i;
        }
    }
    for (int i = 0; i < 4; i++)
        memcpy(quad.at[i], ring.at[(top + i) % 4], sizeof quad.at[i]);
    return quad;
}

NnQuad nn_quad_map(NnQuad quad, const NnMapping *mapping)
{
    for (int i = 0; i < 4; i++)
        nn_mapping_apply(mapping, &quad.at[i][0], &quad.at[i][1]);
    return quad;
}

NnBox nn_quad_hull(const NnQuad *quad)
{
    NnBox hull = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    for (int i = 0; i < 4; i++)
        hull = nn_box_hull(hull,
                           (NnBox){quad->at[i][0], quad->at[i][1], quad->at[i][0], quad->at[i][1]});
    return hull;
}

float nn_quad_edge(const NnQuad *quad, int corner)
{
    const float *from = quad->at[corner], *to = quad->at[(corner + 1) % 4];
    return hypotf(to[0] - from[0], to[1] - from[1]);
}

static float length_of(const NnQuad *quad)
{
    return fmaxf(nn_quad_edge(quad, 0), nn_quad_edge(quad, 1));
}

NnQuad nn_quad_join(const NnQuad *a, const NnQuad *b)
{
    const float(*top)[2] = (length_of(a) >= length_of(b) ? a : b)->at;
    const float angle = atan2f(top[1][1] - top[0][1], top[1][0] - top[0][0]);
    const double c = cosf(angle), s = sinf(angle);
    const NnMapping level = {{{c, s}, {-s, c}, {0, 0, 1}}}, back = {{{c, -s}, {s, c}, {0, 0, 1}}};
    const NnQuad first = nn_quad_map(*a, &level), second = nn_quad_map(*b, &level);
    return nn_quad_map(nn_quad_of_box(nn_box_hull(nn_quad_hull(&first), nn_quad_hull(&second)), 0),
                       &back);
}

bool nn_quad_mapping(const NnQuad *quad, NnMapping *mapping)
{
    /* The far corner is a sum of the three others, whose weights are the divisors there. */
    const float(*p)[2] = quad->at;
    const double ax = p[1][0] - p[2][0], ay = p[1][1] - p[2][1];
    const double bx = p[3][0] - p[2][0], by = p[3][1] - p[2][1];
    const double x = p[0][0] - p[2][0], y = p[0][1] - p[2][1], area = ax * by - ay * bx;
    const double right = (x * by - y * bx) / area, below = (ax * y - ay * x) / area;
    *mapping = (NnMapping){.m[2] = {right - 1, below - 1, 1}};
    for (int axis = 0; axis < 2; axis++) {
        mapping->m[axis][0] = right * p[1][axis] - p[0][axis];
        mapping->m[axis][1] = below * p[3][axis] - p[0][axis];
        mapping->m[axis][2] = p[0][axis];
    }
    const double least = 0.1;
    return fabs(area) >= 1 && right > least && below > least && right + below - 1 > least &&
           right + below < 1 / least;
}
