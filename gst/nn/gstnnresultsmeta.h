/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/nn/gstnnevents.h>
#include <gst/nn/gstnnresults.h>

G_BEGIN_DECLS

/**
 * GstNnResultsMeta:
 * @meta: the parent
 * @width: the width of the frame that all coordinates refer to
 * @height: its height
 * @source_pts: the PTS of the newest frame that a model saw, which is an earlier one between
 *   inferences
 * @detections: how many times a detector has run; while it stays the same, @objects are repeats
 * @objects: (element-type GstNnObject): the objects, each detector's best first
 * @details: what was said about the frame as a whole
 * @partial: objects may be missing: a list was cut short, a model's values made no sense, or a
 *   model has no result yet
 * @stretch: how far off the coordinates may be
 * @events: (element-type GstNnEvent): what nnzones saw happen on this frame
 * @zones: (element-type GstNnZone): its zones and lines
 *
 * All that nndecode, nntrack and nnzones know about a frame. A buffer has at most one, and has none
 * until a first result exists. It follows the frame through copies and scaling. Change it only on a
 * writable buffer.
 */
typedef struct _GstNnResultsMeta {
    GstMeta meta;

    gint width, height;
    GstClockTime source_pts;
    guint64 detections;
    GPtrArray *objects;
    GstNnDetails *details;
    gboolean partial;
    GstNnStretch stretch;
    GPtrArray *events;
    GPtrArray *zones;

    /*< private >*/
    gpointer _reserved[GST_PADDING];
} GstNnResultsMeta;

/**
 * GstNnCompleteness:
 * @GST_NN_COMPLETENESS_NONE: no model's results are on the frame
 * @GST_NN_COMPLETENESS_PARTIAL: some are missing
 * @GST_NN_COMPLETENESS_WHOLE: all that the models found is there
 *
 * Whether an empty place in a frame's results means that nothing is there.
 */
typedef enum {
    GST_NN_COMPLETENESS_NONE,
    GST_NN_COMPLETENESS_PARTIAL,
    GST_NN_COMPLETENESS_WHOLE,
} GstNnCompleteness;

#define GST_NN_RESULTS_META_API_TYPE (gst_nn_results_meta_api_get_type())
GST_NN_API GType gst_nn_results_meta_api_get_type(void);
GST_NN_API const GstMetaInfo *gst_nn_results_meta_get_info(void);

GST_NN_API GstNnResultsMeta *gst_buffer_add_nn_results_meta(GstBuffer *buffer, gint width,
                                                            gint height);
GST_NN_API GstNnResultsMeta *gst_buffer_get_nn_results_meta(GstBuffer *buffer);
GST_NN_API GstNnCompleteness gst_buffer_get_nn_completeness(GstBuffer *buffer);

GST_NN_API void gst_nn_results_meta_scale(GstNnResultsMeta *self, gint width, gint height);

GST_NN_API GBytes *gst_nn_results_meta_serialize(const GstNnResultsMeta *self);
GST_NN_API GstNnResultsMeta *gst_nn_results_meta_deserialize(GstBuffer *buffer, GBytes *bytes);

G_END_DECLS
