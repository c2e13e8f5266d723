/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "wall-clock.h"

/* NTP counts from 1900. */
#define NTP_TO_UNIX G_GINT64_CONSTANT(-2208988800)

GDateTime *nn_wall_clock_of(GstBuffer *frame)
{
    gpointer state = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(
                             frame, &state, GST_REFERENCE_TIMESTAMP_META_API_TYPE));) {
        const GstReferenceTimestampMeta *stamp = (GstReferenceTimestampMeta *) meta;
        const GstStructure *kind = gst_caps_get_size(stamp->reference)
                                       ? gst_caps_get_structure(stamp->reference, 0)
                                       : NULL;
        const gboolean ntp = kind && gst_structure_has_name(kind, "timestamp/x-ntp");
        const gint64 seconds = (gint64) (stamp->timestamp / GST_SECOND) + (ntp ? NTP_TO_UNIX : 0);
        if ((ntp || (kind && gst_structure_has_name(kind, "timestamp/x-unix"))) &&
            GST_CLOCK_TIME_IS_VALID(stamp->timestamp) && seconds >= 0) {
            g_autoptr(GDateTime) whole = g_date_time_new_from_unix_utc(seconds);
            return g_date_time_add(whole,
                                   (GTimeSpan) (stamp->timestamp % GST_SECOND / GST_USECOND));
        }
    }
    return g_date_time_new_now_utc();
}
