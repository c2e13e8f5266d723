/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* RT-DETR as Ultralytics exports it: centre boxes from 0 to 1, followed by a score and a class,
 * or, from older versions, by a score for each class. */
#include "vision/families/yolo/yolo.h"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnTable table = nn_output_table(signature, 0);
    if (signature->n_outputs != 1 || table.rows < 1 || table.columns <= 4)
        return NN_FIT_NO;
    match->outputs[0] = 0;
    match->n_classes = table.columns == 6 ? 0 : table.columns - 4;
    return nn_yolo_is_rt_detr(signature) ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

/* Six columns may also be the scores of two classes, which are not whole numbers. */
static bool has_class_column(const NnDecoder *decoder)
{
    const NnTable table = decoder->roles[0].table;
    bool whole = table.columns == 6;
    for (int i = 0; whole && i < table.rows; i++)
        whole = nn_row(decoder, 0, i)[5] == floorf(nn_row(decoder, 0, i)[5]);
    return whole;
}

static void decode(NnDecoder *decoder)
{
    const NnTable table = decoder->roles[0].table;
    const bool ranked = has_class_column(decoder);
    for (int i = 0; i < table.rows; i++) {
        const float *v = nn_row(decoder, 0, i);
        if (ranked ? !nn_may_pass(decoder, v[4])
                   : !nn_any_over(v + 4, table.columns - 4, decoder->threshold))
            continue;
        const int best = ranked ? 0 : nn_best_class(decoder, v + 4, table.columns - 4, 1);
        const NnBox box = nn_in_pixels(decoder, nn_box_around(v[0], v[1], v[2], v[3]));
        nn_propose(decoder, (NnCandidate){box, v[4 + best], ranked ? nn_class_id(v[5]) : best});
    }
    nn_check_room(decoder, table.rows);
}

const NnFamily nn_family_ultralytics_rt_detr = {
    .name = "ultralytics-rt-detr",
    .match = match,
    .settings = {NN_PIXELS_UNIT, [NN_SETTING_SIZE_MULTIPLE] = "32", NN_THRESHOLD_ALONE("0.25")},
    .labels = nn_coco_labels,
    .decode = decode,
};
