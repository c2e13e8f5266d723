/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YOLOv10 and 26 with no NMS, and Ultralytics' exports with it built in: [1, 300, 6 + extra], with
 * corners in input pixels, a score and a class. */
#include "vision/families/yolo/yolo.h"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const int extra = nn_yolo_match(signature, match);
    const int output = match->outputs[NN_YOLO_DETECTIONS];
    const NnTable table = nn_output_table(signature, output);
    const bool bare_pose = !extra && table.columns == 6 + NN_YOLO_BODY_VALUES;
    if (extra < 0 ||
        !nn_yolo_bind(signature, match,
                      bare_pose ? "x1,y1,x2,y2,score,class,_:51" : "x1,y1,x2,y2,score,class") ||
        match->columns.transposed[NN_YOLO_DETECTIONS])
        return NN_FIT_NO;
    match->limited = true;

    const int levels = nn_pyramid_levels(signature, table.rows);
    if (nn_yolo_is_declared(signature) && !bare_pose &&
        (levels <= 2 || nn_mentions(nn_metadata(signature, "end2end"), "true")))
        return NN_FIT_SURE;
    const bool anchors =
        levels > 2 || (table.rows % 3 == 0 && nn_pyramid_levels(signature, table.rows / 3));
    const bool usual =
        table.rows >= 100 && table.rows % 100 == 0 && signature->outputs[output].shape.rank == 3;
    return usual && !anchors ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    const int spare = nn_output_table(signature, match->outputs[NN_YOLO_DETECTIONS]).columns - 6;
    nn_yolo_adapt(settings, match->outputs[NN_YOLO_PROTOTYPES] < 0 ? spare : 0);
}

const NnFamily nn_family_yolo_end2end = {
    .name = "yolo-end2end",
    .match = match,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLD_ALONE("0.25")},
    .adapt = adapt,
    NN_BY_LAYOUT,
};
