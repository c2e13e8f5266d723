/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/ops/layers/recurrent.h"

#include "engine/ops/data/layout.h"
#include "engine/ops/math/matrix.h"

typedef struct Cell {
    NnBuilder *b;
    const NnRecurrent *layer;
    int64_t units;
    NnValue recurrence, gate_recurrence, new_recurrence; /* transposed; the last two a GRU's */
    NnValue hidden, memory;
    NnDigits digits[2]; /* of a quantised LSTM's weights and recurrence */
} Cell;

/* Some gates' share of the last axis. NN_NONE stays. */
static NnValue gates(const Cell *c, NnValue x, int first, int count)
{
    return x == NN_NONE
               ? x
               : nn_slice(c->b, x, nn_rank_of(c->b, x) - 1, first * c->units, count * c->units, 1);
}

static NnValue activate(const Cell *c, int which, NnValue x)
{
    const double clip = c->layer->clip;
    return nn_activate(c->b, clip > 0 ? nn_clamp(c->b, x, -clip, clip) : x,
                       &c->layer->activations[which]);
}

/* By the weights (0) or the recurrence (1). */
static NnValue multiply(const Cell *c, NnValue x, NnValue matrix, int which)
{
    const NnQuantized *q = c->layer->quantized;
    return q ? nn_dynamic_matmul_by_digits(c->b, x, &c->digits[which], q[which].scale)
             : nn_matrix_product(c->b, x, matrix);
}

static NnValue recur(const Cell *c, NnValue hidden, NnValue matrix, int first, int count)
{
    return nn_affine(c->b, multiply(c, hidden, matrix, 1), NN_NONE,
                     gates(c, c->layer->recurrent_bias, first, count));
}

static void step_gru(Cell *c, NnValue in)
{
    NnBuilder *b = c->b;
    const bool after = c->layer->reset_after;
    const NnValue own =
        recur(c, c->hidden, after ? c->recurrence : c->gate_recurrence, 0, after ? 3 : 2);
    const NnValue update = activate(c, 0, nn_add(b, gates(c, in, 0, 1), gates(c, own, 0, 1)));
    const NnValue reset = activate(c, 0, nn_add(b, gates(c, in, 1, 1), gates(c, own, 1, 1)));
    const NnValue kept = after ? nn_mul(b, reset, gates(c, own, 2, 1))
                               : recur(c, nn_mul(b, reset, c->hidden), c->new_recurrence, 2, 1);
    const NnValue fresh = activate(c, 1, nn_add(b, gates(c, in, 2, 1), kept));
    c->hidden =
        nn_add(b, nn_mul(b, nn_linear(b, update, -1, 1), fresh), nn_mul(b, update, c->hidden));
}

static NnValue lstm_gate(const Cell *c, NnValue sums, int index)
{
    NnValue x = gates(c, sums, index, 1);
    if (c->layer->peepholes != NN_NONE)
        x = nn_affine(c->b, c->memory, gates(c, c->layer->peepholes, index, 1), x);
    return activate(c, 0, x);
}

static void step(Cell *c, NnValue in)
{
    NnBuilder *b = c->b;
    if (c->layer->cell == NN_CELL_GRU) {
        step_gru(c, in);
        return;
    }
    const NnValue sums = nn_add(b, recur(c, c->hidden, c->recurrence, 0, c->layer->cell), in);
    if (c->layer->cell == NN_CELL_PLAIN) {
        c->hidden = activate(c, 0, sums);
        return;
    }
    const NnValue admit = lstm_gate(c, sums, 0);
    const NnValue keep = c->layer->coupled ? nn_linear(b, admit, -1, 1) : lstm_gate(c, sums, 2);
    c->memory =
        nn_affine(b, c->memory, keep, nn_mul(b, admit, activate(c, 1, gates(c, sums, 3, 1))));
    c->hidden =
        nn_mul(b, lstm_gate(c, sums, 1), nn_activate(b, c->memory, &c->layer->activations[2]));
}

/* Gives the output at time t. A gather, unlike a slice, lets all steps share their shaders. */
static NnValue advance(Cell *c, NnValue projected, int32_t t)
{
    NnBuilder *b = c->b;
    const Cell before = *c;
    const NnValue now = nn_constant_from(b, NN_INT32, &NN_SHAPE(1), &t);
    step(c, nn_squeeze(b, nn_gather(b, projected, now, 0), NN_AXIS(0)));
    if (c->layer->lengths == NN_NONE)
        return c->hidden;
    const NnValue running = nn_binary(b, NN_LESS, now, nn_along_axis(b, c->layer->lengths, 0, 2));
    c->hidden = nn_select(b, running, c->hidden, before.hidden);
    c->memory = nn_select(b, running, c->memory, before.memory);
    return nn_where(b, running, c->hidden, 0);
}

static NnValue unroll(Cell *c, NnValue x)
{
    NnBuilder *b = c->b;
    const NnRecurrent *layer = c->layer;
    const int64_t steps = nn_dim_of(b, x, 0), rows = layer->cell * c->units;
    NN_REQUIRE(
        b,
        nn_rank_of(b, x) == 3 && steps > 0 &&
            nn_shape_equal(nn_shape_of(b, layer->weights), &NN_SHAPE(rows, nn_dim_of(b, x, 2))) &&
            nn_shape_equal(nn_shape_of(b, layer->recurrence), &NN_SHAPE(rows, c->units)),
        "weights %s and %s do not fit a sequence of %s", NN_SHAPE_TEXT_OF(b, layer->weights),
        NN_SHAPE_TEXT_OF(b, layer->recurrence), NN_SHAPE_TEXT_OF(b, x));
    c->recurrence = nn_matrix_transpose(b, layer->recurrence);
    if (layer->cell == NN_CELL_GRU) {
        c->gate_recurrence = gates(c, c->recurrence, 0, 2);
        c->new_recurrence = gates(c, c->recurrence, 2, 1);
    }
    const NnValue weights = nn_matrix_transpose(b, layer->weights);
    for (int i = 0; layer->quantized && i < 2; i++)
        c->digits[i] = nn_matrix_digits(b, i ? c->recurrence : weights, layer->quantized[i].zero);
    const NnValue projected = nn_affine(b, multiply(c, x, weights, 0), NN_NONE, layer->bias);

    g_autoptr(NnTensor) room = nn_table_new(b, NN_INT32, &NN_SHAPE(steps));
    for (int32_t i = 0; i < steps; i++) {
        NN_CHECK(b);
        const int32_t t = layer->backward ? (int32_t) steps - 1 - i : i;
        ((NnValue *) room->data)[t] = nn_unsqueeze(b, advance(c, projected, t), NN_AXIS(0));
    }
    return nn_concat(b, room->data, (int) steps, 0);
}

NnRecurrentResult nn_recurrent(NnBuilder *b, NnValue x, const NnRecurrent *layer)
{
    Cell c = {b, layer, nn_dim_of(b, layer->recurrence, -1)};
    const NnShape state = NN_SHAPE(nn_dim_of(b, x, 1), c.units);
    const NnValue zero = nn_scalar(b, nn_type_of(b, x), 0);
    c.hidden = nn_broadcast(b, layer->hidden == NN_NONE ? zero : layer->hidden, &state);
    c.memory = nn_broadcast(b, layer->memory == NN_NONE ? zero : layer->memory, &state);
    const NnValue sequence = unroll(&c, x);
    return (NnRecurrentResult){sequence, c.hidden, c.memory};
}
