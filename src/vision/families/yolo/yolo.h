/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What Ultralytics' layouts share. A detection may be followed by its keypoints, or by
 * coefficients that mix a second output's prototypes into its mask. */
#pragma once

#include "vision/layout/rows.h"

enum {
    NN_YOLO_DETECTIONS,
    NN_YOLO_PROTOTYPES
};

#define NN_YOLO_INPUT                                                                            \
    NN_PIXELS_UNIT, [NN_SETTING_RESIZE_MODE] = "letterbox", [NN_SETTING_PAD_COLOR] = "0x727272", \
                    [NN_SETTING_SIZE_MULTIPLE] = "32"

/* COCO's 17 points, each with x, y and a score. */
#define NN_YOLO_BODY_VALUES 51

/* A box and COCO's 80 classes, with no objectness. */
#define NN_YOLO_COCO_VALUES 84

/* Finds both roles. Gives how many values follow a detection, or -1 if it is no such model. */
int nn_yolo_match(const NnSignature *signature, NnMatch *match);

/* Whether the metadata is that of a YOLO with upright boxes, or of Ultralytics' RT-DETR. */
bool nn_yolo_is_declared(const NnSignature *signature);
bool nn_yolo_is_rt_detr(const NnSignature *signature);

/* `spare` is how many values follow the box and the first score, with no keypoint-shape. */
void nn_yolo_adapt(NnSettings *settings, int spare);

/* Lays `start` over the detections, followed by the keypoints or the mask. */
bool nn_yolo_bind(const NnSignature *signature, NnMatch *match, const char *start);
