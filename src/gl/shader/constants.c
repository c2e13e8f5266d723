/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/shader/constants.h"

#include <inttypes.h>

#include "engine/limit.h"

/* Constants start on a cache line. */
#define ALIGNMENT 8

typedef struct Entry {
    NnTensor *tensor;
    NnGlPlace place;
} Entry;

typedef struct Pool {
    NnGlStorage storage;
    GHashTable *entries; /* a set of Entry */
    NnGlShared *object;
} Pool;

struct NnGlConstants {
    const NnGlCaps *caps;
    GPtrArray *pools; /* only the last takes new entries, so that a pass binds few */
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

NnGlConstants *nn_gl_constants_new(const NnGlCaps *caps)
{
    NnGlConstants *constants = g_new(NnGlConstants, 1);
    *constants = (NnGlConstants){caps, g_ptr_array_new()};
    return constants;
}

static Pool *add_pool(NnGlConstants *constants)
{
    const NnGlCaps *caps = constants->caps;
    Pool *pool = g_new0(Pool, 1);
    pool->storage = (NnGlStorage){
        .is_buffer = caps->buffer_weights,
        .format = NN_GL_BITS,
        .row_shift = nn_gl_row_shift(MIN(nn_gl_storage_capacity(caps, false), 1 << 24)),
    };
    pool->entries = g_hash_table_new_full(hash_entry, entries_equal, free_entry, NULL);
    g_ptr_array_add(constants->pools, pool);
    return pool;
}

NnGlPlace nn_gl_constants_place(NnGlConstants *constants, NnGlShader *sh, NnTensor *tensor,
                                int lanes, NnGlFormat format)
{
    GPtrArray *pools = constants->pools;
    Pool *pool = pools->len ? pools->pdata[pools->len - 1] : add_pool(constants);
    Entry entry = {tensor, {.format = format, .lanes = lanes}};
    for (guint i = pools->len; i > 0; i--) {
        const Entry *known = g_hash_table_lookup(((Pool *) pools->pdata[i - 1])->entries, &entry);
        if (known)
            return known->place;
    }
    if (pool->object)
        nn_gl_fail(sh, NN_ERROR_INVALID, "a constant was asked for after the upload");

    const int per_texel = NN_GL_TEXEL_BYTES / nn_gl_texel_bytes(format);
    const int64_t texels =
        nn_round_up(nn_div_up(nn_gl_texel_count(&tensor->shape, lanes), per_texel), ALIGNMENT);
    const int64_t capacity =
        MIN(nn_gl_storage_capacity(constants->caps, pool->storage.is_buffer),
            (int64_t) constants->caps->max_texture_size << pool->storage.row_shift);
    if (texels > capacity)
        nn_gl_fail(sh, NN_ERROR_UNSUPPORTED,
                   "a constant of %s is over this GPU's limit of %" PRId64
                   " bytes; use the CPU back end",
                   NN_SHAPE_TEXT(&tensor->shape), capacity * NN_GL_TEXEL_BYTES);
    else if (pool->storage.texels + texels > capacity)
        pool = add_pool(constants);

    entry.place.storage = &pool->storage;
    entry.place.base = (int) (pool->storage.texels * per_texel);
    pool->storage.texels += texels;
    nn_tensor_ref(tensor);
    g_hash_table_add(pool->entries, g_memdup2(&entry, sizeof(entry)));
    return entry.place;
}

size_t nn_gl_constants_bytes(const NnGlConstants *constants)
{
    size_t bytes = 0;
    for (guint i = 0; i < constants->pools->len; i++)
        bytes += nn_gl_storage_bytes(&((Pool *) constants->pools->pdata[i])->storage);
    return bytes;
}

static bool upload_pool(Pool *pool, NnGlDevice *device, GError **error)
{
    NnGlStorage *storage = &pool->storage;
    const size_t size = storage->texels * NN_GL_TEXEL_BYTES;
    g_autofree guchar *data = g_try_malloc0(size);
    if (!data)
        return nn_fail(error, NN_ERROR_LIMIT, "out of memory for %zu bytes of weights", size);

    GHashTableIter iter;
    Entry *entry;
    g_hash_table_iter_init(&iter, pool->entries);
    while (g_hash_table_iter_next(&iter, (void **) &entry, NULL))
        nn_gl_pack_texels(entry->tensor, entry->place.lanes, entry->place.format,
                          data +
                              (size_t) entry->place.base * nn_gl_texel_bytes(entry->place.format));

    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_MD5, data, size);
    g_autofree char *key =
        g_strdup_printf("%s %d %d", digest, storage->is_buffer, storage->row_shift);
    pool->object = nn_gl_shared_find(device, key);
    if (!pool->object) {
        if (!nn_gl_storage_create(device, storage, error)) {
            nn_gl_storage_delete(device, storage);
            return false;
        }
        nn_gl_storage_write(device, storage, 0, data, size);
        /* Another context may use it as soon as it is shared. */
        device->gl.Finish();
        if (!nn_gl_check(device, "uploading weights", error)) {
            nn_gl_storage_delete(device, storage);
            return false;
        }
        pool->object = nn_gl_shared_add(
            device, key, storage->is_buffer ? NN_GL_BUFFER : NN_GL_TEXTURE, storage->name);
    }
    storage->name = pool->object->name;
    return true;
}

bool nn_gl_constants_upload(NnGlConstants *constants, NnGlDevice *device, GError **error)
{
    bool ok = nn_limit_check(NN_LIMIT_TOTAL_BYTES, nn_gl_constants_bytes(constants), error);
    for (guint i = 0; ok && i < constants->pools->len; i++)
        ok = upload_pool(constants->pools->pdata[i], device, error);
    return ok;
}

void nn_gl_constants_free(NnGlConstants *constants, NnGlDevice *device)
{
    for (guint i = 0; i < constants->pools->len; i++) {
        Pool *pool = constants->pools->pdata[i];
        nn_gl_shared_release(device, &pool->object);
        g_hash_table_unref(pool->entries);
        g_free(pool);
    }
    g_ptr_array_unref(constants->pools);
    g_free(constants);
}
