/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "shader/glsl/constants.h"

#include <inttypes.h>

/* Constants start on a cache line. */
#define ALIGNMENT 8

typedef struct Entry {
    NnTensor *tensor;
    NnShaderPlace place;
} Entry;

typedef struct Pool {
    NnShaderStorage *storage;
    GHashTable *entries; /* a set of Entry */

} Pool;

struct NnShaderConstants {
    const NnShaderCaps *caps;
    GPtrArray *storages;
    bool sealed;
    GPtrArray *pools; /* only the last takes new entries, so that a dispatch binds few */
};

static guint hash_entry(const void *entry)
{
    return g_direct_hash(((const Entry *) entry)->tensor);
}

static gboolean entries_equal(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    return a->tensor == b->tensor && a->place.lanes == b->place.lanes &&
           a->place.format == b->place.format;
}

static void free_entry(void *entry)
{
    nn_tensor_unref(((Entry *) entry)->tensor);
    g_free(entry);
}

static void free_pool(void *pool)
{
    g_hash_table_unref(((Pool *) pool)->entries);
    g_free(pool);
}

NnShaderConstants *nn_shader_constants_new(const NnShaderCaps *caps, GPtrArray *storages)
{
    NnShaderConstants *constants = g_new(NnShaderConstants, 1);
    *constants =
        (NnShaderConstants){caps, storages, .pools = g_ptr_array_new_with_free_func(free_pool)};
    return constants;
}

void nn_shader_constants_free(NnShaderConstants *constants)
{
    g_ptr_array_unref(constants->pools);
    g_free(constants);
}

static Pool *add_pool(NnShaderConstants *constants)
{
    const NnShaderCaps *caps = constants->caps;
    const NnShaderStorage storage = {
        .role = NN_SHADER_CONSTANTS,
        .is_buffer = caps->buffer_weights,
        .format = NN_SHADER_BITS,
        .row_shift = nn_shader_row_shift(MIN(nn_shader_storage_capacity(caps, false), 1 << 24)),
    };
    Pool *pool = g_new(Pool, 1);
    pool->storage = nn_shader_add_storage(constants->storages, storage);
    pool->entries = g_hash_table_new_full(hash_entry, entries_equal, free_entry, NULL);
    g_ptr_array_add(constants->pools, pool);
    return pool;
}

NnShaderPlace nn_shader_constants_place(NnShaderConstants *constants, NnShader *sh,
                                        NnTensor *tensor, int lanes, NnShaderFormat format)
{
    GPtrArray *pools = constants->pools;
    Entry entry = {tensor, {.format = format, .lanes = lanes}};
    for (guint i = pools->len; i > 0; i--) {
        const Entry *known = g_hash_table_lookup(((Pool *) pools->pdata[i - 1])->entries, &entry);
        if (known)
            return known->place;
    }
    if (constants->sealed) {
        nn_shader_fail(sh, NN_ERROR_INVALID, "a constant was asked for after the upload");
        /* Any storage will do, for a shader that is thrown away. */
        entry.place.storage = constants->storages->pdata[0];
        return entry.place;
    }

    Pool *pool = pools->len ? pools->pdata[pools->len - 1] : add_pool(constants);
    const int per_texel = NN_SHADER_TEXEL_BYTES / nn_shader_texel_bytes(format);
    const int64_t texels =
        nn_round_up(nn_div_up(nn_shader_texel_count(&tensor->shape, lanes), per_texel), ALIGNMENT);
    const int64_t capacity =
        MIN(nn_shader_storage_capacity(constants->caps, pool->storage->is_buffer),
            (int64_t) constants->caps->max_texture_size << pool->storage->row_shift);
    if (texels > capacity)
        nn_shader_fail(sh, NN_ERROR_UNSUPPORTED,
                       "a constant of %s is over this GPU's limit of %" PRId64
                       " bytes; use the CPU back end",
                       NN_SHAPE_TEXT(&tensor->shape), capacity * NN_SHADER_TEXEL_BYTES);
    else if (pool->storage->texels + texels > capacity)
        pool = add_pool(constants);

    entry.place.storage = pool->storage;
    entry.place.base = (int) (pool->storage->texels * per_texel);
    pool->storage->texels += texels;
    nn_tensor_ref(tensor);
    g_hash_table_add(pool->entries, g_memdup2(&entry, sizeof(entry)));
    return entry.place;
}

size_t nn_shader_constants_seal(NnShaderConstants *constants)
{
    constants->sealed = true;
    size_t bytes = 0;
    for (guint i = 0; i < constants->pools->len; i++)
        bytes += nn_shader_storage_bytes(((Pool *) constants->pools->pdata[i])->storage);
    return bytes;
}

GBytes *nn_shader_plan_constants(const NnShaderPlan *plan, const NnShaderStorage *storage,
                                 GError **error)
{
    Pool **pool = (Pool **) plan->constants->pools->pdata;
    while ((*pool)->storage->id != storage->id)
        pool++;
    const size_t size = storage->texels * NN_SHADER_TEXEL_BYTES;
    guchar *data = g_try_malloc0(size);
    if (!data) {
        g_set_error(error, NN_ERROR, NN_ERROR_LIMIT, "out of memory for %zu bytes of weights",
                    size);
        return NULL;
    }

    GHashTableIter iter;
    Entry *entry;
    g_hash_table_iter_init(&iter, (*pool)->entries);
    while (g_hash_table_iter_next(&iter, (void **) &entry, NULL)) {
        const NnShaderPlace *place = &entry->place;
        nn_shader_pack_texels(entry->tensor, place->lanes, place->format,
                              data + (size_t) place->base * nn_shader_texel_bytes(place->format));
    }
    return g_bytes_new_take(data, size);
}
