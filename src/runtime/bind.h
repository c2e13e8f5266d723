/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include "engine/plan/plan.h"
#include "import/model.h"

/* The model's graph for inputs of these shapes, and of these values where they decide shapes. */
NnGraph *nn_model_build_for(NnModel *model, const NnNamedTensor *inputs, int count,
                            const char *const *outputs, GError **error);
