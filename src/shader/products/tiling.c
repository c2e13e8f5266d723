/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* All tilings of a product that fit the device, in the order of their costs. */
#include "shader/products/product.h"

/* Products of texels in a stage. Longer code runs slower, and takes seconds to compile. */
#define MOST_UNROLLED 64

/* Floats of an invocation's matrices, and texels that it finishes. */
#define MOST_SUMS 64
#define MOST_RESULTS 16

typedef struct Candidate {
    NnShaderTiling tiling;
    double cost;
} Candidate;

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
    const NnShaderPanels panels = nn_shader_panels_of(caps, t);
    const int inputs = nn_shader_panel_share(caps, &panels.inputs),
              weights = nn_shader_panel_share(caps, &panels.weights);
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
    const int inputs = 4 * nn_shader_panel_share(caps, &panels.inputs);
    return steps > 0 && !is_wasteful(t->staged, 4, p->rounds) &&
           t->pixels * t->slices * steps <= MOST_UNROLLED / 2 &&
           inputs + nn_shader_panel_share(caps, &panels.weights) <= NN_SHADER_MAX_CELLS &&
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
            const Candidate candidate = {t, nn_shader_tiling_cost(caps, p, &t)};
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
                const Candidate candidate = {t, nn_shader_tiling_cost(caps, p, &t)};
                g_array_append_val(candidates, candidate);
            }
        }
    }
}

static void add_cooperative(GArray *candidates, const NnShaderCaps *caps, const NnShaderProduct *p)
{
    NnShaderTiling t = {0};
    for (t.row = 4; t.row <= NN_SHADER_WARP; t.row *= 2) {
        /* A row of invocations is as long as it can be, unless its length decides a stretch. */
        for (t.pixels = 1; t.pixels <= (p->attends || t.row == NN_SHADER_WARP ? 8 : 1);
             t.pixels *= 2) {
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
