/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* From an operator's JSON arguments to a call of the builder. */
#include <math.h>

#include "webnn.h"

#define IS(operator) g_str_equal(call->name, operator)

double number_of(JsonNode *node)
{
    const char *text = json_node_get_string(node);
    return text ? g_ascii_strtod(text, NULL) : json_node_get_double(node);
}

NneList list_of(const Call *call, JsonArray *numbers)
{
    const int length = (int) json_array_get_length(numbers);
    gint64 *values = g_new0(gint64, length + 1);
    for (int i = 0; i < length; i++)
        values[i] = json_array_get_int_element(numbers, i);
    g_ptr_array_add(call->scratch, values);
    return (NneList){length, values};
}

NneOperand *operand_argument(const Call *call, const char *key)
{
    return g_hash_table_lookup(
        call->operands, json_object_get_string_member_with_default(call->arguments, key, ""));
}

static double number(const Call *call, const char *key, double fallback)
{
    JsonNode *node = json_object_get_member(call->arguments, key);
    return node ? number_of(node) : fallback;
}

/* NULL if it is not given. */
static const NneList *list(const Call *call, const char *key)
{
    if (!json_object_has_member(call->arguments, key))
        return NULL;
    const NneList found = list_of(call, json_object_get_array_member(call->arguments, key));
    NneList *copy = g_memdup2(&found, sizeof found);
    g_ptr_array_add(call->scratch, copy);
    return copy;
}

static NneList required_list(const Call *call, const char *key)
{
    return list_of(call, json_object_get_array_member(call->arguments, key));
}

static void read_ints(const Call *call, const char *key, int *values)
{
    const NneList *found = list(call, key);
    for (int i = 0; found && i < found->length; i++)
        values[i] = (int) found->values[i];
}

/* Its place among names that commas part; 0 if it is not given. */
static int choice(const char *name, const char *names)
{
    g_auto(GStrv) all = g_strsplit(names, ",", -1);
    int index = 0;
    while (name && g_strcmp0(all[index], name) != 0)
        g_assert_nonnull(all[++index]);
    return index;
}

static int choice_argument(const Call *call, const char *key, const char *names)
{
    return choice(json_object_get_string_member_with_default(call->arguments, key, NULL), names);
}

static NneOperand *convolve(const Call *call, NneOperand *x)
{
    NneConvOptions options = {
        .groups = (int) number(call, "groups", 0),
        .input_layout = choice_argument(call, "inputLayout", "nchw,nhwc"),
        .filter_layout = choice_argument(call, "filterLayout", ",oihw,hwio,ohwi,ihwo,iohw,hwoi"),
        .bias = operand_argument(call, "bias"),
    };
    read_ints(call, "padding", options.padding);
    read_ints(call, "strides", options.strides);
    read_ints(call, "dilations", options.dilations);
    read_ints(call, "outputPadding", options.output_padding);
    read_ints(call, "outputSizes", options.output_sizes);
    return (IS("conv2d") ? nne_conv2d : nne_conv_transpose2d)(
        call->builder, x, operand_argument(call, "filter"), &options);
}

static NneOperand *normalize(const Call *call, NneOperand *x)
{
    NneBuilder *b = call->builder;
    NneOperand *scale = operand_argument(call, "scale"), *bias = operand_argument(call, "bias");
    const double epsilon = number(call, "epsilon", 1e-5);
    if (IS("batchNormalization"))
        return nne_batch_normalization(b, x, operand_argument(call, "mean"),
                                       operand_argument(call, "variance"), scale, bias,
                                       (int) number(call, "axis", 1), epsilon);
    if (IS("instanceNormalization"))
        return nne_instance_normalization(b, x, scale, bias,
                                          choice_argument(call, "layout", "nchw,nhwc"), epsilon);
    return nne_layer_normalization(b, x, scale, bias, list(call, "axes"), epsilon);
}

static NneOperand *concat(const Call *call)
{
    JsonArray *names = json_object_get_array_member(call->arguments, "inputs");
    const int count = (int) json_array_get_length(names);
    g_autofree NneOperand **parts = g_new(NneOperand *, count);
    for (int i = 0; i < count; i++)
        parts[i] = g_hash_table_lookup(call->operands, json_array_get_string_element(names, i));
    return nne_concat(call->builder, parts, count, (int) number(call, "axis", 0));
}

static NneOperand *apply_with_options(const Call *call, NneOperand *x)
{
    NneBuilder *b = call->builder;
    const int axis = (int) number(call, "axis", 0);
    if (g_str_has_prefix(call->name, "conv"))
        return convolve(call, x);
    if (g_str_has_suffix(call->name, "Normalization"))
        return normalize(call, x);
    if (g_str_has_prefix(call->name, "reduce"))
        return nne_reduce(
            b,
            choice(call->name + strlen("reduce"),
                   "L1,L2,LogSum,LogSumExp,Max,Mean,Min,Product,Sum,SumSquare"),
            x, list(call, "axes"),
            json_object_get_boolean_member_with_default(call->arguments, "keepDimensions", false));
    if (IS("cast"))
        return nne_cast(b, x,
                        choice_argument(call, "type",
                                        "float32,float16,,int8,uint8,,,int32,uint32,int64,uint64"));
    if (IS("clamp"))
        return nne_clamp(b, x, number(call, "minValue", -INFINITY),
                         number(call, "maxValue", INFINITY));
    if (IS("elu"))
        return nne_elu(b, x, number(call, "alpha", 1));
    if (IS("leakyRelu"))
        return nne_leaky_relu(b, x, number(call, "alpha", 0.01));
    if (IS("hardSigmoid"))
        return nne_hard_sigmoid(b, x, number(call, "alpha", 0.2), number(call, "beta", 0.5));
    if (IS("linear"))
        return nne_linear(b, x, number(call, "alpha", 1), number(call, "beta", 0));
    if (IS("softmax"))
        return nne_softmax(b, x, axis);
    if (IS("concat"))
        return concat(call);
    if (IS("expand"))
        return nne_expand(b, x, required_list(call, "newShape"));
    if (IS("reshape"))
        return nne_reshape(b, x, required_list(call, "newShape"));
    if (IS("gather"))
        return nne_gather(b, x, operand_argument(call, "indices"), axis);
    if (IS("slice"))
        return nne_slice(b, x, required_list(call, "starts"), required_list(call, "sizes"),
                         list(call, "strides"));
    g_assert_cmpstr(call->name, ==, "transpose");
    return nne_transpose(b, x, list(call, "permutation"));
}

static NneOperand *apply(const Call *call, NneOperand *x)
{
    static const struct {
        const char *name;
        NneOperand *(*unary)(NneBuilder *, NneOperand *);
        NneOperand *(*binary)(NneBuilder *, NneOperand *, NneOperand *);
    } plain[] = {
        {"abs", nne_abs},
        {"ceil", nne_ceil},
        {"exp", nne_exp},
        {"floor", nne_floor},
        {"hardSwish", nne_hard_swish},
        {"log", nne_log},
        {"logicalNot", nne_logical_not},
        {"neg", nne_neg},
        {"relu", nne_relu},
        {"sigmoid", nne_sigmoid},
        {"sqrt", nne_sqrt},
        {"tanh", nne_tanh},
        {"add", NULL, nne_add},
        {"div", NULL, nne_div},
        {"equal", NULL, nne_equal},
        {"greater", NULL, nne_greater},
        {"greaterOrEqual", NULL, nne_greater_or_equal},
        {"lesser", NULL, nne_lesser},
        {"lesserOrEqual", NULL, nne_lesser_or_equal},
        {"matmul", NULL, nne_matmul},
        {"max", NULL, nne_max},
        {"min", NULL, nne_min},
        {"mul", NULL, nne_mul},
        {"pow", NULL, nne_pow},
        {"sub", NULL, nne_sub},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        if (IS(plain[i].name))
            return plain[i].unary ? plain[i].unary(call->builder, x)
                                  : plain[i].binary(call->builder, x, operand_argument(call, "b"));
    }
    return apply_with_options(call, x);
}

void apply_operator(const Call *call, NneOperand **results, int count)
{
    NneOperand *x =
        operand_argument(call, json_object_has_member(call->arguments, "a") ? "a" : "input");
    if (!IS("split")) {
        results[0] = apply(call, x);
        return;
    }
    const bool sized = JSON_NODE_HOLDS_ARRAY(json_object_get_member(call->arguments, "splits"));
    nne_split(call->builder, x, (int) number(call, "axis", 0),
              sized ? required_list(call, "splits").values : NULL, count, results);
}
