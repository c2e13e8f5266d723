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

bool nn_yolo_bind(const NnSignature *signature, NnMatch *match, const char *start)
{
    const NnSettings *settings = signature->settings;
    const int prototypes = match->outputs[NN_YOLO_PROTOTYPES];
    char extra[32] = "", layout[128];
    if (prototypes >= 0)
        g_snprintf(extra, sizeof extra, "mask:%d", nn_output_map(signature, prototypes).channels);
    else if (settings->n_keypoints)
        g_snprintf(extra, sizeof extra, "%spoints:%d",
                   settings->keypoint_values == 3 ? "scored-" : "", settings->n_keypoints);
    g_snprintf(layout, sizeof layout, "%s,%s,pixels;prototypes", start, extra);
    return nn_columns_bind(signature, match, layout);
}
