/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/device/storage.h"

#include <string.h>

static const struct {
    GLenum internal, layout, type;
} formats[] = {
    [NN_GL_FLOAT] = {GL_RGBA32F, GL_RGBA, GL_FLOAT},
    [NN_GL_HALF] = {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT},
    [NN_GL_INT] = {GL_RGBA32I, GL_RGBA_INTEGER, GL_INT},
    [NN_GL_BITS] = {GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT},
    [NN_GL_WORD] = {GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE},
};

GLenum nn_gl_internal_format(NnGlFormat format)
{
    return formats[format].internal;
}

NnShape nn_gl_texel_shape(const NnShape *shape, int lanes)
{
    NnShape texels = *shape;
    if (lanes >= 0)
        texels.dims[lanes] = nn_div_up(shape->dims[lanes], 4);
    for (int i = MAX(shape->rank - 2, 0); lanes == NN_GL_BLOCKS && i < shape->rank; i++)
        texels.dims[i] = nn_div_up(shape->dims[i], 2);
    return texels;
}

int64_t nn_gl_texel_count(const NnShape *shape, int lanes)
{
    const NnShape texels = nn_gl_texel_shape(shape, lanes);
    return nn_shape_count(&texels);
}

int64_t nn_gl_place_texels(const NnGlPlace *place, const NnShape *shape)
{
    const NnShape texels = nn_gl_texel_shape(shape, place->lanes);
    const int64_t lines = place->lanes >= 0
                              ? texels.dims[place->lanes]
                              : nn_shape_product(&texels, NN_AXES(0, MAX(shape->rank - 1, 0)));
    return lines * nn_round_up(nn_shape_count(&texels) / lines, 1 << place->layer_shift);
}

static inline void pack_element(const NnTensor *tensor, int64_t from, NnGlFormat format,
                                void *texels, int64_t to)
{
    if (nn_types[tensor->type].size == 4 && format != NN_GL_HALF)
        memcpy((uint32_t *) texels + to, (const uint32_t *) tensor->data + from, 4);
    else if (format == NN_GL_INT)
        nn_store_integer(NN_INT32, texels, to, nn_tensor_integer(tensor, from));
    else
        nn_store_real(format == NN_GL_HALF ? NN_FLOAT16 : NN_FLOAT32, texels, to,
                      nn_tensor_real(tensor, from));
}

static void pack_blocks(const NnTensor *tensor, NnGlFormat format, void *texels)
{
    const NnShape *shape = &tensor->shape;
    const int64_t columns = shape->rank > 0 ? shape->dims[shape->rank - 1] : 1,
                  rows = shape->rank > 1 ? shape->dims[shape->rank - 2] : 1;
    const int64_t lines = nn_tensor_count(tensor) / columns;
    memset(texels, 0, nn_gl_texel_count(shape, NN_GL_BLOCKS) * nn_gl_texel_bytes(format));
    for (int64_t line = 0; line < lines; line++) {
        const int64_t row = line / rows * nn_round_up(rows, 2) + line % rows;
        const int64_t first = row / 2 * nn_div_up(columns, 2) * 4 + row % 2 * 2;
        for (int64_t c = 0; c < columns; c++)
            pack_element(tensor, line * columns + c, format, texels, first + c / 2 * 4 + c % 2);
    }
}

static void pack_lanes(const NnTensor *tensor, int lanes, NnGlFormat format, void *texels)
{
    const NnShape *shape = &tensor->shape;
    const int64_t channels = lanes < 0 ? 1 : shape->dims[lanes];
    const int64_t inner = nn_shape_product(shape, NN_AXES(lanes + 1, shape->rank));
    const int64_t places = nn_tensor_count(tensor) / channels;

    for (int64_t line = 0, from = 0; line < places / inner * channels; line++) {
        const int64_t c = line % channels;
        int64_t to = (c / 4 * places + line / channels * inner) * 4 + c % 4;
        for (int64_t i = 0; i < inner; i++, from++, to += 4)
            pack_element(tensor, from, format, texels, to);
    }
}

void nn_gl_pack_texels(const NnTensor *tensor, int lanes, NnGlFormat format, void *texels)
{
    if (lanes == NN_GL_BLOCKS)
        pack_blocks(tensor, format, texels);
    else
        pack_lanes(tensor, lanes, format, texels);
}

int64_t nn_gl_storage_capacity(const NnGlCaps *caps, bool is_buffer)
{
    const int64_t side = INT64_C(1) << (g_bit_storage(caps->max_texture_size) - 1);
    return MIN(is_buffer ? caps->max_buffer_bytes / NN_GL_TEXEL_BYTES : side * side, INT64_C(1)
                                                                                         << 28);
}

int nn_gl_row_shift(int64_t texels)
{
    return ((int) g_bit_storage(MAX(texels - 1, 1)) + 1) / 2;
}

NnRect nn_gl_next_rectangle(int width, int64_t *at, int64_t end)
{
    NnRect r = {(int) (*at % width), (int) (*at / width)};
    r.width = (int) MIN(end - *at, width - r.x);
    r.height = r.width == width ? (int) ((end - *at) / width) : 1;
    *at += (int64_t) r.width * r.height;
    return r;
}

/* Over all layers. */
static int64_t texels_a_row(const NnGlStorage *storage)
{
    return MIN(storage->texels, INT64_C(1) << (storage->row_shift + storage->layer_shift));
}

size_t nn_gl_storage_bytes(const NnGlStorage *storage)
{
    const int64_t row = storage->is_buffer ? 1 : texels_a_row(storage);
    return nn_round_up(storage->texels, row) * nn_gl_texel_bytes(storage->format);
}

static GLuint new_layers(const NnGlDevice *device, NnGlFormat format, int width, int height,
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

GLuint nn_gl_texture_new(const NnGlDevice *device, NnGlFormat format, int width, int height)
{
    return new_layers(device, format, width, height, 1);
}

bool nn_gl_storage_create(const NnGlDevice *device, NnGlStorage *storage, GError **error)
{
    const NnGlFunctions *gl = &device->gl;
    if (storage->is_buffer) {
        storage->name = nn_gl_create(device, NN_GL_BUFFER);
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, storage->name);
        gl->BufferData(GL_COPY_WRITE_BUFFER, (GLsizeiptr) nn_gl_storage_bytes(storage), NULL,
                       GL_STATIC_DRAW);
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
    } else {
        const int64_t row = texels_a_row(storage);
        storage->name =
            new_layers(device, storage->format, (int) (row >> storage->layer_shift),
                       (int) nn_div_up(storage->texels, row), 1 << storage->layer_shift);
    }
    return nn_gl_check(device, "allocating memory", error);
}

void nn_gl_storage_delete(const NnGlDevice *device, NnGlStorage *storage)
{
    nn_gl_delete(device, storage->is_buffer ? NN_GL_BUFFER : NN_GL_TEXTURE, &storage->name);
}

static void write_texture(const NnGlFunctions *gl, const NnGlStorage *storage, int64_t at,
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
        data += (size_t) r.width * r.height * nn_gl_texel_bytes(storage->format);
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

void nn_gl_storage_write(const NnGlDevice *device, const NnGlStorage *storage, int64_t first_texel,
                         const void *data, size_t size)
{
    const NnGlFunctions *gl = &device->gl;
    const int texel = nn_gl_texel_bytes(storage->format);
    if (storage->is_buffer) {
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, storage->name);
        gl->BufferSubData(GL_COPY_WRITE_BUFFER, first_texel * texel, (GLsizeiptr) size, data);
        gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
        return;
    }

    const int64_t whole = (int64_t) size / texel;
    char last[NN_GL_TEXEL_BYTES] = {0};
    memcpy(last, (const char *) data + whole * texel, size % texel);
    const GLenum target = storage->target ? storage->target : GL_TEXTURE_2D;
    const Unpacking before = set_unpacking(gl, (Unpacking){.settings = {4}});
    gl->BindTexture(target, storage->name);
    write_texture(gl, storage, first_texel, data, whole);
    write_texture(gl, storage, first_texel + whole, last, size % texel != 0);
    set_unpacking(gl, before);
    gl->BindTexture(target, 0);
}
