/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Models that give their final boxes, scores and classes. They differ in their input, and in their
 * layout. */
#include "vision/families/yolo/yolo.h"

enum {
    BOXES,
    SCORES,
    CLASSES,
    COUNT
};

/* MMDetection's boxes have their score in a fifth column. */
static bool bind(const NnSignature *signature, NnMatch *match, const char *box)
{
    const bool five = nn_output_table(signature, match->outputs[BOXES]).columns == 5;
    char layout[64];
    g_snprintf(layout, sizeof layout, "%s,%s;score;class;count", box,
               !five                        ? ""
               : match->outputs[SCORES] < 0 ? "score"
                                            : "_");
    match->columns = (NnColumns){0};
    return nn_columns_bind(signature, match, layout) && !match->columns.transposed[BOXES];
}

static bool match_names(const NnSignature *signature, NnMatch *match, const char *box)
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
    return bind(signature, match, box);
}

static bool has_tensorflow_names(const NnSignature *signature)
{
    return nn_find_output(signature, "detection_boxes|TFLite_Detection") >= 0;
}

static NnFit match_ssd(const NnSignature *signature, NnMatch *match)
{
    static const char box[] = "y1,x1,y2,x2,fractions";
    match->limited = true;
    if (match_names(signature, match, box))
        return has_tensorflow_names(signature) ? NN_FIT_SURE : NN_FIT_POSSIBLE;

    /* TensorFlow Lite's post-processing names nothing, but has a fixed order. */
    if (signature->n_outputs != 4)
        return NN_FIT_NO;
    match->outputs[BOXES] = 0;
    match->outputs[CLASSES] = 1;
    match->outputs[SCORES] = 2;
    match->outputs[COUNT] = 3;
    if (!bind(signature, match, box))
        return NN_FIT_NO;
    return has_tensorflow_names(signature) ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

static NnFit match_rt_detr(const NnSignature *signature, NnMatch *match)
{
    match->limited = true;
    if (!match_names(signature, match, "x1,y1,x2,y2,pixels"))
        return NN_FIT_NO;
    return nn_has_input(signature, "orig_target_size") ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

static NnFit match_boxes(const NnSignature *signature, NnMatch *match)
{
    if (!match_names(signature, match, "x1,y1,x2,y2"))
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

/* TensorFlow's COCO models count 90 classes, from the first category. */
static void adapt_ssd(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    adapt(signature, match, settings);
    if (g_strcmp0(nn_metadata(signature, "num_classes"), "90") || settings->text[NN_SETTING_LABELS])
        return;
    g_autofree char *labels = nn_coco_labels(91);
    nn_settings_suggest(settings, NN_SETTING_LABELS, labels + 1);
    settings->labels_assumed = true;
}

/* With the input's size for the frame's, boxes come in input pixels like any other's. */
static NnTensor *feed_size(const NnPort *input, int width, int height)
{
    if (!nn_mentions(input->name, "orig_target_size"))
        return NULL;
    return nn_feed_new(input, NN_SHAPE(1, 2), (double[]){width, height}, 2);
}

static bool match_list(const NnSignature *signature, NnMatch *match, const char *layout)
{
    match->outputs[0] = 0;
    return signature->outputs[0].shape.rank == 2 && nn_output_table(signature, 0).columns > 0 &&
           nn_columns_bind(signature, match, layout) && !match->columns.transposed[0];
}

static NnFit match_yolov7(const NnSignature *signature, NnMatch *match)
{
    if (signature->n_outputs != 1 ||
        !match_list(signature, match, "batch,x1,y1,x2,y2,class,score,pixels"))
        return NN_FIT_NO;
    /* A classifier's batch has been bound by now; a count that is still free depends on data. */
    const bool counted = match->columns.rows < 0 && signature->model && signature->model->endings;
    return counted ? NN_FIT_LIKELY : NN_FIT_POSSIBLE;
}

static NnFit match_paddle(const NnSignature *signature, NnMatch *match)
{
    if (!match_list(signature, match, "class,score,x1,y1,x2,y2,pixels"))
        return NN_FIT_NO;
    return nn_has_input(signature, "scale_factor") ? NN_FIT_SURE : NN_FIT_POSSIBLE;
}

/* PaddleDetection's graphs divide their boxes by the scale. */
static NnTensor *feed_paddle(const NnPort *input, int width, int height)
{
    if (g_str_equal(input->name, "scale_factor"))
        return nn_feed_new(input, NN_SHAPE(1, 2), (double[]){1}, 1);
    if (g_str_equal(input->name, "im_shape"))
        return nn_feed_new(input, NN_SHAPE(1, 2), (double[]){height, width}, 2);
    return NULL;
}

const NnFamily nn_family_ssd = {
    .name = "ssd",
    .match = match_ssd,
    .settings = {NN_PIXELS_SIGNED, NN_THRESHOLD_ALONE("0.5")},
    .guesses_normalisation = true,
    .adapt = adapt_ssd,
    NN_BY_LAYOUT,
};

const NnFamily nn_family_rt_detr = {
    .name = "rt-detr",
    .match = match_rt_detr,
    .settings =
        {NN_PIXELS_UNIT, [NN_SETTING_INTERPOLATION] = "area", [NN_SETTING_SIZE_MULTIPLE] = "32",
         NN_THRESHOLD_ALONE("0.5")},
    .feed = feed_size,
    NN_BY_LAYOUT,
};

const NnFamily nn_family_boxes = {
    .name = "boxes",
    .match = match_boxes,
    .settings = {NN_PIXELS_UNIT, NN_THRESHOLD_ALONE("0.5")},
    .guesses_normalisation = true,
    .adapt = adapt,
    NN_BY_LAYOUT,
};

const NnFamily nn_family_yolov7_nms = {
    .name = "yolov7-nms",
    .match = match_yolov7,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLD_ALONE("0.25")},
    NN_BY_LAYOUT,
};

const NnFamily nn_family_paddle_boxes = {
    .name = "paddle-boxes",
    .match = match_paddle,
    .settings = {NN_PIXELS_IMAGENET, [NN_SETTING_SIZE_MULTIPLE] = "32", NN_THRESHOLD_ALONE("0.5")},
    .guesses_normalisation = true,
    .feed = feed_paddle,
    NN_BY_LAYOUT,
};
