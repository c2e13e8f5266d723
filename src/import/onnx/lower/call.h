/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One node, as its operator sees it. Whatever the operator does not ask for fails the load.
 *
 * Failures stick in the builder, and these functions then give harmless defaults. So an operator
 * checks only what its own C code relies on.
 */
#pragma once

#include "engine/ops/basic.h"
#include "import/onnx/lower/import.h"

typedef struct OnnxCall {
    NnBuilder *b;
    int64_t opset;
    const char *op;
    int variant;
    OnnxImport *import;
    OnnxStep *step;
    NnValue stand_in; /* for input 0, or NN_NONE */
    uint64_t used_inputs, used_attributes;
} OnnxCall;

/* For what is valid but beyond us. Gives NN_NONE. */
#define onnx_refuse(c, format, ...)                                                       \
    nn_builder_fail((c)->b, NN_ERROR_UNSUPPORTED, format "; export the model without it", \
                    ##__VA_ARGS__)

/* --- Inputs and outputs --- */

bool onnx_has_input(const OnnxCall *c, int index);
NnValue onnx_input(OnnxCall *c, int index);
NnValue onnx_optional(OnnxCall *c, int index); /* or NN_NONE */
OnnxType onnx_input_type(OnnxCall *c, int index);

bool onnx_wants_output(const OnnxCall *c, int index);
void onnx_set_output(OnnxCall *c, int index, NnValue value);
/* For output 0, when its integers may be of 4 or 2 bits. Gives NN_NONE. */
NnValue onnx_set_narrow_output(OnnxCall *c, NnValue value, int bits);

/* Ends this attempt. The node comes again, with `decider` constant if the model's inputs can be
 * bound to make it so, or else in the tail, where all its inputs are. Gives NN_NONE. */
NnValue onnx_need_data(OnnxCall *c, NnValue decider);

/* An input that decides shapes. NULL if it is absent, or not known yet. */
NnTensor *onnx_known(OnnxCall *c, int index);
/* Such an input of one element. */
int64_t onnx_known_int(OnnxCall *c, int index, int64_t absent);

/* --- Attributes --- */

/* NULL if it is absent. A single value serves as a list. */
const OnnxAttribute *onnx_attribute(OnnxCall *c, const char *name, OnnxKind kind);
bool onnx_has_attribute(const OnnxCall *c, const char *name);
/* For one that does not change the result. */
void onnx_ignore(OnnxCall *c, const char *name);

int64_t onnx_int(OnnxCall *c, const char *name, int64_t absent);
/* From 1 to NN_MAX_EXTENT. With `absent` as 0, it must be there. */
int64_t onnx_size(OnnxCall *c, const char *name, int64_t absent);
bool onnx_flag(OnnxCall *c, const char *name, bool absent);
float onnx_real(OnnxCall *c, const char *name, float absent);
const char *onnx_text(OnnxCall *c, const char *name, const char *absent);
OnnxType onnx_type(OnnxCall *c, const char *name, OnnxType absent);

/* The index of its text in a NULL-terminated list. The first is the default. */
int onnx_choice_among(OnnxCall *c, const char *name, const char *const *choices);
#define onnx_choice(c, name, ...) onnx_choice_among(c, name, (const char *[]){__VA_ARGS__, NULL})

/* --- Short lists and axes --- */

typedef struct OnnxList {
    bool given;
    int count;
    int64_t at[2 * ONNX_MAX_RANK];
} OnnxList;

/* From the attribute, or else the input. Either may be left out, as NULL or -1. */
OnnxList onnx_list(OnnxCall *c, const char *name, int index);
/* The same for sizes and offsets, which are safe to add and multiply. */
OnnxList onnx_extents(OnnxCall *c, const char *name, int index);
NnShape onnx_list_shape(OnnxCall *c, const OnnxList *list);

/* Checks an axis, which may count from the end. */
int onnx_check_axis(OnnxCall *c, int64_t axis, int rank);
/* The attribute "axis". */
int onnx_axis(OnnxCall *c, int64_t absent, int rank);
/* Checks a list of axes in place, and gives it as a set. If it is not given, it becomes all. */
NnAxes onnx_check_axes(OnnxCall *c, OnnxList *axes, int rank);
