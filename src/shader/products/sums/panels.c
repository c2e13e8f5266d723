/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* As in staged.c, a group brings a stage of its operands to shared memory while it multiplies the
 * one before. Here they are narrow numbers in panels, with a row for each pixel or filter.
 *
 * The rounds go through the depth within each tap, so a stage mostly has one tap. The weights are
 * kept as the cells that it takes. */
#include <inttypes.h>

#include "shader/products/tile.h"

NnShaderPanels nn_shader_panels_of(const NnShaderCaps *caps, const NnShaderTiling *t)
{
    const int width = t->staged / (t->dots ? 4 : 2);
    NnShaderPanels p = {.inputs = {0, t->row * t->pixels, width}};
    p.weights = (NnShaderPanel){nn_shader_panel_end(&p.inputs),
                                4 * nn_shader_columns(caps, t) * t->slices, width};
    return p;
}

NnShaderRound nn_shader_stage_round(const NnShaderFetch *f, NnShaderExpr offset)
{
    NnShader *sh = f->tile->code->sh;
    const NnShaderProduct *p = &f->tile->product;
    if (p->depth % ((int64_t) 4 * f->tile->tiling.staged))
        return nn_shader_tile_round(f->tile, nn_shader_int(sh, "min(%s + %s, %" PRId64 ")",
                                                           f->first, offset, p->rounds - 1));
    NnShaderRound round = nn_shader_tile_round(f->tile, f->first);
    round.slice = nn_shader_int(sh, "%s + %s", round.slice, offset);
    return round;
}

NnShaderIndex nn_shader_stage_pixel(const NnShaderFetch *f, NnShaderExpr row)
{
    return nn_shader_tile_index(
        f->tile, nn_shader_int(f->tile->code->sh, "%s + %s", f->tile->group_pixel, row));
}

NnShaderExpr nn_shader_stage_mask(const NnShaderFetch *f, NnShaderExpr offset, NnShaderExpr bits,
                                  const char *zeros)
{
    const int64_t rounds = f->tile->product.rounds;
    return rounds % f->tile->tiling.staged
               ? nn_shader_text(f->tile->code->sh, "%s + %s < %" PRId64 " ? (%s) : %s", f->first,
                                offset, rounds, bits, zeros)
               : bits;
}

/* Past the sum's end, zeros meet the last weights again. */
static NnShaderExpr fetch_weights(const void *data, NnShaderExpr row, NnShaderExpr column)
{
    const NnShaderFetch *f = data;
    NnShader *sh = f->tile->code->sh;
    const NnShaderProduct *p = &f->tile->product;
    const NnShaderPanel *panel = &f->panels.weights;
    const int packing = f->tile->tiling.staged / panel->width;
    NnShaderExpr filter =
        nn_shader_within(sh, nn_shader_int(sh, "%s * 4 + %s", f->tile->group_slice, row),
                         4 * p->slices, panel->rows);
    NnShaderExpr cell = nn_shader_within(
        sh, nn_shader_int(sh, "int(uint(%s) / %du) + %s", f->first, packing, column),
        nn_div_up(p->rounds, packing), panel->width);
    return nn_shader_fetch(sh, &f->block->weights,
                           nn_shader_int(sh, "%s * %" PRId64 " + %s", cell, 4 * p->slices, filter));
}

/* Gives the line that shares it. */
static NnShaderExpr fetch(NnShaderFetch *f, NnShaderExpr stage)
{
    NnShader *sh = f->tile->code->sh;
    f->first = nn_shader_int(sh, "(%s) * %d", stage, f->tile->tiling.staged);
    NnShaderExpr weights = nn_shader_panel_fetch(sh, &f->panels.weights, NULL, fetch_weights, f);
    return nn_shader_text(sh, "%s%s", weights,
                          nn_shader_panel_fetch(sh, &f->panels.inputs, f->block->input_quad,
                                                f->block->input_cell, f));
}

static void share(NnShader *sh, NnShaderExpr line)
{
    nn_shader_line(sh, "%s", line);
    nn_shader_barrier(sh);
}

static void multiply(const NnShaderFetch *f)
{
    f->block->multiply(f->block->data, &f->panels);
    nn_shader_barrier(f->tile->code->sh);
}

void nn_shader_sum_in_panels(const NnShaderTile *tile, const NnShaderBlock *block)
{
    NnShader *sh = tile->code->sh;
    NnShaderFetch f = {tile, block, nn_shader_panels_of(sh->caps, &tile->tiling)};

    /* Fetching ahead takes its code twice, which a computed input feels. */
    const int64_t stages = nn_div_up(tile->product.rounds, tile->tiling.staged);
    if (stages > 1 && tile->product.loads == 1) {
        share(sh, fetch(&f, "0"));
        NnShaderExpr next =
            fetch(&f, nn_shader_text(sh, "%s + 1", nn_shader_for_rolled(sh, stages - 1)));
        multiply(&f);
        share(sh, next);
        nn_shader_close(sh);
        multiply(&f);
    } else {
        share(sh, fetch(&f, nn_shader_for_rolled(sh, stages)));
        multiply(&f);
        nn_shader_close(sh);
    }
}
