/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Ultralytics' oriented boxes: [1, 4 + classes + 1, anchors], or [1, 300, 7] with no NMS to do. */
#include "vision/families/yolo/yolo.h"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnTable table = nn_output_table(signature, 0);
    match->outputs[0] = 0;
    match->limited = table.columns == 7 && nn_pyramid_levels(signature, table.rows) <= 2;
    const char *layout = match->limited ? "cx,cy,w,h,score,class,angle" : "cx,cy,w,h,classes,angle";
    if (signature->n_outputs != 1 || table.rows < 1 || !nn_columns_bind(signature, match, layout))
        return NN_FIT_NO;
    match->n_classes = match->columns.at[NN_FIELD_CLASSES].width;
    return nn_mentions(nn_metadata(signature, "task"), "obb") ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    if (match->limited)
        nn_settings_suggest(settings, NN_SETTING_IOU_THRESHOLD, "1");
}

const NnFamily nn_family_yolo_obb = {
    .name = "yolo-obb",
    .match = match,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLDS("0.25", "0.7")},
    .adapt = adapt,
    NN_BY_LAYOUT,
};
