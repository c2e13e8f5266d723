/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gl/io/vault.h"

#include <string.h>

#include "gl/device/storage.h"

/* Each stream holds its last result, so there must be room for those of hundreds. */
#define MOST_SHELVES 256
#define MOST_BYTES (512 << 20)

#define WANTED_RUNS 64 /* hand the whole over, once one was asked for */

typedef struct Shelf {
    NnGlStorage storage; /* the GL thread's */
    GQueue deposits;
} Shelf;

/* Its deposits hold a reference. */
struct NnGlVault {
    NnGlDevice *device; /* the plan's, which lasts while any shelf has deposits */
    NnShaderGated gated;
    int wanted_runs; /* atomic */

    /* The plan's user's. */
    GQueue shelves; /* from the least recently opened */
    size_t bytes;

    GMutex lock; /* for what is on which shelf; never held across a hop or a wait */
};

/* The source of a tensor of one or more tables. It has a shelf, or the whole, or has lost both. */
typedef struct Deposit {
    GList link; /* in the shelf's deposits */
    NnGlVault *vault;
    Shelf *shelf;
    size_t offset, size; /* on the shelf */
    NnGlClaim *whole;

    NnGlClaim *passed; /* or NULL: the masks and the rows */
    GMutex skimming;
    NnExcerpt excerpt;
} Deposit;

static void clear_vault(void *vault)
{
    g_mutex_clear(&((NnGlVault *) vault)->lock);
}

/* --- Recalls --- */

/* It has a ring to itself, so that any thread may make one, beside any run. */
typedef struct Recall {
    NnGlVault *vault;
    Shelf *const *shelf; /* NULL there if another recall was first */
    NnGlDevice *device;
    NnGlRing *ring;
} Recall;

static Deposit *take_off(Shelf *shelf)
{
    Deposit *deposit = g_queue_pop_head_link(&shelf->deposits)->data;
    deposit->shelf = NULL;
    return deposit;
}

static bool copy_shelf(void *data, GError **error)
{
    const Recall *recall = data;
    const NnGlFunctions *gl = &recall->device->gl;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recall->vault->lock);
    Shelf *shelf = *recall->shelf;
    if (!shelf || !shelf->deposits.length)
        return true;

    size_t start = SIZE_MAX, end = 0;
    for (const GList *link = shelf->deposits.head; link; link = link->next) {
        const Deposit *deposit = link->data;
        start = MIN(start, deposit->offset);
        end = MAX(end, deposit->offset + deposit->size);
    }
    nn_gl_forget_errors(recall->device);
    const GLuint buffer = nn_gl_ring_open(recall->ring, end - start, error);
    if (!buffer)
        return false;
    gl->BindBuffer(GL_COPY_READ_BUFFER, shelf->storage.name);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, buffer);
    gl->CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr) start, 0,
                          (GLsizeiptr) (end - start));
    gl->BindBuffer(GL_COPY_READ_BUFFER, 0);
    gl->BindBuffer(GL_COPY_WRITE_BUFFER, 0);
    NnGlParcel *parcel = nn_gl_ring_close(recall->ring);
    if (!nn_gl_check(recall->device, "reading an output", error))
        return false;

    while (shelf->deposits.length) {
        Deposit *deposit = take_off(shelf);
        deposit->whole = nn_gl_claim_new(parcel, deposit->offset - start, deposit->size);
    }
    return true;
}

static bool free_ring(void *ring, GError **error)
{
    nn_gl_ring_free(ring);
    return true;
}

/* Brings all that is on a shelf to system memory. After a failure it is still on the shelf. */
static bool recall_shelf(NnGlVault *vault, Shelf *const *shelf, GError **error)
{
    g_mutex_lock(&vault->lock);
    NnGlDevice *device =
        *shelf && (*shelf)->deposits.length ? nn_gl_device_ref(vault->device) : NULL;
    g_mutex_unlock(&vault->lock);
    if (!device)
        return true;

    Recall recall = {vault, shelf, device, nn_gl_ring_new(device, false)};
    const bool ok = nn_gl_call(device->context, copy_shelf, &recall, error);
    nn_gl_ring_drain(recall.ring);
    nn_gl_call(device->context, free_ring, recall.ring, NULL);
    nn_gl_device_unref(device);
    return ok;
}

/* What cannot be recalled is lost, which its reader is told. */
static void clear_shelf(NnGlVault *vault, Shelf *shelf)
{
    recall_shelf(vault, &shelf, NULL);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&vault->lock);
    while (shelf->deposits.length)
        take_off(shelf);
}

/* --- Tensors --- */

static void want(void *deposit)
{
    g_atomic_int_set(&((Deposit *) deposit)->vault->wanted_runs, WANTED_RUNS);
}

static bool wait_for_whole(void *source, GError **error)
{
    Deposit *deposit = source;
    /* Only the run's own fence tells whether the shelf holds its results. */
    if (deposit->passed && !(nn_gl_claim_wait(deposit->passed, error) &&
                             recall_shelf(deposit->vault, &deposit->shelf, error)))
        return false;
    return deposit->whole
               ? nn_gl_claim_wait(deposit->whole, error)
               : nn_fail(error, NN_ERROR_DEVICE, "the GPU lost an output that was held for long");
}

static bool fetch(NnTensor *tensor, void *deposit, GError **error)
{
    return nn_gl_claim_fetch(tensor, ((Deposit *) deposit)->whole, error);
}

static void gather(const NnShaderGated *gated, const uint32_t *masks, NnExcerpt *excerpt)
{
    const int bands = nn_shader_gated_bands(gated), rows = gated->gate.rows;
    const size_t columns = gated->gate.columns;
    g_autofree int *numbers = g_try_new(int, rows);
    int count = 0;
    for (int band = 0; numbers && band < bands; band++) {
        int row = band * gated->band;
        for (uint32_t mask = masks[band]; mask && row < rows && count < rows; mask >>= 1, row++) {
            if (mask & 1)
                numbers[count++] = row;
        }
    }

    float *values = g_try_malloc(count * (columns * sizeof *values + sizeof *numbers));
    if (!values)
        return;
    for (int i = 0; i < count; i++)
        memcpy(&values[i * columns], &masks[bands + numbers[i] * columns],
               columns * sizeof *values);
    *excerpt = (NnExcerpt){
        count, memcpy(&values[count * columns], numbers, count * sizeof *numbers), values};
}

/* Where no excerpt can be had, the whole serves. */
static const NnExcerpt *skim(void *source, const NnGate *gate)
{
    Deposit *deposit = source;
    const NnShaderGated *gated = &deposit->vault->gated;
    if (gate && memcmp(gate, &gated->gate, sizeof *gate) != 0) {
        want(deposit);
        return NULL;
    }
    if (!deposit->passed || !nn_gl_claim_wait(deposit->passed, NULL))
        return NULL;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&deposit->skimming);
    if (!deposit->excerpt.values) {
        const uint32_t *masks = nn_gl_claim_open(deposit->passed);
        if (masks)
            gather(gated, masks, &deposit->excerpt);
        nn_gl_claim_close(deposit->passed);
    }
    return deposit->excerpt.values ? &deposit->excerpt : NULL;
}

/* Under the lock. */
static Deposit *new_deposit(Deposit fields)
{
    Deposit *deposit = g_memdup2(&fields, sizeof fields);
    g_atomic_rc_box_acquire(deposit->vault);
    g_mutex_init(&deposit->skimming);
    deposit->link.data = deposit;
    if (deposit->shelf)
        g_queue_push_tail_link(&deposit->shelf->deposits, &deposit->link);
    return deposit;
}

static void release(void *source)
{
    Deposit *deposit = source;
    g_mutex_lock(&deposit->vault->lock);
    if (deposit->shelf)
        g_queue_unlink(&deposit->shelf->deposits, &deposit->link);
    g_mutex_unlock(&deposit->vault->lock);

    g_clear_pointer(&deposit->whole, nn_gl_claim_free);
    g_clear_pointer(&deposit->passed, nn_gl_claim_free);
    g_mutex_clear(&deposit->skimming);
    g_free(deposit->excerpt.values);
    g_atomic_rc_box_release_full(deposit->vault, clear_vault);
    g_free(deposit);
}

/* A member of a batch: one table. */
static void *part(void *source, int64_t first, int64_t count)
{
    const Deposit *all = source;
    const int64_t words = nn_shader_gated_words(&all->vault->gated);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->vault->lock);
    return new_deposit((Deposit){
        .vault = all->vault,
        .shelf = all->shelf,
        .offset = all->offset + 4 * first,
        .size = 4 * count,
        .whole = all->whole ? nn_gl_claim_part(all->whole, first, count) : NULL,
        .passed = all->passed ? nn_gl_claim_part(all->passed, first / count * words, words) : NULL,
    });
}

NnTensor *nn_gl_vault_tensor(NnGlVault *vault, NnGlParcel *parcel, size_t offset, ptrdiff_t shelved,
                             const NnShape *shape)
{
    static const NnPendingFuncs funcs = {wait_for_whole, fetch, release, part, skim, want};
    Deposit fields = {.vault = vault, .offset = shelved, .size = 4 * nn_shape_count(shape)};
    if (shelved < 0) {
        fields.whole = nn_gl_claim_new(parcel, offset, fields.size);
    } else {
        fields.shelf = vault->shelves.tail->data;
        const size_t words = (size_t) vault->gated.tables * nn_shader_gated_words(&vault->gated);
        fields.passed = nn_gl_claim_new(parcel, offset, 4 * words);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&vault->lock);
    return nn_tensor_new_pending(NN_FLOAT32, shape, &funcs, new_deposit(fields));
}

/* --- Shelves --- */

NnGlVault *nn_gl_vault_new(NnGlDevice *device, const NnShaderGated *gated)
{
    NnGlVault *vault = g_atomic_rc_box_new0(NnGlVault);
    vault->device = device;
    vault->gated = *gated;
    g_mutex_init(&vault->lock);
    return vault;
}

bool nn_gl_vault_wants_whole(NnGlVault *vault)
{
    /* Others only ever set it anew. */
    return g_atomic_int_get(&vault->wanted_runs) && g_atomic_int_add(&vault->wanted_runs, -1);
}

static Shelf *find_empty(NnGlVault *vault)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&vault->lock);
    for (const GList *link = vault->shelves.head; link; link = link->next) {
        if (!((Shelf *) link->data)->deposits.length)
            return link->data;
    }
    return NULL;
}

void nn_gl_vault_make_room(NnGlVault *vault)
{
    if ((vault->shelves.length < MOST_SHELVES && vault->bytes < MOST_BYTES) || find_empty(vault))
        return;
    g_atomic_int_set(&vault->wanted_runs, WANTED_RUNS);
    clear_shelf(vault, vault->shelves.head->data);
}

GLuint nn_gl_vault_open(NnGlVault *vault, size_t size, GError **error)
{
    Shelf *shelf = find_empty(vault);
    g_queue_remove(&vault->shelves, shelf);
    shelf = shelf ? shelf : g_new0(Shelf, 1);
    g_queue_push_tail(&vault->shelves, shelf);

    NnGlStorage *storage = &shelf->storage;
    const size_t had = storage->layout.texels * NN_SHADER_TEXEL_BYTES;
    if (size <= had)
        return storage->name;
    storage->layout = *vault->gated.whole;
    storage->layout.texels = (int64_t) size / NN_SHADER_TEXEL_BYTES;
    nn_gl_storage_delete(vault->device, storage);
    const bool ok = nn_gl_storage_create(vault->device, storage, error);
    storage->layout.texels *= ok;
    vault->bytes += ok * size - had;
    return ok ? storage->name : 0;
}

static bool delete_shelves(void *data, GError **error)
{
    const NnGlVault *vault = data;
    for (const GList *link = vault->shelves.head; link; link = link->next)
        nn_gl_storage_delete(vault->device, &((Shelf *) link->data)->storage);
    return true;
}

void nn_gl_vault_free(NnGlVault *vault)
{
    for (const GList *link = vault->shelves.head; link; link = link->next)
        clear_shelf(vault, link->data);
    nn_gl_call(vault->device->context, delete_shelves, vault, NULL);
    g_queue_clear_full(&vault->shelves, g_free);
    g_atomic_rc_box_release_full(vault, clear_vault);
}
