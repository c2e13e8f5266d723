/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A rough model of a GPU core, by which tilings are ranked. */
#include <math.h>

#include "shader/products/product.h"

static double groups_of_a_core(const NnShaderCaps *caps, const NnShaderProduct *p,
                               const NnShaderTiling *t)
{
    const NnShape grid = nn_shader_product_grid(caps, p, t);
    return ceil((double) nn_shape_count(&grid) / caps->cores);
}

/* The estimates are in cycles. Their factors are least-squares fits to the times of 8,000 tilings
 * of 200 layers on a Hopper GPU, and for matrix units to 3,000 of 100. This one favours many
 * invocations, since latency rules small layers. */
static double estimate_direct(const NnShaderCaps *caps, const NnShaderProduct *p,
                              const NnShaderTiling *t)
{
    const double tile = t->pixels * t->slices, rounds = (double) p->rounds / p->taps;
    const double column = nn_shader_columns(caps, t), groups = groups_of_a_core(caps, p, t);
    const double warps = groups * caps->group_size / NN_SHADER_WARP;
    const double inputs = t->pixels * p->loads;
    const double weights = 4.0 * t->slices + (p->loads > 1 ? p->loads : 0);
    const double rows_a_warp = MAX(NN_SHADER_WARP / t->row, 1);

    const double tap = 4 * tile + 2.9 * inputs + (1.3 + 0.1 * rows_a_warp) * weights;
    const double issue =
        warps * (rounds / t->split * p->taps * tap + 15 + (t->split > 1 ? 11 * tile : 0));
    const double traffic =
        0.18 * groups * rounds * (t->row * t->pixels + p->taps * column * t->slices * 4);
    const double latency = ceil(rounds / t->split) * (225 + 14 * p->taps * (inputs + weights)) +
                           500 * ceil(tile / t->split);
    const double stores = 0.96 * (double) (p->batches * p->pixels * p->slices) / caps->cores;
    return 1.18 * (hypot(issue, traffic) + latency) + stores;
}

/* What one invocation does for each stage. */
typedef struct StageWork {
    double inputs, weights; /* texels that it fetches */
    double loads;           /* what those cost */
    double products, reads; /* instructions, and reads of shared memory */
} StageWork;

static double estimate_stages(const NnShaderCaps *caps, const NnShaderProduct *p,
                              const NnShaderTiling *t, int rounds, int cells, StageWork w)
{
    const double tile = t->pixels * t->slices, groups = groups_of_a_core(caps, p, t);
    const double stages = ceil((double) p->rounds / rounds);
    const double issue = 0.89 * w.products + 21 * w.loads + (p->halves && !t->dots ? 32 * tile : 0);
    const double traffic = 10.2 * w.reads + 5.8 * w.loads;
    const double work =
        groups * (stages * (hypot(issue, traffic) + 10) + (t->split > 1 ? 91 * tile : 0));
    const double latency =
        stages * (85 * w.loads + 0.58 * w.products + 148) + 705 * ceil(tile / t->split) + 1120;

    /* How much of a core's registers, or of its shared memory, one group takes. */
    const double share = MAX((4 * (tile + w.inputs + w.weights) + 0.13 * w.reads + 40) / 340,
                             MAX(cells, nn_shader_split_cells(caps, t)) / 2160.);
    return hypot(work, latency * MAX(groups * share, 1));
}

static double estimate_staged(const NnShaderCaps *caps, const NnShaderProduct *p,
                              const NnShaderTiling *t)
{
    const NnShaderStage stage = nn_shader_stage_of(caps, p, t);
    StageWork w = {
        stage.packing * ceil((double) stage.inputs / caps->group_size),
        stage.packing * ceil((double) stage.weights / caps->group_size),
        .products = 16.0 * t->pixels * t->slices * t->staged / stage.packing,
        .reads = (t->pixels + 4.0 * t->slices) * t->staged / stage.packing,
    };
    w.loads = w.inputs * (1.08 * p->loads - 0.08) + w.weights;
    return estimate_stages(caps, p, t, stage.rounds, stage.inputs + stage.weights, w);
}

/* A dot product takes as long as two other instructions. */
static double estimate_dots(const NnShaderCaps *caps, const NnShaderProduct *p,
                            const NnShaderTiling *t)
{
    const NnShaderPanels panels = nn_shader_panels_of(caps, t);
    const double steps = (double) panels.inputs.width / t->split;
    StageWork w = {
        4 * nn_shader_panel_share(caps, &panels.inputs),
        nn_shader_panel_share(caps, &panels.weights),
        .products = 32.0 * t->pixels * t->slices * steps,
        .reads = (t->pixels + 4.0 * t->slices) * steps,
    };
    w.loads = w.inputs * (p->loads + 0.5) + w.weights;
    return estimate_stages(caps, p, t, t->staged, nn_shader_panel_end(&panels.weights), w) + 500;
}

/* This and estimate_head() are only compared with each other. It takes a key to be as long as a
 * value. */
static double estimate_attended(const NnShaderCaps *caps, const NnShaderProduct *p,
                                const NnShaderTiling *t)
{
    const double columns = nn_shader_columns(caps, t), team = columns * t->split;
    const double rounds =
        ceil((double) p->rounds / team) * ((double) p->slices + columns * t->slices);
    const double round = 20.0 * t->pixels + 8.0 * MAX(NN_SHADER_WARP / t->row, 4);
    return rounds * hypot(groups_of_a_core(caps, p, t) * round, 50.0 * t->pixels + 100);
}

static double estimate_cooperative(const NnShaderCaps *caps, const NnShaderProduct *p,
                                   const NnShaderTiling *t)
{
    const NnShaderSpread s = nn_shader_spread_of(caps, t);
    const double groups = groups_of_a_core(caps, p, t), tile = t->pixels * t->slices;
    const double stages = ceil((double) p->rounds / t->staged);
    const double rows = nn_shader_spread_rows(caps, &s),
                 columns = nn_shader_spread_columns(caps, &s);
    const double steps = 4.0 * t->staged / s.parts / caps->matrix_depth;
    const NnShaderPanels panels = nn_shader_panels_of(caps, t);
    const double cells = nn_shader_panel_share(caps, &panels.inputs);
    const double weights = nn_shader_panel_share(caps, &panels.weights);
    const bool mixes_taps =
        p->depth % ((int64_t) 4 * t->staged) && p->rounds > nn_div_up(p->depth, 4);
    const double inputs = cells * (2.3 * p->loads - 1.3 + 2.5 * mixes_taps);

    const double stage = 28 * steps * (rows + columns) + 14 * inputs + 50 * weights;
    const double work = groups * (stages * stage + 47 * tile * s.parts + 41 * (inputs + weights));
    const double latency =
        stages * (308 + 106 * inputs) + 13 * (inputs + weights) + 220 * tile + 600 * t->split;
    const double share = MAX(rows * columns / 7.8, nn_shader_cooperative_cells(caps, t) / 14000.);
    return hypot(work, latency * MAX(groups * share, 1));
}

static double estimate_head(const NnShaderCaps *caps, const NnShaderProduct *p,
                            const NnShaderTiling *t)
{
    const double team = nn_shader_columns(caps, t), tile = t->pixels * t->slices;
    const double stretches = ceil((double) p->rounds / team);
    const double loads = team * ((double) p->key_depth + 4 * team * t->slices) / caps->group_size;
    const double work = groups_of_a_core(caps, p, t) * (8 * loads + 40 * t->pixels + 10 * tile);
    return stretches * hypot(work, 3 * loads + 30 * t->pixels + 60) / 2;
}

double nn_shader_tiling_cost(const NnShaderCaps *caps, const NnShaderProduct *p,
                             const NnShaderTiling *t)
{
    if (p->attends)
        return (t->down ? estimate_head : estimate_attended)(caps, p, t);
    if (t->down)
        return estimate_cooperative(caps, p, t);
    return (t->dots ? estimate_dots : t->staged ? estimate_staged : estimate_direct)(caps, p, t);
}
