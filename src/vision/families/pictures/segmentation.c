/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Semantic segmentation: a map of scores for each class, or one map of class numbers. */
#include "vision/families/pictures/pictures.h"

#define MOST_CLASSES 256

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnMap map = nn_output_map(signature, 0);
    const bool numbers = !nn_type_is_float(signature->outputs[0].type);
    if (map.channels > MOST_CLASSES || map.channels < (numbers ? 1 : 2))
        return NN_FIT_NO;
    match->outputs[0] = 0;
    match->n_classes = map.channels > 1 ? map.channels : 0;
    match->unlabelled = 1;

    /* Three or four channels may be a picture, 17 a body's heat maps, and a coarse map anything.
     * torchvision adds an auxiliary output. */
    const bool picture = map.channels == 3 || map.channels == 4 || map.channels == 17 ||
                         (map.channels == 1 && signature->outputs[0].type == NN_UINT8);
    const bool fine = map.width <= signature->width && map.width * 4 >= signature->width;
    const bool alone = signature->n_outputs == 1 || nn_find_output(signature, "aux") == 1;
    const bool named = nn_mentions(signature->outputs[0].name, "seg|logit|class");
    return fine && alone && (named || !picture) ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    nn_suggest_normalisation(settings);
}

static uint8_t class_at(const float *pixel, const NnMap *map)
{
    if (map->channels > 1)
        return (uint8_t) nn_argmax(pixel, map->channels, map->channel_step);
    return (uint8_t) CLAMP(nn_class_id(*pixel), 0, MOST_CLASSES - 1);
}

static void decode(NnDecoder *decoder)
{
    const NnMap map = nn_role_map(decoder, 0);
    NnMask *mask = &decoder->results->mask;
    NnCells cells;
    uint8_t *classes = nn_add_mask(decoder, mask, &map, decoder->params->picture, 0, &cells);
    if (!classes)
        return;

    int64_t counts[MOST_CLASSES] = {0};
    for (int64_t y = cells.y; y < cells.y + cells.height; y++) {
        for (int x = cells.x; x < cells.x + cells.width; x++) {
            *classes =
                class_at(decoder->roles[0].data + (y * map.width + x) * map.pixel_step, &map);
            counts[*classes++]++;
        }
    }
    mask->classes = g_array_new(FALSE, FALSE, sizeof(NnClass));
    for (int id = 0; id < MOST_CLASSES; id++) {
        const NnClass class = {id, (float) counts[id] / cells.width / cells.height};
        if (counts[id])
            g_array_append_val(mask->classes, class);
    }
}

const NnFamily nn_family_segmentation = {
    .name = "segmentation",
    .match = match,
    .guesses_normalisation = true,
    .reads_bytes = true,
    .adapt = adapt,
    .labels = nn_voc_labels,
    .decode = decode,
    .describes = true,
};
