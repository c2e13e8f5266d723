/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/device/storage.h"

#include <string.h>

static const struct {
    GLenum internal, layout, type;
} formats[] = {
    [NN_SHADER_FLOAT] = {GL_RGBA32F, GL_RGBA, GL_FLOAT},
    [NN_SHADER_HALF] = {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT},
    [NN_SHADER_INT] = {GL_RGBA32I, GL_RGBA_INTEGER, GL_INT},
    [NN_SHADER_BITS] = {GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT},
    [NN_SHADER_WORD] = {GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE},
};

NnGlStorage *nn_gl_storages_new(const NnShaderPlan *shaders)
{
    NnGlStorage *storages = g_new(NnGlStorage, shaders->storages->len);
    for (guint i = 0; i < shaders->storages->len; i++)
        storages[i] = (NnGlStorage){.layout = *(NnShaderStorage *) shaders->storages->pdata[i]};
    return storages;
}

GLenum nn_gl_internal_format(NnShaderFormat format)
{
    return formats[format].internal;
}

NnRect nn_gl_next_rectangle(int width, int64_t *at, int64_t end)
{
    NnRect r = {(int) (*at % width), (int) (*at / width)};
    r.width = (int) MIN(end - *at, width - r.x);
    r.height = r.width == width ? (int) ((end - *at) / width) : 1;
    *at += (int64_t) r.width * r.height;
    return r;
}

static GLuint new_layers(const NnGlDevice *device, NnShaderFormat format, int width, int height,
                         int layers)
{
    const GLenum target = layers > 1 ? GL_TEXTURE_2D_ARRAY : GL_TEXTURE_2D;
    const NnGlFunctions *gl = &device->gl;
    const GLuint name = nn_gl_create(device, NN_GL_TEXTURE);
    gl->BindTexture(target, name);
    if (layers > 1)
        gl->TexStorage3D(target, 1, formats[format].internal, width, height, layers);
    else
        gl->TexStorage2D(target, 1, formats[format].internal, width, height);
    /* With the default filters, a float or integer texture is incomplete. */
    gl->TexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    gl->TexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    gl->BindTexture(target, 0);
    return name;
}

GLuint nn_gl_texture_new(const NnGlDevice *device, NnShaderFormat format, int width, int height)
{
    return new_layers(device, format, width, height, 1);
}

bool nn_gl_storage_create(const NnGlDevice *device, NnGlStorage *storage, GError **error)
{
    const NnGlFunctions *gl = &device->gl;
    const NnShaderStorage *layout = &storage->layout;
    if (layout->is_buffer) {
        storage->name = nn_gl_create(device, NN_GL_BUFFER);
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, storage->name);
        gl->BufferData(GL_COPY_WRITE_BUFFER, (GLsizeiptr) nn_shader_storage_bytes(layout), NULL,
                       GL_STATIC_DRAW);
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
    } else {
        const int64_t row = nn_shader_row_texels(layout);
        storage->name = new_layers(device, layout->format, (int) (row >> layout->layer_shift),
                                   (int) nn_div_up(layout->texels, row), 1 << layout->layer_shift);
        storage->target = layout->layer_shift ? GL_TEXTURE_2D_ARRAY : 0;
    }
    return nn_gl_check(device, "allocating memory", error);
}

void nn_gl_storage_delete(const NnGlDevice *device, NnGlStorage *storage)
{
    nn_gl_delete(device, storage->layout.is_buffer ? NN_GL_BUFFER : NN_GL_TEXTURE, &storage->name);
}

static void write_texture(const NnGlFunctions *gl, const NnShaderStorage *storage, int64_t at,
                          const char *data, int64_t count)
{
    const GLenum layout = formats[storage->format].layout, type = formats[storage->format].type;
    for (const int64_t end = at + count; at < end;) {
        const NnRect r = nn_gl_next_rectangle(1 << storage->row_shift, &at, end);
        if (!storage->layer_shift)
            gl->TexSubImage2D(GL_TEXTURE_2D, 0, r.x, r.y, r.width, r.height, layout, type, data);
        for (int z = 0; storage->layer_shift && z < 1 << storage->layer_shift; z++)
            gl->TexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, r.x, r.y, z, r.width, r.height, 1, layout,
                              type, data);
        data += (size_t) r.width * r.height * nn_shader_texel_bytes(storage->format);
    }
}

/* An application's context may have any of these set. */
typedef struct Unpacking {
    int64_t buffer, settings[6];
} Unpacking;

/* Returns what was set before. */
static Unpacking set_unpacking(const NnGlFunctions *gl, Unpacking wanted)
{
    static const GLenum names[] = {GL_UNPACK_ALIGNMENT,    GL_UNPACK_ROW_LENGTH,
                                   GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SKIP_PIXELS,
                                   GL_UNPACK_SKIP_ROWS,    GL_UNPACK_SKIP_IMAGES};
    Unpacking before = {0};
    gl->GetInteger64v(GL_PIXEL_UNPACK_BUFFER_BINDING, &before.buffer);
    gl->BindBuffer(GL_PIXEL_UNPACK_BUFFER, (GLuint) wanted.buffer);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        gl->GetInteger64v(names[i], &before.settings[i]);
        if (before.settings[i] != wanted.settings[i])
            gl->PixelStorei(names[i], (GLint) wanted.settings[i]);
    }
    return before;
}

void nn_gl_picture_fill(const NnGlDevice *device, NnGlStorage *picture, GLuint buffer, size_t start)
{
    const NnGlFunctions *gl = &device->gl;
    const NnShaderFormat format = picture->layout.format;
    const int width = picture->layout.width, height = (int) (picture->layout.texels / width);
    if (!picture->name)
        picture->name = nn_gl_texture_new(device, format, width, height);
    const Unpacking before = set_unpacking(gl, (Unpacking){buffer, {4}});
    gl->BindTexture(GL_TEXTURE_2D, picture->name);
    gl->TexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, width, height, formats[format].layout,
                      formats[format].type, GSIZE_TO_POINTER(start));
    set_unpacking(gl, before);
    gl->BindTexture(GL_TEXTURE_2D, 0);
}

void nn_gl_storage_write(const NnGlDevice *device, const NnGlStorage *storage, int64_t first_texel,
                         const void *data, size_t size)
{
    const NnGlFunctions *gl = &device->gl;
    const int texel = nn_shader_texel_bytes(storage->layout.format);
    if (storage->layout.is_buffer) {
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, storage->name);
        gl->BufferSubData(GL_COPY_WRITE_BUFFER, first_texel * texel, (GLsizeiptr) size, data);
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
        return;
    }

    const int64_t whole = (int64_t) size / texel;
    char last[NN_SHADER_TEXEL_BYTES] = {0};
    memcpy(last, (const char *) data + whole * texel, size % texel);
    const GLenum target = storage->target ? storage->target : GL_TEXTURE_2D;
    const Unpacking before = set_unpacking(gl, (Unpacking){.settings = {4}});
    gl->BindTexture(target, storage->name);
    write_texture(gl, &storage->layout, first_texel, data, whole);
    write_texture(gl, &storage->layout, first_texel + whole, last, size % texel != 0);
    set_unpacking(gl, before);
    gl->BindTexture(target, 0);
}
