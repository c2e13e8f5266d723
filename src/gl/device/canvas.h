/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What fragment shaders draw on: a framebuffer, in a context whose state may be anyone's. */
#pragma once

#include "gl/device/storage.h"

/* Starts as zeros. Contexts do not share its objects, so it serves only the first that uses it. */
typedef struct NnGlCanvas {
    GLuint framebuffer, vertex_array;
    int attached; /* layers */

    bool is_open;
    struct {
        GLint draw_framebuffer, read_framebuffer, vertex_array, pack_buffer;
        GLint viewport[4], color_mask[4], packing[4];
        unsigned switches;
    } found;
} NnGlCanvas;

/* Optional: does ahead of time what the first use would. */
void nn_gl_canvas_create(NnGlCanvas *canvas, const NnGlDevice *device);

/* Makes a texture the target of draws and the source of reads. The first call after closing puts
 * the context's state aside. */
void nn_gl_canvas_attach(NnGlCanvas *canvas, const NnGlDevice *device, const NnGlStorage *target);

/* Runs the current program on a rectangle of the target. */
void nn_gl_canvas_draw(const NnGlDevice *device, int x, int y, int width, int height);

/* Queues a copy of all texels of an NN_SHADER_WORD texture into a buffer. */
void nn_gl_canvas_read(NnGlCanvas *canvas, const NnGlDevice *device, const NnGlStorage *words,
                       GLuint buffer, size_t offset);

/* Leaves the context's state as it was found. */
void nn_gl_canvas_close(NnGlCanvas *canvas, const NnGlDevice *device);
void nn_gl_canvas_clear(NnGlCanvas *canvas, const NnGlDevice *device);

/* By trying: drivers claim versions whose formats their hardware lacks. */
bool nn_gl_can_draw_to(const NnGlDevice *device, NnShaderFormat format);
