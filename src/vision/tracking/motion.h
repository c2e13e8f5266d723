/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Where a box is going: a Kalman filter for each of its centre's coordinates and of its sides. */
#pragma once

#include "engine/box.h"

typedef enum NnMotionAxis {
    NN_MOTION_X,
    NN_MOTION_Y,
    NN_MOTION_WIDTH,
    NN_MOTION_HEIGHT,
    NN_MOTION_AXES
} NnMotionAxis;

/* The axes do not mix, so each has its own 2x2 covariance. Units are pixels and seconds. */
typedef struct NnKalman {
    double place, speed;
    double place_variance, covariance, speed_variance;
    double lag; /* the recent mean of its errors, in standard deviations */
} NnKalman;

typedef struct NnMotion {
    double time;
    NnKalman axes[NN_MOTION_AXES];
} NnMotion;

/* How far a stream's detections scatter, as shares of their sides. It is learnt as they come. */
typedef struct NnScatter {
    double axes[NN_MOTION_AXES];
} NnScatter;

NnScatter nn_scatter_initial(void);
void nn_scatter_learn(NnScatter *scatter, const NnMotion *predicted, NnBox box);

NnMotion nn_motion_start(NnBox box, double time, const NnScatter *scatter);
NnMotion nn_motion_predict(const NnMotion *motion, double time);
void nn_motion_correct(NnMotion *predicted, NnBox box, const NnScatter *scatter);

/* Comes before a box is taken in. If the speed is unknown, or the object swerves, it lets the speed
 * change as much as that box shows. */
void nn_motion_loosen(NnMotion *motion, NnBox box, double time, bool unknown_speed,
                      const NnScatter *scatter);

/* For a box that is found after `missed` results without it. */
void nn_motion_bridge(NnMotion *motion, NnBox box, double time, int missed,
                      const NnScatter *scatter);

NnBox nn_motion_box(const NnMotion *motion);

/* How far `box` is from the prediction along an axis, and the variance to expect of that. */
double nn_motion_error(const NnMotion *predicted, NnBox box, NnMotionAxis axis,
                       const NnScatter *scatter, double *variance);

/* The negative logarithm of the box's likelihood, in units of its size. */
double nn_motion_surprise(const NnMotion *predicted, NnBox box, const NnScatter *scatter);

void nn_motion_scale(NnMotion *motion, double x, double y);
