/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* DETR and its successors: for each query, a centre box from 0 to 1 and logits. DETR's own go
 * through a softmax whose last class is "nothing"; RF-DETR's and most others' through a sigmoid. */
#include "vision/families/decoder.h"

enum {
    BOXES,
    LOGITS
};

/* Only the original has so few queries. */
#define SOFTMAX_QUERIES 100

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const int boxes = nn_find_output(signature, "pred_boxes|dets|boxes");
    const int logits = nn_find_output(signature, "logits|labels");
    const NnTable box = nn_output_table(signature, boxes),
                  logit = nn_output_table(signature, logits);
    const bool softmax = signature->settings->activation == NN_SCORING_SOFTMAX;
    if (boxes == logits || box.columns != 4 || box.rows < 1 || logit.rows != box.rows ||
        logit.columns <= softmax || !nn_type_is_float(signature->outputs[logits].type))
        return NN_FIT_NO;
    match->outputs[BOXES] = boxes;
    match->outputs[LOGITS] = logits;
    match->n_classes = logit.columns - softmax;
    nn_columns_bind(signature, match,
                    softmax ? "cx,cy,w,h,fractions;logits,background"
                            : "cx,cy,w,h,fractions;logits");
    return NN_FIT_SURE;
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    const NnTable logits = nn_output_table(signature, match->outputs[LOGITS]);
    const bool original = logits.rows <= SOFTMAX_QUERIES && logits.columns > 1;
    const bool rf_detr = nn_find_output(signature, "dets") >= 0;
    const bool stock = logits.columns == (original ? 92 : 91);

    if (settings->activation == NN_SCORING_AUTO) {
        nn_settings_suggest(settings, NN_SETTING_ACTIVATION,
                            original && !rf_detr ? "softmax" : "sigmoid");
        if (!rf_detr && !stock)
            nn_settings_warn(settings,
                             "the logits are taken to need a %s; set activation in the sidecar",
                             settings->text[NN_SETTING_ACTIVATION]);
    }
    if (rf_detr || stock || original)
        return;

    /* RT-DETR and D-FINE have the same outputs as Deformable DETR, but do not normalise. */
    nn_settings_suggest(settings, NN_SETTING_MEAN, "0");
    nn_settings_suggest(settings, NN_SETTING_STD, "255");
    if (settings->source[NN_SETTING_STD] == NN_SOURCE_FAMILY)
        nn_settings_warn(settings, "pixels are taken to go from 0 to 1; set mean and std");
}

static NnTensor *feed(const NnPort *input, int width, int height)
{
    if (!g_str_equal(input->name, "pixel_mask") || input->shape.rank != 3)
        return NULL;
    const int64_t *dims = input->shape.dims;
    return nn_feed_new(input,
                       NN_SHAPE(1, dims[1] > 0 ? dims[1] : height, dims[2] > 0 ? dims[2] : width),
                       (double[]){1}, 1);
}

static void decode(NnDecoder *decoder)
{
    const NnTable table = decoder->roles[LOGITS].table;
    const NnScoring activation = decoder->settings->activation;
    g_autofree float *odds = nn_decoder_alloc(decoder, table.columns, sizeof *odds);
    for (int i = 0; odds && i < table.rows; i++) {
        const float *logits = nn_row(decoder, LOGITS, i), *v = nn_row(decoder, BOXES, i);
        const int best = nn_best_class(decoder, logits, decoder->match.n_classes, 1);
        float score = activation == NN_SCORING_NONE ? logits[best] : nn_sigmoid(logits[best]);
        if (activation == NN_SCORING_SOFTMAX) {
            /* Most queries lose so far to the last column, for no object, that this bound will do.
             */
            if (!nn_may_pass(decoder, expf(logits[best] - logits[table.columns - 1])))
                continue;
            nn_softmax_scores(logits, odds, table.columns);
            score = odds[best];
        }
        nn_propose(decoder,
                   (NnCandidate){nn_in_pixels(decoder, nn_box_around(v[0], v[1], v[2], v[3])),
                                 score, best});
    }
    nn_check_room(decoder, table.rows);
}

const NnFamily nn_family_detr = {
    .name = "detr",
    .match = match,
    .settings =
        {NN_PIXELS_IMAGENET, [NN_SETTING_INTERPOLATION] = "area", [NN_SETTING_SIZE_MULTIPLE] = "32",
         NN_THRESHOLD_ALONE("0.5")},
    .adapt = adapt,
    .labels = nn_coco_labels,
    .feed = feed,
    .decode = decode,
};
