/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YOLOv5 and v7: [1, anchors, 5 + classes + extra], with three anchors a cell, centre boxes in
 * input pixels, and objectness. */
#include "vision/families/yolo/yolo.h"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const int extra = nn_yolo_match(signature, match);
    const NnTable table = nn_output_table(signature, match->outputs[NN_YOLO_DETECTIONS]);
    if (extra < 0 || table.columns - extra <= 5)
        return NN_FIT_NO;
    match->n_classes = table.columns - extra - 5;
    if (!nn_yolo_bind(signature, match, "cx,cy,w,h,objectness,classes"))
        return NN_FIT_NO;

    if (table.rows % 3 || !nn_pyramid_levels(signature, table.rows / 3))
        return NN_FIT_POSSIBLE;
    const bool declared = nn_metadata(signature, "stride") && !nn_metadata(signature, "task");
    return declared ? NN_FIT_SURE : NN_FIT_LIKELY;
}

const NnFamily nn_family_yolov5 = {
    .name = "yolov5",
    .match = match,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLDS("0.25", "0.45")},
    .labels = nn_coco_labels,
    NN_BY_LAYOUT,
};
