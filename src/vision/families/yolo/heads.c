/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YOLOs that were cut off before their decoding, as for an NPU: maps for each stride from 8. Their
 * scores may have passed a sigmoid or not. */
#include "vision/families/pictures/pictures.h"
#include "vision/families/yolo/yolo.h"

#define LEAST_LEVELS 2
#define MOST_LEVELS 4
#define BINS 16
#define DISTANCES (4 * BINS)
#define CELL_ANCHORS 3

/* What YOLOv5 and v7-tiny start their training with. */
#define USUAL_ANCHORS "10,13,16,30,33,23,30,61,62,45,59,119,116,90,156,198,373,326"

/* A level's roles. The second is only for scores that are an output of their own. */
enum {
    BOXES,
    SCORES,
    PARTS
};

/* YOLOv5 also writes [1, 3, H, W, values], where a map's `channels` are those of one anchor. */
static NnMap map_at(const NnShape *shape, int width, int height, int stride)
{
    const int64_t columns = nn_div_up(width, stride), rows = nn_div_up(height, stride);
    const int64_t *d = shape->dims;
    if (shape->rank == 5 && d[0] == 1 && d[1] == CELL_ANCHORS && d[2] == rows && d[3] == columns &&
        d[4] > 0 && d[4] < G_MAXINT / CELL_ANCHORS)
        return (NnMap){(int) d[4] * CELL_ANCHORS, (int) columns, (int) rows, 1, d[4]};
    if (shape->rank != 4 || d[0] != 1 || MAX(d[1], d[3]) > G_MAXINT || MIN(d[1], d[3]) < 1)
        return (NnMap){0};
    if (d[2] == rows && d[3] == columns)
        return (NnMap){(int) d[1], (int) columns, (int) rows, rows * columns, 1};
    return d[1] == rows && d[2] == columns ? (NnMap){(int) d[3], (int) columns, (int) rows, 1, d[3]}
                                           : (NnMap){0};
}

/* Gives the channels that each level has in both its roles, or 0. Rockchip's exports add a third
 * map, with the sum of the scores. */
static int match_levels(const NnSignature *signature, NnMatch *match)
{
    int channels[MOST_LEVELS] = {0}, matched = 0;
    for (int level = 0; level < MOST_LEVELS && (!level || channels[level - 1]); level++) {
        int *roles = &match->outputs[level * PARTS];
        for (int i = 0; i < signature->n_outputs; i++) {
            const NnMap map = map_at(&signature->outputs[i].shape, signature->width,
                                     signature->height, 8 << level);
            const int role = roles[BOXES] < 0 && map.channels > 5 ? BOXES : SCORES;
            matched += map.channels == 1 || (map.channels && roles[role] < 0);
            if (map.channels && roles[role] < 0) {
                roles[role] = i;
                channels[level] += map.channels;
            }
        }
        if (channels[level] &&
            (channels[level] != channels[0] || (roles[SCORES] < 0) != (match->outputs[SCORES] < 0)))
            return 0;
        match->variant += channels[level] > 0;
    }
    return matched == signature->n_outputs && match->variant >= LEAST_LEVELS ? channels[0] : 0;
}

static bool is_split(const NnMatch *match)
{
    return match->outputs[SCORES] >= 0;
}

/* One layer gives all of a level with anchors; distances and scores come from two. */
static bool is_one_layer(const NnSignature *signature, const NnMatch *match)
{
    return nn_ending(signature, match->outputs[BOXES]) != NN_SCORING_AUTO;
}

static NnFit match_anchored(const NnSignature *signature, NnMatch *match)
{
    const int channels = match_levels(signature, match);
    match->n_classes = channels / CELL_ANCHORS - 5;
    if (match->n_classes < 1 || channels % CELL_ANCHORS || is_split(match))
        return NN_FIT_NO;
    return channels <= DISTANCES || signature->outputs[0].shape.rank == 5 ||
                   is_one_layer(signature, match)
               ? NN_FIT_LIKELY
               : NN_FIT_POSSIBLE;
}

static NnFit match_distances(const NnSignature *signature, NnMatch *match)
{
    match->n_classes = match_levels(signature, match) - DISTANCES;
    if (match->n_classes < 1 || signature->outputs[0].shape.rank != 4)
        return NN_FIT_NO;
    for (int level = 0; is_split(match) && level < match->variant; level++) {
        int *roles = &match->outputs[level * PARTS];
        const int first = roles[BOXES];
        const bool swapped = map_at(&signature->outputs[first].shape, signature->width,
                                    signature->height, 8 << level)
                                 .channels != DISTANCES;
        if (swapped && match->n_classes != map_at(&signature->outputs[first].shape,
                                                  signature->width, signature->height, 8 << level)
                                               .channels)
            return NN_FIT_NO;
        roles[BOXES] = roles[swapped ? SCORES : BOXES];
        roles[SCORES] = swapped ? first : roles[SCORES];
    }
    return is_split(match) || !is_one_layer(signature, match) ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static void adapt_anchored(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    const char *stated = nn_metadata(signature, "anchors");
    if (settings->n_anchors ||
        (stated && nn_settings_set(settings, NN_SETTING_ANCHORS, stated, NN_SOURCE_METADATA, NULL)))
        return;
    nn_settings_suggest(settings, NN_SETTING_ANCHORS, USUAL_ANCHORS);
    nn_settings_warn(settings,
                     "the file does not hold its anchors, so it gets YOLOv5's usual ones; set "
                     "anchors in the sidecar to those it was trained with");
}

static NnMap role_map(const NnDecoder *decoder, int level, int part)
{
    return map_at(decoder->roles[level * PARTS + part].shape, decoder->width, decoder->height,
                  8 << level);
}

/* Nearly all logits are negative, so a line of the finest map tells. */
static bool has_logits(const NnDecoder *decoder, const float *scores, const NnMap *map)
{
    bool logits = false;
    for (int x = 0; x < map->width; x++)
        logits |= !nn_are_scores(&scores[x * map->pixel_step], 1, false);
    const NnScoring activation = decoder->settings->activation;
    return activation == NN_SCORING_AUTO ? logits : activation != NN_SCORING_NONE;
}

static float squash(float value, bool logit)
{
    return logit ? nn_sigmoid(value) : value;
}

/* The value that gives the threshold, which spares most cells their sigmoid. */
static float bar_for(const NnDecoder *decoder, bool logits)
{
    return logits ? logf(decoder->threshold / (1 - decoder->threshold)) - 1e-3f
                  : decoder->threshold;
}

static void decode_anchor(NnDecoder *decoder, int level, int anchor, bool logits)
{
    const NnMap map = role_map(decoder, level, BOXES);
    const NnRole *role = &decoder->roles[level * PARTS];
    const int64_t step = map.channel_step;
    const int64_t start =
        role->shape->rank == 5 ? role->count / CELL_ANCHORS : map.channels / CELL_ANCHORS * step;
    const float *size = decoder->settings->anchors[level * CELL_ANCHORS + anchor];
    const float bar = bar_for(decoder, logits), stride = 8 << level;
    const float *v = role->data + anchor * start;
    for (int y = 0; y < map.height; y++) {
        for (int x = 0; x < map.width; x++, v += map.pixel_step) {
            if (v[4 * step] <= bar)
                continue;
            float twice[4];
            for (int i = 0; i < 4; i++)
                twice[i] = 2 * squash(v[i * step], logits);
            const int best = nn_best_class(decoder, v + 5 * step, decoder->match.n_classes, step);
            const NnBox box =
                nn_box_around((x + twice[0] - 0.5f) * stride, (y + twice[1] - 0.5f) * stride,
                              twice[2] * twice[2] * size[0], twice[3] * twice[3] * size[1]);
            nn_propose(
                decoder,
                (NnCandidate){
                    box, squash(v[4 * step], logits) * squash(v[(5 + best) * step], logits), best});
        }
    }
}

static void decode_anchored(NnDecoder *decoder)
{
    const int count = decoder->match.variant * CELL_ANCHORS;
    if (!nn_check_anchors(decoder, count))
        return;
    const NnMap map = role_map(decoder, 0, BOXES);
    const bool logits =
        has_logits(decoder, decoder->roles[BOXES].data + 4 * map.channel_step, &map);
    for (int i = 0; i < count; i++)
        decode_anchor(decoder, i / CELL_ANCHORS, i % CELL_ANCHORS, logits);
}

static void decode_distances(NnDecoder *decoder)
{
    const int part = is_split(&decoder->match) ? SCORES : BOXES, classes = decoder->match.n_classes;
    bool logits = false;
    for (int level = 0; level < decoder->match.variant; level++) {
        const NnMap map = role_map(decoder, level, part), sides = role_map(decoder, level, BOXES);
        const float *scores =
            decoder->roles[level * PARTS + part].data + (part ? 0 : DISTANCES * map.channel_step);
        logits = level ? logits : has_logits(decoder, scores, &map);
        const float bar = bar_for(decoder, logits), stride = 8 << level;
        for (int cell = 0; cell < map.width * map.height; cell++, scores += map.pixel_step) {
            const int best = nn_best_class(decoder, scores, classes, map.channel_step);
            if (scores[best * map.channel_step] <= bar)
                continue;
            const int x = cell % map.width, y = cell / map.width;
            const NnBox box = nn_box_from_bins(
                decoder->roles[level * PARTS].data + cell * sides.pixel_step, BINS,
                sides.channel_step, (x + 0.5f) * stride, (y + 0.5f) * stride, stride);
            nn_propose(decoder,
                       (NnCandidate){box, squash(scores[best * map.channel_step], logits), best});
        }
    }
}

const NnFamily nn_family_yolov5_heads = {
    .name = "yolov5-heads",
    .match = match_anchored,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLDS("0.25", "0.45")},
    .reads_endings = true,
    .adapt = adapt_anchored,
    .labels = nn_coco_labels,
    .decode = decode_anchored,
};

const NnFamily nn_family_yolov8_heads = {
    .name = "yolov8-heads",
    .match = match_distances,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLDS("0.25", "0.7")},
    .reads_endings = true,
    .labels = nn_coco_labels,
    .decode = decode_distances,
};
