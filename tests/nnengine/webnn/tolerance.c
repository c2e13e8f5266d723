/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The precision that web-platform-tests asks of each operator. Those not listed are exact. */
#include "webnn.h"

static double count_of(const NneOperand *operand)
{
    const NneList shape = nne_operand_get_shape(operand);
    double count = 1;
    for (int i = 0; i < shape.length; i++)
        count *= (double) shape.values[i];
    return count;
}

/* How many terms go into each element of the result. */
static double count_terms(const Call *call, NneOperand *result)
{
    const NneList shape = nne_operand_get_shape(result);
    if (g_str_has_prefix(call->name, "conv")) {
        const char *layout =
            json_object_get_string_member_with_default(call->arguments, "inputLayout", "nchw");
        return count_of(operand_argument(call, "filter")) /
               (double) shape.values[g_str_equal(layout, "nchw") ? 1 : 3];
    }
    if (g_str_equal(call->name, "matmul")) {
        const NneList a = nne_operand_get_shape(operand_argument(call, "a"));
        return (double) a.values[a.length - 1];
    }
    if (g_str_equal(call->name, "softmax"))
        return (double) shape.values[json_object_get_int_member(call->arguments, "axis")];
    return count_of(operand_argument(call, "input")) / count_of(result);
}

Tolerance tolerance_of(const Call *call, NneOperand *result)
{
    static const struct {
        const char *name;
        double ulps[2]; /* float32, float16 */
        double ulps_a_term;
        double absolute[2];
    } table[] = {
        {"add", {1, 1}},
        {"sub", {1, 1}},
        {"mul", {1, 1}},
        {"div", {2, 2}},
        {"pow", {32, 2}},
        {"exp", {32, 1}},
        {"sqrt", {1, 1}},
        {"log", .absolute = {0x1p-10, 0x1p-10}},
        {"tanh", .absolute = {0x1p-10, 0x1p-9}},
        {"sigmoid", {34, 10}},
        {"elu", {18, 18}},
        {"hardSigmoid", {2, 2}},
        {"hardSwish", {4, 4}},
        {"leakyRelu", {1, 2}},
        {"linear", {2, 2}},
        {"batchNormalization", {6, 6}},
        {"instanceNormalization", {840, 8400}},
        {"layerNormalization", {14, 30}},
        {"conv2d", {0, 0}, 2},
        {"convTranspose2d", {0, 0}, 2},
        {"matmul", {0, 0}, 2},
        {"softmax", {3, 3}, 3},
        {"reduceL1", {0, 0}, 1},
        {"reduceL2", {2, 2}, 2},
        {"reduceLogSum", {18, 18}, 1},
        {"reduceLogSumExp", {18, 18}, 2},
        {"reduceMean", {2, 2}, 1},
        {"reduceProduct", {0, 0}, 1},
        {"reduceSum", {0, 0}, 1},
        {"reduceSumSquare", {0, 0}, 2},
    };
    const bool half = nne_operand_get_element_type(result) == NNE_FLOAT16;
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (!g_str_equal(call->name, table[i].name))
            continue;
        const double terms = table[i].ulps_a_term > 0 ? count_terms(call, result) : 0;
        return (Tolerance){table[i].ulps[half] + table[i].ulps_a_term * terms,
                           table[i].absolute[half]};
    }
    return (Tolerance){0};
}
