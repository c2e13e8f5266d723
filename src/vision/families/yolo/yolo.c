/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/families/yolo/yolo.h"

int nn_yolo_match(const NnSignature *signature, NnMatch *match)
{
    const int detections = nn_find_table(signature, -1, -1, -1);
    if (detections < 0 || nn_mentions(nn_metadata(signature, "task"), "obb"))
        return -1;
    match->outputs[NN_YOLO_DETECTIONS] = detections;

    /* YOLOv5 and v7 may also give their three raw heads, which have rank 5. */
    int extra = signature->settings->n_keypoints * signature->settings->keypoint_values;
    for (int i = 0; i < signature->n_outputs; i++) {
        if (i == detections || signature->outputs[i].shape.rank == 5)
            continue;
        const NnMap map = nn_output_map(signature, i);
        if (extra || map.pixel_step != 1 || map.channels > 1024)
            return -1;
        match->outputs[NN_YOLO_PROTOTYPES] = i;
        extra = map.channels;
    }
    return extra;
}

bool nn_yolo_is_rt_detr(const NnSignature *signature)
{
    const char *head = nn_metadata(signature, "head");
    return nn_mentions(head ? head : nn_metadata(signature, "description"), "rtdetr|rt-detr");
}

bool nn_yolo_is_declared(const NnSignature *signature)
{
    return nn_mentions(nn_metadata(signature, "task"), "detect|segment|pose") &&
           !nn_yolo_is_rt_detr(signature);
}

void nn_yolo_adapt(NnSettings *settings, int spare)
{
    if (spare == NN_YOLO_BODY_VALUES && !settings->text[NN_SETTING_KEYPOINT_SHAPE] &&
        settings->n_labels <= 1) {
        nn_settings_suggest(settings, NN_SETTING_KEYPOINT_SHAPE, "17,3");
        nn_settings_suggest(settings, NN_SETTING_LABELS, "person");
        nn_settings_warn(
            settings, "the last 51 values of a detection are taken for 17 keypoints; "
                      "set keypoint-shape in the sidecar to 17,3, or to 0,0 if they are classes");
    }
    if (settings->n_keypoints == 17)
        nn_settings_suggest(settings, NN_SETTING_SKELETON, NN_BODY_SKELETON);
}

static void add_keypoints(NnDecoder *decoder, NnObject *object, const float *values, int64_t step)
{
    const int count = decoder->settings->n_keypoints, each = decoder->settings->keypoint_values;
    NnPoint *points = nn_add_points(decoder, object, count);
    for (int i = 0; points && i < count; i++) {
        const float *point = values + step * i * each;
        points[i] = (NnPoint){point[0], point[step], 0, each == 3 ? point[2 * step] : 1};
    }
}

static void add_mask(NnDecoder *decoder, NnObject *object, const NnMap *map,
                     const float *coefficients, int64_t step)
{
    NnCells cells;
    uint8_t *alpha = nn_add_mask(decoder, &object->mask, map, object->box, 1, &cells);
    g_autofree float *sums = nn_decoder_alloc(decoder, cells.width, sizeof *sums);
    for (int64_t y = 0; alpha && sums && y < cells.height; y++) {
        const float *row =
            decoder->roles[NN_YOLO_PROTOTYPES].data + (cells.y + y) * map->width + cells.x;
        for (int k = 0; k < map->channels; k++) {
            const float weight = coefficients[k * step];
            for (int x = 0; x < cells.width; x++)
                sums[x] += weight * row[k * map->channel_step + x];
        }
        for (int x = 0; x < cells.width; x++) {
            *alpha++ = nn_alpha(nn_sigmoid(sums[x]));
            sums[x] = 0;
        }
    }
}

void nn_yolo_finish(NnDecoder *decoder, NnObject *object, const float *values, int count,
                    int64_t step)
{
    const NnSettings *settings = decoder->settings;
    if (decoder->roles[NN_YOLO_PROTOTYPES].data) {
        const NnMap map = nn_role_map(decoder, NN_YOLO_PROTOTYPES);
        add_mask(decoder, object, &map, values + (count - map.channels) * step, step);
    } else if (settings->n_keypoints) {
        const int first = count - settings->n_keypoints * settings->keypoint_values;
        add_keypoints(decoder, object, values + first * step, step);
    }
}

void nn_yolo_finish_row(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object)
{
    nn_yolo_finish(decoder, object, nn_row(decoder, NN_YOLO_DETECTIONS, candidate->row),
                   decoder->roles[NN_YOLO_DETECTIONS].table.columns, 1);
}
