/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A work group takes a band of a table's rows. It writes them all to the whole, and keeps them in
 * shared memory until it knows which pass, so the excerpt has the very same bits. */
#include "shader/kernels/kernels.h"

/* Opens two blocks, in which the group's invocations share out the band's words as `item`. */
static void begin_band(NnShader *sh, const NnShaderGated *gated)
{
    const int words = gated->band * gated->gate.columns, size = sh->caps->group_size;
    nn_shader_line(sh, "int item = %s * %d + thread;", nn_shader_for(sh, nn_div_up(words, size)),
                   size);
    nn_shader_open(sh, "if (item < height * columns)");
}

/* In the order in which the table lies. */
static void write_whole(NnShaderCode *code, NnValue value, const NnShaderGated *gated)
{
    NnShader *sh = code->sh;
    const NnGate *gate = &gated->gate;
    begin_band(sh, gated);
    nn_shader_line(sh, gate->transposed
                           ? "int column = item / height, row = top + item %% height;"
                           : "int column = item %% columns, row = top + item / columns;");
    nn_shader_open(sh, "if (row < rows)");
    NnShaderExpr word =
        nn_shader_int(sh, gate->transposed ? "(table * columns + column) * rows + row"
                                           : "(table * rows + row) * columns + column");
    const NnShaderIndex index = nn_shader_index_of(sh, &code->graph->nodes[value]->shape, -1, word);
    nn_shader_line(sh, "uint bits = floatBitsToUint(%s.x);", nn_shader_value(code, value, &index));
    nn_shader_put_word(sh, &(NnShaderPlace){gated->whole}, word, "bits");
    nn_shader_line(sh, "band[(row - top) * columns + column] = bits;");

    /* As integers, since a compiler may assume that no float is NaN. */
    nn_shader_line(sh, "bool over = int(bits) > floatBitsToInt(%s) || bits > 0xff800000u;",
                   nn_shader_float(sh, NN_GATE_FLOOR));
    nn_shader_line(sh,
                   "if (uint(column - %d) < %du && (over || row == 0 || row == %d))"
                   " atomicOr(passing, 1u << (row - top));",
                   gate->first, gate->width, gate->witness);
    nn_shader_close(sh);
    nn_shader_close(sh);
    nn_shader_close(sh);
}

static void write_excerpt(NnShader *sh, const NnShaderGated *gated)
{
    const NnShaderPlace place = {gated->excerpt};
    nn_shader_line(sh, "int start = table * (bands + rows * columns);");
    nn_shader_open(sh, "if (thread == 0)");
    nn_shader_put_word(sh, &place, "start + group % bands", "passing");
    nn_shader_close(sh);

    begin_band(sh, gated);
    nn_shader_open(sh, "if ((passing >> (item / columns) & 1u) != 0u)");
    nn_shader_put_word(sh, &place, "start + bands + top * columns + item", "band[item]");
    nn_shader_close(sh);
    nn_shader_close(sh);
    nn_shader_close(sh);
}

void nn_shader_gate_kernel(NnShaderCode *code, NnValue value, const NnShaderGated *gated)
{
    NnShader *sh = code->sh;
    const int bands = nn_shader_gated_bands(gated);
    g_string_append_printf(sh->header,
                           "const int rows = %d, columns = %d, bands = %d, height = %d;\n"
                           /* In the scratch, two invocations would write lanes of one texel. */
                           "shared uint passing, band[height * columns];\n",
                           gated->gate.rows, gated->gate.columns, bands, gated->band);
    nn_shader_begin_kernel(sh, (int64_t) gated->tables * bands);
    nn_shader_line(sh, "int table = group / bands, top = group %% bands * height;");
    nn_shader_line(sh, "if (thread == 0) passing = 0u;");
    nn_shader_barrier(sh);
    write_whole(code, value, gated);
    nn_shader_barrier(sh);
    write_excerpt(sh, gated);
    nn_shader_close(sh);
}
