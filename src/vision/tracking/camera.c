/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/tracking/camera.h"

#include <math.h>

#define MOST_CANDIDATES 12
#define REACH 1.5f /* in longer sides of a box */
#define LEAST_OVERLAP 0.3f

/* A jolt is believed if it gains as much overlap as this many tracks can have. */
#define JOLT_EVIDENCE 1.0f

/* A finer shift is believed from this many standard errors. */
#define SIGNIFICANCE 1.5

typedef struct Witness {
    const NnMotion *motion;
    NnBox box;
    NnBox near[MOST_CANDIDATES];
    int n_near;
} Witness;

/* The overlap with the best candidate, which goes to `match`. */
static float overlap_after(const Witness *witness, const double shift[2], NnBox *match)
{
    const NnBox box = witness->box;
    const NnBox moved = {box.x1 + shift[0], box.y1 + shift[1], box.x2 + shift[0],
                         box.y2 + shift[1]};
    float best = 0;
    for (int i = 0; i < witness->n_near; i++) {
        const float overlap = nn_box_iou(moved, witness->near[i]);
        if (overlap > best) {
            best = overlap;
            *match = witness->near[i];
        }
    }
    return best;
}

static float agreement(const Witness *witnesses, int count, const double shift[2])
{
    float sum = 0;
    NnBox match;
    for (int i = 0; i < count; i++)
        sum += overlap_after(&witnesses[i], shift, &match);
    return sum;
}

/* Each track proposes the shift to each box near it. */
static void find_jolt(const Witness *witnesses, int count, double shift[2])
{
    float best = agreement(witnesses, count, shift) + JOLT_EVIDENCE;
    for (int i = 0; i < count && best < (float) count; i++) {
        for (int k = 0; k < witnesses[i].n_near; k++) {
            const NnBox from = witnesses[i].box, to = witnesses[i].near[k];
            const double proposal[2] = {(to.x1 + to.x2 - from.x1 - from.x2) / 2,
                                        (to.y1 + to.y2 - from.y1 - from.y2) / 2};
            const float sum = agreement(witnesses, count, proposal);
            if (sum > best) {
                best = sum;
                memcpy(shift, proposal, sizeof proposal);
            }
        }
    }
}

/* The weighted mean of the errors, shrunk by how well chance explains it. */
static double common_error(const Witness *witnesses, int count, const double jolt[2],
                           NnMotionAxis axis, const NnScatter *scatter)
{
    double weights = 0, sum = 0, squares = 0;
    int n = 0;
    for (int i = 0; i < count; i++) {
        NnBox match = {0};
        if (overlap_after(&witnesses[i], jolt, &match) < LEAST_OVERLAP)
            continue;
        double variance;
        const double error = nn_motion_error(witnesses[i].motion, match, axis, scatter, &variance);
        weights += 1 / variance;
        sum += error / variance;
        squares += error * error / variance;
        n++;
    }
    if (n < 2 || sum == 0)
        return 0;
    const double mean = sum / weights, discord = (squares - mean * sum) / (n - 1);
    const double chance = SIGNIFICANCE * SIGNIFICANCE * fmax(discord, 1) / weights;
    return mean * fmax(1 - chance / (mean * mean), 0);
}

void nn_camera_shift(const NnMotion *predicted, int count, const NnBoxTree *tree,
                     const NnBox *boxes, const NnScatter *scatter, double shift[2])
{
    Witness witnesses[NN_CAMERA_WITNESSES];
    for (int i = 0; i < count; i++) {
        Witness *witness = &witnesses[i];
        const NnBox box = nn_motion_box(&predicted[i]);
        *witness = (Witness){&predicted[i], box};

        /* Boxes that overlap it come first, so that a crowd cannot push them off the list. */
        int near[MOST_CANDIDATES];
        const float reach = REACH * MAX(box.x2 - box.x1, box.y2 - box.y1);
        int n = nn_box_tree_find(tree, box, 0, LEAST_OVERLAP, near, MOST_CANDIDATES / 3);
        n += nn_box_tree_find(tree, nn_box_grow(box, reach, reach), 0, 0, near + n,
                              MOST_CANDIDATES - n);
        for (int k = 0; k < n; k++)
            witness->near[witness->n_near++] = boxes[near[k]];
    }
    double jolt[2] = {0, 0};
    find_jolt(witnesses, count, jolt);
    for (NnMotionAxis axis = 0; axis < NN_MOTION_WIDTH; axis++)
        shift[axis] = common_error(witnesses, count, jolt, axis, scatter);
}
