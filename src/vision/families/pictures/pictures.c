/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/families/pictures/pictures.h"

NnFit nn_embedding_fit(const NnSignature *signature, int output)
{
    const NnPort *port = &signature->outputs[output];
    if (nn_ending(signature, output) == NN_ACTIVATION_NONE || signature->settings->n_labels ||
        nn_mentions(port->name, "logit|prob|score|class"))
        return NN_FIT_POSSIBLE;
    if (nn_mentions(port->name, "embed|feat|pooler"))
        return NN_FIT_SURE;
    const int size = nn_vector(&port->shape);
    return size >= 128 && size % 64 == 0 ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

void nn_suggest_normalisation(NnSettings *settings)
{
    if (settings->channels == 1)
        return;
    const bool keras = settings->layout == NN_IMAGE_HWC;
    nn_settings_suggest(settings, NN_SETTING_MEAN, keras ? "127.5" : NN_IMAGENET_MEAN);
    nn_settings_suggest(settings, NN_SETTING_STD, keras ? "127.5" : NN_IMAGENET_STD);
}

bool nn_are_scores(const float *values, int64_t count, bool exclusive)
{
    /* Half precision and quantised outputs are off by a little. */
    const float slack = 0.02f;
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        if (values[i] < -slack || values[i] > 1 + slack)
            return false;
        sum += values[i];
    }
    return !exclusive || fabs(sum - 1) < 5 * slack;
}
