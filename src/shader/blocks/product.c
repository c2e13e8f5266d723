/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A fragment sums two rows of the result, a block for each render target. Every texel that it
 * loads serves both rows, or both columns. */
#include <inttypes.h>

#include "shader/blocks/blocks.h"

/* Two rows by four columns: two blocks, or what two texels with lanes hold. */
typedef struct Patch {
    const char *type;
    NnShaderExpr blocks[2];
} Patch;

/* The order of a patch's elements changes, from rows to blocks or back. */
static Patch regrouped(NnShader *sh, Patch given)
{
    Patch patch = given;
    for (int i = 0; i < 2; i++)
        patch.blocks[i] =
            nn_shader_let(sh, patch.type, "%s(%s.%s, %s.%s)", patch.type, given.blocks[0],
                          i ? "zw" : "xy", given.blocks[1], i ? "zw" : "xy");
    return patch;
}

/* `step * at + offset`, kept under `count`. */
static NnShaderExpr within(NnShader *sh, NnShaderExpr at, int step, int offset, int64_t count)
{
    return nn_shader_int(sh, "min(%s * %d + %d, %" PRId64 ")", at, step, offset, count - 1);
}

/* A patch's index has a pair of rows and a slice of columns on the last two axes. */
static NnShaderIndex row_index(NnShader *sh, const NnShape *shape, const NnShaderIndex *patch,
                               int row)
{
    const int columns = shape->rank - 1;
    NnShaderIndex index = *patch;
    index.lanes = columns;
    index.at[columns - 1] = within(sh, patch->at[columns - 1], 2, row, shape->dims[columns - 1]);
    index.at[columns] = within(sh, patch->at[columns], 1, 0, nn_div_up(shape->dims[columns], 4));
    return index;
}

static Patch zeroed_outside(NnShader *sh, const NnShape *shape, const NnShaderIndex *at,
                            Patch patch)
{
    const int columns = shape->rank - 1;
    for (int i = 0; i < 2; i++)
        patch.blocks[i] =
            nn_shader_let(sh, patch.type,
                          "nn_select(lessThan(max(%s * 2 + ivec4(0, 0, 1, 1) - %" PRId64
                          ", %s * 4 + %d + ivec4(0, 1, 0, 1) - %" PRId64 "), ivec4(0)), %s, %s(0))",
                          at->at[columns - 1], shape->dims[columns - 1], at->at[columns], 2 * i,
                          shape->dims[columns], patch.blocks[i], patch.type);
    return patch;
}

/* Outside the matrix it holds anything. */
static Patch load_patch(NnShaderCode *code, NnValue value, const NnShaderIndex *at)
{
    NnShader *sh = code->sh;
    const NnNode *node = code->graph->nodes[value];
    const NnShaderPlace place =
        node->op == NN_OP_CONSTANT
            ? nn_shader_constants_place(code->constants, sh, node->constant, NN_SHADER_BLOCKS,
                                        nn_shader_weight_format(code, value))
            : code->places[value];
    Patch patch = {"vec4"};
    if (place.lanes != NN_SHADER_BLOCKS) {
        for (int i = 0; i < 2; i++) {
            const NnShaderIndex index = row_index(sh, &node->shape, at, i);
            patch.blocks[i] = nn_shader_value(code, value, &index);
        }
        return regrouped(sh, patch);
    }

    const NnShape grid = nn_shader_texel_shape(&node->shape, NN_SHADER_BLOCKS);
    const int columns = grid.rank - 1;
    NnShaderIndex index = *at;
    index.at[columns - 1] = within(sh, at->at[columns - 1], 1, 0, grid.dims[columns - 1]);
    for (int i = 0; i < 2; i++) {
        index.at[columns] = within(sh, at->at[columns], 2, i, grid.dims[columns]);
        patch.blocks[i] = nn_shader_fetch_block(sh, &place, &node->shape, &index);
    }
    return patch;
}

static Patch load_factor(NnShaderCode *code, const NnNode *node, int operand,
                         const NnShaderIndex *at)
{
    const NnShape *shape = &nn_graph_operand(code->graph, node, operand)->shape;
    const Patch patch = load_patch(code, node->inputs[operand], at);
    const int64_t depth = shape->dims[shape->rank - 1 - operand];
    return depth % 4 ? zeroed_outside(code->sh, shape, at, patch) : patch;
}

static void sum_up(NnShaderCode *code, const NnNode *node, const NnShaderIndex *at,
                   const Patch *sums, int count)
{
    NnShader *sh = code->sh;
    const int columns = node->shape.rank - 1;
    NnShaderExpr slice = nn_shader_for(
        sh, nn_div_up(nn_graph_operand(code->graph, node, 0)->shape.dims[columns], 4));
    NnShaderIndex index = at[0];
    index.at[columns] = slice;
    const Patch left = load_factor(code, node, 0, &index);

    for (int k = 0; k < 2; k++) {
        for (int p = 0; p < count; p++) {
            index = at[p];
            index.at[columns - 1] = nn_shader_int(sh, "%s * 2 + %d", slice, k);
            const Patch right = load_factor(code, node, 1, &index);
            for (int i = 0; i < 2; i++)
                nn_shader_line(sh, "%s += %s.xxzz * %s.xyxy + %s.yyww * %s.zwzw;",
                               sums[p].blocks[i], left.blocks[k], right.blocks[i], left.blocks[k],
                               right.blocks[i]);
        }
    }
    nn_shader_close(sh);
}

/* The epilogue works on rows. */
static void store(NnShaderCode *code, NnValue anchor, const NnShaderIndex *at, Patch sums)
{
    NnShader *sh = code->sh;
    const NnNode *result = code->graph->nodes[code->result];
    Patch rows = regrouped(sh, sums);
    rows.type = nn_shader_type(result->type);
    for (int i = 0; i < 2; i++) {
        const NnShaderIndex index = row_index(sh, &result->shape, at, i);
        rows.blocks[i] = nn_shader_result(code, &index, anchor, rows.blocks[i]);
    }
    const Patch patch = zeroed_outside(sh, &result->shape, at, regrouped(sh, rows));
    for (int i = 0; i < 2; i++)
        nn_shader_put(sh, &code->places[code->result], NULL, patch.blocks[i]);
}

void nn_shader_block_product_kernel(NnShaderCode *code, NnValue anchor)
{
    NnShader *sh = code->sh;
    const NnNode *node = code->graph->nodes[anchor];
    const int columns = node->shape.rank - 1, layers = 1 << code->places[code->result].layer_shift;
    NnShape grid = nn_shader_texel_shape(&node->shape, NN_SHADER_BLOCKS);
    grid.dims[columns] = nn_div_up(grid.dims[columns], layers);
    const NnShaderIndex tile =
        nn_shader_index_of(sh, &grid, -1, nn_shader_begin_items(sh, nn_shape_count(&grid)));

    NnShaderIndex at[NN_SHADER_MAX_LAYERS / 2] = {tile, tile};
    Patch sums[NN_SHADER_MAX_LAYERS / 2] = {{"vec4"}, {"vec4"}};
    const int count = layers > 2 ? 2 : 1;
    for (int p = 0; p < count; p++) {
        at[p].at[columns] = nn_shader_int(sh, "%s * %d + %d", tile.at[columns], count, p);
        for (int i = 0; i < 2; i++)
            sums[p].blocks[i] = nn_shader_var(sh, "vec4", "vec4(0)");
    }
    sum_up(code, node, at, sums, count);
    for (int p = 0; p < count; p++)
        store(code, anchor, &at[p], sums[p]);
    nn_shader_end_items(sh);
}
