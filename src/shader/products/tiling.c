/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The rule that picks a product's tiling: a rough model of a GPU core ranks all that fit. */
#include <math.h>

#include "shader/products/product.h"

#define WARP 32

/* Products of texels in a stage. Longer code runs slower, and takes seconds to compile. */
#define MOST_UNROLLED 64

/* Floats of an invocation's matrices, and texels that it finishes. */
#define MOST_SUMS 64
#define MOST_RESULTS 16

typedef struct Candidate {
    NnShaderTiling tiling;
    double cost;
} Candidate;

static double groups_of_a_core(const NnShaderCaps *caps, const NnShaderProduct *p,
                               const NnShaderTiling *t)
{
    const NnShape grid = nn_shader_product_grid(caps, p, t);
    return ceil((double) nn_shape_count(&grid) / caps->cores);
}

/* The estimates are in cycles. Their factors are least-squares fits to the times of 8,000 tilings
 * of 200 layers on a Hopper GPU. This one favours many invocations, since latency rules small
 * layers. */
static double estimate_direct(const NnShaderCaps *caps, const NnShaderProduct *p,
                              const NnShaderTiling *t)
{
    const double tile = t->pixels * t->slices, rounds = (double) p->rounds / p->taps;
    const double column = nn_shader_columns(caps, t), groups = groups_of_a_core(caps, p, t);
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

static double count_own_cells(const NnShaderCaps *caps, const NnShaderPanel *panel)
{
    return ceil((double) panel->rows * panel->width / caps->group_size);
}

/* A dot product takes as long as two other instructions. */
static double estimate_dots(const NnShaderCaps *caps, const NnShaderProduct *p,
                            const NnShaderTiling *t)
{
    const NnShaderPanels panels = nn_shader_panels_of(caps, t);
    const double steps = (double) panels.inputs.width / t->split;
    StageWork w = {
        4 * count_own_cells(caps, &panels.inputs),
        count_own_cells(caps, &panels.weights),
        .products = 32.0 * t->pixels * t->slices * steps,
        .reads = (t->pixels + 4.0 * t->slices) * steps,
    };
    w.loads = w.inputs * (p->loads + 0.5) + w.weights;
    return estimate_stages(caps, p, t, t->staged, nn_shader_panel_end(&panels.weights), w) + 500;
}

/* Only compared with its like. It takes a key to be as long as a value. */
static double estimate_attended(const NnShaderCaps *caps, const NnShaderProduct *p,
                                const NnShaderTiling *t)
{
    const double columns = nn_shader_columns(caps, t), team = columns * t->split;
    const double rounds =
        ceil((double) p->rounds / team) * ((double) p->slices + columns * t->slices);
    const double round = 20.0 * t->pixels + 8.0 * MAX(WARP / t->row, 4);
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
    const double cells = ceil(s.pixels * t->staged / 2.0 / caps->group_size);
    const double weights = ceil(s.filters * t->staged / 2.0 / caps->group_size);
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

static bool fits_staged(const NnShaderCaps *caps, const NnShaderProduct *p, const NnShaderTiling *t)
{
    const NnShaderStage stage = nn_shader_stage_of(caps, p, t);
    const int64_t inputs = nn_div_up(stage.inputs, caps->group_size),
                  weights = nn_div_up(stage.weights, caps->group_size);
    return !p->attends && p->group_slices == p->slices && stage.rounds < 2 * p->rounds &&
           t->pixels * t->slices * t->staged <= MOST_UNROLLED * stage.packing &&
           (inputs + weights) * stage.packing <= NN_SHADER_MAX_CELLS &&
           (p->loads == 1 || inputs * stage.packing <= 4) &&
           (stage.inputs + stage.weights + stage.slices) * NN_SHADER_TEXEL_BYTES <=
               caps->max_shared_bytes;
}

static bool fits_spread(const NnShaderCaps *caps, const NnShaderSpread *s)
{
    const int rows = nn_shader_spread_rows(caps, s), columns = nn_shader_spread_columns(caps, s);
    return MIN(rows, columns) > 0 && MAX(rows, columns) <= NN_SHADER_MAX_MATRICES &&
           rows * columns * caps->matrix_pixels * caps->matrix_filters <=
               MOST_SUMS * caps->subgroup;
}

/* Whether half of a side would do too. */
static bool is_wasteful(int side, int least, int64_t count)
{
    return side > least && side / 2 >= count;
}

static bool fits_cooperative(const NnShaderCaps *caps, const NnShaderProduct *p,
                             const NnShaderTiling *t)
{
    const NnShaderSpread s = nn_shader_spread_of(caps, t);
    const int most_cells = caps->max_shared_bytes / NN_SHADER_TEXEL_BYTES;
    if (!fits_spread(caps, &s) || is_wasteful(s.pixels, 4 * caps->matrix_pixels, p->pixels) ||
        is_wasteful(s.filters, 4 * caps->matrix_filters, 4 * p->slices))
        return false;
    if (p->attends) {
        const NnShaderHead head = nn_shader_head_of(caps, p, t);
        return t->pixels <= NN_SHADER_MAX_QUERIES && fits_spread(caps, &head.scoring) &&
               head.keys.rows % caps->matrix_depth == 0 && head.cells <= most_cells;
    }
    const int least = t->parts * caps->matrix_depth / 4;
    const int64_t inputs = nn_div_up((int64_t) s.pixels * t->staged / 2, caps->group_size),
                  weights = nn_div_up((int64_t) s.filters * t->staged / 2, caps->group_size);
    return t->staged >= least && !is_wasteful(t->staged, least, p->rounds) &&
           t->split <= t->parts && inputs + weights <= NN_SHADER_MAX_CELLS &&
           (p->loads == 1 || inputs <= 2) && nn_shader_cooperative_cells(caps, t) <= most_cells &&
           (p->held == NN_NONE ||
            (s.pixels >= p->pixels && nn_shader_plane_cells(caps, p, t) <= most_cells));
}

static bool fits_dots(const NnShaderCaps *caps, const NnShaderProduct *p, const NnShaderTiling *t)
{
    const NnShaderPanels panels = nn_shader_panels_of(caps, t);
    const int steps = panels.inputs.width / t->split;
    const double inputs = 4 * count_own_cells(caps, &panels.inputs);
    return steps > 0 && !is_wasteful(t->staged, 4, p->rounds) &&
           t->pixels * t->slices * steps <= MOST_UNROLLED / 2 &&
           inputs + count_own_cells(caps, &panels.weights) <= NN_SHADER_MAX_CELLS &&
           (p->loads == 1 || inputs <= 4) &&
           nn_shader_panel_end(&panels.weights) * NN_SHADER_TEXEL_BYTES <= caps->max_shared_bytes;
}

static bool fits(const NnShaderCaps *caps, const NnShaderProduct *p, const NnShaderTiling *t)
{
    const int tile = t->pixels * t->slices;
    if (t->pixels > p->pixels || t->slices > p->slices ||
        t->row < MIN(MIN(p->attends ? 1 : 4, p->pixels / 2), caps->group_size / t->split))
        return false;
    if (t->split > 1 &&
        (t->split > p->rounds / (t->staged ? 1 : p->taps) ||
         nn_shader_split_cells(caps, t) * NN_SHADER_TEXEL_BYTES > caps->max_shared_bytes))
        return false;
    if (p->held != NN_NONE &&
        ((int64_t) t->row * t->pixels < p->pixels ||
         nn_shader_plane_cells(caps, p, t) * NN_SHADER_TEXEL_BYTES > caps->max_shared_bytes))
        return false;
    if (t->staged)
        return (t->dots ? fits_dots : fits_staged)(caps, p, t);
    if (p->attends)
        return t->pixels <= NN_SHADER_MAX_QUERIES &&
               (tile == 1 || tile + t->pixels <= 2 * caps->max_tile - 2);
    /* A computed input is long code, and each pixel repeats it. */
    return (p->loads == 1 || t->pixels <= 2) &&
           (p->group_slices == p->slices || p->group_slices % t->slices == 0);
}

static int cheaper_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return (a->cost > b->cost) - (a->cost < b->cost);
}

static void add_shapes(GArray *candidates, const NnShaderCaps *caps, const NnShaderProduct *p,
                       NnShaderTiling t)
{
    for (t.split = 1; t.split <= MIN(caps->max_split, t.staged ? 8 : INT_MAX); t.split *= 2) {
        for (t.row = 1; t.row * t.split <= caps->group_size; t.row *= 2) {
            if (!fits(caps, p, &t))
                continue;
            const Candidate candidate = {t, (p->attends ? estimate_attended
                                             : t.dots   ? estimate_dots
                                             : t.staged ? estimate_staged
                                                        : estimate_direct)(caps, p, &t)};
            g_array_append_val(candidates, candidate);
        }
    }
}

/* With the invocations' tiles set, each way to spread the subgroups and to stage the sum. */
static void add_spreads(GArray *candidates, const NnShaderCaps *caps, const NnShaderProduct *p,
                        NnShaderTiling t)
{
    const int subgroups = caps->group_size / caps->subgroup;
    for (t.down = 1; t.down <= subgroups; t.down *= 2) {
        for (t.parts = 1; t.parts <= (p->attends ? 1 : subgroups / t.down); t.parts *= 2) {
            for (t.staged = 2; t.staged <= (p->attends ? 2 : 128); t.staged *= 2) {
                if (!fits_cooperative(caps, p, &t))
                    continue;
                const Candidate candidate = {
                    t, (p->attends ? estimate_head : estimate_cooperative)(caps, p, &t)};
                g_array_append_val(candidates, candidate);
            }
        }
    }
}

static void add_cooperative(GArray *candidates, const NnShaderCaps *caps, const NnShaderProduct *p)
{
    NnShaderTiling t = {0};
    for (t.row = 4; t.row <= WARP; t.row *= 2) {
        /* A row of invocations is as long as it can be, unless its length decides a stretch. */
        for (t.pixels = 1; t.pixels <= (p->attends || t.row == WARP ? 8 : 1); t.pixels *= 2) {
            for (t.slices = 1; t.slices <= MIN(8, MOST_RESULTS / t.pixels); t.slices *= 2) {
                /* Only a group with fewer results than invocations splits. */
                const bool may_split = t.pixels * t.slices == 1 && !p->attends;
                for (t.split = 1; t.split <= 1 + may_split && t.row * t.split <= caps->group_size;
                     t.split++)
                    add_spreads(candidates, caps, p, t);
            }
        }
    }
}

/* Each tile of up to `most` texels. */
static void add_tiles(GArray *candidates, const NnShaderCaps *caps, const NnShaderProduct *p,
                      NnShaderTiling t, int most)
{
    for (t.pixels = 1; t.pixels <= 8; t.pixels *= 2) {
        for (t.slices = 1; t.slices <= 8 && t.pixels * t.slices <= most; t.slices *= 2)
            add_shapes(candidates, caps, p, t);
    }
}

GArray *nn_shader_tilings(const NnShaderCaps *caps, const NnShaderProduct *product)
{
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    if (product->cooperates)
        add_cooperative(candidates, caps, product);
    for (int staged = 4; product->bytes && staged <= 64; staged *= 2)
        add_tiles(candidates, caps, product, (NnShaderTiling){.staged = staged, .dots = true},
                  caps->staged_tile);
    const bool is_settled = (caps->only_matrices || caps->only_dots) && candidates->len;
    for (int staged = 0; !is_settled && staged <= 8; staged = MAX(2 * staged, 2))
        add_tiles(candidates, caps, product, (NnShaderTiling){.staged = staged},
                  staged ? caps->staged_tile : caps->max_tile);
    g_array_sort(candidates, cheaper_first);

    GArray *tilings = g_array_new(false, false, sizeof(NnShaderTiling));
    for (guint i = 0; i < candidates->len; i++)
        g_array_append_val(tilings, g_array_index(candidates, Candidate, i).tiling);
    return tilings;
}
