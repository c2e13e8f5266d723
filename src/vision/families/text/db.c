/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* DB, as in PaddleOCR: a map that is high along the middle of each line of text. */
#include "vision/families/text/blobs.h"

#define INK 0.3f
#define THINNEST 3
/* A line was shrunk for training, by about so many times its area over its perimeter. */
#define GROWTH 1.5f

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnMap map = nn_output_map(signature, 0);
    const char *name = signature->outputs[0].name;
    if (signature->n_outputs != 1 || map.channels != 1 || map.width != signature->width ||
        map.height != signature->height || !nn_type_is_float(signature->outputs[0].type))
        return NN_FIT_NO;
    match->outputs[0] = 0;
    match->n_classes = 1;

    /* A mask has the same shape. But those of Paddle have two classes, or a size of their own. */
    if (nn_ending(signature, 0) != NN_SCORING_NONE ||
        nn_mentions(name, "mask|seg|alpha|matte|depth|disp"))
        return NN_FIT_POSSIBLE;
    const NnShape *input = &signature->model->image->shape;
    const bool free = input->dims[input->rank - 2] < 0;
    return nn_mentions(name, "sigmoid_0.tmp_0|text|shrink") ||
                   (free && nn_mentions(name, ".tmp_|fetch_name_"))
               ? NN_FIT_SURE
               : NN_FIT_POSSIBLE;
}

static void propose(NnDecoder *decoder, NnBox box, float angle, float mean)
{
    const float width = box.x2 - box.x1, height = box.y2 - box.y1;
    if (MIN(width, height) < THINNEST - 0.01f)
        return;
    const float growth = GROWTH * width * height / (2 * (width + height));
    nn_propose(decoder, (NnCandidate){nn_box_grow(box, growth, growth), mean, .angle = angle});
}

static void decode(NnDecoder *decoder)
{
    const NnRole *role = &decoder->roles[0];
    const NnMap map = nn_role_map(decoder, 0);
    for (int64_t y = 0; y < map.height; y++) {
        if (nn_any_over(role->data + y * map.width, map.width, INFINITY))
            nn_doubt_number(decoder);
    }
    decoder->oriented = true;
    nn_find_blobs(decoder, role->data, map.width,
                  nn_cells_of(decoder, &map, decoder->params->picture, 0), INK, propose);
}

const NnFamily nn_family_db_text = {
    .name = "db-text",
    .match = match,
    .settings =
        {
            NN_PIXELS_IMAGENET,
            [NN_SETTING_COLOR_ORDER] = "bgr",
            [NN_SETTING_SIZE_MULTIPLE] = "32",
            [NN_SETTING_LABELS] = "text",
            NN_THRESHOLD_ALONE("0.6"),
        },
    .reads_endings = true,
    .decode = decode,
};
