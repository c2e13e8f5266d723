/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* SimpleBaseline, HRNet, ViTPose and their kin: a heat map for each point of one body. */
#include "vision/families/decoder.h"

#define BODY_POINTS 17
#define MOST_POINTS 1024

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnMap map = nn_output_map(signature, 0);
    const char *name = signature->outputs[0].name;
    if (signature->n_outputs != 1 || map.channels < 2 || map.channels > MOST_POINTS ||
        (int64_t) map.width * map.height > G_MAXINT ||
        !nn_type_is_float(signature->outputs[0].type))
        return NN_FIT_NO;
    match->outputs[0] = 0;
    match->n_classes = 1;
    if (nn_mentions(name, "heatmap|heat_map") && map.width * 8 > signature->width)
        return NN_FIT_SURE;
    const bool usual = map.channels == BODY_POINTS && map.width == nn_div_up(signature->width, 4);
    return usual && !nn_mentions(name, "seg|logit|class") ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    if (nn_output_map(signature, 0).channels == BODY_POINTS) {
        nn_settings_suggest(settings, NN_SETTING_SKELETON, NN_BODY_SKELETON);
        nn_settings_suggest(settings, NN_SETTING_LABELS, "person");
    }
}

/* A quarter of a cell towards the warmer neighbour. */
static float nudge(const float *peak, int64_t step)
{
    return 0.25f * (float) ((peak[step] > peak[-step]) - (peak[step] < peak[-step]));
}

static void decode(NnDecoder *decoder)
{
    const NnMap map = nn_role_map(decoder, 0);
    g_autofree NnKeypoint *found = nn_decoder_alloc(decoder, map.channels, sizeof *found);
    float sum = 0;
    for (int i = 0; found && i < map.channels; i++) {
        const float *heat = decoder->roles[0].data + i * map.channel_step;
        const int cell = nn_argmax(heat, map.width * map.height, map.pixel_step);
        const float *peak = heat + cell * map.pixel_step;
        const int x = cell % map.width, y = cell / map.width;
        /* As in the models' own code, a peak at any edge moves along neither axis. */
        const bool inside = x > 1 && x < map.width - 1 && y > 1 && y < map.height - 1;
        found[i] = (NnKeypoint){
            .x = (x + (inside ? nudge(peak, map.pixel_step) : 0)) * decoder->width / map.width,
            .y = (y + (inside ? nudge(peak, map.pixel_step * map.width) : 0)) * decoder->height /
                 map.height,
            .score = *peak,
        };
        sum += *peak;
    }
    NnKeypoint *points = found ? nn_add_landmarks(decoder, sum / map.channels, map.channels) : NULL;
    for (int i = 0; points && i < map.channels; i++)
        points[i] = found[i];
}

const NnFamily nn_family_heatmap_pose = {
    .name = "heatmap-pose",
    .match = match,
    .settings =
        {
            NN_PIXELS_IMAGENET,
            [NN_SETTING_RESIZE_MODE] = "letterbox",
            [NN_SETTING_OBJECT_MARGIN] = "0.125",
            [NN_SETTING_OBJECT_SQUARE] = "true",
            [NN_SETTING_THRESHOLD] = "0.2",
        },
    .adapt = adapt,
    .decode = decode,
    .describes = true,
    .locates = true,
};
