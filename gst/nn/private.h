/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the library exports for our plugin alone. Not installed, and not stable. */
#pragma once

#include <gst/nn/nn.h>
#include <gst/video/video.h>
#include <string.h>

#include "engine/mapping.h"

/* Before 1.28, a scaler does not tell the metas whether it adds borders. They look for it
 * in the pipelines of the elements that are watching. */
GST_NN_API void _gst_nn_watch_pipeline(GstElement *element, gboolean watching);

/* Makes the metas of a writable buffer refer to its crop, if they do not yet. */
GST_NN_API void _gst_nn_buffer_follow_crop(GstBuffer *buffer, const GstVideoCropMeta *crop);

/* Masks are turned with it, and boxes grow to stay upright. */
GST_NN_API void _gst_nn_details_map(GstNnDetails *self, const NnMapping *mapping);
GST_NN_API void _gst_nn_object_map(GstNnObject *self, const NnMapping *mapping);
GST_NN_API void _gst_nn_points_map(GstNnKeypoint *to, const GstNnKeypoint *from, gsize count,
                                   const NnMapping *mapping);

/* The user data of a tensor that was deferred with `fetch`, or else NULL. */
GST_NN_API gpointer _gst_nn_tensor_source(const GstNnTensor *tensor, GstNnTensorFetchFunc fetch);

/* Only for the library itself. */
void gst_nn_zones_map(GPtrArray *zones, const NnMapping *mapping);

struct GstNnReading {
    GstNnModelInfo *model;
    GPtrArray *tensors;
    gint width, height;

    GPtrArray *objects, *classes; /* of GstNnObject and GstNnClass, with no labels */
    gchar *failure;               /* the first */
};

GST_NN_API GstNnReading *_gst_nn_reading_new(const GstNnTensorMeta *meta);

static inline NnBox gst_nn_box_corners(const GstNnBox *box)
{
    return (NnBox){box->x, box->y, box->x + box->width, box->y + box->height};
}

static inline GstNnBox gst_nn_box_from_corners(NnBox box)
{
    return (GstNnBox){box.x1, box.y1, box.x2 - box.x1, box.y2 - box.y1};
}

/* From the model's input to the frame. */
static inline NnMapping gst_nn_tensor_meta_mapping(const GstNnTensorMeta *meta)
{
    NnMapping mapping = {
        {{0, 0, meta->mapping.offset_x}, {0, 0, meta->mapping.offset_y}, {0, 0, 1}}};
    if (meta->warped) {
        memcpy(mapping.m, meta->warp, sizeof mapping.m);
        return mapping;
    }
    mapping.m[0][meta->transposed ? 1 : 0] = meta->mapping.scale_x;
    mapping.m[1][meta->transposed ? 0 : 1] = meta->mapping.scale_y;
    return mapping;
}

/* The part of the frame that the model saw. */
static inline NnBox gst_nn_tensor_meta_region(const GstNnTensorMeta *meta)
{
    const GstNnMapping *m = &meta->mapping;
    return (NnBox){m->region_x, m->region_y, m->region_x + m->region_width,
                   m->region_y + m->region_height};
}

static inline void gst_nn_tensor_meta_place(GstNnTensorMeta *meta, const NnMapping *mapping,
                                            NnBox region)
{
    const NnBox input = {0, 0, meta->mapping.input_width, meta->mapping.input_height};
    meta->warped = !nn_mapping_keeps_boxes(mapping);
    memcpy(meta->warp, mapping->m, sizeof meta->warp);

    const NnMapping upright =
        meta->warped ? nn_mapping_between(input, region, NN_TURN_NONE) : *mapping;
    const double(*m)[3] = upright.m;
    meta->transposed = nn_mapping_turn(&upright) & NN_TURN_TRANSPOSE;
    meta->mapping = (GstNnMapping){
        meta->mapping.input_width,
        meta->mapping.input_height,
        .scale_x = m[0][0] + m[0][1],
        .scale_y = m[1][0] + m[1][1],
        .offset_x = m[0][2],
        .offset_y = m[1][2],
        .region_x = region.x1,
        .region_y = region.y1,
        .region_width = region.x2 - region.x1,
        .region_height = region.y2 - region.y1,
    };
}

/* Moves the input and the region together. */
static inline void gst_nn_tensor_meta_map(GstNnTensorMeta *meta, const NnMapping *mapping)
{
    const NnMapping own = gst_nn_tensor_meta_mapping(meta), both = nn_mapping_then(&own, mapping);
    gst_nn_tensor_meta_place(meta, &both, nn_mapping_box(mapping, gst_nn_tensor_meta_region(meta)));
}
