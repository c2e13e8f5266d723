/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Depth from one picture, as MiDaS and Depth Anything give it: a map that is larger where things
 * are nearer, on no fixed scale. */
#include "vision/depth.h"

#include "vision/families/decoder.h"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const int named = nn_find_output(signature, "depth|disp"), output = MAX(named, 0);
    const NnMap map = nn_output_map(signature, output);
    if (map.channels != 1 || !nn_type_is_float(signature->outputs[output].type))
        return NN_FIT_NO;
    match->outputs[0] = output;
    if (signature->settings->channels != 3 || map.width > signature->width)
        return NN_FIT_POSSIBLE;
    if (named >= 0)
        return NN_FIT_SURE;
    const NnNode *last = nn_last_node(signature, output);
    return signature->n_outputs == 1 && last && nn_node_is(last, NN_RELU) &&
                   !nn_mentions(signature->outputs[0].name, "mask|seg|alpha|matte")
               ? NN_FIT_LIKELY
               : NN_FIT_POSSIBLE;
}

bool nn_depth_to_bytes(const float *depths, int64_t stride, int width, int height, uint8_t *bytes)
{
    float least = INFINITY, most = -INFINITY;
    bool finite = true;
    for (int y = 0; y < height; y++) {
        for (const float *v = depths + y * stride, *end = v + width; v < end; v++) {
            least = MIN(*v, least);
            most = MAX(*v, most);
            finite &= isfinite(*v) != 0;
        }
    }
    const float scale = finite && most > least ? 1 / (most - least) : 0;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++)
            *bytes++ = nn_alpha((depths[y * stride + x] - least) * scale);
    }
    return finite;
}

static void decode(NnDecoder *decoder)
{
    const NnMap map = nn_role_map(decoder, 0);
    NnMask *mask = &decoder->results->mask;
    NnCells cells;
    uint8_t *bytes = nn_add_mask(decoder, mask, &map, decoder->params->picture, 0, &cells);
    const float *first = decoder->roles[0].data + (int64_t) cells.y * map.width + cells.x;
    mask->is_depth = true;
    if (bytes && !nn_depth_to_bytes(first, map.width, cells.width, cells.height, bytes))
        nn_doubt_number(decoder);
}

bool nn_settings_give_depth(const NnSettings *settings)
{
    return settings->family == &nn_family_depth;
}

const NnFamily nn_family_depth = {
    .name = "depth",
    .match = match,
    .settings = {NN_PIXELS_IMAGENET},
    .guesses_normalisation = true,
    .reads_endings = true,
    .decode = decode,
    .describes = true,
};
