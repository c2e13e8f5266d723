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

static void propose(NnDecoder *decoder, const float *values, int64_t step, int anchor)
{
    const int best = nn_argmax(values + 4 * step, decoder->match.n_classes, step);
    const NnBox box = nn_box_around(values[0], values[step], values[2 * step], values[3 * step]);
    nn_propose(decoder, (NnCandidate){box, values[(4 + best) * step], best, .row = anchor});
}

/* Reads the scores in the order in which they lie, and looks closer only at the few that pass. */
static void decode_columns(NnDecoder *decoder)
{
    const int anchors = decoder->roles[NN_YOLO_DETECTIONS].table.columns;
    g_autofree float *best = nn_decoder_alloc(decoder, anchors, sizeof *best);
    if (!best)
        return;

    for (int class = 0; class < decoder->match.n_classes; class ++) {
        const float *scores = nn_row(decoder, NN_YOLO_DETECTIONS, 4 + class);
        for (int i = 0; i < anchors; i++)
            best[i] = MAX(scores[i], best[i]);
    }
    for (int i = 0; i < anchors; i++) {
        if (best[i] > decoder->threshold)
            propose(decoder, nn_row(decoder, NN_YOLO_DETECTIONS, 0) + i, anchors, i);
    }
}

static void decode(NnDecoder *decoder)
{
    if (decoder->match.variant == ANCHORS_LAST) {
        decode_columns(decoder);
        return;
    }
    for (int i = 0; i < decoder->roles[NN_YOLO_DETECTIONS].table.rows; i++) {
        const float *values = nn_row(decoder, NN_YOLO_DETECTIONS, i);
        if (nn_max(values + 4, decoder->match.n_classes) > decoder->threshold)
            propose(decoder, values, 1, i);
    }
}

static void finish(NnDecoder *decoder, const NnCandidate *candidate, NnObject *object)
{
    const NnRole *role = &decoder->roles[NN_YOLO_DETECTIONS];
    if (decoder->match.variant == ANCHORS_LAST)
        nn_yolo_finish(decoder, object, role->data + candidate->row, role->table.rows,
                       role->table.columns);
    else
        nn_yolo_finish_row(decoder, candidate, object);
}

const NnFamily nn_family_yolov8 = {
    .name = "yolov8",
    .match = match,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLDS("0.25", "0.7")},
    .adapt = adapt,
    .labels = nn_coco_labels,
    .tensor_id = tensor_id,
    .decode = decode,
    .finish = finish,
};
