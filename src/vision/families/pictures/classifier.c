/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Classifiers: one vector of logits or of scores. */
#include "vision/families/pictures/pictures.h"

#define NAMES "logit|prob|score"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const int output = MAX(nn_find_output(signature, NAMES), 0);
    const NnPort *port = &signature->outputs[output];
    match->n_classes = nn_vector(&port->shape);
    if (match->n_classes < 1 || !nn_type_is_float(port->type))
        return NN_FIT_NO;
    match->outputs[0] = output;
    /* TensorFlow's ImageNet models put a background class first. */
    match->unlabelled = match->n_classes == 1001;

    if (nn_mentions(nn_metadata(signature, "task"), "classif"))
        return NN_FIT_SURE;
    const NnScoring ending = nn_ending(signature, output);
    if (signature->n_outputs > 1 || nn_embedding_fit(signature, output) != NN_FIT_POSSIBLE ||
        (port->shape.rank > 0 && port->shape.dims[0] < 0 && signature->model &&
         signature->model->endings))
        return NN_FIT_POSSIBLE;
    if (ending == NN_SCORING_NONE || nn_mentions(nn_own_name(signature, output), NAMES) ||
        match->n_classes == signature->settings->n_labels)
        return NN_FIT_SURE;
    return match->n_classes > 1 ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    const NnScoring ending = nn_ending(signature, match->outputs[0]);
    if (ending != NN_SCORING_AUTO) {
        const char *needed = match->n_classes > 1 ? "softmax" : "sigmoid";
        nn_settings_suggest(settings, NN_SETTING_ACTIVATION,
                            ending == NN_SCORING_NONE ? "none" : needed);
    }

    /* Caffe2's converter gives this name to the input of Caffe's models. */
    if (g_str_equal(signature->model->image->name, "data_0")) {
        nn_settings_suggest(settings, NN_SETTING_COLOR_ORDER, "bgr");
        nn_settings_suggest(settings, NN_SETTING_STD, "1");
    } else if (settings->channels == 3) {
        nn_suggest_normalisation(settings);
        nn_settings_suggest(settings, NN_SETTING_RESIZE_MODE, "crop");
        nn_settings_suggest(settings, NN_SETTING_INTERPOLATION, "area");
    }
}

static const char *tensor_id(const NnSettings *settings, const NnMatch *match, int role)
{
    return settings->activation == NN_SCORING_NONE ? "classification-generic-softmaxed-out"
                                                   : "classification-generic-out";
}

static NnScoring activation_for(const NnDecoder *decoder, const float *values, int count)
{
    if (decoder->settings->activation != NN_SCORING_AUTO)
        return decoder->settings->activation;
    if (nn_are_scores(values, count, count > 1))
        return NN_SCORING_NONE;
    return count > 1 ? NN_SCORING_SOFTMAX : NN_SCORING_SIGMOID;
}

static void decode(NnDecoder *decoder)
{
    const float *values = decoder->roles[0].data;
    const int count = decoder->match.n_classes;
    g_autofree float *odds = nn_decoder_alloc_raw(decoder, count, sizeof *odds);
    g_autofree NnClass *classes = nn_decoder_alloc_raw(decoder, count, sizeof *classes);
    if (!odds || !classes)
        return;

    const NnScoring activation = activation_for(decoder, values, count);
    if (activation == NN_SCORING_SOFTMAX)
        nn_softmax_scores(values, odds, count);
    for (int i = 0; activation == NN_SCORING_SIGMOID && i < count; i++)
        odds[i] = nn_sigmoid(values[i]);
    const float *scores = activation == NN_SCORING_NONE ? values : odds;

    for (int i = 0; i < count; i++)
        classes[i] = (NnClass){i, scores[i]};
    nn_keep_classes(decoder, classes, count);
}

const NnFamily nn_family_classifier = {
    .name = "classifier",
    .match = match,
    .settings = {NN_PIXELS_UNIT},
    .guesses_normalisation = true,
    .reads_endings = true,
    .adapt = adapt,
    .tensor_id = tensor_id,
    .decode = decode,
    .describes = true,
};
