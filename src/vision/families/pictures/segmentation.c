/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Semantic segmentation: a map of scores for each class, or one map of class numbers. */
#include "vision/families/pictures/pictures.h"

#define MOST_CLASSES 256
#define LANES 4

typedef float Scores __attribute__((vector_size(LANES * sizeof(float))));
typedef int Bits __attribute__((vector_size(LANES * sizeof(int))));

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

/* For up to four pixels side by side. Spare lanes repeat the last one. */
static void find_classes(NnDecoder *decoder, const NnMap *map, const float *v, int count,
                         uint8_t *classes)
{
    const int64_t step = map->pixel_step, last = (count - 1) * step;
    Scores most = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    Bits best = {0}, numbers = ~best;
    for (int class = 0; class < map->channels; class ++, v += map->channel_step) {
        const Scores scores = {v[0], v[MIN(step, last)], v[MIN(2 * step, last)], v[last]};
        const Bits better = scores > most;
        best = (better & class) | (~better & best);
        most = (Scores) ((better & (Bits) scores) | (~better & (Bits) most));
        numbers &= scores <= most;
    }
    if (!(numbers[0] & numbers[1] & numbers[2] & numbers[3]))
        nn_doubt_number(decoder);
    for (int x = 0; x < count; x++)
        classes[x] =
            (uint8_t) (map->channels > 1 ? best[x]
                                         : CLAMP(nn_class_id(most[x]), 0, MOST_CLASSES - 1));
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
        const float *row = decoder->roles[0].data + (y * map.width + cells.x) * map.pixel_step;
        for (int x = 0; x < cells.width; x += LANES)
            find_classes(decoder, &map, row + x * map.pixel_step, MIN(cells.width - x, LANES),
                         classes + x);
        for (int x = 0; x < cells.width; x++)
            counts[*classes++]++;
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
    .locates = true,
};
