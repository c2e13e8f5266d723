/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tracks.h"

#include "../base/queries.h"
#include "../base/visits.h"

bool nn_tracks_advance(NnTracks *tracks, GstNnBase *element, GstBuffer *frame)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(frame);
    tracks->fresh = !results->detections || results->detections != tracks->detections ||
                    nn_visit_found_still(frame);
    tracks->detections = results->detections;

    /* The element must not take for a break what the tracker bears with. */
    tracks->proven |=
        nn_ask_for_max_lost_time(element->parent.sinkpad, &element->timeline.patience);
    tracks->max_lost_time = (gint64) MIN(element->timeline.patience, G_MAXINT64);

    /* The tracker may be in another pipeline. */
    for (guint i = 0; !tracks->proven && i < results->objects->len; i++) {
        const GstNnObject *object = results->objects->pdata[i];
        tracks->proven = object->track_id || GST_CLOCK_TIME_IS_VALID(object->first_pts);
    }
    if (tracks->proven || !results->objects->len)
        return true;
    GST_ELEMENT_ERROR(element, STREAM, FORMAT,
                      ("The objects have no tracks. Put nntrack in front of %s",
                       GST_OBJECT_NAME(gst_element_get_factory(GST_ELEMENT(element)))),
                      (NULL));
    return false;
}
