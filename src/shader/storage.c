/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/storage.h"

#include <string.h>

NnShape nn_shader_texel_shape(const NnShape *shape, int lanes)
{
    NnShape texels = *shape;
    if (lanes >= 0)
        texels.dims[lanes] = nn_div_up(shape->dims[lanes], 4);
    for (int i = MAX(shape->rank - 2, 0); lanes == NN_SHADER_BLOCKS && i < shape->rank; i++)
        texels.dims[i] = nn_div_up(shape->dims[i], 2);
    return texels;
}

typedef struct Cells {
    int64_t filters, depth, taps;
} Cells;

static Cells cells_of(const NnShape *shape, int lanes)
{
    if (lanes == NN_SHADER_FILTER_CELLS)
        return (Cells){shape->dims[0], shape->dims[1], shape->dims[2] * shape->dims[3]};
    return (Cells){shape->dims[shape->rank - 1], shape->dims[shape->rank - 2], 1};
}

int64_t nn_shader_texel_count(const NnShape *shape, int lanes)
{
    if (lanes < NN_SHADER_BLOCKS) {
        const Cells cells = cells_of(shape, lanes);
        return nn_div_up(nn_round_up(cells.depth, 4) * cells.taps, 8) *
               nn_round_up(cells.filters, 4);
    }
    const NnShape texels = nn_shader_texel_shape(shape, lanes);
    return nn_shape_count(&texels);
}

int64_t nn_shader_place_texels(const NnShaderPlace *place, const NnShape *shape)
{
    const NnShape texels = nn_shader_texel_shape(shape, place->lanes);
    const int64_t lines = place->lanes >= 0
                              ? texels.dims[place->lanes]
                              : nn_shape_product(&texels, NN_AXES(0, MAX(shape->rank - 1, 0)));
    return lines * nn_round_up(nn_shape_count(&texels) / lines, 1 << place->layer_shift);
}

static inline void pack_element(const NnTensor *tensor, int64_t from, NnShaderFormat format,
                                void *texels, int64_t to)
{
    if (nn_types[tensor->type].size == 4 && format != NN_SHADER_HALF)
        memcpy((uint32_t *) texels + to, (const uint32_t *) tensor->data + from, 4);
    else if (format == NN_SHADER_INT)
        nn_store_integer(NN_INT32, texels, to, nn_tensor_integer(tensor, from));
    else
        nn_store_real(format == NN_SHADER_HALF ? NN_FLOAT16 : NN_FLOAT32, texels, to,
                      nn_tensor_real(tensor, from));
}

static void pack_blocks(const NnTensor *tensor, NnShaderFormat format, void *texels)
{
    const NnShape *shape = &tensor->shape;
    const int64_t columns = shape->rank > 0 ? shape->dims[shape->rank - 1] : 1,
                  rows = shape->rank > 1 ? shape->dims[shape->rank - 2] : 1;
    const int64_t lines = nn_tensor_count(tensor) / columns;
    memset(texels, 0,
           nn_shader_texel_count(shape, NN_SHADER_BLOCKS) * nn_shader_texel_bytes(format));
    for (int64_t line = 0; line < lines; line++) {
        const int64_t row = line / rows * nn_round_up(rows, 2) + line % rows;
        const int64_t first = row / 2 * nn_div_up(columns, 2) * 4 + row % 2 * 2;
        for (int64_t c = 0; c < columns; c++)
            pack_element(tensor, line * columns + c, format, texels, first + c / 2 * 4 + c % 2);
    }
}

static void pack_cells(const NnTensor *tensor, int lanes, void *texels)
{
    const Cells cells = cells_of(&tensor->shape, lanes);
    const int64_t filters = nn_round_up(cells.filters, 4), depth = nn_round_up(cells.depth, 4);
    memset(texels, 0, nn_shader_texel_count(&tensor->shape, lanes) * NN_SHADER_TEXEL_BYTES);
    for (int64_t f = 0; f < cells.filters; f++) {
        for (int64_t c = 0; c < cells.depth; c++) {
            const int64_t from = lanes == NN_SHADER_FILTER_CELLS
                                     ? (f * cells.depth + c) * cells.taps
                                     : c * cells.filters + f;
            for (int64_t tap = 0, at = c; tap < cells.taps; tap++, at += depth)
                pack_element(tensor, from + tap, NN_SHADER_HALF, texels,
                             (at / 8 * filters + f) * 8 + at % 8);
        }
    }
}

static void pack_lanes(const NnTensor *tensor, int lanes, NnShaderFormat format, void *texels)
{
    const NnShape *shape = &tensor->shape;
    const int64_t channels = lanes < 0 ? 1 : shape->dims[lanes];
    const int64_t inner = nn_shape_stride(shape, lanes);
    const int64_t places = nn_tensor_count(tensor) / channels;

    for (int64_t line = 0, from = 0; line < places / inner * channels; line++) {
        const int64_t c = line % channels;
        int64_t to = (c / 4 * places + line / channels * inner) * 4 + c % 4;
        for (int64_t i = 0; i < inner; i++, from++, to += 4)
            pack_element(tensor, from, format, texels, to);
    }
}

void nn_shader_pack_texels(const NnTensor *tensor, int lanes, NnShaderFormat format, void *texels)
{
    if (lanes == NN_SHADER_BLOCKS)
        pack_blocks(tensor, format, texels);
    else if (lanes < NN_SHADER_BLOCKS)
        pack_cells(tensor, lanes, texels);
    else
        pack_lanes(tensor, lanes, format, texels);
}

int64_t nn_shader_storage_capacity(const NnShaderCaps *caps, bool is_buffer)
{
    const int64_t side = INT64_C(1) << (g_bit_storage(caps->max_texture_size) - 1);
    return MIN(is_buffer ? caps->max_buffer_bytes / NN_SHADER_TEXEL_BYTES : side * side, INT64_C(1)
                                                                                             << 28);
}

int nn_shader_row_shift(int64_t texels)
{
    return ((int) g_bit_storage(MAX(texels - 1, 1)) + 1) / 2;
}

int64_t nn_shader_row_texels(const NnShaderStorage *storage)
{
    return MIN(storage->texels, INT64_C(1) << (storage->row_shift + storage->layer_shift));
}

size_t nn_shader_storage_bytes(const NnShaderStorage *storage)
{
    const int64_t row = storage->is_buffer ? 1 : nn_shader_row_texels(storage);
    return nn_round_up(storage->texels, row) * nn_shader_texel_bytes(storage->format);
}

NnShaderStorage *nn_shader_add_storage(GPtrArray *storages, NnShaderStorage storage)
{
    storage.id = (int) storages->len;
    g_ptr_array_add(storages, g_memdup2(&storage, sizeof(storage)));
    return storages->pdata[storage.id];
}
