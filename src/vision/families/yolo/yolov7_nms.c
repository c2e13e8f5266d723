/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YOLOv7 with its NMS built in: [detections, 7], with the batch index, corners in input pixels, a
 * class and a score. */
#include "vision/families/yolo/yolo.h"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnTable table = nn_output_table(signature, 0);
    if (signature->n_outputs != 1 || signature->outputs[0].shape.rank != 2 || table.columns != 7)
        return NN_FIT_NO;
    match->outputs[0] = 0;
    /* A classifier's batch has been bound by now; a count that is still free depends on data. */
    const bool counted = table.rows < 0 && signature->model && signature->model->endings;
    return counted ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static void decode(NnDecoder *decoder)
{
    for (int i = 0; i < decoder->roles[0].table.rows; i++) {
        const float *v = nn_row(decoder, 0, i);
        nn_propose(decoder, (NnCandidate){{v[1], v[2], v[3], v[4]}, v[6], nn_class_id(v[5])});
    }
}

const NnFamily nn_family_yolov7_nms = {
    .name = "yolov7-nms",
    .match = match,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLD_ALONE("0.25")},
    .decode = decode,
};
