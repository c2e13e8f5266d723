/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs the model on each tile of a frame, and writes its pictures to a buffer. */
#pragma once

#include "../model/gstnnelement.h"
#include "draw/gl/composer.h"
#include "layout.h"

typedef struct NnRenderer {
    GstVideoInfo info;     /* of the output */
    NnTurn turn;           /* how the upright picture lies in the input, and in the output */
    GstGLContext *context; /* of the output's pool; NULL for system memory */
    NnGlComposer *composer;
} NnRenderer;

bool nn_renderer_render(NnRenderer *renderer, GstNnElement *element, const NnLayout *layout,
                        GstBuffer *in, GstBuffer *out, GError **error);

/* `context` may be NULL. */
void nn_renderer_set_context(NnRenderer *renderer, GstGLContext *context);
