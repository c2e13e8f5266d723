/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one decoder for detectors that have a layout. */
#pragma once

#include "vision/families/decoder.h"

int nn_rows_gate(const NnSignature *signature, const NnMatch *match, NnGate *gate);
void nn_rows_decode(NnDecoder *decoder);
void nn_rows_finish(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object);

#define NN_BY_LAYOUT .gate = nn_rows_gate, .decode = nn_rows_decode, .finish = nn_rows_finish
