/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/bind.h"

#include "cpu/reference/reference.h"

NnGraph *nn_model_build_for(NnModel *model, const NnNamedTensor *inputs, int count,
                            const char *const *outputs, GError **error)
{
    g_autofree NnBinding *bindings = g_new0(NnBinding, count + 1);
    for (int i = 0; i < count; i++)
        bindings[i] = (NnBinding){inputs[i].name, &inputs[i].tensor->shape, inputs[i].tensor};
    const NnModelParams params = {bindings, count, outputs, nn_reference_backend()};
    return nn_model_build(model, &params, error);
}
