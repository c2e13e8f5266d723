/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Frames as cameras and hardware decoders hand them over. Each function takes a frame in plain
 * memory that has a video meta. */
#pragma once

#include "rig.h"

/* In DMA-bufs: one for all planes, or one for each. They are files in memory, which llvmpipe
 * imports from Mesa 25 on, and no other driver does. */
GstBuffer *in_dmabuf(GstBuffer *frame, gboolean split);

/* In a surface that only the meta can map, which tells no size, as with vaapi and msdk. */
GstBuffer *in_surface(GstBuffer *frame);

/* The rig's present format, as memory:DMABuf. With `drm`, as DMA_DRM where GStreamer has that. */
void rig_set_dmabuf_caps(Rig *rig, gboolean drm);

/* Whether in_dmabuf()'s frames must be imported: GST_NN_TEST_IMPORT says that the driver can. */
gboolean driver_imports(void);

/* A model whose output nnvideo adds to the frame's own colours, and which changes nothing. */
const char *model_luma(void);
