/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The rule that picks a product's tiling: a rough model of a GPU core ranks all that fit. */
#include <math.h>

#include "shader/kernels/product.h"

#define WARP 32

typedef struct Candidate {
    NnShaderTiling tiling;
    double cost;
} Candidate;

/* In cycles. The factors are a least-squares fit to the times of 4,000 tilings of 115 layers on a
 * Hopper GPU. They favour small tiles and many invocations, since at batch 1 latency rules. */
static double estimate(const NnShaderCaps *caps, const NnShaderProduct *p, const NnShaderTiling *t)
{
    const double tile = t->pixels * t->slices, rounds = (double) p->rounds;
    const double column = (double) caps->group_size / t->row / t->split;
    const double groups = ceil((double) nn_shader_product_groups(caps, p, t) / caps->cores);
    const double warps = groups * caps->group_size / WARP;
    const double inputs = t->pixels * p->loads;
    const double weights = 4.0 * t->slices + (p->loads > 1 ? p->loads : 0);
    const double rows_a_warp = MAX(WARP / t->row, 1);

    const double tap = 4 * tile + 2.9 * inputs + (1.3 + 0.1 * rows_a_warp) * weights;
    const double issue =
        warps * (rounds / t->split * p->taps * tap + 15 + (t->split > 1 ? 11 * tile : 0));
    const double traffic =
        0.18 * groups * rounds * (t->row * t->pixels + p->taps * column * t->slices * 4);
    const double latency = ceil(rounds / t->split) * (225 + 14 * p->taps * (inputs + weights)) +
                           500 * ceil(tile / t->split);
    return hypot(issue, traffic) + latency;
}

static bool fits(const NnShaderCaps *caps, const NnShaderProduct *p, const NnShaderTiling *t)
{
    const int tile = t->pixels * t->slices;
    if (tile > caps->max_tile || (p->group_slices < p->slices && p->group_slices % t->slices))
        return false;
    if (t->split > 1 && (t->split > p->rounds ||
                         tile * caps->group_size * NN_SHADER_TEXEL_BYTES > caps->max_shared_bytes))
        return false;
    /* A computed input is long code, and each pixel repeats it. */
    return t->pixels <= p->pixels && t->slices <= p->slices && (p->loads == 1 || t->pixels <= 2);
}

static int cheaper_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return (a->cost > b->cost) - (a->cost < b->cost);
}

GArray *nn_shader_tilings(const NnShaderCaps *caps, const NnShaderProduct *product)
{
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    NnShaderTiling t;
    for (t.pixels = 1; t.pixels <= 8; t.pixels *= 2) {
        for (t.slices = 1; t.slices <= 8; t.slices *= 2) {
            for (t.split = 1; t.split <= caps->max_split; t.split *= 2) {
                for (t.row = 1; t.row * t.split <= caps->group_size && fits(caps, product, &t);
                     t.row *= 2) {
                    const Candidate candidate = {t, estimate(caps, product, &t)};
                    if (t.row >= MIN(MIN(4, product->pixels / 2), caps->group_size / t.split))
                        g_array_append_val(candidates, candidate);
                }
            }
        }
    }
    g_array_sort(candidates, cheaper_first);

    GArray *tilings = g_array_new(false, false, sizeof(NnShaderTiling));
    for (guint i = 0; i < candidates->len; i++)
        g_array_append_val(tilings, g_array_index(candidates, Candidate, i).tiling);
    return tilings;
}
