/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Matrix products, and the recurrent operators. */
#include "engine/ops/data/layout.h"
#include "engine/ops/layers/recurrent.h"
#include "engine/ops/math/matrix.h"
#include "nnengine/builder/call.h"

NneOperand *nne_matmul(NneBuilder *builder, NneOperand *a, NneOperand *b)
{
    NnBuilder *engine = nne_begin(builder, "matmul");
    const NnValue left = nne_real(builder, a, -1), right = nne_real(builder, b, -1);
    nne_require(builder, MIN(nn_rank_of(engine, left), nn_rank_of(engine, right)) >= 2,
                "each operand needs at least 2 axes");
    return nne_end(builder, nn_matrix_product(engine, left, right));
}

NneOperand *nne_gemm(NneBuilder *builder, NneOperand *a, NneOperand *b,
                     const NneGemmOptions *options)
{
    static const NneGemmOptions defaults = NNE_GEMM_OPTIONS_INIT;
    const NneGemmOptions *o = options ? options : &defaults;
    NnBuilder *engine = nne_begin(builder, "gemm");
    const NnValue left = nne_real(builder, a, 2), right = nne_real(builder, b, 2);
    const NnValue addend = o->c ? nne_real(builder, o->c, -1) : NN_NONE;
    const NnGemm gemm = {o->alpha, o->beta, o->a_transpose, o->b_transpose};
    return nne_end(builder, nn_gemm(engine, left, right, addend, &gemm));
}

#define GATES NN_CELL_GRU

/* What gru and gruCell take, beside the input. */
typedef struct Gru {
    NneOperand *weight, *recurrent_weight, *hidden_state;
    int64_t hidden_size;
    const NneGruOptions *options;
    int directions; /* 0 for a cell, whose operands lack that axis */
} Gru;

static NnValue read_part(NneBuilder *builder, NnBuilder *b, const Gru *gru, const char *name,
                         NneOperand *operand, NnShape shape, int direction)
{
    if (!operand || !gru->directions)
        return nne_parameter(builder, name, operand, &shape);
    const NnShape all = {shape.rank + 1, {gru->directions, shape.dims[0], shape.dims[1]}};
    return nn_pick(b, nne_parameter(builder, name, operand, &all), 0, direction);
}

/* The same, with the gates in the engine's order. */
static NnValue read_gates(NneBuilder *builder, NnBuilder *b, const Gru *gru, const char *name,
                          NneOperand *operand, NnShape shape, int direction)
{
    const NnValue gates = read_part(builder, b, gru, name, operand, shape, direction);
    if (gates == NN_NONE || gru->options->layout == NNE_GRU_ZRN)
        return gates;
    const int64_t size = gru->hidden_size;
    const NnValue parts[] = {nn_slice(b, gates, 0, size, size, 1),
                             nn_slice(b, gates, 0, 0, size, 1),
                             nn_slice(b, gates, 0, 2 * size, size, 1)};
    return nn_concat(b, parts, GATES, 0);
}

static NnRecurrentResult run_gru(NneBuilder *builder, NnBuilder *b, NnValue x, const Gru *gru,
                                 int d)
{
    const NneGruOptions *o = gru->options;
    const int64_t size = gru->hidden_size, rows = GATES * size;
    nne_require(builder, gru->weight && gru->recurrent_weight, "the weights are missing");
    nne_require(builder, (unsigned) o->layout <= NNE_GRU_RZN, "%d is not a layout", o->layout);
    const NnRecurrent layer = {
        .cell = NN_CELL_GRU,
        .weights = read_gates(builder, b, gru, "the weight", gru->weight,
                              NN_SHAPE(rows, nn_dim_of(b, x, 2)), d),
        .recurrence = read_gates(builder, b, gru, "the recurrent weight", gru->recurrent_weight,
                                 NN_SHAPE(rows, size), d),
        .bias = read_gates(builder, b, gru, "the bias", o->bias, NN_SHAPE(rows), d),
        .recurrent_bias =
            read_gates(builder, b, gru, "the recurrent bias", o->recurrent_bias, NN_SHAPE(rows), d),
        .hidden = read_part(builder, b, gru, "the hidden state", gru->hidden_state,
                            NN_SHAPE(nn_dim_of(b, x, 1), size), d),
        .memory = NN_NONE,
        .peepholes = NN_NONE,
        .lengths = NN_NONE,
        .activations = {nne_activation(builder, &o->activations[0], NN_ACTIVATION_SIGMOID),
                        nne_activation(builder, &o->activations[1], NN_ACTIVATION_TANH)},
        .backward = d == 1 || o->direction == NNE_DIRECTION_BACKWARD,
        .reset_after = !o->reset_before,
    };
    return nn_recurrent(b, x, &layer);
}

static const NneGruOptions gru_defaults;

NneOperand *nne_gru(NneBuilder *builder, NneOperand *input, NneOperand *weight,
                    NneOperand *recurrent_weight, int steps, int hidden_size,
                    const NneGruOptions *options, NneOperand **sequence)
{
    const NneGruOptions *o = options ? options : &gru_defaults;
    NnBuilder *b = nne_begin(builder, "gru");
    const NnValue x = nne_real(builder, input, 3);
    nne_require(builder, nn_dim_of(b, x, 0) == steps, "an input of %s does not have %d steps",
                NN_SHAPE_TEXT_OF(b, x), steps);
    nne_require(builder, (unsigned) o->direction <= NNE_DIRECTION_BOTH, "%d is not a direction",
                o->direction);

    const int directions = o->direction == NNE_DIRECTION_BOTH ? 2 : 1;
    const Gru gru = {weight, recurrent_weight, o->initial_hidden_state, hidden_size, o, directions};
    NnValue last[2], all[2];
    for (int d = 0; d < directions; d++) {
        const NnRecurrentResult result = run_gru(builder, b, x, &gru, d);
        last[d] = nn_unsqueeze(b, result.hidden, NN_AXIS(0));
        all[d] = nn_unsqueeze(b, result.sequence, NN_AXIS(1));
    }
    if (sequence)
        *sequence = nne_end(builder, nn_concat(b, all, directions, 1));
    return nne_end(builder, nn_concat(b, last, directions, 0));
}

NneOperand *nne_gru_cell(NneBuilder *builder, NneOperand *input, NneOperand *weight,
                         NneOperand *recurrent_weight, NneOperand *hidden_state, int hidden_size,
                         const NneGruOptions *options)
{
    const Gru gru = {weight, recurrent_weight, hidden_state, hidden_size,
                     options ? options : &gru_defaults};
    NnBuilder *b = nne_begin(builder, "gruCell");
    const NnValue x = nn_unsqueeze(b, nne_real(builder, input, 2), NN_AXIS(0));
    nne_require(builder, hidden_state, "the hidden state is missing");
    return nne_end(builder, run_gru(builder, b, x, &gru, 0).hidden);
}
