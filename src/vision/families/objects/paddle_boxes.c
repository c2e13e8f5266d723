/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* PaddleDetection's exports with their NMS, PicoDet's among them: [detections, 6], with a class, a
 * score and corners, which the graph divides by its scale_factor input. */
#include "vision/families/decoder.h"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    if (signature->outputs[0].shape.rank != 2 || nn_output_table(signature, 0).columns != 6)
        return NN_FIT_NO;
    match->outputs[0] = 0;
    return nn_has_input(signature, "scale_factor") ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

static NnTensor *feed(const NnPort *input, int width, int height)
{
    if (g_str_equal(input->name, "scale_factor"))
        return nn_feed_new(input, NN_SHAPE(1, 2), (double[]){1}, 1);
    if (g_str_equal(input->name, "im_shape"))
        return nn_feed_new(input, NN_SHAPE(1, 2), (double[]){height, width}, 2);
    return NULL;
}

static void decode(NnDecoder *decoder)
{
    for (int i = 0; i < decoder->roles[0].table.rows; i++) {
        const float *v = nn_row(decoder, 0, i);
        nn_propose(decoder, (NnCandidate){{v[2], v[3], v[4], v[5]}, v[1], nn_class_id(v[0])});
    }
}

const NnFamily nn_family_paddle_boxes = {
    .name = "paddle-boxes",
    .match = match,
    .settings = {NN_PIXELS_IMAGENET, [NN_SETTING_SIZE_MULTIPLE] = "32", NN_THRESHOLD_ALONE("0.5")},
    .guesses_normalisation = true,
    .feed = feed,
    .decode = decode,
};
