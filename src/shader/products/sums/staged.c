/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A group loads a stage of several rounds into shared memory, each operand once, and all its
 * invocations multiply from there. Meanwhile the next stage is on its way to their registers.
 *
 * The inputs come first, a line of pixels for each round. Then each slice has a line of weights, a
 * texel for each channel. A spare cell follows it, so that
 * the next lies in other banks. With halves a cell holds two rounds of a pixel, or two channels. */
#include <inttypes.h>

#include "shader/products/tile.h"

typedef struct Stager {
    const NnShaderTile *tile;
    NnShader *sh;
    NnShaderStage stage;
    int line;  /* the cells of one slice's weights, a power of two */
    int count; /* of the cells that an invocation brings */
    NnShaderExpr places[NN_SHADER_MAX_CELLS], cells[NN_SHADER_MAX_CELLS];
} Stager;

NnShaderStage nn_shader_stage_of(const NnShaderCaps *caps, const NnShaderProduct *product,
                                 const NnShaderTiling *t)
{
    NnShaderStage stage = {t->staged * t->split, product->halves ? 2 : 1, t->row * t->pixels,
                           nn_shader_columns(caps, t) * t->slices};
    stage.inputs = stage.rounds * stage.pixels / stage.packing;
    stage.weights = stage.rounds * 4 * stage.slices / stage.packing;
    return stage;
}

/* --- From memory to the stage --- */

/* The last stage may reach past the sum's end, and so does the one that is fetched after it. */
static NnShaderRound round_at(const Stager *s, NnShaderExpr number)
{
    return nn_shader_tile_round(
        s->tile, nn_shader_int(s->sh, "min(%s, %" PRId64 ")", number, s->tile->product.rounds - 1));
}

static NnShaderExpr zero_past_end(const Stager *s, NnShaderExpr number, NnShaderExpr texel)
{
    const int64_t rounds = s->tile->product.rounds;
    return rounds % s->stage.rounds
               ? nn_shader_let(s->sh, "vec4", "%s < %" PRId64 " ? %s : vec4(0)", number, rounds,
                               texel)
               : texel;
}

static NnShaderExpr fetch_input(const Stager *s, NnShaderExpr first, NnShaderExpr cell, int half)
{
    NnShader *sh = s->sh;
    const NnShaderStage *stage = &s->stage;
    NnShaderExpr pixel =
        nn_shader_int(sh, "%s + (%s & %d)", s->tile->group_pixel, cell, stage->pixels - 1);
    NnShaderExpr number = nn_shader_int(sh, "%s + int(uint(%s) / %du) * %d + %d", first, cell,
                                        stage->pixels, stage->packing, half);
    const NnShaderRound round = round_at(s, number);
    return zero_past_end(
        s, number, nn_shader_tile_input(s->tile, nn_shader_tile_index(s->tile, pixel), &round));
}

static NnShaderExpr fetch_weights(const Stager *s, NnShaderExpr first, NnShaderExpr cell, int half)
{
    NnShader *sh = s->sh;
    const NnShaderTile *tile = s->tile;
    const int64_t depth = tile->product.depth;
    NnShaderExpr texel =
        nn_shader_int(sh, "(%s & %d) * %d + %d", cell, s->line - 1, s->stage.packing, half);
    NnShaderExpr number = nn_shader_int(sh, "%s + (%s >> 2)", first, texel);
    NnShaderExpr slice = nn_shader_tile_slice(
        tile, nn_shader_int(sh, "%s + int(uint(%s) / %du)", tile->group_slice, cell, s->line));
    const NnShaderRound round = round_at(s, number);
    NnShaderExpr channel = nn_shader_int(sh, "%s * 4 + (%s & 3)", round.slice, texel);
    NnShaderExpr kept = nn_shader_within(sh, channel, depth, 4);

    NnShaderIndex at = {.lanes = 0, .at = {slice, kept, round.ky, round.kx}};
    if (tile->node->op == NN_OP_MATMUL) {
        at = tile->batch;
        at.at[tile->lanes - 1] = kept;
        at.at[tile->lanes] = slice;
    }
    NnShaderExpr weights = nn_shader_weights(tile->code, tile->node->inputs[1], &at);
    if (round.inside)
        weights = nn_shader_let(sh, "vec4", "%s == %s ? %s : vec4(0)", kept, channel, weights);
    return zero_past_end(s, number, weights);
}

/* Invocations take the cells of one kind in turn. If those are fewer, some come twice. */
static void fetch_cells(Stager *s, NnShaderExpr first, bool weights)
{
    NnShader *sh = s->sh;
    const int total = weights ? s->stage.weights : s->stage.inputs;
    for (int taken = 0; taken < total; taken += sh->caps->group_size, s->count++) {
        NnShaderExpr cell =
            nn_shader_int(sh, "(thread & %d) + %d", MIN(total, sh->caps->group_size) - 1, taken);
        NnShaderExpr texels[2] = {NULL};
        for (int half = 0; half < s->stage.packing; half++)
            texels[half] = (weights ? fetch_weights : fetch_input)(s, first, cell, half);
        s->cells[s->count] =
            s->stage.packing == 1
                ? nn_shader_to_bits(sh, NN_SHADER_FLOAT, texels[0])
                : nn_shader_text(sh, "uvec4(nn_pack_halves(%s), nn_pack_halves(%s))", texels[0],
                                 texels[1]);
        s->places[s->count] = weights ? nn_shader_text(sh, "%d + %s + int(uint(%s) / %du)",
                                                       s->stage.inputs, cell, cell, s->line)
                                      : cell;
    }
}

static void fetch(Stager *s, NnShaderExpr number)
{
    NnShaderExpr first = nn_shader_int(s->sh, "(%s) * %d", number, s->stage.rounds);
    s->count = 0;
    fetch_cells(s, first, false);
    fetch_cells(s, first, true);
}

static void share(const Stager *s)
{
    for (int i = 0; i < s->count; i++)
        nn_shader_line(s->sh, "scratch[%s] = %s;", s->places[i], s->cells[i]);
    nn_shader_barrier(s->sh);
}

/* --- The inner block: from the stage to the sums --- */

/* Gives the texels of `count` cells, in order. */
static void read_cells(const Stager *s, NnShaderExpr at, int count, NnShaderExpr *texels)
{
    NnShader *sh = s->sh;
    for (int i = 0; i < count; i++) {
        NnShaderExpr cell = nn_shader_var(sh, "uvec4", "scratch[%s + %d]", at, i);
        if (s->stage.packing == 1) {
            *texels++ = nn_shader_var(sh, "vec4", "uintBitsToFloat(%s)", cell);
        } else {
            *texels++ = nn_shader_halves(sh, nn_shader_text(sh, "%s.xy", cell));
            *texels++ = nn_shader_halves(sh, nn_shader_text(sh, "%s.zw", cell));
        }
    }
}

/* Halves are summed as halves for a stage, which is few enough to stay close. */
static void multiply(const Stager *s)
{
    NnShader *sh = s->sh;
    const NnShaderTile *tile = s->tile;
    const NnShaderTiling *t = &tile->tiling;
    const int packing = s->stage.packing, steps = t->staged / packing, stride = s->line + 1;
    NnShaderTile own = *tile;
    for (int e = 0; packing > 1 && e < t->pixels * t->slices; e++)
        own.sums[e % t->pixels][e / t->pixels] = nn_shader_halves(sh, "uvec2(0)");

    for (int step = 0; step < steps; step++) {
        NnShaderExpr at = nn_shader_int(sh, "%s * %d + %d", tile->part, steps, step);
        NnShaderExpr inputs[NN_SHADER_MAX_TILE_SIDE][2] = {0}, weights[8] = {NULL};
        for (int i = 0; i < t->pixels; i++)
            read_cells(
                s,
                nn_shader_text(sh, "%s * %d + %s + %d", at, s->stage.pixels, tile->x, i * t->row),
                1, inputs[i]);
        for (int j = 0; j < t->slices; j++) {
            read_cells(s,
                       nn_shader_int(sh, "%d + %s * %d + %s * 4", s->stage.inputs + j * stride,
                                     tile->y, t->slices * stride, at),
                       4, weights);
            for (int e = 0; e < packing * t->pixels; e++)
                nn_shader_tile_multiply(tile, own.sums[e % t->pixels][j],
                                        inputs[e % t->pixels][e / t->pixels],
                                        e < t->pixels ? weights : weights + 4);
        }
    }
    for (int e = 0; packing > 1 && e < t->pixels * t->slices; e++)
        nn_shader_line(sh, "%s += vec4(%s);", tile->sums[e % t->pixels][e / t->pixels],
                       own.sums[e % t->pixels][e / t->pixels]);
    nn_shader_barrier(sh);
}

void nn_shader_sum_staged(const NnShaderTile *tile)
{
    NnShader *sh = tile->code->sh;
    Stager s = {tile, sh, nn_shader_stage_of(sh->caps, &tile->product, &tile->tiling)};
    s.line = s.stage.weights / s.stage.slices;
    nn_shader_use_scratch(sh, s.stage.inputs + s.stage.weights + s.stage.slices);

    /* Fetching ahead takes its code twice and one stage too many, which a computed input feels. */
    const int64_t stages = nn_div_up(tile->product.rounds, s.stage.rounds);
    const bool ahead = stages > 2 && tile->product.loads == 1;
    if (ahead) {
        fetch(&s, "0");
        share(&s);
    }
    NnShaderExpr number = nn_shader_for(sh, stages);
    fetch(&s, ahead ? nn_shader_text(sh, "%s + 1", number) : number);
    if (!ahead)
        share(&s);
    multiply(&s);
    if (ahead)
        share(&s);
    nn_shader_close(sh);
}
