/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An NneTensor is the engine's tensor under another name, and the enumerations match too. */
#pragma once

#include "import/model.h"
#include "nnengine/model.h"

struct NneModel {
    NnModel *model;
    GBytes *bytes;
    NnePort *inputs, *outputs;
    int n_inputs, n_outputs;
};

static inline NneList nne_list_of(const NnShape *shape)
{
    return (NneList){shape->rank, shape->dims};
}

bool nne_check_type(NneType type, GError **error);
bool nne_list_to_shape(NneList list, NnShape *shape, GError **error);
