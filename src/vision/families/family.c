/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/families/family.h"

const NnFamily *const nn_families[] = {
#define FAMILY(name) &nn_family_##name,
#include "vision/families/families.def"
    NULL,
};

static void clear(NnMatch *match)
{
    *match = (NnMatch){0};
    for (int i = 0; i < NN_MAX_ROLES; i++)
        match->outputs[i] = -1;
}

/* An output that is still quantised means nothing without its scale, unless it holds classes or
 * their count. */
static bool has_bytes(const NnPort *ports, const NnMatch *match)
{
    const NnColumns *columns = &match->columns;
    for (int role = 0; role < NN_MAX_ROLES; role++) {
        const int output = match->outputs[role];
        if (output < 0 || nn_types[ports[output].type].size != 1)
            continue;
        const NnField field = nn_columns_field(match, output, 0);
        if (columns->widths[role] != 1 || (field != NN_FIELD_CLASS && field != NN_FIELD_COUNT))
            return true;
    }
    return false;
}

NnFit nn_family_match(const NnFamily *family, const NnSignature *signature, NnMatch *match)
{
    clear(match);
    const NnFit fit = signature->n_outputs ? family->match(signature, match) : NN_FIT_NO;
    return fit && (family->reads_bytes || !has_bytes(signature->outputs, match)) ? fit : NN_FIT_NO;
}

bool nn_settings_match(const NnSignature *signature, NnMatch *match)
{
    const NnSettings *settings = signature->settings;
    const char *layout = settings->text[NN_SETTING_LAYOUT];
    if (!layout)
        return nn_family_match(settings->family, signature, match);
    clear(match);
    return !settings->family->describes && nn_columns_match(signature, match, layout) &&
           !has_bytes(signature->outputs, match);
}

NnTensor *nn_output_as_floats(const NnSettings *settings, const char *name, NnTensor *tensor,
                              GError **error)
{
    const NnQuantization *quantization = nn_settings_quantization(settings, name, tensor->type);
    NnTensor *floats = nn_tensor_convert(tensor, NN_FLOAT32, error);
    if (floats && quantization) {
        const NnQuantization copy = *quantization;
        float *values = floats->data;
        for (int64_t i = 0, count = nn_tensor_count(floats); i < count; i++)
            values[i] = nn_quantization_real(&copy, values[i]);
    }
    return floats;
}

NnTensor *nn_feed_new(const NnPort *input, NnShape shape, const double *values, int count)
{
    NnTensor *tensor = nn_tensor_new(input->type, &shape, NULL);
    const int64_t size = tensor ? nn_tensor_count(tensor) : 0;
    for (int64_t i = 0; i < size; i++)
        nn_store_real(tensor->type, tensor->data, i, values[i % count]);
    return tensor;
}
