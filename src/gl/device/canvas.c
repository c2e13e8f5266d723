/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/device/canvas.h"

/* All that can change a fragment on its way to a target with no depth, stencil or samples. */
static const GLenum switches[] = {
    GL_BLEND, GL_CULL_FACE, GL_DITHER, GL_RASTERIZER_DISCARD, GL_SCISSOR_TEST, GL_COLOR_LOGIC_OP,
};

static const struct {
    GLenum name;
    GLint tight;
} packing[] = {
    {GL_PACK_ALIGNMENT, 4},
    {GL_PACK_ROW_LENGTH, 0},
    {GL_PACK_SKIP_ROWS, 0},
    {GL_PACK_SKIP_PIXELS, 0},
};

void nn_gl_canvas_create(NnGlCanvas *canvas, const NnGlDevice *device)
{
    canvas->framebuffer = nn_gl_create(device, NN_GL_FRAMEBUFFER);
    canvas->vertex_array = nn_gl_create(device, NN_GL_VERTEX_ARRAY);
}

static void open_canvas(NnGlCanvas *canvas, const NnGlDevice *device)
{
    const NnGlFunctions *gl = &device->gl;
    gl->GetIntegerv(GL_DRAW_FRAMEBUFFER_BINDING, &canvas->found.draw_framebuffer);
    gl->GetIntegerv(GL_READ_FRAMEBUFFER_BINDING, &canvas->found.read_framebuffer);
    gl->GetIntegerv(GL_VERTEX_ARRAY_BINDING, &canvas->found.vertex_array);
    gl->GetIntegerv(GL_PIXEL_PACK_BUFFER_BINDING, &canvas->found.pack_buffer);
    gl->GetIntegerv(GL_VIEWPORT, canvas->found.viewport);
    gl->GetIntegerv(GL_COLOR_WRITEMASK, canvas->found.color_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(packing); i++) {
        gl->GetIntegerv(packing[i].name, &canvas->found.packing[i]);
        gl->PixelStorei(packing[i].name, packing[i].tight);
    }
    canvas->found.switches = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
        if ((switches[i] != GL_COLOR_LOGIC_OP || !device->is_es) && gl->IsEnabled(switches[i])) {
            canvas->found.switches |= 1u << i;
            gl->Disable(switches[i]);
        }
    }

    if (!canvas->framebuffer)
        nn_gl_canvas_create(canvas, device);
    gl->BindFramebuffer(GL_FRAMEBUFFER, canvas->framebuffer);
    gl->BindVertexArray(canvas->vertex_array);
    gl->ColorMask(GL_TRUE, GL_TRUE, GL_TRUE, GL_TRUE);
    canvas->is_open = true;
}

void nn_gl_canvas_close(NnGlCanvas *canvas, const NnGlDevice *device)
{
    if (!canvas->is_open)
        return;
    const NnGlFunctions *gl = &device->gl;
    const GLint *viewport = canvas->found.viewport, *mask = canvas->found.color_mask;
    gl->BindFramebuffer(GL_DRAW_FRAMEBUFFER, canvas->found.draw_framebuffer);
    gl->BindFramebuffer(GL_READ_FRAMEBUFFER, canvas->found.read_framebuffer);
    gl->BindVertexArray(canvas->found.vertex_array);
    gl->BindBuffer(GL_PIXEL_PACK_BUFFER, canvas->found.pack_buffer);
    gl->Viewport(viewport[0], viewport[1], viewport[2], viewport[3]);
    gl->ColorMask(mask[0], mask[1], mask[2], mask[3]);
    for (size_t i = 0; i < G_N_ELEMENTS(packing); i++)
        gl->PixelStorei(packing[i].name, canvas->found.packing[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++) {
        if (canvas->found.switches & 1u << i)
            gl->Enable(switches[i]);
    }
    canvas->is_open = false;
}

void nn_gl_canvas_clear(NnGlCanvas *canvas, const NnGlDevice *device)
{
    nn_gl_canvas_close(canvas, device);
    nn_gl_delete(device, NN_GL_FRAMEBUFFER, &canvas->framebuffer);
    nn_gl_delete(device, NN_GL_VERTEX_ARRAY, &canvas->vertex_array);
    canvas->attached = 0;
}

void nn_gl_canvas_attach(NnGlCanvas *canvas, const NnGlDevice *device, const NnGlStorage *target)
{
    static const GLenum attachments[NN_SHADER_MAX_LAYERS] = {
        GL_COLOR_ATTACHMENT0, GL_COLOR_ATTACHMENT1, GL_COLOR_ATTACHMENT2, GL_COLOR_ATTACHMENT3};
    const NnGlFunctions *gl = &device->gl;
    const int layers = 1 << target->layout.layer_shift;
    if (!canvas->is_open)
        open_canvas(canvas, device);

    for (int i = 0; i < NN_SHADER_MAX_LAYERS && i < MAX(layers, canvas->attached); i++) {
        if (i < layers && layers > 1)
            gl->FramebufferTextureLayer(GL_FRAMEBUFFER, attachments[i], target->name, 0, i);
        else
            gl->FramebufferTexture2D(GL_FRAMEBUFFER, attachments[i], GL_TEXTURE_2D,
                                     i < layers ? target->name : 0, 0);
    }
    if (layers != canvas->attached)
        gl->DrawBuffers(layers, attachments);
    canvas->attached = layers;
}

void nn_gl_canvas_draw(const NnGlDevice *device, int x, int y, int width, int height)
{
    device->gl.Viewport(x, y, width, height);
    device->gl.DrawArrays(GL_TRIANGLES, 0, 3);
}

void nn_gl_canvas_read(NnGlCanvas *canvas, const NnGlDevice *device, const NnGlStorage *words,
                       GLuint buffer, size_t offset)
{
    nn_gl_canvas_attach(canvas, device, words);
    device->gl.BindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
    for (int64_t at = 0; at < words->layout.texels;) {
        const NnRect r =
            nn_gl_next_rectangle(1 << words->layout.row_shift, &at, words->layout.texels);
        device->gl.ReadPixels(r.x, r.y, r.width, r.height, GL_RGBA, GL_UNSIGNED_BYTE,
                              GSIZE_TO_POINTER(offset));
        offset += (size_t) r.width * r.height * nn_shader_texel_bytes(NN_SHADER_WORD);
    }
}

bool nn_gl_can_draw_to(const NnGlDevice *device, NnShaderFormat format)
{
    NnGlCanvas canvas = {0};
    NnGlStorage trial = {.name = nn_gl_texture_new(device, format, 1, 1)};
    nn_gl_canvas_attach(&canvas, device, &trial);
    const bool complete =
        device->gl.CheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE;
    nn_gl_canvas_clear(&canvas, device);
    nn_gl_storage_delete(device, &trial);
    nn_gl_forget_errors(device);
    return complete;
}
