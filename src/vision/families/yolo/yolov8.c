/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YOLOv8, 11 and 26 as they are exported by default: [1, 4 + classes + extra, anchors], with
 * centre boxes in input pixels. */
#include "vision/families/yolo/yolo.h"

enum {
    ANCHORS_LAST,
    ANCHORS_FIRST
};

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const int extra = nn_yolo_match(signature, match);
    NnTable table = nn_output_table(signature, match->outputs[NN_YOLO_DETECTIONS]);
    if (table.rows > table.columns && nn_pyramid_levels(signature, table.rows) > 2 &&
        !nn_pyramid_levels(signature, table.columns)) {
        match->variant = ANCHORS_FIRST;
        table = (NnTable){table.columns, table.rows};
    }
    if (extra < 0 || table.rows - extra <= 4)
        return NN_FIT_NO;
    match->n_classes = table.rows - extra - 4;
    match->columns.transposed[NN_YOLO_DETECTIONS] = match->variant == ANCHORS_LAST;
    if (!nn_yolo_bind(signature, match, "cx,cy,w,h,classes"))
        return NN_FIT_NO;

    const bool pyramid = nn_pyramid_levels(signature, table.columns);
    if (nn_yolo_is_declared(signature) && !nn_mentions(nn_metadata(signature, "end2end"), "true") &&
        (pyramid || match->n_classes == signature->settings->n_labels))
        return NN_FIT_SURE;
    const bool usual = match->variant == ANCHORS_LAST || table.rows == NN_YOLO_COCO_VALUES;
    return pyramid && usual ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    nn_yolo_adapt(settings, match->outputs[NN_YOLO_PROTOTYPES] < 0 ? match->n_classes - 1 : 0);
}

static const char *tensor_id(const NnSettings *settings, const NnMatch *match, int role)
{
    if (match->variant != ANCHORS_LAST || settings->n_keypoints)
        return NULL;
    if (match->outputs[NN_YOLO_PROTOTYPES] < 0)
        return "yolo-v8-out";
    return role == NN_YOLO_DETECTIONS ? "yolo-v8-segmentation-out-detections"
                                      : "yolo-v8-segmentation-out-protos";
}

const NnFamily nn_family_yolov8 = {
    .name = "yolov8",
    .match = match,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLDS("0.25", "0.7")},
    .adapt = adapt,
    .labels = nn_coco_labels,
    .tensor_id = tensor_id,
    NN_BY_LAYOUT,
};
