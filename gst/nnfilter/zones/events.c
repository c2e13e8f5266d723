/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "events.h"

#define CLOSING "nn-closing"

const char *nn_event_direction(const GstNnEvent *event)
{
    return event->type != GST_NN_EVENT_CROSS ? NULL : event->inwards ? "in" : "out";
}

static void set_text(GstStructure *structure, const char *field, const char *text)
{
    if (text)
        gst_structure_set(structure, field, G_TYPE_STRING, text, NULL);
}

GstStructure *nn_event_structure(const GstNnEvent *event, GstClockTime pts)
{
    GstStructure *structure = gst_structure_new(
        "nn-event", "type", G_TYPE_STRING, gst_nn_event_type_get_name(event->type), "pts",
        G_TYPE_UINT64, pts, "track", G_TYPE_UINT64, event->track_id, "class", G_TYPE_INT,
        event->class_id, NULL);
    set_text(structure, "label", event->label);
    set_text(structure, "name", event->name);
    set_text(structure, "direction", nn_event_direction(event));
    if (GST_CLOCK_TIME_IS_VALID(event->duration))
        gst_structure_set(structure, "duration", G_TYPE_UINT64, event->duration, NULL);
    return structure;
}

GstEvent *nn_closing_new(GstBuffer *buffer)
{
    GstStructure *structure = gst_structure_new(CLOSING, "buffer", GST_TYPE_BUFFER, buffer, NULL);
    gst_buffer_unref(buffer);
    return gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, structure);
}

GstBuffer *nn_closing_buffer(GstEvent *event)
{
    if (!gst_event_has_name(event, CLOSING))
        return NULL;
    return gst_value_get_buffer(gst_structure_get_value(gst_event_get_structure(event), "buffer"));
}
