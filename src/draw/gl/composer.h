/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Puts a model's pictures together on the GPU, by the same rules as nn_compose(). Every call is
 * made on the context's thread. */
#pragma once

#include "draw/gl/surface.h"
#include "draw/picture/compose.h"

typedef struct NnGlComposer NnGlComposer;

NnGlComposer *nn_gl_composer_new(GstGLContext *context, GError **error);
void nn_gl_composer_free(NnGlComposer *composer);

/* The outputs are textures. A frame's tiles come in order. */
bool nn_gl_compose(NnGlComposer *composer, const NnComposition *composition, unsigned texture,
                   GError **error);
