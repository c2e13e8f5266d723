/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/io/ring.h"

/* Three for queued work, and one more, so that a reader has time before its results are moved. */
#define SLOTS 4

/* Other threads wait in slices this short, where a wait keeps all other calls back. */
#define WAIT_SLICE_NS 200000
#define WAIT_LIMIT_S 120

typedef struct Slot {
    NnGpuBuffer buffer;
    NnGpuParcel *parcel;
} Slot;

struct NnGpuRing {
    NnGpu *gpu;
    bool persistent;
    Slot slots[SLOTS];
    int next;
};

struct NnGpuParcel {
    uint64_t fence;

    /* Only calls touch these, and only until `settled` is set. */
    Slot *slot;
    int64_t deadline;

    int settled; /* atomic; `data` or `failure` is set */

    GMutex polling; /* of the one thread that waits for the fence; the others wait for this */
    GRWLock lock;   /* never held across a call. Readers copy from `data` side by side */
    NnGpu *gpu;
    const char *data; /* NULL again once its slot is vacated */
    GError *failure;

    GMutex claiming; /* taken after `lock` */
    GQueue claims;   /* those that may still fetch */
};

struct NnGpuClaim {
    GList link; /* in the parcel's claims, if its `data` is set */
    NnGpuParcel *parcel;
    size_t offset, size;
    NnGpuSieve sieve; /* or NULL */
    const void *sieve_data;
    void *copy; /* if it outlived the slot */
};

static void clear_parcel(void *data)
{
    NnGpuParcel *parcel = data;
    g_clear_error(&parcel->failure);
    g_mutex_clear(&parcel->polling);
    g_mutex_clear(&parcel->claiming);
    g_rw_lock_clear(&parcel->lock);
}

NnGpuParcel *nn_gpu_parcel_ref(NnGpuParcel *parcel)
{
    return g_atomic_rc_box_acquire(parcel);
}

void nn_gpu_parcel_unref(NnGpuParcel *parcel)
{
    g_atomic_rc_box_release_full(parcel, clear_parcel);
}

bool nn_gpu_parcel_has_arrived(NnGpuParcel *parcel)
{
    return g_atomic_int_get(&parcel->settled);
}

static void poll_fence(NnGpuParcel *parcel, uint64_t timeout_ns, bool may_give_up)
{
    if (g_atomic_int_get(&parcel->settled))
        return;
    NnGpu *gpu = parcel->gpu;
    const NnGpuProgress progress = gpu->funcs->poll(
        gpu, parcel->fence, timeout_ns, may_give_up && g_get_monotonic_time() > parcel->deadline);
    if (progress == NN_GPU_PENDING)
        return;

    NnGpuBuffer *buffer = &parcel->slot->buffer;
    if (progress == NN_GPU_PASSED && !buffer->map)
        gpu->funcs->map(gpu, buffer, true);
    if (nn_gpu_check(gpu, "waiting for results", &parcel->failure) &&
        !(progress == NN_GPU_PASSED && buffer->map))
        g_set_error(&parcel->failure, NN_ERROR, NN_ERROR_DEVICE,
                    "the GPU gave no results; it may have hung or been reset");
    parcel->data = buffer->map;
    g_atomic_int_set(&parcel->settled, true);
}

static bool wait_a_slice(void *parcel, GError **error)
{
    poll_fence(parcel, WAIT_SLICE_NS, true);
    return true;
}

static bool look(void *parcel, GError **error)
{
    poll_fence(parcel, 0, true);
    return true;
}

static bool wait_a_while(NnGpu *gpu, NnGpuParcel *parcel, GError **error)
{
    if (gpu->funcs->await) {
        gpu->funcs->await(gpu, parcel->fence);
        return nn_gpu_call(gpu, look, parcel, error);
    }

    /* A row of waiting calls would keep new work from the GPU, so all but one wait here. */
    const bool first = g_mutex_trylock(&gpu->waiting);
    const bool ok = nn_gpu_call(gpu, first ? wait_a_slice : look, parcel, error);
    if (first)
        g_mutex_unlock(&gpu->waiting);
    else if (!g_atomic_int_get(&parcel->settled))
        g_usleep(WAIT_SLICE_NS / 2000);
    return ok;
}

static bool wait_for_fence(NnGpu *gpu, NnGpuParcel *parcel, GError **error)
{
    /* The thread that polls needs that of the calls, which therefore must not wait for it. */
    const bool takes_turn = gpu->funcs->await || !gpu->funcs->is_own_thread(gpu);
    if (takes_turn)
        g_mutex_lock(&parcel->polling);
    bool ok = true;
    while (ok && !g_atomic_int_get(&parcel->settled))
        ok = wait_a_while(gpu, parcel, error);
    if (takes_turn)
        g_mutex_unlock(&parcel->polling);
    return ok;
}

bool nn_gpu_parcel_wait(NnGpuParcel *parcel, GError **error)
{
    g_rw_lock_reader_lock(&parcel->lock);
    NnGpu *gpu = g_atomic_int_get(&parcel->settled) ? NULL : nn_gpu_ref(parcel->gpu);
    g_rw_lock_reader_unlock(&parcel->lock);

    bool ok = !gpu || wait_for_fence(gpu, parcel, error);
    g_clear_pointer(&gpu, nn_gpu_unref);

    g_rw_lock_reader_lock(&parcel->lock);
    if (ok && parcel->failure) {
        g_propagate_error(error, g_error_copy(parcel->failure));
        ok = false;
    }
    g_rw_lock_reader_unlock(&parcel->lock);
    return ok;
}

NnGpuClaim *nn_gpu_claim_new_sifted(NnGpuParcel *parcel, size_t offset, size_t size,
                                    NnGpuSieve sieve, const void *data)
{
    NnGpuClaim *claim = g_new(NnGpuClaim, 1);
    *claim = (NnGpuClaim){{claim}, nn_gpu_parcel_ref(parcel), offset, size, sieve, data};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&parcel->claiming);
    g_queue_push_tail_link(&parcel->claims, &claim->link);
    return claim;
}

NnGpuClaim *nn_gpu_claim_new(NnGpuParcel *parcel, size_t offset, size_t size)
{
    return nn_gpu_claim_new_sifted(parcel, offset, size, NULL, NULL);
}

static void withdraw(NnGpuClaim *claim)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&claim->parcel->claiming);
    if (g_steal_pointer(&claim->link.data))
        g_queue_unlink(&claim->parcel->claims, &claim->link);
    g_clear_pointer(&claim->copy, g_free);
}

bool nn_gpu_claim_wait(void *claim, GError **error)
{
    return nn_gpu_parcel_wait(((NnGpuClaim *) claim)->parcel, error);
}

static void *copy_claim(const NnGpuClaim *claim)
{
    const char *words = claim->parcel->data + claim->offset;
    if (claim->sieve)
        return claim->sieve(words, claim->sieve_data);
    void *copy = g_try_malloc(claim->size);
    return copy ? memcpy(copy, words, claim->size) : NULL;
}

void *nn_gpu_claim_take(NnGpuClaim *claim)
{
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&claim->parcel->lock);
    void *copy = claim->parcel->data ? copy_claim(claim) : g_steal_pointer(&claim->copy);
    withdraw(claim);
    return copy;
}

bool nn_gpu_claim_fetch(NnTensor *tensor, void *source, GError **error)
{
    NnGpuClaim *claim = source;
    NnGpuParcel *parcel = claim->parcel;
    const NnType type = nn_type_is_float(tensor->type) ? NN_FLOAT32
                        : tensor->type == NN_UINT32    ? NN_UINT32
                                                       : NN_INT32;
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&parcel->lock);
    const void *words = parcel->data ? parcel->data + claim->offset : claim->copy;
    const bool kept = words;
    if (kept)
        nn_convert(tensor->type, tensor->data, type, words, nn_tensor_count(tensor));
    withdraw(claim);
    return kept ||
           nn_fail(error, NN_ERROR_LIMIT, "out of memory for results that were held for long");
}

void nn_gpu_claim_free(void *claim)
{
    withdraw(claim);
    nn_gpu_parcel_unref(((NnGpuClaim *) claim)->parcel);
    g_free(claim);
}

void *nn_gpu_claim_part(void *claim, int64_t first, int64_t count)
{
    const NnGpuClaim *whole = claim;
    return nn_gpu_claim_new_sifted(whole->parcel, whole->offset + 4 * first, 4 * count,
                                   whole->sieve, whole->sieve_data);
}

NnTensor *nn_gpu_parcel_tensor(NnGpuParcel *parcel, size_t offset, NnType type,
                               const NnShape *shape)
{
    static const NnPendingFuncs funcs = {nn_gpu_claim_wait, nn_gpu_claim_fetch, nn_gpu_claim_free,
                                         nn_gpu_claim_part};
    return nn_tensor_new_pending(type, shape, &funcs,
                                 nn_gpu_claim_new(parcel, offset, 4 * nn_shape_count(shape)));
}

NnTensor *nn_gpu_parcel_lend(NnGpuParcel *parcel, size_t offset, NnType type, const NnShape *shape,
                             GError **error)
{
    if (!nn_gpu_parcel_wait(parcel, error))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_static(parcel->data + offset, 4 * nn_shape_count(shape));
    return nn_tensor_new_from_bytes(type, shape, bytes, error);
}

static void copy_what_is_claimed(NnGpuParcel *parcel)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&parcel->claiming);
    for (const GList *link = parcel->claims.head; link; link = link->next) {
        NnGpuClaim *claim = link->data;
        claim->copy = copy_claim(claim);
    }
}

static void vacate(Slot *slot)
{
    NnGpuParcel *parcel = g_steal_pointer(&slot->parcel);
    if (!parcel)
        return;
    g_autoptr(GError) error = NULL;
    const bool ok = nn_gpu_parcel_wait(parcel, &error);

    g_rw_lock_writer_lock(&parcel->lock);
    if (ok)
        copy_what_is_claimed(parcel);
    if (!parcel->failure)
        parcel->failure = g_steal_pointer(&error);
    parcel->data = NULL;
    g_atomic_int_set(&parcel->settled, true);
    g_rw_lock_writer_unlock(&parcel->lock);
    nn_gpu_parcel_unref(parcel);
}

NnGpuRing *nn_gpu_ring_new(NnGpu *gpu, bool persistent_maps)
{
    NnGpuRing *ring = g_new0(NnGpuRing, 1);
    ring->gpu = gpu;
    ring->persistent = persistent_maps;
    return ring;
}

void nn_gpu_ring_await(NnGpuRing *ring, int spared)
{
    NnGpuParcel *parcel = ring->slots[(ring->next + SLOTS - 1 - spared) % SLOTS].parcel;
    if (parcel)
        nn_gpu_parcel_wait(parcel, NULL); /* its reader gets any error */
}

void nn_gpu_ring_make_room(NnGpuRing *ring)
{
    vacate(&ring->slots[ring->next]);
    nn_gpu_ring_await(ring, SLOTS - 2);
}

static bool delete_buffers(void *data, GError **error)
{
    NnGpuRing *ring = data;
    for (int i = 0; i < SLOTS; i++)
        nn_gpu_buffer_clear(ring->gpu, &ring->slots[i].buffer);
    return true;
}

void nn_gpu_ring_free(NnGpuRing *ring)
{
    for (int i = 0; i < SLOTS; i++)
        vacate(&ring->slots[i]);
    nn_gpu_call(ring->gpu, delete_buffers, ring, NULL);
    g_free(ring);
}

static bool grow(const NnGpuRing *ring, Slot *slot, size_t size, GError **error)
{
    return nn_gpu_buffer_grow(ring->gpu, &slot->buffer, size,
                              ring->persistent ? NN_GPU_READBACK : NN_GPU_UNMAPPED_READBACK, error);
}

bool nn_gpu_ring_reserve(NnGpuRing *ring, size_t size, GError **error)
{
    bool ok = true;
    for (int i = 0; ok && i < SLOTS; i++)
        ok = grow(ring, &ring->slots[i], size, error);
    return ok;
}

uintptr_t nn_gpu_ring_open(NnGpuRing *ring, size_t size, GError **error)
{
    /* Looking now saves a call for each parcel that is ready by the time it is asked for. */
    for (int i = 0; i < SLOTS; i++) {
        if (ring->slots[i].parcel)
            poll_fence(ring->slots[i].parcel, 0, false);
    }

    Slot *slot = &ring->slots[ring->next];
    if (slot->buffer.map && !ring->persistent)
        ring->gpu->funcs->map(ring->gpu, &slot->buffer, false);
    return grow(ring, slot, size, error) ? slot->buffer.name : 0;
}

bool nn_gpu_ring_is_idle(const NnGpuRing *ring)
{
    NnGpuParcel *latest = ring->slots[(ring->next + SLOTS - 1) % SLOTS].parcel;
    return !latest || nn_gpu_parcel_has_arrived(latest);
}

NnGpuParcel *nn_gpu_ring_close(NnGpuRing *ring)
{
    Slot *slot = &ring->slots[ring->next];
    ring->next = (ring->next + 1) % SLOTS;

    NnGpuParcel *parcel = slot->parcel = g_atomic_rc_box_new0(NnGpuParcel);
    parcel->fence = ring->gpu->funcs->fence(ring->gpu);
    parcel->slot = slot;
    parcel->deadline = g_get_monotonic_time() + (int64_t) WAIT_LIMIT_S * G_USEC_PER_SEC;
    parcel->gpu = ring->gpu;
    g_mutex_init(&parcel->polling);
    g_mutex_init(&parcel->claiming);
    g_rw_lock_init(&parcel->lock);
    return parcel;
}
