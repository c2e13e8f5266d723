/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "../gstnnevents.h"

#include "../private.h"

G_DEFINE_BOXED_TYPE(GstNnEvent, gst_nn_event, gst_nn_event_copy, gst_nn_event_free)
G_DEFINE_BOXED_TYPE(GstNnZone, gst_nn_zone, gst_nn_zone_copy, gst_nn_zone_free)

/**
 * gst_nn_event_copy:
 * @self: an event, which may be on the stack
 *
 * Returns: (transfer full): a copy
 */
GstNnEvent *gst_nn_event_copy(const GstNnEvent *self)
{
    GstNnEvent *copy = g_memdup2(self, sizeof *self);
    copy->name = g_strdup(self->name);
    copy->label = g_strdup(self->label);
    return copy;
}

/**
 * gst_nn_event_free:
 * @self: (transfer full): an event
 */
void gst_nn_event_free(GstNnEvent *self)
{
    g_free(self->name);
    g_free(self->label);
    g_free(self);
}

/**
 * gst_nn_event_type_get_name:
 * @type: a type of event
 *
 * Returns: (nullable): its name in messages and logs, such as "enter"; %NULL for no type
 */
const gchar *gst_nn_event_type_get_name(GstNnEventType type)
{
    static const gchar *const names[] = {"appear", "disappear", "enter", "leave", "dwell", "cross"};
    return (guint) type < G_N_ELEMENTS(names) ? names[type] : NULL;
}

/**
 * gst_nn_zone_new:
 * @name: its name
 * @is_line: whether it is a line
 *
 * Returns: (transfer full): a zone with no points and no tracks
 */
GstNnZone *gst_nn_zone_new(const gchar *name, gboolean is_line)
{
    GstNnZone *self = g_new(GstNnZone, 1);
    *self = (GstNnZone){g_strdup(name), is_line, g_array_new(FALSE, FALSE, sizeof(gfloat)),
                        .tracks = g_array_new(FALSE, FALSE, sizeof(guint64))};
    return self;
}

/**
 * gst_nn_zone_copy:
 * @self: a zone
 *
 * Returns: (transfer full): a copy
 */
GstNnZone *gst_nn_zone_copy(const GstNnZone *self)
{
    GstNnZone *copy = g_memdup2(self, sizeof *self);
    copy->name = g_strdup(self->name);
    copy->points = g_array_copy(self->points);
    copy->tracks = g_array_copy(self->tracks);
    return copy;
}

/**
 * gst_nn_zone_free:
 * @self: (transfer full): a zone
 */
void gst_nn_zone_free(GstNnZone *self)
{
    g_free(self->name);
    g_array_unref(self->points);
    g_array_unref(self->tracks);
    g_free(self);
}

static gint compare_tracks(gconstpointer left, gconstpointer right)
{
    const guint64 a = *(const guint64 *) left, b = *(const guint64 *) right;
    return (a > b) - (a < b);
}

/**
 * gst_nn_zone_has_track:
 * @self: a zone
 * @track_id: an object's track
 *
 * Returns: whether that track is in the zone
 */
gboolean gst_nn_zone_has_track(const GstNnZone *self, guint64 track_id)
{
    return g_array_binary_search(self->tracks, &track_id, compare_tracks, NULL);
}

void gst_nn_zones_map(GPtrArray *zones, const NnMapping *mapping)
{
    for (guint i = 0; i < zones->len; i++) {
        const GArray *points = ((GstNnZone *) zones->pdata[i])->points;
        for (guint k = 0; k + 1 < points->len; k += 2)
            nn_mapping_apply(mapping, &g_array_index(points, gfloat, k),
                             &g_array_index(points, gfloat, k + 1));
    }
}
