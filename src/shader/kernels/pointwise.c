/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Arithmetic. Every integer type is held in an ivec4: narrow ones wrap after each operation, a
 * uint32 is its bits, and 64-bit values come here only if they are known to fit. */
#include <inttypes.h>

#include "shader/kernels/value.h"

const char *nn_shader_type(NnType type)
{
    return nn_shader_vector_type(nn_shader_format_of(type));
}

static NnShaderExpr wrapped(NnShader *sh, NnType type, NnShaderExpr x)
{
    const NnTypeInfo *info = &nn_types[type];
    if (type == NN_BOOL)
        return nn_shader_let(sh, "ivec4", "ivec4(bvec4(%s))", x);
    if (info->size >= 4)
        return nn_shader_let(sh, "ivec4", "ivec4(%s)", x);
    return nn_shader_let(sh, "ivec4", "((ivec4(%s) + %" PRId64 ") & %" PRId64 ") - %" PRId64, x,
                         -info->min, info->max - info->min, -info->min);
}

NnShaderExpr nn_shader_apply(NnShader *sh, NnPointwise pointwise, NnType type,
                             const NnShaderExpr *operands)
{
    const NnPointwiseInfo *op = &nn_pointwise_ops[pointwise];
    const bool real = nn_type_is_float(type), is_unsigned = type == NN_UINT32;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *c = real ? op->real_glsl : op->integer_glsl; *c; c++) {
        if (*c != '$')
            g_string_append_c(text, *c);
        else if (*++c == 't')
            g_string_append(text, is_unsigned ? "uvec4" : nn_shader_type(type));
        else
            g_string_append_printf(text, is_unsigned ? "uvec4(%s)" : "%s", operands[*c - 'a']);
    }
    if (op->gives_bool)
        return nn_shader_let(sh, "ivec4", "ivec4(%s)", text->str);
    return real ? nn_shader_let(sh, "vec4", "%s", text->str) : wrapped(sh, type, text->str);
}

NnShaderExpr nn_shader_cast(NnShader *sh, NnType to, NnType from, NnShaderExpr x)
{
    if (nn_type_is_float(to)) {
        if (!nn_type_is_float(from))
            x = nn_shader_let(sh, "vec4", from == NN_UINT32 ? "vec4(uvec4(%s))" : "vec4(%s)", x);
        return to == NN_FLOAT16 ? nn_shader_apply(sh, NN_ROUND_TO_HALF, to, &x) : x;
    }
    if (!nn_type_is_float(from) || to == NN_BOOL)
        return wrapped(sh, to, x);
    if (nn_types[to].size >= 4)
        return nn_shader_let(sh, "ivec4", to == NN_UINT32 ? "nn_to_uint(%s)" : "nn_to_int(%s)", x);
    return nn_shader_let(sh, "ivec4", "clamp(nn_to_int(%s), %" PRId64 ", %" PRId64 ")", x,
                         nn_types[to].min, nn_types[to].max);
}

NnShaderExpr nn_shader_elementwise(NnShaderCode *code, const NnNode *node,
                                   const NnShaderIndex *index)
{
    NnShaderExpr operands[3] = {NULL};
    for (int i = 0; i < node->n_inputs; i++)
        operands[i] = nn_shader_broadcast(code, node->inputs[i], node->shape.rank, index);
    const NnType type = nn_graph_operand(code->graph, node, 0)->type;
    return node->op == NN_OP_CAST ? nn_shader_cast(code->sh, node->type, type, operands[0])
                                  : nn_shader_apply(code->sh, node->pointwise, type, operands);
}

NnShaderExpr nn_shader_literal(NnShader *sh, NnType type, const void *element)
{
    if (nn_type_is_float(type))
        return nn_shader_text(sh, "vec4(%s)",
                              nn_shader_float(sh, (float) nn_load_real(type, element, 0)));
    return nn_shader_text(sh, "ivec4(0x%xu)", (uint32_t) nn_load_integer(type, element, 0));
}

NnShaderExpr nn_shader_identity(NnShader *sh, NnReduction reduction, NnType type)
{
    const NnType held = type == NN_INT64 || type == NN_UINT64 ? NN_INT32 : type;
    g_autofree void *element = g_malloc(nn_types[held].size);
    nn_reduction_store_identity(reduction, held, element, 0);
    return nn_shader_literal(sh, held, element);
}

NnShaderTotal nn_shader_total(NnShader *sh, NnReduction reduction, NnType type, NnShaderExpr first)
{
    NnShaderTotal total = {sh, reduction, type,
                           nn_shader_var(sh, nn_shader_type(type), "%s", first)};
    if (nn_type_is_float(type) && (reduction == NN_REDUCE_MAX || reduction == NN_REDUCE_MIN))
        total.nans = nn_shader_var(sh, "uvec4", "floatBitsToUint(%s) & 0x7fffffffu", total.value);
    return total;
}

void nn_shader_total_add(const NnShaderTotal *total, NnShaderExpr value)
{
    NnShader *sh = total->sh;
    if (total->nans) {
        /* As bits, a NaN's magnitude is above infinity's. */
        nn_shader_line(sh, "%s = max(%s, floatBitsToUint(%s) & 0x7fffffffu);", total->nans,
                       total->nans, value);
        value = nn_shader_text(sh, "%s(%s, %s)", total->reduction == NN_REDUCE_MAX ? "max" : "min",
                               total->value, value);
    } else if (total->reduction != NN_REDUCE_REPLACE) {
        NnShaderExpr before = nn_shader_var(sh, nn_shader_type(total->type), "%s", total->value);
        value = nn_shader_apply(sh, nn_reduction_op(total->reduction), total->type,
                                (NnShaderExpr[]){before, value});
    }
    nn_shader_line(sh, "%s = %s;", total->value, value);
}

NnShaderExpr nn_shader_total_end(const NnShaderTotal *total)
{
    if (!total->nans)
        return total->value;
    return nn_shader_var(total->sh, "vec4",
                         "nn_select(greaterThan(%s, uvec4(0x7f800000u)), uintBitsToFloat(%s), %s)",
                         total->nans, total->nans, total->value);
}
