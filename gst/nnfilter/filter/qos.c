/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "qos.h"

#include "../base/queries.h"

/* The delay may be another element's fault, and results must not stand still for ever. */
#define LONGEST_PAUSE (GST_SECOND / 2)

void nn_qos_reset(NnQos *qos, GstBaseTransform *element)
{
    GST_OBJECT_LOCK(element);
    *qos = (NnQos){0};
    GST_OBJECT_UNLOCK(element);
}

void nn_qos_update(NnQos *qos, GstBaseTransform *element, GstEvent *event)
{
    GstClockTimeDiff lateness;
    GstClockTime time;
    gst_event_parse_qos(event, NULL, NULL, &lateness, &time);

    GST_OBJECT_LOCK(element);
    qos->earliest = lateness > 0 && GST_CLOCK_TIME_IS_VALID(time) ? time + lateness : 0;
    GST_OBJECT_UNLOCK(element);
}

bool nn_qos_is_late(NnQos *qos, GstBaseTransform *element, GstBuffer *frame)
{
    if (!gst_base_transform_is_qos_enabled(element) || element->segment.format != GST_FORMAT_TIME)
        return false;
    const GstClockTime time =
        gst_segment_to_running_time(&element->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame));
    if (!GST_CLOCK_TIME_IS_VALID(time))
        return false;

    GST_OBJECT_LOCK(element);
    const bool late = time < qos->earliest && time < qos->last_in_time + LONGEST_PAUSE;
    if (!late)
        qos->last_in_time = time;
    GST_OBJECT_UNLOCK(element);
    return late && !nn_ask_if_hiding(element->srcpad);
}
