/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/io/readback.h"

#include "gl/program/dispatch.h"

/* Three for queued work, and one more, so that a reader has time before its results are moved. */
#define SLOTS 4

/* Other threads wait in slices this short, so that the GL thread can serve others in between. */
#define WAIT_SLICE_NS 200000
#define WAIT_LIMIT_S 120

typedef struct Slot {
    GLuint buffer;
    size_t size;
    void *map;
    NnGlParcel *parcel;
} Slot;

struct NnGlRing {
    NnGlDevice *device;
    bool persistent;
    Slot slots[SLOTS];
    int next;
};

struct NnGlParcel {
    /* Only the GL thread touches these, and only until `settled` is set. */
    void *fence;
    Slot *slot;
    int64_t deadline;

    int settled; /* atomic; `data` or `failure` is set */

    GMutex polling; /* of the one thread that waits for the fence; the others wait for this */
    GRWLock lock;   /* never held across a hop. Readers copy from `data` side by side */
    NnGlDevice *device;
    const char *data; /* NULL again once its slot is vacated */
    GError *failure;

    GMutex claiming; /* taken after `lock` */
    GQueue claims;   /* those that may still fetch */
};

struct NnGlClaim {
    GList link; /* in the parcel's claims, if its `data` is set */
    NnGlParcel *parcel;
    size_t offset, size;
    NnGlSieve sieve; /* or NULL */
    const void *sieve_data;
    void *copy; /* if it outlived the slot */
};

static void clear_parcel(void *data)
{
    NnGlParcel *parcel = data;
    g_clear_error(&parcel->failure);
    g_mutex_clear(&parcel->polling);
    g_mutex_clear(&parcel->claiming);
    g_rw_lock_clear(&parcel->lock);
}

NnGlParcel *nn_gl_parcel_ref(NnGlParcel *parcel)
{
    return g_atomic_rc_box_acquire(parcel);
}

void nn_gl_parcel_unref(NnGlParcel *parcel)
{
    g_atomic_rc_box_release_full(parcel, clear_parcel);
}

bool nn_gl_parcel_has_arrived(NnGlParcel *parcel)
{
    return g_atomic_int_get(&parcel->settled);
}

static void *map(const NnGlFunctions *gl, const Slot *slot, GLbitfield flags)
{
    gl->BindBuffer(GL_COPY_READ_BUFFER, slot->buffer);
    void *data = gl->MapBufferRange(GL_COPY_READ_BUFFER, 0, (GLsizeiptr) slot->size, flags);
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
    return data;
}

static void poll_fence(NnGlParcel *parcel, uint64_t timeout_ns)
{
    if (g_atomic_int_get(&parcel->settled))
        return;
    const NnGlDevice *device = parcel->device;
    nn_gl_forget_errors(device);
    const GLenum status = device->gl.ClientWaitSync(parcel->fence, 0, timeout_ns);
    if (status == GL_TIMEOUT_EXPIRED && (!timeout_ns || g_get_monotonic_time() < parcel->deadline))
        return;

    Slot *slot = parcel->slot;
    const bool passed = status == GL_ALREADY_SIGNALED || status == GL_CONDITION_SATISFIED;
    if (passed && !slot->map)
        slot->map = map(&device->gl, slot, GL_MAP_READ_BIT);
    device->gl.DeleteSync(parcel->fence);
    if (nn_gl_check(device, "waiting for results", &parcel->failure) && !(passed && slot->map))
        g_set_error(&parcel->failure, NN_ERROR, NN_ERROR_DEVICE,
                    "the GPU gave no results; it may have hung or been reset");
    parcel->data = slot->map;
    g_atomic_int_set(&parcel->settled, true);
}

static bool wait_a_slice(void *parcel, GError **error)
{
    poll_fence(parcel, WAIT_SLICE_NS);
    return true;
}

static bool look(void *parcel, GError **error)
{
    poll_fence(parcel, 0);
    return true;
}

/* A row of waiters on the GL thread would keep new work from the GPU, so all but one wait here. */
static bool wait_a_while(NnGlDevice *device, NnGlParcel *parcel, GError **error)
{
    const bool first = g_mutex_trylock(&device->waiting);
    const bool ok = nn_gl_call(device->context, first ? wait_a_slice : look, parcel, error);
    if (first)
        g_mutex_unlock(&device->waiting);
    else if (!g_atomic_int_get(&parcel->settled))
        g_usleep(WAIT_SLICE_NS / 2000);
    return ok;
}

static bool is_gl_thread(const NnGlDevice *device)
{
    g_autoptr(GThread) thread = gst_gl_context_get_thread(device->context);
    return thread == g_thread_self();
}

static bool wait_for_fence(NnGlDevice *device, NnGlParcel *parcel, GError **error)
{
    /* The thread that polls needs the GL thread, which therefore must not wait for it. */
    const bool takes_turn = !is_gl_thread(device);
    if (takes_turn)
        g_mutex_lock(&parcel->polling);
    bool ok = true;
    while (ok && !g_atomic_int_get(&parcel->settled))
        ok = wait_a_while(device, parcel, error);
    if (takes_turn)
        g_mutex_unlock(&parcel->polling);
    return ok;
}

bool nn_gl_parcel_wait(NnGlParcel *parcel, GError **error)
{
    g_rw_lock_reader_lock(&parcel->lock);
    NnGlDevice *device =
        g_atomic_int_get(&parcel->settled) ? NULL : nn_gl_device_ref(parcel->device);
    g_rw_lock_reader_unlock(&parcel->lock);

    bool ok = !device || wait_for_fence(device, parcel, error);
    g_clear_pointer(&device, nn_gl_device_unref);

    g_rw_lock_reader_lock(&parcel->lock);
    if (ok && parcel->failure) {
        g_propagate_error(error, g_error_copy(parcel->failure));
        ok = false;
    }
    g_rw_lock_reader_unlock(&parcel->lock);
    return ok;
}

NnGlClaim *nn_gl_claim_new_sifted(NnGlParcel *parcel, size_t offset, size_t size, NnGlSieve sieve,
                                  const void *data)
{
    NnGlClaim *claim = g_new(NnGlClaim, 1);
    *claim = (NnGlClaim){{claim}, nn_gl_parcel_ref(parcel), offset, size, sieve, data};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&parcel->claiming);
    g_queue_push_tail_link(&parcel->claims, &claim->link);
    return claim;
}

NnGlClaim *nn_gl_claim_new(NnGlParcel *parcel, size_t offset, size_t size)
{
    return nn_gl_claim_new_sifted(parcel, offset, size, NULL, NULL);
}

static void withdraw(NnGlClaim *claim)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&claim->parcel->claiming);
    if (g_steal_pointer(&claim->link.data))
        g_queue_unlink(&claim->parcel->claims, &claim->link);
    g_clear_pointer(&claim->copy, g_free);
}

bool nn_gl_claim_wait(void *claim, GError **error)
{
    return nn_gl_parcel_wait(((NnGlClaim *) claim)->parcel, error);
}

static void *copy_claim(const NnGlClaim *claim)
{
    const char *words = claim->parcel->data + claim->offset;
    if (claim->sieve)
        return claim->sieve(words, claim->sieve_data);
    void *copy = g_try_malloc(claim->size);
    return copy ? memcpy(copy, words, claim->size) : NULL;
}

void *nn_gl_claim_take(NnGlClaim *claim)
{
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&claim->parcel->lock);
    void *copy = claim->parcel->data ? copy_claim(claim) : g_steal_pointer(&claim->copy);
    withdraw(claim);
    return copy;
}

bool nn_gl_claim_fetch(NnTensor *tensor, void *source, GError **error)
{
    NnGlClaim *claim = source;
    NnGlParcel *parcel = claim->parcel;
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

void nn_gl_claim_free(void *claim)
{
    withdraw(claim);
    nn_gl_parcel_unref(((NnGlClaim *) claim)->parcel);
    g_free(claim);
}

void *nn_gl_claim_part(void *claim, int64_t first, int64_t count)
{
    const NnGlClaim *whole = claim;
    return nn_gl_claim_new_sifted(whole->parcel, whole->offset + 4 * first, 4 * count, whole->sieve,
                                  whole->sieve_data);
}

NnTensor *nn_gl_parcel_tensor(NnGlParcel *parcel, size_t offset, NnType type, const NnShape *shape)
{
    static const NnPendingFuncs funcs = {nn_gl_claim_wait, nn_gl_claim_fetch, nn_gl_claim_free,
                                         nn_gl_claim_part};
    return nn_tensor_new_pending(type, shape, &funcs,
                                 nn_gl_claim_new(parcel, offset, 4 * nn_shape_count(shape)));
}

NnTensor *nn_gl_parcel_lend(NnGlParcel *parcel, size_t offset, NnType type, const NnShape *shape,
                            GError **error)
{
    if (!nn_gl_parcel_wait(parcel, error))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_static(parcel->data + offset, 4 * nn_shape_count(shape));
    return nn_tensor_new_from_bytes(type, shape, bytes, error);
}

static void copy_what_is_claimed(NnGlParcel *parcel)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&parcel->claiming);
    for (const GList *link = parcel->claims.head; link; link = link->next) {
        NnGlClaim *claim = link->data;
        claim->copy = copy_claim(claim);
    }
}

static void vacate(Slot *slot)
{
    NnGlParcel *parcel = g_steal_pointer(&slot->parcel);
    if (!parcel)
        return;
    g_autoptr(GError) error = NULL;
    const bool ok = nn_gl_parcel_wait(parcel, &error);

    g_rw_lock_writer_lock(&parcel->lock);
    if (ok)
        copy_what_is_claimed(parcel);
    if (!parcel->failure)
        parcel->failure = g_steal_pointer(&error);
    parcel->data = NULL;
    g_atomic_int_set(&parcel->settled, true);
    g_rw_lock_writer_unlock(&parcel->lock);
    nn_gl_parcel_unref(parcel);
}

NnGlRing *nn_gl_ring_new(NnGlDevice *device, bool persistent_maps)
{
    NnGlRing *ring = g_new0(NnGlRing, 1);
    ring->device = device;
    ring->persistent = persistent_maps;
    return ring;
}

void nn_gl_ring_await(NnGlRing *ring, int spared)
{
    NnGlParcel *parcel = ring->slots[(ring->next + SLOTS - 1 - spared) % SLOTS].parcel;
    if (parcel)
        nn_gl_parcel_wait(parcel, NULL); /* its reader gets any error */
}

void nn_gl_ring_make_room(NnGlRing *ring)
{
    vacate(&ring->slots[ring->next]);
    nn_gl_ring_await(ring, SLOTS - 2);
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
    /* Looking now saves a hop for each parcel that is ready by the time it is asked for. */
    for (int i = 0; i < SLOTS; i++) {
        if (ring->slots[i].parcel)
            poll_fence(ring->slots[i].parcel, 0);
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

bool nn_gl_ring_is_idle(const NnGlRing *ring)
{
    NnGlParcel *latest = ring->slots[(ring->next + SLOTS - 1) % SLOTS].parcel;
    return !latest || nn_gl_parcel_has_arrived(latest);
}

NnGlParcel *nn_gl_ring_close(NnGlRing *ring)
{
    const NnGlFunctions *gl = &ring->device->gl;
    Slot *slot = &ring->slots[ring->next];
    ring->next = (ring->next + 1) % SLOTS;

    nn_gl_host_barrier(ring->device);
    NnGlParcel *parcel = slot->parcel = g_atomic_rc_box_new0(NnGlParcel);
    parcel->fence = gl->FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    gl->Flush();
    parcel->slot = slot;
    parcel->deadline = g_get_monotonic_time() + (int64_t) WAIT_LIMIT_S * G_USEC_PER_SEC;
    parcel->device = ring->device;
    g_mutex_init(&parcel->polling);
    g_mutex_init(&parcel->claiming);
    g_rw_lock_init(&parcel->lock);
    return parcel;
}
