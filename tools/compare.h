/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Whether a result matches its reference. */
#pragma once

#include "import/model.h"
#include "options.h"

/* With n values, ‖out − ref‖ ≤ relative·‖ref‖ + 1e-5·√n; or the same for each element alone.
 * Integers, infinities and NaNs must match exactly. */
typedef struct Tolerance {
    double relative;
    bool elementwise;
    bool rounded_bytes; /* 8-bit integers are quantised reals, and are judged as such */
} Tolerance;

Tolerance tolerance_for(const NnModel *model, const Options *options);

/* Sets `relative_error`, ‖out − ref‖ / ‖ref‖, and fails with how they differ. */
bool compare_tensors(const NnTensor *out, const NnTensor *ref, const Tolerance *tolerance,
                     double *relative_error, GError **error);
