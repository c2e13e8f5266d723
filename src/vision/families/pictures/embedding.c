/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Feature extractors: one vector that stands for the picture, to compare with others. */
#include "vision/families/pictures/pictures.h"

/* Results hold it in a GArray, which cannot survive a lack of memory. */
#define MAX_LENGTH (1 << 20)

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const int named = nn_find_output(signature, "embed|pooler");
    const int output = named >= 0 ? named : nn_find_vector(signature, -1);
    if (output < 0 || nn_vector(&signature->outputs[output].shape) < 2)
        return NN_FIT_NO;
    match->outputs[0] = output;
    return named >= 0 || signature->n_outputs == 1 ? nn_embedding_fit(signature, output)
                                                   : NN_FIT_POSSIBLE;
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    /* ArcFace set this size, and its range, for face recognition. */
    if (signature->width == 112 && signature->height == 112) {
        nn_settings_suggest(settings, NN_SETTING_MEAN, "127.5");
        nn_settings_suggest(settings, NN_SETTING_STD, "127.5");
        nn_settings_suggest(settings, NN_SETTING_OBJECT_ALIGN, "face");
    } else {
        nn_suggest_normalisation(settings);
    }
}

static void decode(NnDecoder *decoder)
{
    const NnRole *role = &decoder->roles[0];
    if (role->count > MAX_LENGTH) {
        g_set_error(&decoder->error, NN_ERROR, NN_ERROR_LIMIT,
                    "the embedding is over the fixed limit of 2^20 values; set family=none, and "
                    "read the tensor");
        return;
    }
    for (int64_t i = 0; i < role->count; i++) {
        if (!isfinite(role->data[i]))
            return;
    }
    decoder->results->embedding =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(float)), role->data, role->count);
}

const NnFamily nn_family_embedding = {
    .name = "embedding",
    .match = match,
    .guesses_normalisation = true,
    .reads_endings = true,
    .adapt = adapt,
    .decode = decode,
    .describes = true,
};
