/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "plan.h"

#include <math.h>

/* Seconds for which a place is hidden before and after its object is detected. */
#define LEAD 0.5

/* Such a guess grows on each side by so many of its sizes a second. */
#define DOUBT 1.0

/* Seconds over which a track's speed is measured. */
#define RUN_UP 0.2

#define ASSUMED_PERIOD (1 / 30.0)
#define SHORTFALL 1.0 /* seconds by which the video may end before its file */
#define TRACKS_LISTED 50

typedef struct Sighting {
    int frame;
    GstNnBox box;
} Sighting;

typedef struct Track {
    char *label;
    GArray *sightings;
} Track;

static PlanFrame *frame_at(const Plan *plan, int index)
{
    return &g_array_index(plan->frames, PlanFrame, index);
}

static double time_of(const Plan *plan, const Sighting *sighting)
{
    return frame_at(plan, sighting->frame)->time;
}

static void frame_clear(PlanFrame *frame)
{
    g_array_unref(frame->boxes);
}

static void track_free(Track *track)
{
    g_free(track->label);
    g_array_unref(track->sightings);
    g_free(track);
}

Plan *plan_new(void)
{
    Plan *plan = g_new(Plan, 1);
    *plan = (Plan){g_array_new(FALSE, FALSE, sizeof(PlanFrame)),
                   g_ptr_array_new_with_free_func((GDestroyNotify) track_free)};
    g_array_set_clear_func(plan->frames, (GDestroyNotify) frame_clear);
    return plan;
}

void plan_free(Plan *plan)
{
    g_array_unref(plan->frames);
    g_ptr_array_unref(plan->tracks);
    g_free(plan);
}

static void add_sighting(Plan *plan, const GstNnObject *object)
{
    while (plan->tracks->len < object->track_id)
        g_ptr_array_add(
            plan->tracks,
            g_memdup2(&(Track){.sightings = g_array_new(FALSE, FALSE, sizeof(Sighting))},
                      sizeof(Track)));
    Track *track = plan->tracks->pdata[object->track_id - 1];
    const Sighting sighting = {(int) plan->frames->len, object->box};
    g_array_append_val(track->sightings, sighting);
    g_free(track->label);
    track->label = g_strdup(object->label);
}

void plan_add(Plan *plan, GstBuffer *frame, const GstNnResultsMeta *results)
{
    PlanFrame planned = {GST_BUFFER_PTS(frame),
                         0,
                         results->width,
                         results->height,
                         gst_buffer_get_nn_completeness(frame) == GST_NN_COMPLETENESS_WHOLE,
                         g_array_new(FALSE, FALSE, sizeof(GstNnBox))};
    if (plan->frames->len) {
        const PlanFrame *last = frame_at(plan, (int) plan->frames->len - 1);
        const bool timed = GST_CLOCK_TIME_IS_VALID(planned.pts) && planned.pts > last->pts;
        planned.time =
            last->time + (timed ? (double) (planned.pts - last->pts) / GST_SECOND : ASSUMED_PERIOD);
    }
    for (guint i = 0; i < results->objects->len; i++) {
        const GstNnObject *object = results->objects->pdata[i];
        g_array_append_val(planned.boxes, object->box);
        if (object->track_id)
            add_sighting(plan, object);
    }
    g_array_append_val(plan->frames, planned);
}

/* A share beyond 0 to 1 carries the move on. */
static GstNnBox between(GstNnBox a, GstNnBox b, double share)
{
    const double x = share * (b.x + b.width / 2 - a.x - a.width / 2);
    const double y = share * (b.y + b.height / 2 - a.y - a.height / 2);
    const double width = a.width + CLAMP(share, 0, 1) * (b.width - a.width);
    const double height = a.height + CLAMP(share, 0, 1) * (b.height - a.height);
    return (GstNnBox){a.x + x + (a.width - width) / 2, a.y + y + (a.height - height) / 2, width,
                      height};
}

/* What holds both, and the doubt of so many seconds. */
static GstNnBox around(GstNnBox a, GstNnBox b, double seconds)
{
    const double margin = DOUBT * fmin(seconds, LEAD) * MAX(a.width, a.height);
    const double x = MIN(a.x, b.x) - margin, y = MIN(a.y, b.y) - margin;
    return (GstNnBox){x, y, MAX(a.x + a.width, b.x + b.width) + margin - x,
                      MAX(a.y + a.height, b.y + b.height) + margin - y};
}

/* Goes on from sighting `index`, forwards or backwards by `step`, until the frame `end`. The object
 * may have kept its speed, or have stood still. */
static void extend(const Plan *plan, const GArray *sightings, int index, int step, int end)
{
    const Sighting *all = (const Sighting *) sightings->data, *from = &all[index];
    int earlier = index;
    while (earlier - step >= 0 && earlier - step < (int) sightings->len &&
           fabs(time_of(plan, &all[earlier]) - time_of(plan, from)) < RUN_UP)
        earlier -= step;
    const double run_up = fabs(time_of(plan, &all[earlier]) - time_of(plan, from));

    for (int frame = from->frame + step; frame != end; frame += step) {
        const double seconds = fabs(frame_at(plan, frame)->time - time_of(plan, from));
        if (seconds > LEAD && frame != from->frame + step)
            break;
        const double share = run_up > 0 ? -fmin(seconds, LEAD) / run_up : 0;
        const GstNnBox box =
            around(from->box, between(from->box, all[earlier].box, share), seconds);
        g_array_append_val(frame_at(plan, frame)->boxes, box);
    }
}

static void bridge(const Plan *plan, const Sighting *a, const Sighting *b)
{
    for (int frame = a->frame + 1; frame < b->frame; frame++) {
        const double since = frame_at(plan, frame)->time - time_of(plan, a);
        const double gap = time_of(plan, b) - time_of(plan, a);
        const GstNnBox likely = between(a->box, b->box, since / gap);
        const GstNnBox box = around(likely, likely, fmin(since, gap - since));
        g_array_append_val(frame_at(plan, frame)->boxes, box);
    }
}

void plan_fill(Plan *plan)
{
    for (guint t = 0; t < plan->tracks->len; t++) {
        const GArray *sightings = ((Track *) plan->tracks->pdata[t])->sightings;
        const Sighting *all = (const Sighting *) sightings->data;
        for (int i = 0, last = (int) sightings->len - 1; i <= last; i++) {
            extend(plan, sightings, i, -1, i ? all[i - 1].frame : -1);
            extend(plan, sightings, i, 1, i < last ? all[i + 1].frame : (int) plan->frames->len);
            if (i < last)
                bridge(plan, &all[i], &all[i + 1]);
        }
    }
}

void plan_attach(const PlanFrame *planned, GstBuffer *frame)
{
    GstNnResultsMeta *results =
        gst_buffer_add_nn_results_meta(frame, planned->width, planned->height);
    results->partial = !planned->whole;
    for (guint i = 0; i < planned->boxes->len; i++) {
        GstNnObject *object =
            gst_nn_object_new(NULL, 0, 1, &g_array_index(planned->boxes, GstNnBox, i));
        object->id = (gint) i + 1;
        g_ptr_array_add(results->objects, object);
    }
}

static void print_track(const Plan *plan, const Track *track)
{
    if (!track->sightings->len)
        return;
    const Sighting *first = &g_array_index(track->sightings, Sighting, 0);
    const Sighting *last = &first[track->sightings->len - 1];
    g_print("  %s at %.0f,%.0f", track->label ? track->label : "object", first->box.x,
            first->box.y);
    if (plan->frames->len > 1)
        g_print(", from %.2f s to %.2f s, detected in %u of those %d frames", time_of(plan, first),
                time_of(plan, last), track->sightings->len, last->frame - first->frame + 1);
    g_print("\n");
}

void plan_print_report(const Plan *plan)
{
    guint touched = 0, black = 0;
    for (guint i = 0; i < plan->frames->len; i++) {
        touched += frame_at(plan, (int) i)->boxes->len > 0;
        black += !frame_at(plan, (int) i)->whole;
    }
    g_print("Hid %u track%s, in %u of %u frames.\n", plan->tracks->len,
            plan->tracks->len == 1 ? "" : "s", touched, plan->frames->len);
    for (guint i = 0; i < MIN(plan->tracks->len, TRACKS_LISTED); i++)
        print_track(plan, plan->tracks->pdata[i]);
    if (plan->tracks->len > TRACKS_LISTED)
        g_print("  and %u more\n", plan->tracks->len - TRACKS_LISTED);
    const double declared = (double) plan->duration / GST_SECOND;
    const double found = frame_at(plan, (int) plan->frames->len - 1)->time;
    if (declared > found + SHORTFALL)
        g_print("The input's last frame is at %.2f s of its %.2f s. It may have been cut short.\n",
                found, declared);
    if (black)
        g_print("%u frames are black, since the model's results on them were partial.\n", black);
    g_print("%s Look through the result before you publish it.\n",
            touched || black ? "What the model never found is not hidden."
                             : "The model found nothing, so NOTHING IS HIDDEN.");
}
