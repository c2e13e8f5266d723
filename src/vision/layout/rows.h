/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one decoder for detectors that have a layout. */
#pragma once

#include "vision/families/decoder.h"

void nn_rows_decode(NnDecoder *decoder);
void nn_rows_finish(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object);

#define NN_BY_LAYOUT .decode = nn_rows_decode, .finish = nn_rows_finish
