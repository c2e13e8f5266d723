/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Any detector that has a layout. That tells how to read it; how to feed it is a guess from the
 * models whose layouts are most like it. */
#include "vision/families/yolo/yolo.h"

/* It has no shapes of its own. */
static NnFit match(const NnSignature *signature, NnMatch *match)
{
    return NN_FIT_NO;
}

static void feed_as(NnSettings *settings, const char *mean, const char *std, const char *iou)
{
    nn_settings_suggest(settings, NN_SETTING_MEAN, mean);
    nn_settings_suggest(settings, NN_SETTING_STD, std);
    nn_settings_suggest(settings, NN_SETTING_RESIZE_MODE, "stretch");
    nn_settings_suggest(settings, NN_SETTING_THRESHOLD, "0.5");
    nn_settings_suggest(settings, NN_SETTING_IOU_THRESHOLD, iou);
}

static void adapt(const NnSignature *signature, const NnMatch *match, NnSettings *settings)
{
    const NnColumns *columns = &match->columns;
    const NnFieldPlace *at = columns->at;
    const bool queries = columns->rows > 0 && columns->rows <= 1000;
    const bool yolo = nn_pyramid_levels(signature, columns->rows) > 2;
    if (nn_has_field(columns, NN_FIELD_LOGITS) && queries && !yolo)
        feed_as(settings, NN_IMAGENET_MEAN, NN_IMAGENET_STD, "1");
    else if (!yolo && nn_has_field(columns, NN_FIELD_FRACTIONS) &&
             (nn_has_field(columns, NN_FIELD_BACKGROUND) ||
              (nn_has_field(columns, NN_FIELD_COUNT) &&
               at[NN_FIELD_Y1].first < at[NN_FIELD_X1].first)))
        feed_as(settings, "127.5", "127.5", "0.45");
    else if (nn_has_field(columns, NN_FIELD_OBJECTNESS))
        nn_settings_suggest(settings, NN_SETTING_IOU_THRESHOLD, "0.45");

    if (at[NN_FIELD_SCORED_POINTS].width == NN_YOLO_BODY_VALUES) {
        nn_settings_suggest(settings, NN_SETTING_SKELETON, NN_BODY_SKELETON);
        if (match->n_classes <= 1)
            nn_settings_suggest(settings, NN_SETTING_LABELS, "person");
    }
}

const NnFamily nn_family_detector = {
    .name = "detector",
    .match = match,
    .settings = {NN_YOLO_INPUT, NN_THRESHOLDS("0.25", "0.7")},
    .guesses_normalisation = true,
    .adapt = adapt,
    .labels = nn_coco_labels,
    NN_BY_LAYOUT,
};
