/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/nn/gstnnmodelinfo.h>
#include <gst/nn/gstnntensor.h>

G_BEGIN_DECLS

/**
 * GstNnReading:
 *
 * What nndecode's `decode` signal hands to the application: the tensors of one run of a model, and
 * room for what they say. Coordinates are in the pixels of the model's input. A value that makes no
 * sense fails the reading. It is reference counted, but takes answers only during the signal.
 */
typedef struct GstNnReading GstNnReading;

#define GST_TYPE_NN_READING (gst_nn_reading_get_type())
GST_NN_API GType gst_nn_reading_get_type(void);
GST_NN_API GstNnReading *gst_nn_reading_ref(GstNnReading *self);
GST_NN_API void gst_nn_reading_unref(GstNnReading *self);

GST_NN_API GstNnModelInfo *gst_nn_reading_get_model(const GstNnReading *self);
GST_NN_API void gst_nn_reading_get_input_size(const GstNnReading *self, gint *width, gint *height);
GST_NN_API guint gst_nn_reading_get_n_tensors(const GstNnReading *self);
GST_NN_API GstNnTensor *gst_nn_reading_get_tensor(const GstNnReading *self, guint index);

GST_NN_API void gst_nn_reading_add_object(GstNnReading *self, gint class_id, gdouble score,
                                          gdouble x1, gdouble y1, gdouble x2, gdouble y2);
GST_NN_API void gst_nn_reading_add_keypoint(GstNnReading *self, gdouble x, gdouble y,
                                            gdouble score);
GST_NN_API void gst_nn_reading_add_class(GstNnReading *self, gint class_id, gdouble score);
GST_NN_API void gst_nn_reading_fail(GstNnReading *self, const gchar *message);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnReading, gst_nn_reading_unref)

G_END_DECLS
