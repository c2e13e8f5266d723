/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "trust.h"

#include <math.h>

#include "../base/visits.h"
#include "vision/families/family.h"

/* Seconds. In a longer time, anything can have come into the picture. */
#define OLDEST_RESULT 2.0

const char *nn_gap_describe(NnGap gap)
{
    static const char *const causes[] = {
        [NN_GAP_ABSENT] =
            "frames carry no results. Put nnfilter and nndecode in front of nnoverlay, "
            "and after videocrop, glupload or whatever else drops results",
        [NN_GAP_UNDECODED] = "frames carry tensors that were not decoded. Put nndecode in front of "
                             "nnoverlay, or move their nnfilter behind it",
        [NN_GAP_PARTIAL] = "the results are partial. Raise nndecode's max-detections, or heed its "
                           "warning about the model's values",
        [NN_GAP_DROPPED] = "one model's results were dropped. Put videocrop, videoflip, glupload "
                           "or whatever else drops results in front of the first nnfilter",
        [NN_GAP_NO_PLACES] =
            "the model tells what a frame shows, but not where. Use a detector or a "
            "segmentation model",
        [NN_GAP_STALE] = "the results are over two seconds old. Lower nnfilter's "
                         "inference-interval, or turn its async off",
    };
    return causes[gap];
}

static double seconds_between(GstClockTime a, GstClockTime b)
{
    return (double) (MAX(a, b) - MIN(a, b)) / GST_SECOND;
}

/* Without times, an age is counted in repeats. */
static double age_at(const NnTrust *trust, GstClockTime pts, GstClockTime source_pts)
{
    if (!GST_CLOCK_TIME_IS_VALID(pts))
        return trust->now - trust->fresh_at;
    return GST_CLOCK_TIME_IS_VALID(source_pts) ? seconds_between(pts, source_pts) : 0;
}

/* The frame's PTS at the model whose result is of `source_pts`. */
static GstClockTime pts_at_source(GstBuffer *frame, GstClockTime source_pts)
{
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(frame, &state));) {
        if (meta->source_pts == source_pts)
            return nn_visit_pts(frame, meta->model);
    }
    return GST_BUFFER_PTS(frame);
}

double nn_trust_age(const NnTrust *trust, GstBuffer *frame, const GstNnObject *object)
{
    return age_at(trust, pts_at_source(frame, object->source_pts), object->source_pts);
}

/* Retiming moves nothing in the picture: no time passes between the copies of a frame. */
static void advance(NnTrust *trust, GstBuffer *frame, const NnTimeline *timeline)
{
    const GstClockTime pts = GST_BUFFER_PTS(frame), first_pts = nn_visit_pts(frame, NULL);
    const bool retimed = (pts != first_pts || trust->pts != trust->first_pts) &&
                         GST_CLOCK_TIME_IS_VALID(first_pts) &&
                         GST_CLOCK_TIME_IS_VALID(trust->first_pts);
    const double step =
        retimed ? seconds_between(first_pts, trust->first_pts) : timeline->clock - trust->clock;

    /* Things move no slower for frames being dropped. */
    const double nominal = timeline->period ? (double) timeline->period / GST_SECOND : step;
    trust->period = step > 0 ? MIN(step, nominal) : trust->period;
    trust->now += step;
    trust->clock = timeline->clock;
    trust->pts = pts;
    trust->first_pts = first_pts;
}

/* What a frame's tensor metas say. All but `any` is about runs on the whole frame. */
typedef struct Runs {
    bool any, pending, undecoded, repeated;
    bool locating, describing; /* what the decoded ones do */
} Runs;

/* An application may have decoded it, and then we cannot tell. */
static bool only_describes(const GstNnModelInfo *model)
{
    const char *name = gst_structure_get_string(gst_nn_model_info_get_description(model),
                                                nn_setting_name(NN_SETTING_FAMILY));
    for (const NnFamily *const *family = nn_families; *family; family++) {
        if (!g_strcmp0((*family)->name, name))
            return (*family)->describes && !(*family)->locates;
    }
    return false;
}

static Runs survey(GstBuffer *frame)
{
    Runs runs = {0};
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(frame, &state));) {
        runs.any = true;
        if (meta->parent_id != GST_NN_NO_PARENT)
            continue;
        if (meta->freshness == GST_NN_FRESHNESS_PENDING) {
            runs.pending = true;
        } else if (!meta->decoded) {
            runs.undecoded = true;
        } else if (meta->classes) {
            runs.locating = true;
            runs.repeated |= meta->freshness == GST_NN_FRESHNESS_REPEATED;
        } else {
            runs.describing |= only_describes(meta->model);
        }
    }
    return runs;
}

/* Of the oldest run that locates on the whole frame. */
static double age_of_runs(const NnTrust *trust, GstBuffer *frame)
{
    double age = 0;
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(frame, &state));) {
        if (meta->parent_id == GST_NN_NO_PARENT && meta->classes)
            age = fmax(age, age_at(trust, nn_visit_pts(frame, meta->model), meta->source_pts));
    }
    return age;
}

/* A second stage turns them into objects of no class. */
static bool has_foreign_objects(const GstNnResultsMeta *results)
{
    for (guint i = 0; results && i < results->objects->len; i++) {
        if (((const GstNnObject *) results->objects->pdata[i])->class_id < 0)
            return true;
    }
    return false;
}

NnGap nn_trust_judge(NnTrust *trust, GstBuffer *frame, const NnTimeline *timeline,
                     bool has_foreign_regions)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(frame);
    const Runs runs = survey(frame);
    const bool foreign = has_foreign_objects(results);
    const bool own =
        runs.pending || runs.undecoded || runs.locating || (results && !runs.any && !foreign);
    trust->follows_regions = !own && (trust->follows_regions || has_foreign_regions || foreign);
    advance(trust, frame, timeline);
    trust->fresh_at = runs.repeated ? trust->fresh_at : trust->now;
    const GstClockTime source_pts =
        results && !trust->follows_regions ? results->source_pts : GST_CLOCK_TIME_NONE;
    trust->age = runs.locating ? age_of_runs(trust, frame)
                               : age_at(trust, pts_at_source(frame, source_pts), source_pts);

    if (trust->age > OLDEST_RESULT)
        return NN_GAP_STALE;
    if (runs.undecoded || runs.pending)
        return runs.undecoded ? NN_GAP_UNDECODED : NN_GAP_PENDING;
    if (!results)
        return trust->follows_regions ? NN_GAP_NONE : NN_GAP_ABSENT;
    if (results->partial)
        return nn_visit_found_loss(frame) ? NN_GAP_DROPPED : NN_GAP_PARTIAL;
    const bool no_places = runs.describing && !runs.locating && !trust->follows_regions;
    return no_places && !results->objects->len ? NN_GAP_NO_PLACES : NN_GAP_NONE;
}
