/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/views/change.h"

#include <glib.h>
#include <math.h>

/* A pixel has changed if it differs by more than noise would make it. That is judged anew each
 * time, within bounds: codecs leave blocks in the cleanest video, and a cut must not pass for
 * noise. */
#define LEAST_STEP 10
#define MOST_STEP 40
#define STEP_IN_QUARTILES 15 /* 4.8 standard deviations */

/* The lower quartile of how far neighbours' differences are apart. A change of light moves them
 * alike, and moving things leave a quarter of the picture alone. */
static double noise_of(const float *before, const float *now, int64_t count)
{
    enum {
        BINS = 64,
        BINS_A_LEVEL = 8
    };
    int64_t histogram[BINS] = {0}, seen = 0;
    for (int64_t i = 1; i < count; i++) {
        const float apart = fabsf(now[i] - before[i] - now[i - 1] + before[i - 1]);
        histogram[(int) fminf(apart * BINS_A_LEVEL, BINS - 1)]++;
    }
    int bin = 0;
    while (bin < BINS - 1 && (seen += histogram[bin]) < count / 4)
        bin++;
    return (bin + 0.5) / BINS_A_LEVEL / G_SQRT2;
}

double nn_changed_share(const float *before, const float *now, int64_t pixels)
{
    const double usual = STEP_IN_QUARTILES * noise_of(before, now, 3 * pixels);
    const float step = (float) CLAMP(usual, LEAST_STEP, MOST_STEP);
    int64_t changed = 0;
    for (int64_t i = 0; i < pixels; i++) {
        float most = 0;
        for (int64_t at = i; at < 3 * pixels; at += pixels)
            most = fmaxf(most, fabsf(now[at] - before[at]));
        changed += most > step;
    }
    return (double) changed / (double) pixels;
}
