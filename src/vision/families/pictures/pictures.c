/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/families/pictures/pictures.h"

#include <string.h>

const char *nn_own_name(const NnSignature *signature, int output)
{
    const char *name = signature->outputs[output].name, *slash = strrchr(name, '/');
    return slash && nn_ending(signature, output) != NN_SCORING_SOFTMAX ? slash + 1 : name;
}

NnFit nn_embedding_fit(const NnSignature *signature, int output)
{
    const NnPort *port = &signature->outputs[output];
    /* A folder's labels may be those of a head that this export lacks. */
    const NnSettings *settings = signature->settings;
    const bool labelled =
        settings->n_labels && (settings->source[NN_SETTING_LABELS] != NN_SOURCE_FOLDER ||
                               settings->n_labels == nn_vector(&port->shape));
    if (nn_ending(signature, output) == NN_SCORING_NONE || labelled ||
        nn_mentions(nn_own_name(signature, output), "logit|prob|score|class"))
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
