/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/nn/gstnnmodelinfo.h>
#include <gst/nn/gstnnresults.h>
#include <gst/nn/gstnntensor.h>

G_BEGIN_DECLS

/**
 * GstNnFreshness:
 * @GST_NN_FRESHNESS_NEW: no earlier frame carried this result
 * @GST_NN_FRESHNESS_REPEATED: an earlier frame carried it, and there is no newer one
 * @GST_NN_FRESHNESS_PENDING: the model has no result yet, so the meta has no tensors
 *
 * How a result relates to those on earlier frames.
 */
typedef enum {
    GST_NN_FRESHNESS_NEW,
    GST_NN_FRESHNESS_REPEATED,
    GST_NN_FRESHNESS_PENDING,
} GstNnFreshness;

/**
 * GstNnMapping:
 * @input_width: the width of the model's input, in its own pixels
 * @input_height: its height
 * @scale_x: frame pixels to one input pixel, across; negative if the frame was mirrored
 * @scale_y: the same, down
 * @offset_x: where the left edge of the input lies in the frame; negative under a letterbox
 * @offset_y: the same for its top edge
 * @region_x: the left edge of the part of the frame that the model saw
 * @region_y: its top edge
 * @region_width: its width
 * @region_height: its height
 *
 * Where a model's input lies in the frame. The point (x, y) of the input is the point
 * (x * @scale_x + @offset_x, y * @scale_y + @offset_y) of the frame. Both count from the top left
 * corner of the top left pixel. If the meta is `transposed`, swap x and y first.
 */
typedef struct {
    gint input_width, input_height;
    gdouble scale_x, scale_y;
    gdouble offset_x, offset_y;
    gdouble region_x, region_y, region_width, region_height;
} GstNnMapping;

/**
 * GST_NN_NO_PARENT:
 *
 * The `parent_id` of a result that belongs to the whole frame.
 */
#define GST_NN_NO_PARENT (-1)

/**
 * GstNnTensorMeta:
 * @meta: the parent
 * @model: the model that made the tensors
 * @tensors: (element-type GstNnTensor): its outputs in order, then its input if that was asked for.
 *   Copies of the meta share the array, so do not change it
 * @sequence: names this run of the model, uniquely in the process; a repeated result keeps it
 * @freshness: whether an earlier frame carried the same result
 * @source_pts: the PTS of the frame that the model saw
 * @parent_id: the id of the object that the model ran on, or %GST_NN_NO_PARENT
 * @frame_width: the width of the frame that @mapping refers to
 * @frame_height: its height
 * @mapping: from the model's input to the frame
 * @decoded: set by the decoder that has turned the tensors into results
 * @transposed: the frame lies on its side, and was turned upright for the model
 * @stretch: how far off @mapping may be
 * @classes: (nullable) (element-type utf8): set by the decoder of a model that finds objects or
 *   masks: the label of each class, or "" if it has none. It is empty if the classes are not known.
 *   Copies of the meta share the array
 * @view: 0, unless the model looked at the frame more than once. Its tiles and its reduced copy
 * then follow the whole frame's meta, and count up from 1
 * @warped: the input lies turned or in perspective in the frame, as `object-align` has it. @mapping
 *   then only stretches it over the region
 * @warp: if so, the 3x3 matrix from the input to the frame, row after row
 *
 * The outputs of one run of a model, on one frame or one object. A buffer has one for each run.
 * It follows the frame through copies and scaling.
 */
typedef struct {
    GstMeta meta;

    GstNnModelInfo *model;
    GPtrArray *tensors;
    guint64 sequence;
    GstNnFreshness freshness;
    GstClockTime source_pts;
    gint parent_id;
    gint frame_width, frame_height;
    GstNnMapping mapping;
    gboolean decoded;
    gboolean transposed;
    GstNnStretch stretch;
    GPtrArray *classes;
    guint view;

    /*< private >*/
    gpointer reserved[GST_PADDING - 3];

    /*< public >*/
    gboolean warped;
    gdouble warp[9];
} GstNnTensorMeta;

#define GST_NN_TENSOR_META_API_TYPE (gst_nn_tensor_meta_api_get_type())
#define GST_NN_TENSOR_META_INFO (gst_nn_tensor_meta_get_info())
GST_NN_API GType gst_nn_tensor_meta_api_get_type(void);
GST_NN_API const GstMetaInfo *gst_nn_tensor_meta_get_info(void);

GST_NN_API GstNnTensorMeta *gst_buffer_add_nn_tensor_meta(GstBuffer *buffer, GstNnModelInfo *model,
                                                          GPtrArray *tensors);
GST_NN_API GstNnTensorMeta *gst_buffer_add_nn_tensor_meta_copy(GstBuffer *buffer,
                                                               const GstNnTensorMeta *other);
GST_NN_API GstNnTensorMeta *gst_buffer_get_nn_tensor_meta(GstBuffer *buffer, guint index);
GST_NN_API GstNnTensorMeta *gst_buffer_iterate_nn_tensor_meta(GstBuffer *buffer, gpointer *state);

GST_NN_API void gst_nn_tensor_meta_to_frame(const GstNnTensorMeta *meta, gfloat *x, gfloat *y);

GST_NN_API guint gst_nn_tensor_meta_get_n_tensors(const GstNnTensorMeta *meta);
GST_NN_API GstNnTensor *gst_nn_tensor_meta_get_tensor(const GstNnTensorMeta *meta, guint index);
GST_NN_API GstNnTensor *gst_nn_tensor_meta_find_tensor(const GstNnTensorMeta *meta,
                                                       const gchar *name);

GST_NN_API GBytes *gst_nn_tensor_meta_serialize(const GstNnTensorMeta *meta);
GST_NN_API GstNnTensorMeta *gst_nn_tensor_meta_deserialize(GstBuffer *buffer, GBytes *bytes);

G_END_DECLS
