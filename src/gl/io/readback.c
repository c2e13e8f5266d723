/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/io/readback.h"

#include "gl/program/pass.h"

#define SLOTS 3

/* Other threads wait in slices this short, so that the GL thread can serve others in between. */
#define WAIT_SLICE_NS 200000
#define WAIT_LIMIT_S 120

typedef struct Slot {
    GLuint buffer;
    size_t size;
    void *map;
    NnGlBatch *batch;
} Slot;

struct NnGlRing {
    NnGlDevice *device;
    bool persistent;
    Slot slots[SLOTS];
    int next;
};

struct NnGlBatch {
    /* Only the GL thread touches these, and only until `settled` is set. */
    void *fence;
    Slot *slot;
    int64_t deadline;

    int settled; /* atomic; `data` or `failure` is set */
    int unread;  /* atomic; tensors that may still fetch */

    GMutex lock; /* never held across a hop */
    NnGlDevice *device;
    const char *data;
    size_t size;
    char *copy;
    GError *failure;
};

static void clear_batch(void *data)
{
    NnGlBatch *batch = data;
    g_free(batch->copy);
    g_clear_error(&batch->failure);
    g_mutex_clear(&batch->lock);
}

static void unref_batch(NnGlBatch *batch)
{
    g_atomic_rc_box_release_full(batch, clear_batch);
}

static void *map(const NnGlFunctions *gl, const Slot *slot, GLbitfield flags)
{
    gl->BindBuffer(GL_COPY_READ_BUFFER, slot->buffer);
    void *data = gl->MapBufferRange(GL_COPY_READ_BUFFER, 0, (GLsizeiptr) slot->size, flags);
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
    return data;
}

static void poll_fence(NnGlBatch *batch, uint64_t timeout_ns)
{
    if (g_atomic_int_get(&batch->settled))
        return;
    const NnGlDevice *device = batch->device;
    nn_gl_forget_errors(device);
    const GLenum status = device->gl.ClientWaitSync(batch->fence, 0, timeout_ns);
    if (status == GL_TIMEOUT_EXPIRED && (!timeout_ns || g_get_monotonic_time() < batch->deadline))
        return;

    Slot *slot = batch->slot;
    const bool passed = status == GL_ALREADY_SIGNALED || status == GL_CONDITION_SATISFIED;
    if (passed && !slot->map)
        slot->map = map(&device->gl, slot, GL_MAP_READ_BIT);
    device->gl.DeleteSync(batch->fence);
    if (nn_gl_check(device, "waiting for results", &batch->failure) && !(passed && slot->map))
        g_set_error(&batch->failure, NN_ERROR, NN_ERROR_DEVICE,
                    "the GPU gave no results; it may have hung or been reset");
    batch->data = slot->map;
    g_atomic_int_set(&batch->settled, true);
}

static bool wait_a_slice(void *batch, GError **error)
{
    poll_fence(batch, WAIT_SLICE_NS);
    return true;
}

bool nn_gl_batch_wait(NnGlBatch *batch, GError **error)
{
    g_mutex_lock(&batch->lock);
    NnGlDevice *device = g_atomic_int_get(&batch->settled) ? NULL : nn_gl_device_ref(batch->device);
    g_mutex_unlock(&batch->lock);

    bool ok = true;
    while (device && ok && !g_atomic_int_get(&batch->settled))
        ok = nn_gl_call(device->context, wait_a_slice, batch, error);
    g_clear_pointer(&device, nn_gl_device_unref);

    g_mutex_lock(&batch->lock);
    if (ok && batch->failure) {
        g_propagate_error(error, g_error_copy(batch->failure));
        ok = false;
    }
    g_mutex_unlock(&batch->lock);
    return ok;
}

typedef struct Claim {
    NnGlBatch *batch;
    size_t offset;
    bool read;
} Claim;

static bool wait_for(void *claim, GError **error)
{
    return nn_gl_batch_wait(((Claim *) claim)->batch, error);
}

static bool fetch(NnTensor *tensor, void *source, GError **error)
{
    Claim *claim = source;
    NnGlBatch *batch = claim->batch;

    const NnType words = nn_type_is_float(tensor->type) ? NN_FLOAT32
                         : tensor->type == NN_UINT32    ? NN_UINT32
                                                        : NN_INT32;
    g_mutex_lock(&batch->lock);
    const bool kept = batch->data;
    if (kept)
        nn_convert(tensor->type, tensor->data, words, batch->data + claim->offset,
                   nn_tensor_count(tensor));
    g_mutex_unlock(&batch->lock);
    claim->read = true;
    g_atomic_int_add(&batch->unread, -1);
    return kept ||
           nn_fail(error, NN_ERROR_LIMIT, "out of memory for results that were held for long");
}

static void release(void *source)
{
    Claim *claim = source;
    if (!claim->read)
        g_atomic_int_add(&claim->batch->unread, -1);
    unref_batch(claim->batch);
    g_free(claim);
}

NnTensor *nn_gl_batch_tensor(NnGlBatch *batch, size_t offset, NnType type, const NnShape *shape,
                             GError **error)
{
    static const NnPendingFuncs funcs = {wait_for, fetch, release};
    Claim *claim = g_new(Claim, 1);
    *claim = (Claim){g_atomic_rc_box_acquire(batch), offset};
    g_atomic_int_inc(&batch->unread);
    return nn_tensor_new_pending(type, shape, &funcs, claim, error);
}

NnTensor *nn_gl_batch_lend(NnGlBatch *batch, size_t offset, NnType type, const NnShape *shape,
                           GError **error)
{
    if (!nn_gl_batch_wait(batch, error))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_static(batch->data + offset, 4 * nn_shape_count(shape));
    return nn_tensor_new_from_bytes(type, shape, bytes, error);
}

static void vacate(Slot *slot)
{
    NnGlBatch *batch = g_steal_pointer(&slot->batch);
    if (!batch)
        return;
    g_autoptr(GError) error = NULL;
    const bool ok = nn_gl_batch_wait(batch, &error);

    g_mutex_lock(&batch->lock);
    if (ok && g_atomic_int_get(&batch->unread) && (batch->copy = g_try_malloc(batch->size)))
        memcpy(batch->copy, batch->data, batch->size);
    if (!batch->failure)
        batch->failure = g_steal_pointer(&error);
    batch->data = batch->copy;
    g_atomic_int_set(&batch->settled, true);
    g_mutex_unlock(&batch->lock);
    unref_batch(batch);
}

NnGlRing *nn_gl_ring_new(NnGlDevice *device, bool persistent_maps)
{
    NnGlRing *ring = g_new0(NnGlRing, 1);
    ring->device = device;
    ring->persistent = persistent_maps;
    return ring;
}

void nn_gl_ring_make_room(NnGlRing *ring)
{
    vacate(&ring->slots[ring->next]);
}

void nn_gl_ring_drain(NnGlRing *ring)
{
    for (int i = 0; i < SLOTS; i++)
        vacate(&ring->slots[i]);
}

void nn_gl_ring_free(NnGlRing *ring)
{
    for (int i = 0; i < SLOTS; i++)
        nn_gl_delete(ring->device, NN_GL_BUFFER, &ring->slots[i].buffer);
    g_free(ring);
}

static bool grow(const NnGlRing *ring, Slot *slot, size_t size, GError **error)
{
    if (size <= slot->size)
        return true;
    const NnGlFunctions *gl = &ring->device->gl;
    const GLbitfield lasting = GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    nn_gl_delete(ring->device, NN_GL_BUFFER, &slot->buffer);
    *slot = (Slot){nn_gl_create(ring->device, NN_GL_BUFFER), size};
    gl->BindBuffer(GL_COPY_READ_BUFFER, slot->buffer);
    if (ring->persistent) {
        gl->BufferStorage(GL_COPY_READ_BUFFER, (GLsizeiptr) size, NULL,
                          lasting | GL_CLIENT_STORAGE_BIT);
        slot->map = map(gl, slot, lasting);
    } else {
        gl->BufferData(GL_COPY_READ_BUFFER, (GLsizeiptr) size, NULL, GL_STREAM_READ);
    }
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
    const bool ok = nn_gl_check(ring->device, "allocating memory", error);
    slot->size = ok ? size : 0;
    return ok;
}

bool nn_gl_ring_reserve(NnGlRing *ring, size_t size, GError **error)
{
    bool ok = true;
    for (int i = 0; ok && i < SLOTS; i++)
        ok = grow(ring, &ring->slots[i], size, error);
    return ok;
}

GLuint nn_gl_ring_open(NnGlRing *ring, size_t size, GError **error)
{
    /* Looking now saves a hop for each batch that is ready by the time it is asked for. */
    for (int i = 0; i < SLOTS; i++) {
        if (ring->slots[i].batch)
            poll_fence(ring->slots[i].batch, 0);
    }

    const NnGlFunctions *gl = &ring->device->gl;
    Slot *slot = &ring->slots[ring->next];
    if (slot->map && !ring->persistent) {
        gl->BindBuffer(GL_COPY_READ_BUFFER, slot->buffer);
        gl->UnmapBuffer(GL_COPY_READ_BUFFER);
        gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
        slot->map = NULL;
    }
    return grow(ring, slot, size, error) ? slot->buffer : 0;
}

NnGlBatch *nn_gl_ring_close(NnGlRing *ring)
{
    const NnGlFunctions *gl = &ring->device->gl;
    Slot *slot = &ring->slots[ring->next];
    ring->next = (ring->next + 1) % SLOTS;

    nn_gl_host_barrier(ring->device);
    NnGlBatch *batch = slot->batch = g_atomic_rc_box_new0(NnGlBatch);
    batch->fence = gl->FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl->Flush();
    batch->slot = slot;
    batch->deadline = g_get_monotonic_time() + (int64_t) WAIT_LIMIT_S * G_USEC_PER_SEC;
    batch->device = ring->device;
    batch->size = slot->size;
    g_mutex_init(&batch->lock);
    return batch;
}
