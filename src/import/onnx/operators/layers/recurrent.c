/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/layers/recurrent.h"
#include "engine/ops/math/matrix.h"
#include "import/onnx/operators/operators.h"

/* The parameters' lists hold values only for the activations that take them. */
static void read_activations(OnnxCall *c, NnRecurrent *layers, int directions)
{
    const int each = c->variant == NN_CELL_PLAIN ? 1 : c->variant - 1;
    const OnnxAttribute *names = onnx_attribute(c, "activations", ONNX_TEXTS);
    const OnnxAttribute *lists[] = {onnx_attribute(c, "activation_alpha", ONNX_REALS),
                                    onnx_attribute(c, "activation_beta", ONNX_REALS)};
    if (names && names->count && names->count < each * directions)
        nn_builder_fail(c->b, NN_ERROR_INVALID, "it needs %d activations", each * directions);
    int next[2] = {0};
    for (int i = 0; i < each * directions; i++) {
        const char *standard = each > 1 && i % each == 0 ? "Sigmoid" : "Tanh";
        NnActivation *a = &layers[i / each].activations[i % each];
        int count;
        *a = onnx_named_activation(c, names && i < names->count ? names->texts[i] : standard,
                                   &count);
        for (int k = 0; k < MIN(count, 2); k++) {
            if (lists[k] && next[k] < lists[k]->count)
                *(k ? &a->beta : &a->alpha) = lists[k]->reals[next[k]++];
        }
    }
}

static NnValue share(OnnxCall *c, int index, int axis, int direction)
{
    return onnx_has_input(c, index) ? nn_pick(c->b, onnx_input(c, index), axis, direction)
                                    : NN_NONE;
}

static NnRecurrent read_layer(OnnxCall *c, int direction, bool batch_first)
{
    NnBuilder *b = c->b;
    const NnValue biases =
        onnx_has_input(c, 3) ? nn_split_axis(b, share(c, 3, 0, direction), 0, 2) : NN_NONE;
    return (NnRecurrent){
        .cell = c->variant,
        .weights = share(c, 1, 0, direction),
        .recurrence = share(c, 2, 0, direction),
        .bias = biases == NN_NONE ? NN_NONE : nn_pick(b, biases, 0, 0),
        .recurrent_bias = biases == NN_NONE ? NN_NONE : nn_pick(b, biases, 0, 1),
        .lengths = onnx_optional(c, 4),
        .hidden = share(c, 5, batch_first, direction),
        .memory = share(c, 6, batch_first, direction),
        .peepholes = share(c, 7, 0, direction),
        .clip = onnx_real(c, "clip", 0),
        .reset_after = onnx_flag(c, "linear_before_reset", false),
        .coupled = onnx_flag(c, "input_forget", false),
    };
}

/* ONNX Runtime's quantised LSTM has its matrices transposed, and their scales as further inputs. */
static void read_quantized(OnnxCall *c, int direction, NnRecurrent *layer, NnQuantized matrices[2])
{
    for (int i = 0; i < 2; i++)
        matrices[i] = (NnQuantized){NN_NONE, nn_pick(c->b, onnx_input(c, 8 + 2 * i), 0, direction),
                                    share(c, 9 + 2 * i, 0, direction)};
    layer->weights = nn_matrix_transpose(c->b, layer->weights);
    layer->recurrence = nn_matrix_transpose(c->b, layer->recurrence);
    layer->quantized = matrices;
}

static NnValue recurrent(OnnxCall *c)
{
    NnBuilder *b = c->b;
    const int way = onnx_choice(c, "direction", "forward", "reverse", "bidirectional"),
              directions = way == 2 ? 2 : 1;
    const bool batch_first = onnx_flag(c, "layout", false);
    const NnValue x = nn_move_axis(b, onnx_input(c, 0), batch_first, 0);
    const bool quantized =
        !nn_type_is_float(onnx_input_type(c, 1).type) && c->variant == NN_CELL_LSTM;
    const int64_t units = nn_dim_of(b, onnx_input(c, 2), quantized ? 1 : 2);
    onnx_ignore(c, "output_sequence");
    NN_REQUIRE(b, onnx_int(c, "hidden_size", units) == units,
               "hidden_size does not fit the weights");

    NnRecurrent layers[2];
    NnValue parts[3][2];
    for (int d = 0; d < directions; d++)
        layers[d] = read_layer(c, d, batch_first);
    read_activations(c, layers, directions);
    for (int d = 0; d < directions; d++) {
        NnQuantized matrices[2];
        if (quantized)
            read_quantized(c, d, &layers[d], matrices);
        layers[d].backward = way == 1 || d == 1;
        const NnRecurrentResult result = nn_recurrent(b, x, &layers[d]);
        parts[0][d] = nn_unsqueeze(b, result.sequence, NN_AXIS(1));
        parts[1][d] = nn_unsqueeze(b, result.hidden, NN_AXIS(batch_first));
        parts[2][d] = nn_unsqueeze(b, result.memory, NN_AXIS(batch_first));
    }
    for (int i = 1; i < 3; i++)
        onnx_set_output(c, i, nn_concat(b, parts[i], directions, batch_first));
    return nn_move_axis(b, nn_concat(b, parts[0], directions, 1), batch_first ? 2 : 0, 0);
}

const OnnxOperator onnx_recurrent_operators[] = {
    {"GRU", 3, recurrent, NN_CELL_GRU},
    {"LSTM", 1, recurrent, NN_CELL_LSTM},
    {"RNN", 1, recurrent, NN_CELL_PLAIN},
    {"com.microsoft.DynamicQuantizeLSTM", 1, recurrent, NN_CELL_LSTM},
    {NULL},
};
