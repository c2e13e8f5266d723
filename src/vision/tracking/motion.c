/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/tracking/motion.h"

#include <math.h>

/* Standard deviations, in sizes of the box: of a new track's speed, and of what a second adds. */
#define FIRST_SPEED 2.0
#define SPEED_DRIFT 0.15
#define PLACE_DRIFT 0.1
#define SIDE_DRIFT 0.08

/* Errors that keep to one side show a turn. With this mean, the speed drifts twice as fast. */
#define TURNING_LAG 1.0
#define LAG_RATE 0.3

/* A second gross error to one side shows a swerve. Both are in standard deviations. */
#define SWERVING_LAG 0.6
#define SWERVING_ERROR 5.0

#define FIRST_SCATTER 0.07
#define LEAST_SCATTER 0.03
#define MOST_SCATTER 0.3
#define LEARNING_RATE 0.02
#define MEAN_DEVIATION 0.8 /* of a normal variable */

/* Detectors make gross errors, so the likelihood is Student's, with this many degrees. */
#define DEGREES 4.0

#define MOST_BRIDGE_STEPS 4

static double square(double x)
{
    return x * x;
}

static double measure(NnBox box, NnMotionAxis axis)
{
    const double low = axis % 2 ? box.y1 : box.x1, high = axis % 2 ? box.y2 : box.x2;
    return axis < NN_MOTION_WIDTH ? (low + high) / 2 : high - low;
}

static double side_along(const NnMotion *motion, NnMotionAxis axis)
{
    return fmax(motion->axes[NN_MOTION_WIDTH + axis % 2].place, 1);
}

static double size_of(const NnMotion *motion)
{
    return sqrt(side_along(motion, NN_MOTION_X) * side_along(motion, NN_MOTION_Y));
}

/* A box that is cut short, as when its object is half hidden, has its centre off by half as much.
 */
static double noise_of(const NnMotion *motion, NnBox box, NnMotionAxis axis,
                       const NnScatter *scatter)
{
    const double side = side_along(motion, axis);
    const double cut = axis < NN_MOTION_WIDTH ? measure(box, NN_MOTION_WIDTH + axis) - side : 0;
    return square(scatter->axes[axis] * side) + square(cut / 2);
}

double nn_motion_error(const NnMotion *predicted, NnBox box, NnMotionAxis axis,
                       const NnScatter *scatter, double *variance)
{
    *variance = predicted->axes[axis].place_variance + noise_of(predicted, box, axis, scatter);
    return measure(box, axis) - predicted->axes[axis].place;
}

NnScatter nn_scatter_initial(void)
{
    return (NnScatter){{FIRST_SCATTER, FIRST_SCATTER, FIRST_SCATTER, FIRST_SCATTER}};
}

void nn_scatter_learn(NnScatter *scatter, const NnMotion *predicted, NnBox box)
{
    for (NnMotionAxis axis = 0; axis < NN_MOTION_AXES; axis++) {
        double variance;
        const double error = nn_motion_error(predicted, box, axis, scatter, &variance);
        const double excess = fmin(fabs(error) / sqrt(variance), 3) - MEAN_DEVIATION;
        const double learnt = scatter->axes[axis] * (1 + LEARNING_RATE * excess);
        scatter->axes[axis] = CLAMP(learnt, LEAST_SCATTER, MOST_SCATTER);
    }
}

NnMotion nn_motion_start(NnBox box, double time, const NnScatter *scatter)
{
    NnMotion motion = {time};
    for (NnMotionAxis axis = 0; axis < NN_MOTION_AXES; axis++)
        motion.axes[axis].place = measure(box, axis);
    for (NnMotionAxis axis = 0; axis < NN_MOTION_AXES; axis++) {
        motion.axes[axis].place_variance = noise_of(&motion, box, axis, scatter);
        if (axis < NN_MOTION_WIDTH)
            motion.axes[axis].speed_variance = square(FIRST_SPEED * size_of(&motion));
    }
    return motion;
}

/* A box shrinks as its object is hidden, so the sides have no speed to carry that on. */
NnMotion nn_motion_predict(const NnMotion *motion, double time)
{
    NnMotion next = *motion;
    const double step = time - motion->time, span = fabs(step), size = size_of(motion);
    next.time = time;
    for (NnMotionAxis axis = 0; axis < NN_MOTION_WIDTH; axis++) {
        NnKalman *f = &next.axes[axis];
        const double drift = span * square(SPEED_DRIFT * size * (1 + square(f->lag / TURNING_LAG)));
        f->place += f->speed * step;
        f->place_variance += step * (2 * f->covariance + step * (f->speed_variance + drift / 3)) +
                             span * square(PLACE_DRIFT * size);
        f->covariance += step * (f->speed_variance + drift / 2);
        f->speed_variance += drift;
        next.axes[NN_MOTION_WIDTH + axis].place_variance +=
            span * square(SIDE_DRIFT * side_along(motion, axis));
    }
    return next;
}

void nn_motion_correct(NnMotion *predicted, NnBox box, const NnScatter *scatter)
{
    for (NnMotionAxis axis = 0; axis < NN_MOTION_AXES; axis++) {
        NnKalman *f = &predicted->axes[axis];
        double variance;
        const double error = nn_motion_error(predicted, box, axis, scatter, &variance);
        const double place_gain = f->place_variance / variance;
        const double speed_gain = f->covariance / variance;
        f->lag += LAG_RATE * (CLAMP(error / sqrt(variance), -3, 3) - f->lag);
        f->place += place_gain * error;
        f->speed += speed_gain * error;
        f->speed_variance -= speed_gain * f->covariance;
        f->covariance *= 1 - place_gain;
        f->place_variance *= 1 - place_gain;
    }
}

void nn_motion_loosen(NnMotion *motion, NnBox box, double time, bool unknown_speed,
                      const NnScatter *scatter)
{
    const NnMotion predicted = nn_motion_predict(motion, time);
    const double step = time - motion->time;
    for (NnMotionAxis axis = 0; axis < NN_MOTION_WIDTH && step != 0; axis++) {
        NnKalman *f = &motion->axes[axis];
        double variance;
        const double error = nn_motion_error(&predicted, box, axis, scatter, &variance);
        const bool swerves = copysign(1, error) * f->lag > SWERVING_LAG &&
                             square(error) > square(SWERVING_ERROR) * variance;
        if (unknown_speed || swerves)
            f->speed_variance += fmax(square(error) - 4 * variance, 0) / square(step);
    }
}

/* As OC-SORT does, it takes the object to have gone straight. That replaces a speed which the last
 * boxes before the occlusion had spoilt. */
void nn_motion_bridge(NnMotion *motion, NnBox box, double time, int missed,
                      const NnScatter *scatter)
{
    const NnBox from = nn_motion_box(motion);
    const double start = motion->time;
    const int steps = MIN(missed + 1, MOST_BRIDGE_STEPS);
    for (int step = 1; step <= steps; step++) {
        const float t = (float) step / (float) steps;
        const NnBox between = {from.x1 + t * (box.x1 - from.x1), from.y1 + t * (box.y1 - from.y1),
                               from.x2 + t * (box.x2 - from.x2), from.y2 + t * (box.y2 - from.y2)};
        *motion = nn_motion_predict(motion, step == steps ? time : start + t * (time - start));
        nn_motion_correct(motion, between, scatter);
    }
}

NnBox nn_motion_box(const NnMotion *motion)
{
    return nn_box_around(motion->axes[NN_MOTION_X].place, motion->axes[NN_MOTION_Y].place,
                         side_along(motion, NN_MOTION_X), side_along(motion, NN_MOTION_Y));
}

double nn_motion_surprise(const NnMotion *predicted, NnBox box, const NnScatter *scatter)
{
    double spread = 1, misfit = 1;
    for (NnMotionAxis axis = 0; axis < NN_MOTION_AXES; axis++) {
        double variance;
        const double error = nn_motion_error(predicted, box, axis, scatter, &variance);
        spread *= fmin(variance / square(side_along(predicted, axis)), 4);
        misfit *= 1 + square(error) / variance / DEGREES;
    }
    return (log(spread) + (DEGREES + 1) * log(misfit)) / 2;
}

void nn_motion_scale(NnMotion *motion, double x, double y)
{
    for (NnMotionAxis axis = 0; axis < NN_MOTION_AXES; axis++) {
        NnKalman *f = &motion->axes[axis];
        const double s = axis % 2 ? y : x;
        *f = (NnKalman){f->place * s,
                        f->speed * s,
                        f->place_variance * s * s,
                        f->covariance * s * s,
                        f->speed_variance * s * s,
                        f->lag};
    }
}
