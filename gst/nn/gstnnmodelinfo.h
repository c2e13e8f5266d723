/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/nn/nn-prelude.h>

G_BEGIN_DECLS

/**
 * GstNnModelInfo:
 *
 * Says which model made a tensor, and what a decoder must know about it. It is immutable and
 * reference counted. All metas from one loaded model share one, so a consumer that holds a
 * reference can compare pointers to see that nothing has changed.
 */
typedef struct GstNnModelInfo GstNnModelInfo;

#define GST_TYPE_NN_MODEL_INFO (gst_nn_model_info_get_type())
GST_NN_API GType gst_nn_model_info_get_type(void);

GST_NN_API GstNnModelInfo *gst_nn_model_info_new(const gchar *name, GstStructure *description);
GST_NN_API GstNnModelInfo *gst_nn_model_info_ref(GstNnModelInfo *info);
GST_NN_API void gst_nn_model_info_unref(GstNnModelInfo *info);

GST_NN_API const gchar *gst_nn_model_info_get_name(const GstNnModelInfo *info);
GST_NN_API const GstStructure *gst_nn_model_info_get_description(const GstNnModelInfo *info);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstNnModelInfo, gst_nn_model_info_unref)

G_END_DECLS
