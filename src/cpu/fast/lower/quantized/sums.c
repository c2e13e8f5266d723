/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An integer layer's sum passes through int32 on its way to floats, where it gets its bias. A large
 * one comes as a product for each digit of the weights, which keeps float kernels exact. Dot
 * products need neither: one product, and the bias as floats, give the same. */
#include <math.h>

#include "cpu/fast/lower/quantized/quantized.h"

#define MAX_DIGITS 8
#define MAX_BIAS (1 << 24)

typedef struct Sum {
    int n_digits;
    const NnNode *products[MAX_DIGITS];
    float places[MAX_DIGITS];
} Sum;

static bool are_alike(const NnGraph *graph, const NnNode *a, const NnNode *b)
{
    return a->op == b->op && a->inputs[0] == b->inputs[0] &&
           nn_shape_equal(&nn_graph_operand(graph, a, 1)->shape,
                          &nn_graph_operand(graph, b, 1)->shape) &&
           (a->op == NN_OP_MATMUL || memcmp(&a->conv, &b->conv, sizeof(NnConv)) == 0);
}

static bool add_digit(const NnRewriter *rw, NnValue value, Sum *sum)
{
    const NnGraph *graph = rw->from;
    const NnNode *node = graph->nodes[value];
    float place = 1;
    if (nn_node_is(node, NN_MUL) && nn_read_scalar(nn_graph_operand(graph, node, 1), &place))
        node = nn_graph_operand(graph, node, 0);
    if (node->op != NN_OP_CAST || sum->n_digits == MAX_DIGITS ||
        !nn_shape_equal(&node->shape, &graph->nodes[value]->shape))
        return false;
    node = nn_graph_operand(graph, node, 0);
    if (node->op == NN_OP_RESHAPE)
        node = nn_graph_operand(graph, node, 0);
    if ((node->op != NN_OP_CONV && node->op != NN_OP_MATMUL) || node->n_inputs != 2)
        return false;

    const NnDequantized *form = &((NnQuantizedRewrite *) rw->data)->forms[node->inputs[0]];
    const NnNode *weights = nn_graph_operand(graph, node, 1);
    const int64_t depth = node->op == NN_OP_CONV ? nn_shape_product(&weights->shape, NN_AXES(1, 4))
                                                 : weights->shape.dims[weights->shape.rank - 2];
    sum->places[sum->n_digits] = place;
    sum->products[sum->n_digits++] = node;
    return form->bytes != NN_NONE && form->scale == 1 && weights->op == NN_OP_CONSTANT &&
           depth <= NN_MAX_BYTE_DEPTH && are_alike(graph, node, sum->products[0]);
}

static bool add_digits(const NnRewriter *rw, NnValue value, Sum *sum)
{
    const NnNode *node = rw->from->nodes[value];
    while (nn_node_is(node, NN_ADD)) {
        if (!nn_shape_equal(&nn_graph_operand(rw->from, node, 0)->shape,
                            &nn_graph_operand(rw->from, node, 1)->shape) ||
            !add_digit(rw, node->inputs[0], sum))
            return false;
        value = node->inputs[1];
        node = rw->from->nodes[value];
    }
    return add_digit(rw, value, sum);
}

static bool are_integers(const NnTensor *floats)
{
    const float *x = floats->data;
    bool all = true;
    for (int64_t i = 0, count = nn_tensor_count(floats); all && i < count; i++)
        all = fabsf(x[i]) <= NN_MAX_CENTRED && x[i] == NN_NEAREST(x[i]);
    return all;
}

/* NN_NONE unless the digits and their sum are the weights of an integer layer. */
static NnValue join_digits(NnRewriter *rw, const Sum *sum)
{
    const NnValue first = sum->products[0]->inputs[1];
    for (int d = 0; d < sum->n_digits; d++) {
        if (fabsf(sum->places[d]) > NN_MAX_CENTRED ||
            !are_integers(nn_graph_operand(rw->from, sum->products[d], 1)->constant))
            return NN_NONE;
    }
    if (sum->n_digits == 1 && sum->places[0] == 1)
        return rw->map[first];

    g_autoptr(NnTensor) whole = nn_table_new(rw->b, NN_FLOAT32, &rw->from->nodes[first]->shape);
    for (int d = 0; whole && d < sum->n_digits; d++) {
        const float *digit = nn_graph_operand(rw->from, sum->products[d], 1)->constant->data;
        for (int64_t i = 0, count = nn_tensor_count(whole); i < count; i++)
            ((float *) whole->data)[i] += sum->places[d] * digit[i];
    }
    return whole && are_integers(whole) ? nn_constant(rw->b, whole) : NN_NONE;
}

/* The steps of a recurrent layer have the same weights. */
static NnValue find_weights(NnRewriter *rw, const Sum *sum)
{
    GHashTable *known = ((NnQuantizedRewrite *) rw->data)->weights;
    g_autoptr(GString) key = g_string_new(NULL);
    for (int d = 0; d < sum->n_digits; d++)
        g_string_append_printf(key, "%d*%a ", sum->products[d]->inputs[1], sum->places[d]);
    if (!g_hash_table_contains(known, key->str))
        g_hash_table_insert(known, g_strdup(key->str), GINT_TO_POINTER(join_digits(rw, sum)));
    return GPOINTER_TO_INT(g_hash_table_lookup(known, key->str));
}

static bool fits_floats(const NnTensor *bias)
{
    bool small = true;
    for (int64_t i = 0, count = nn_tensor_count(bias); small && i < count; i++)
        small = fabs(nn_tensor_real(bias, i)) <= MAX_BIAS;
    return small;
}

/* A filter that training has left nearly zero has a tiny scale, and so a bias as large as int32
 * allows. Its sums wrap in ONNX Runtime, and must here too. */
static NnValue add_bias(NnBuilder *b, NnValue sums, NnValue bias)
{
    if (nn_builder_error(b) || fits_floats(nn_constant_of(b, bias)))
        return nn_binary(b, NN_ADD, sums, nn_cast(b, bias, NN_FLOAT32));
    return nn_cast(b, nn_binary(b, NN_ADD, nn_cast(b, sums, NN_INT32), bias), NN_FLOAT32);
}

NnValue nn_rewrite_sum(NnRewriter *rw, NnValue value)
{
    NnBuilder *b = rw->b;
    const NnNode *node = rw->from->nodes[value];
    const bool biased =
        nn_node_is(node, NN_ADD) && nn_graph_operand(rw->from, node, 1)->op == NN_OP_CONSTANT;
    const NnValue bare = biased ? node->inputs[0] : value;
    Sum sum = {0};
    if (rw->uses[value] > 1 || !add_digits(rw, bare, &sum))
        return NN_NONE;
    NnNode product = *sum.products[0];
    product.inputs[1] = find_weights(rw, &sum);
    if (product.inputs[1] == NN_NONE)
        return NN_NONE;

    nn_builder_set_name(b, product.name);
    product.inputs[0] = nn_rewrite_operand(rw, product.inputs[0]);
    const NnValue y = nn_reshape(b, nn_builder_add(b, &product), &rw->from->nodes[bare]->shape);
    return biased ? add_bias(b, y, rw->map[node->inputs[1]]) : y;
}
