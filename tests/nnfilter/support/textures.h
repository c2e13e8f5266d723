/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* RGBA frames in textures, as an upstream element would make them. */
#pragma once

#include "oracle.h"
#include "rig.h"

GstBuffer *texture_frame(GstGLContext *context, GstVideoInfo *info, GstGLTextureTarget target);

/* It reaches the GPU only when someone maps it for GL. */
GstBuffer *noise_texture(GstGLContext *context, GstVideoInfo *info, Image **image);

/* The rig's present format, in textures. */
void rig_set_texture_caps(Rig *rig, const char *target);
