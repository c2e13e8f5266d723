/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the families that describe a whole picture share. */
#pragma once

#include "vision/families/decoder.h"

/* An output's name. Converters put its scopes before it, as in "Logits/AvgPool", and those speak
 * for it only if a linear layer gives it. */
const char *nn_own_name(const NnSignature *signature, int output);

/* Whether a bare vector is better taken for features than for logits. */
NnFit nn_embedding_fit(const NnSignature *signature, int output);

/* Suggests the normalisation that is usual where the model was made, as its layout tells. */
void nn_suggest_normalisation(NnSettings *settings);

/* Whether values lie from 0 to 1 and, if `exclusive`, sum to 1. */
bool nn_are_scores(const float *values, int64_t count, bool exclusive);
