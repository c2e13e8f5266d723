/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Attention's two products on matrix units. The queries stay in shared memory, and the keys and
 * values pass through it, a stretch at a time. The powers take the keys' place, and the weighed
 * values that of the scores. */
#include <inttypes.h>

#include "shader/products/tile.h"

NnShaderHead nn_shader_head_of(const NnShaderCaps *caps, const NnShaderProduct *p,
                               const NnShaderTiling *t)
{
    const int keys = 4 * nn_shader_columns(caps, t);
    const int width = (int) nn_round_up(p->key_depth, caps->matrix_depth) / NN_SHADER_HALVES_A_CELL;
    NnShaderHead head = {.weighing = nn_shader_spread_of(caps, t)};
    head.scoring = (NnShaderSpread){head.weighing.pixels, keys, t->down, 1};

    /* The first cells are the softmax's. */
    head.queries = (NnShaderPanel){caps->group_size, head.scoring.pixels, width};
    head.keys = (NnShaderPanel){nn_shader_panel_end(&head.queries), keys, width};
    head.powers =
        (NnShaderPanel){head.keys.first, head.scoring.pixels, keys / NN_SHADER_HALVES_A_CELL};
    head.values =
        (NnShaderPanel){MAX(nn_shader_panel_end(&head.keys), nn_shader_panel_end(&head.powers)),
                        keys, head.weighing.filters / NN_SHADER_HALVES_A_CELL};
    head.sums = nn_shader_panel_end(&head.values);
    head.cells = head.sums + head.scoring.pixels * (MAX(keys, head.weighing.filters) / 4 + 1);
    return head;
}

typedef struct Source {
    const NnShaderTile *tile; /* of the product that has the operand */
    NnShaderExpr first_key;
    int keys; /* in a stretch */
} Source;

/* An operand of the scores, with zeros past the depth. */
static NnShaderExpr along_depth(const NnShaderTile *scores, int operand, NnShaderIndex *index,
                                NnShaderExpr quad)
{
    NnShader *sh = scores->code->sh;
    const int64_t depth = scores->product.depth;
    const int step = sh->caps->matrix_depth;
    index->at[index->lanes] = nn_shader_within(sh, quad, nn_div_up(depth, 4), step / 4);
    NnShaderExpr value = nn_shader_value(scores->code, scores->node->inputs[operand], index);
    if (depth % step)
        value = nn_shader_let(sh, "vec4",
                              "nn_select(lessThan(%s * 4 + ivec4(0, 1, 2, 3), ivec4(%" PRId64
                              ")), %s, vec4(0))",
                              quad, depth, value);
    return nn_shader_half_bits(sh, value);
}

static NnShaderExpr fetch_query(const void *data, NnShaderExpr row, NnShaderExpr quad)
{
    const NnShaderTile *scores = ((const Source *) data)->tile;
    NnShaderIndex index = nn_shader_tile_index(
        scores, nn_shader_int(scores->code->sh, "%s + %s", scores->group_pixel, row));
    return along_depth(scores, 0, &index, quad);
}

/* The last stands in for those past it, whose powers are 0. */
static NnShaderExpr key_at(const Source *s, NnShaderExpr row, int64_t keys)
{
    NnShader *sh = s->tile->code->sh;
    return nn_shader_within(sh, nn_shader_int(sh, "%s + %s", s->first_key, row), keys, s->keys);
}

static NnShaderExpr fetch_key(const void *data, NnShaderExpr row, NnShaderExpr quad)
{
    const Source *s = data;
    const int last = s->tile->lanes;
    NnShaderIndex index = s->tile->batch;
    index.lanes = last - 1;
    index.at[last] = key_at(s, row, s->tile->node->shape.dims[last]);
    return along_depth(s->tile, 1, &index, quad);
}

static NnShaderExpr fetch_value(const void *data, NnShaderExpr row, NnShaderExpr quad)
{
    const Source *s = data;
    const NnShaderTile *tile = s->tile;
    NnShader *sh = tile->code->sh;
    NnShaderIndex index = tile->batch;
    index.at[tile->lanes - 1] = key_at(s, row, tile->product.depth);
    index.at[tile->lanes] =
        nn_shader_tile_slice(tile, nn_shader_int(sh, "%s + %s", tile->group_slice, quad));
    return nn_shader_half_bits(sh, nn_shader_value(tile->code, tile->node->inputs[1], &index));
}

void nn_shader_head_begin(const NnShaderHead *head, const NnShaderTile *scores)
{
    NnShader *sh = scores->code->sh;
    nn_shader_line(sh, "%s",
                   nn_shader_panel_fetch(sh, &head->queries, fetch_query, NULL, &(Source){scores}));
}

void nn_shader_head_score(const NnShaderHead *head, const NnShaderTile *tile,
                          const NnShaderTile *scores, NnShaderExpr first_slice)
{
    NnShader *sh = tile->code->sh;
    Source source = {scores, nn_shader_int(sh, "%s * 4", first_slice), head->keys.rows};
    NnShaderExpr keys = nn_shader_panel_fetch(sh, &head->keys, fetch_key, NULL, &source);
    source.tile = tile;
    NnShaderExpr values = nn_shader_panel_fetch(sh, &head->values, fetch_value, NULL, &source);
    nn_shader_line(sh, "%s%s", keys, values);
    nn_shader_barrier(sh);

    const NnShaderMatrices matrices = nn_shader_matrices_begin(sh, &head->scoring);
    nn_shader_matrices_multiply(&matrices, &head->queries, &head->keys, false);
    const NnShaderPanel sums = nn_shader_matrices_store(&matrices, head->sums);
    nn_shader_tile_add_panel(scores, &sums);
}

/* Two invocations share a cell, so each writes single words. */
void nn_shader_head_put_powers(const NnShaderHead *head, const NnShaderTile *tile, int query,
                               NnShaderExpr powers)
{
    NnShader *sh = tile->code->sh;
    NnShaderExpr cell = nn_shader_panel_cell(
        sh, &head->powers, nn_shader_text(sh, "%s + %d", tile->x, query * tile->tiling.row),
        nn_shader_text(sh, "(%s >> 1)", tile->y));
    NnShaderExpr bits = nn_shader_let(sh, "uvec2", "nn_pack_halves(%s)", powers);
    for (int i = 0; i < 2; i++)
        nn_shader_line(sh, "%s[(%s & 1) * 2 + %d] = %s[%d];", cell, tile->y, i, bits, i);
}

void nn_shader_head_weigh(const NnShaderHead *head, const NnShaderTile *tile)
{
    const NnShaderMatrices matrices = nn_shader_matrices_begin(tile->code->sh, &head->weighing);
    nn_shader_matrices_multiply(&matrices, &head->powers, &head->values, true);
    const NnShaderPanel sums = nn_shader_matrices_store(&matrices, head->sums);
    nn_shader_tile_add_panel(tile, &sums);
}
