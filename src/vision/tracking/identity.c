/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/tracking/identity.h"

#include <math.h>

#define LOOKS_RATE 0.1f
#define LIKENESS_RATE 0.02

/* Distances that differ by less than this tell less. */
#define TELLING_GAP 0.15

void nn_identity_clear(NnIdentity *identity)
{
    for (int i = 0; i < NN_IDENTITY_VOTES; i++)
        g_free(identity->votes[i].label);
    g_clear_pointer(&identity->looks, g_array_unref);
}

static int find_vote(const NnIdentity *identity, int class_id, const char *label)
{
    for (int i = 0; i < NN_IDENTITY_VOTES && identity->votes[i].weight > 0; i++) {
        if (identity->votes[i].class_id == class_id && !g_strcmp0(identity->votes[i].label, label))
            return i;
    }
    return -1;
}

bool nn_identity_has_class(const NnIdentity *identity, int class_id, const char *label)
{
    return find_vote(identity, class_id, label) >= 0;
}

void nn_identity_vote(NnIdentity *identity, int class_id, const char *label, float score)
{
    NnVote *votes = identity->votes;
    int i = find_vote(identity, class_id, label);
    if (i < 0) {
        i = NN_IDENTITY_VOTES - 1;
        g_free(votes[i].label);
        votes[i] = (NnVote){class_id, g_strdup(label)};
    }
    /* Another element's regions may have no score. */
    votes[i].weight += fmax(score, 0.01);
    for (; i > 0 && votes[i].weight > votes[i - 1].weight; i--) {
        const NnVote loser = votes[i - 1];
        votes[i - 1] = votes[i];
        votes[i] = loser;
    }
}

static double dot(const GArray *a, const GArray *b)
{
    double sum = 0;
    for (guint i = 0; i < a->len; i++)
        sum += (double) g_array_index(a, float, i) * g_array_index(b, float, i);
    return sum;
}

/* NaN if the two cannot be compared. */
static double distance_between(const GArray *a, const GArray *b)
{
    return a && b && a->len == b->len ? 1 - dot(a, b) / sqrt(dot(a, a) * dot(b, b)) : NAN;
}

static void learn(double *mean, double distance)
{
    if (isfinite(distance))
        *mean += LIKENESS_RATE * (distance - *mean);
}

void nn_identity_see(NnIdentity *identity, const GArray *embedding, NnLikeness *likeness)
{
    const double length = embedding ? sqrt(dot(embedding, embedding)) : 0;
    if (!embedding || !isnormal(length))
        return;
    const double distance = distance_between(identity->looks, embedding);
    learn(&likeness->same, distance);
    if (isnan(distance)) {
        g_clear_pointer(&identity->looks, g_array_unref);
        identity->looks = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(float)), embedding->len);
    }
    const float rate = isnan(distance) ? 1 : LOOKS_RATE;
    for (guint i = 0; i < embedding->len; i++) {
        float *mean = &g_array_index(identity->looks, float, i);
        *mean += rate * ((float) (g_array_index(embedding, float, i) / length) - *mean);
    }
}

NnLikeness nn_likeness_initial(void)
{
    return (NnLikeness){.same = 0.15, .other = 0.65};
}

void nn_likeness_contrast(NnLikeness *likeness, const GArray *a, const GArray *b)
{
    learn(&likeness->other, distance_between(a, b));
}

double nn_likeness_judge(const NnLikeness *likeness, const GArray *a, const GArray *b)
{
    const double distance = distance_between(a, b), gap = likeness->other - likeness->same;
    if (!isfinite(distance) || gap <= 0)
        return 0;
    const double verdict = 1 - 2 * (distance - likeness->same) / gap;
    return CLAMP(verdict, -1, 1) * fmin(gap / TELLING_GAP, 1);
}
