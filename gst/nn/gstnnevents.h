/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/nn/gstnnresults.h>

G_BEGIN_DECLS

/**
 * GstNnEventType:
 * @GST_NN_EVENT_APPEAR: a track began
 * @GST_NN_EVENT_DISAPPEAR: a track ended
 * @GST_NN_EVENT_ENTER: it went into a zone
 * @GST_NN_EVENT_LEAVE: it left a zone, or ended there
 * @GST_NN_EVENT_DWELL: it has been in a zone for nnzones' `dwell-time`
 * @GST_NN_EVENT_CROSS: it crossed a line
 *
 * What a track did.
 */
typedef enum {
    GST_NN_EVENT_APPEAR,
    GST_NN_EVENT_DISAPPEAR,
    GST_NN_EVENT_ENTER,
    GST_NN_EVENT_LEAVE,
    GST_NN_EVENT_DWELL,
    GST_NN_EVENT_CROSS,
} GstNnEventType;

/**
 * GstNnEvent:
 * @type: what happened
 * @name: (nullable): the zone or line, in UTF-8
 * @inwards: the direction of a crossing
 * @duration: of the track or of its stay, or %GST_CLOCK_TIME_NONE for a type that has none
 * @track_id: the track
 * @label: (nullable): its label
 * @class_id: its class, or -1
 *
 * Something that nnzones saw happen.
 */
typedef struct _GstNnEvent {
    GstNnEventType type;
    gchar *name;
    gboolean inwards;
    GstClockTime duration;
    guint64 track_id;
    gchar *label;
    gint class_id;

    /*< private >*/
    gpointer _reserved[GST_PADDING];
} GstNnEvent;

/**
 * GstNnZone:
 * @name: its name, in UTF-8
 * @is_line: it is a line, and no polygon
 * @points: (element-type gfloat): x, y pairs in frame pixels
 * @entries: how often a track has entered it, or crossed it inwards
 * @exits: how often one has left it, or crossed it outwards
 * @tracks: (element-type guint64): those that are in it now, in rising order
 *
 * One of nnzones' zones or lines, with its counts.
 */
typedef struct _GstNnZone {
    gchar *name;
    gboolean is_line;
    GArray *points;
    guint64 entries, exits;
    GArray *tracks;

    /*< private >*/
    gpointer _reserved[GST_PADDING];
} GstNnZone;

#define GST_TYPE_NN_EVENT (gst_nn_event_get_type())
GST_NN_API GType gst_nn_event_get_type(void);
GST_NN_API GstNnEvent *gst_nn_event_copy(const GstNnEvent *self);
GST_NN_API void gst_nn_event_free(GstNnEvent *self);
GST_NN_API const gchar *gst_nn_event_type_get_name(GstNnEventType type);

#define GST_TYPE_NN_ZONE (gst_nn_zone_get_type())
GST_NN_API GType gst_nn_zone_get_type(void);
GST_NN_API GstNnZone *gst_nn_zone_new(const gchar *name, gboolean is_line);
GST_NN_API GstNnZone *gst_nn_zone_copy(const GstNnZone *self);
GST_NN_API void gst_nn_zone_free(GstNnZone *self);
GST_NN_API gboolean gst_nn_zone_has_track(const GstNnZone *self, guint64 track_id);

G_END_DECLS
