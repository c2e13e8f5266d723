/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/families/family.h"

const NnFamily *const nn_families[] = {
#define FAMILY(name) &nn_family_##name,
#include "vision/families/families.def"
    NULL,
};

NnFit nn_family_match(const NnFamily *family, const NnSignature *signature, NnMatch *match)
{
    *match = (NnMatch){0};
    for (int i = 0; i < NN_MAX_ROLES; i++)
        match->outputs[i] = -1;
    const NnFit fit = signature->n_outputs ? family->match(signature, match) : NN_FIT_NO;

    /* An output that is still quantised means nothing without its scale. */
    for (int i = 0; fit && !family->reads_bytes && i < NN_MAX_ROLES; i++) {
        const int output = match->outputs[i];
        if (output >= 0 && nn_types[signature->outputs[output].type].size == 1)
            return NN_FIT_NO;
    }
    return fit;
}

NnTensor *nn_feed_new(const NnPort *input, NnShape shape, const double *values, int count)
{
    NnTensor *tensor = nn_tensor_new(input->type, &shape, NULL);
    const int64_t size = tensor ? nn_tensor_count(tensor) : 0;
    for (int64_t i = 0; i < size; i++)
        nn_store_real(tensor->type, tensor->data, i, values[i % count]);
    return tensor;
}
