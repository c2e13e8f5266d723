/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Recurrent layers, unrolled over time. */
#pragma once

#include "engine/ops/layers/quantize.h"
#include "engine/ops/math/activation.h"

/* The value is the number of gates, G. */
typedef enum NnCell {
    NN_CELL_PLAIN = 1,
    NN_CELL_GRU = 3,  /* update, reset, new */
    NN_CELL_LSTM = 4, /* input, output, forget, cell */
} NnCell;

/* One direction, over an input [T,B,I] with H hidden units. */
typedef struct NnRecurrent {
    NnCell cell;
    NnValue weights, recurrence; /* [G*H,I] and [G*H,H] */

    /* Each may be NN_NONE. */
    NnValue bias, recurrent_bias; /* [G*H] */
    NnValue hidden, memory;       /* [B,H], at the start */
    NnValue peepholes;            /* [3*H] */
    NnValue lengths;              /* [B] */

    /* For an LSTM whose two matrices are integers. Their `values` are not used. */
    const NnQuantized *quantized;

    NnActivation activations[3]; /* of the gates, the candidate, and an LSTM's output */
    double clip;                 /* of what gates and candidate take; 0 for none */
    bool backward;
    bool reset_after; /* a GRU resets after the recurrence's product */
    bool coupled;     /* an LSTM forgets what it does not let in */
} NnRecurrent;

typedef struct NnRecurrentResult {
    NnValue sequence;       /* [T,B,H] */
    NnValue hidden, memory; /* [B,H] */
} NnRecurrentResult;

NnRecurrentResult nn_recurrent(NnBuilder *b, NnValue x, const NnRecurrent *layer);
