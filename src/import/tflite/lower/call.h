/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What an operator's lowering sees of its step. Operands come as real values, and results are
 * quantised on their way out, so one lowering serves every type. As with the builder, the first
 * failure sticks, and what is asked for afterwards is harmless. */
#pragma once

#include "engine/ops/data/layout.h"
#include "import/tflite/lower/import.h"

struct TflCall {
    TflImport *import;
    NnBuilder *b;
    const TflStep *step;
    const TflOperator *op;
    FlatBuffer fb;
    bool planar;     /* operands and results are */
    bool stored;     /* they are in the file's types, not real values */
    bool needs_data; /* the step must wait for the tail */
};

TflCall tfl_call_begin(TflImport *import, const TflStep *step);
void tfl_call_end(TflCall *c, NnValue first);

/* That of its first output, without those of the nodes that the converter fused into it. */
char *tfl_step_name(const TflFile *file, const TflStep *step);

/* --- Operands --- */

/* The file's description. One that is absent is a plain float's. */
const TflTensor *tfl_input_tensor(const TflCall *c, int index);
const TflTensor *tfl_output_tensor(const TflCall *c, int index);

bool tfl_has_input(const TflCall *c, int index);
NnValue tfl_input(TflCall *c, int index);
/* In the file's order and type, as for indices. */
NnValue tfl_stored(TflCall *c, int index);

/* The same, once it is known; until then NULL, and the step goes to the tail. */
const NnTensor *tfl_data(TflCall *c, int index);

/* Sizes, axes and the like, cut to the range of an int32. */
typedef struct TflList {
    int count;
    int64_t at[2 * TFL_MAX_RANK];
} TflList;

TflList tfl_list(TflCall *c, int index);
/* A list that must have `count` numbers. */
TflList tfl_list_of(TflCall *c, int index, int count);
NnShape tfl_shape(TflCall *c, const TflList *list);

/* The file's axis of `rank`, which may count from the end, as the operands have it. */
int tfl_axis(TflCall *c, int64_t axis, int rank);

/* For a result that loses axes: gives it in the file's order, and has the call end so. */
NnValue tfl_leave_planar(TflCall *c, NnValue y);

void tfl_set_output(TflCall *c, int index, NnValue y);

/* --- Options, by their fields' numbers. What the file leaves out is 0. --- */

int tfl_int(TflCall *c, int field);
int tfl_byte(TflCall *c, int field);
float tfl_real(TflCall *c, int field);
TflList tfl_ints(TflCall *c, int field);

/* --- Quantisation, in quantize.c --- */

/* Operand `index` as real values, transposed by `order`. */
NnValue tfl_weights(TflCall *c, int index, const int *order);
/* The bias for the product of two operands, or NN_NONE. */
NnValue tfl_bias(TflCall *c, int index, int input, int weights);
/* Applies a fused activation, by its number. */
NnValue tfl_activate(TflCall *c, NnValue y, int activation);

/* The scalar that means 0 in x, which is the first operand. */
NnValue tfl_nothing(TflCall *c, NnValue x);

/* Between a tensor's own type and real values, in the call's order. */
NnValue tfl_dequantize(TflCall *c, const TflTensor *tensor, NnValue x);
NnValue tfl_quantize(TflCall *c, const TflTensor *tensor, NnValue y);
