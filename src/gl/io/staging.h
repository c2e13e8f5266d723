/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Mapped buffers that streams copy their frames into, each on its own thread. The GL thread then
 * only tells the GPU to fetch them, and copies nothing itself. */
#pragma once

#include "engine/frame.h"
#include "gl/io/readback.h"

typedef struct NnGlStaging NnGlStaging;
typedef struct NnGlStaged NnGlStaged;

/* On any thread. Only a new buffer takes a hop. If none can be had, `staged` stays NULL. */
NnGlStaging *nn_gl_staging_new(NnGlDevice *device);
void nn_gl_staging_free(NnGlStaging *staging);
void nn_gl_staging_fill(NnGlStaging *staging, NnFrame *frame);
void nn_gl_staging_return(NnGlStaging *staging, NnGlStaged *staged);

/* On the GL thread. The planes lie as nn_shader_lay_out_frame() has them. */
void nn_gl_staged_copy(const NnGlStaged *staged, GLuint buffer, size_t offset);

/* It is not filled again until that parcel has arrived. */
void nn_gl_staged_reserve(NnGlStaged *staged, NnGlParcel *parcel);
