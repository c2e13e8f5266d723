/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Models that give their final boxes, scores and classes as separate lists. They differ in their
 * input, and in the order of a box's corners. */
#include "vision/families/decoder.h"

enum {
    BOXES,
    SCORES,
    CLASSES,
    COUNT
};
enum {
    X_FIRST,
    Y_FIRST
};

/* Whether the output has a value for each of `rows` boxes, as far as free sizes let one tell. */
static bool is_list(const NnSignature *signature, int output, int rows)
{
    const NnShape *shape = &signature->outputs[output].shape;
    const bool free = shape->rank < 0 || (shape->rank > 0 && shape->dims[shape->rank - 1] < 0);
    return free || (rows >= 0 && nn_vector(shape) == rows);
}

static bool lists_agree(const NnSignature *signature, const NnMatch *match)
{
    if (match->outputs[BOXES] < 0)
        return false;
    const NnShape *shape = &signature->outputs[match->outputs[BOXES]].shape;
    const NnTable boxes = nn_table(shape);
    const bool free = shape->rank < 0 || (shape->rank > 1 && shape->dims[shape->rank - 1] < 0);
    if (boxes.columns != 4 && boxes.columns != 5 && !free)
        return false;
    for (int role = SCORES; role <= CLASSES; role++) {
        if (match->outputs[role] >= 0 && !is_list(signature, match->outputs[role], boxes.rows))
            return false;
    }
    return true;
}

static bool match_names(const NnSignature *signature, NnMatch *match)
{
    /* TensorFlow's exports also give raw_detection_boxes and the like. */
    for (int i = signature->n_outputs; i-- > 0;) {
        const char *name = signature->outputs[i].name;
        if (nn_mentions(name, "raw_|multiclass|anchor"))
            continue;
        if (nn_mentions(name, "num_|count"))
            match->outputs[COUNT] = i;
        else if (nn_mentions(name, "score|conf"))
            match->outputs[SCORES] = i;
        else if (nn_mentions(name, "label|class"))
            match->outputs[CLASSES] = i;
        else if (nn_mentions(name, "box|dets"))
            match->outputs[BOXES] = i;
    }
    return lists_agree(signature, match);
}

static bool has_tensorflow_names(const NnSignature *signature)
{
    return nn_find_output(signature, "detection_boxes|TFLite_Detection") >= 0;
}

static NnFit match_ssd(const NnSignature *signature, NnMatch *match)
{
    match->variant = Y_FIRST;
    if (match_names(signature, match))
        return has_tensorflow_names(signature) ? NN_FIT_SURE : NN_FIT_POSSIBLE;

    /* TensorFlow Lite's post-processing names nothing, but has a fixed order. */
    if (signature->n_outputs != 4)
        return NN_FIT_NO;
    match->outputs[BOXES] = 0;
    match->outputs[CLASSES] = 1;
    match->outputs[SCORES] = 2;
    match->outputs[COUNT] = 3;
    if (!lists_agree(signature, match))
        return NN_FIT_NO;
    return has_tensorflow_names(signature) ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

static NnFit match_rt_detr(const NnSignature *signature, NnMatch *match)
{
    if (!match_names(signature, match))
        return NN_FIT_NO;
    return nn_has_input(signature, "orig_target_size") ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

static NnFit match_boxes(const NnSignature *signature, NnMatch *match)
{
    if (!match_names(signature, match))
        return NN_FIT_NO;
    /* With a fixed count and no scores, these are more likely anchors than findings. */
    const NnTable boxes = nn_output_table(signature, match->outputs[BOXES]);
    const bool final = match->outputs[SCORES] >= 0 || boxes.rows < 0 || boxes.columns == 5;
    return final ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

/* A graph that takes interleaved pictures of any size does its own preprocessing. */
static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    const NnShape *shape = &signature->model->image->shape;
    if (settings->layout == NN_IMAGE_HWC && shape->dims[shape->rank - 2] < 0) {
        nn_settings_suggest(settings, NN_SETTING_MEAN, "0");
        nn_settings_suggest(settings, NN_SETTING_STD, "1");
    }
}

/* With the input's size for the frame's, boxes come in input pixels like any other's. */
static NnTensor *feed_size(const NnPort *input, int width, int height)
{
    if (!nn_mentions(input->name, "orig_target_size"))
        return NULL;
    return nn_feed_new(input, NN_SHAPE(1, 2), (double[]){width, height}, 2);
}

static void decode(NnDecoder *decoder)
{
    const NnRole *roles = decoder->roles;
    int count = roles[BOXES].table.rows;
    if (roles[COUNT].count)
        count = MIN(count, nn_class_id(roles[COUNT].data[0]));

    /* Boxes in pixels reach further than twice the picture does in fractions. */
    bool fractions = true;
    for (int i = 0; i < count; i++)
        fractions &= nn_max(nn_row(decoder, BOXES, i), 4) <= 2;
    fractions = (fractions && decoder->settings->family != &nn_family_rt_detr) ||
                decoder->match.variant == Y_FIRST;

    for (int i = 0; i < count; i++) {
        const float *v = nn_row(decoder, BOXES, i);
        const NnBox box = decoder->match.variant == Y_FIRST ? (NnBox){v[1], v[0], v[3], v[2]}
                                                            : (NnBox){v[0], v[1], v[2], v[3]};
        const float own_score = roles[BOXES].table.columns == 5 ? v[4] : 1;
        nn_propose(decoder,
                   (NnCandidate){
                       .box = fractions ? nn_in_pixels(decoder, box) : box,
                       .score = roles[SCORES].count ? roles[SCORES].data[i] : own_score,
                       .class_id = roles[CLASSES].count ? nn_class_id(roles[CLASSES].data[i]) : 0,
                   });
    }
}

const NnFamily nn_family_ssd = {
    .name = "ssd",
    .match = match_ssd,
    .settings = {NN_PIXELS_SIGNED, NN_THRESHOLD_ALONE("0.5")},
    .guesses_normalisation = true,
    .adapt = adapt,
    .decode = decode,
};

const NnFamily nn_family_rt_detr = {
    .name = "rt-detr",
    .match = match_rt_detr,
    .settings =
        {NN_PIXELS_UNIT, [NN_SETTING_INTERPOLATION] = "area", [NN_SETTING_SIZE_MULTIPLE] = "32",
         NN_THRESHOLD_ALONE("0.5")},
    .feed = feed_size,
    .decode = decode,
};

const NnFamily nn_family_boxes = {
    .name = "boxes",
    .match = match_boxes,
    .settings = {NN_PIXELS_UNIT, NN_THRESHOLD_ALONE("0.5")},
    .guesses_normalisation = true,
    .adapt = adapt,
    .decode = decode,
};
