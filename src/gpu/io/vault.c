/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/io/vault.h"

#include <string.h>

#define SHELVES 4      /* as many as the ring has buffers */
#define VACANT_RUNS 64 /* a locker waits for its next deposit, before it is given back */
#define WANTED_RUNS 64 /* hand the whole over, once one was asked for */

typedef struct Shelf {
    NnGpuBuffer buffer;
    GPtrArray *deposits;
} Shelf;

/* Its deposits hold a reference. */
struct NnGpuVault {
    NnShaderGated gated;
    size_t table_size;
    int wanted_runs; /* atomic */

    /* The plan's user's, also during its call. */
    Shelf shelves[SHELVES], *open;

    GMutex lock; /* held only to take a reference to the device, or to forget it */
    NnGpu *gpu;  /* the plan's, until that ends */
};

/* The source of a tensor: one table, or for a moment those of a batch. It is stored, or has the
 * whole, or has lost both. Its shelf or locker holds a reference too, and looks at `stored` in its
 * own time, so a tensor's end needs no call. */
typedef struct Deposit {
    NnGpuVault *vault;
    int stored;       /* atomic; its whole is on the device, and may yet be asked for */
    NnGpuRange range; /* where: only calls move it */
    NnGpuClaim *whole;

    NnGpuClaim *passed; /* or NULL: the masks and the rows */
    GMutex skimming;
    NnExcerpt *excerpt;
} Deposit;

/* Room for one table. Lockers are the device's, so that the plans for a model's batch sizes share
 * them, and one that no longer runs keeps none. */
typedef struct Locker {
    NnGpuBuffer buffer;
    Deposit *deposit; /* or NULL */
    int vacant_runs;
} Locker;

static void clear_vault(void *vault)
{
    g_mutex_clear(&((NnGpuVault *) vault)->lock);
}

static void clear_deposit(void *data)
{
    Deposit *deposit = data;
    g_clear_pointer(&deposit->whole, nn_gpu_claim_free);
    g_mutex_clear(&deposit->skimming);
    g_atomic_rc_box_release_full(deposit->vault, clear_vault);
}

static void unref_deposit(void *deposit)
{
    g_atomic_rc_box_release_full(deposit, clear_deposit);
}

static bool is_stored(Deposit *deposit)
{
    return g_atomic_int_get(&deposit->stored);
}

/* --- Recalls --- */

/* It has a ring to itself, so that any thread may make one, beside any run. */
typedef struct Recall {
    Deposit *deposit;
    NnGpu *gpu;
    NnGpuRing *ring;
} Recall;

static bool copy_to_ring(void *data, GError **error)
{
    const Recall *recall = data;
    Deposit *deposit = recall->deposit;
    if (!is_stored(deposit)) /* another recall was first */
        return true;

    const uintptr_t buffer = nn_gpu_ring_open(recall->ring, deposit->range.size, error);
    if (!buffer)
        return false;
    recall->gpu->funcs->copy(recall->gpu, deposit->range, buffer, 0);
    NnGpuParcel *parcel = nn_gpu_ring_close(recall->ring);
    if (!nn_gpu_check(recall->gpu, "reading an output", error))
        return false;
    deposit->whole = nn_gpu_claim_new(parcel, 0, deposit->range.size);
    g_atomic_int_set(&deposit->stored, false);
    return true;
}

/* Brings the whole to system memory. After a failure to copy it, it is still stored. */
static bool recall_deposit(Deposit *deposit, GError **error)
{
    NnGpuVault *vault = deposit->vault;
    g_mutex_lock(&vault->lock);
    NnGpu *gpu = vault->gpu && is_stored(deposit) ? nn_gpu_ref(vault->gpu) : NULL;
    g_mutex_unlock(&vault->lock);
    if (!gpu)
        return true;

    Recall recall = {deposit, gpu, nn_gpu_ring_new(gpu, false)};
    const bool ok = nn_gpu_call(gpu, copy_to_ring, &recall, error);
    nn_gpu_ring_free(recall.ring);
    nn_gpu_unref(gpu);
    return ok;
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
    if (deposit->passed &&
        !(nn_gpu_claim_wait(deposit->passed, error) && recall_deposit(deposit, error)))
        return false;
    return deposit->whole
               ? nn_gpu_claim_wait(deposit->whole, error)
               : nn_fail(error, NN_ERROR_DEVICE, "the GPU lost an output that was held for long");
}

static bool fetch(NnTensor *tensor, void *deposit, GError **error)
{
    return nn_gpu_claim_fetch(tensor, ((Deposit *) deposit)->whole, error);
}

static void *gather(const void *words, const void *data)
{
    const NnShaderGated *gated = data;
    const uint32_t *masks = words;
    const int bands = nn_shader_gated_bands(gated), rows = gated->gate.rows;
    const size_t columns = gated->gate.columns;
    g_autofree int *numbers = g_try_new(int, rows);
    if (!numbers)
        return NULL;
    int count = 0;
    for (int band = 0; band < bands; band++) {
        int row = band * gated->band;
        for (uint32_t mask = masks[band]; mask && row < rows && count < rows; mask >>= 1, row++) {
            if (mask & 1)
                numbers[count++] = row;
        }
    }

    NnExcerpt *excerpt =
        g_try_malloc(sizeof *excerpt + count * (columns * sizeof(float) + sizeof *numbers));
    if (!excerpt)
        return NULL;
    float *values = (float *) (excerpt + 1);
    for (int i = 0; i < count; i++)
        memcpy(&values[i * columns], &masks[bands + numbers[i] * columns],
               columns * sizeof *values);
    *excerpt = (NnExcerpt){
        count, memcpy(&values[count * columns], numbers, count * sizeof *numbers), values};
    return excerpt;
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
    if (!deposit->passed || !nn_gpu_claim_wait(deposit->passed, NULL))
        return NULL;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&deposit->skimming);
    if (!deposit->excerpt)
        deposit->excerpt = nn_gpu_claim_take(deposit->passed);
    return deposit->excerpt;
}

/* Of the latest run. */
static Deposit *new_deposit(Deposit fields)
{
    Deposit *deposit = g_atomic_rc_box_dup(sizeof fields, &fields);
    const Shelf *shelf = deposit->vault->open;
    g_atomic_rc_box_acquire(deposit->vault);
    g_mutex_init(&deposit->skimming);
    if (deposit->passed) {
        deposit->stored = true;
        deposit->range.buffer = shelf->buffer.name;
        g_ptr_array_add(shelf->deposits, g_atomic_rc_box_acquire(deposit));
    }
    return deposit;
}

static void release(void *source)
{
    Deposit *deposit = source;
    g_atomic_int_set(&deposit->stored, false);
    g_clear_pointer(&deposit->passed, nn_gpu_claim_free);
    g_free(deposit->excerpt);
    unref_deposit(deposit);
}

/* A member of a batch: one table. */
static void *part(void *source, int64_t first, int64_t count)
{
    const Deposit *all = source;
    const int64_t words = nn_shader_gated_words(&all->vault->gated);
    return new_deposit((Deposit){
        .vault = all->vault,
        .range = {.start = all->range.start + 4 * first, .size = 4 * count},
        .whole = all->whole ? nn_gpu_claim_part(all->whole, first, count) : NULL,
        .passed = all->passed ? nn_gpu_claim_part(all->passed, first / count * words, words) : NULL,
    });
}

NnTensor *nn_gpu_vault_tensor(NnGpuVault *vault, NnGpuParcel *parcel, size_t offset,
                              ptrdiff_t shelved, const NnShape *shape)
{
    static const NnPendingFuncs funcs = {wait_for_whole, fetch, release, part, skim, want};
    Deposit fields = {.vault = vault, .range = {0, shelved, 4 * nn_shape_count(shape)}};
    if (shelved < 0) {
        fields.whole = nn_gpu_claim_new(parcel, offset, fields.range.size);
    } else {
        const size_t words = (size_t) vault->gated.tables * nn_shader_gated_words(&vault->gated);
        fields.passed = nn_gpu_claim_new_sifted(parcel, offset, 4 * words, gather, &vault->gated);
    }
    return nn_tensor_new_pending(NN_FLOAT32, shape, &funcs, new_deposit(fields));
}

/* --- Lockers, in a call --- */

/* Counts a run for the vacant lockers of this vault's size, and deletes those out of patience. */
static void sweep_lockers(const NnGpuVault *vault, int patience)
{
    for (GList *link = vault->gpu->lockers.head, *next; link; link = next) {
        Locker *locker = link->data;
        next = link->next;
        if (locker->buffer.size != vault->table_size ||
            (locker->deposit && is_stored(locker->deposit)))
            continue;
        g_clear_pointer(&locker->deposit, unref_deposit);
        if (++locker->vacant_runs > patience) {
            nn_gpu_buffer_clear(vault->gpu, &locker->buffer);
            g_queue_delete_link(&vault->gpu->lockers, link);
            g_free(locker);
        }
    }
}

/* The first from `link` on, so that the last ones stay vacant; or else a new one, or NULL. */
static GList *find_vacant(const NnGpuVault *vault, GList *link)
{
    for (; link; link = link->next) {
        const Locker *locker = link->data;
        if (!locker->deposit && locker->buffer.size == vault->table_size)
            return link;
    }
    Locker locker = {0};
    if (!nn_gpu_buffer_grow(vault->gpu, &locker.buffer, vault->table_size, NN_GPU_RESIDENT, NULL))
        return NULL;
    g_queue_push_tail(&vault->gpu->lockers, g_memdup2(&locker, sizeof locker));
    return vault->gpu->lockers.tail;
}

/* Moves what is still held to lockers. After a failure, it is all still on the shelf. */
static bool clear_shelf(const NnGpuVault *vault, Shelf *shelf)
{
    NnGpu *gpu = vault->gpu;
    GList *last = NULL;
    bool ok = true;
    for (guint i = 0; ok && i < shelf->deposits->len; i++) {
        Deposit *deposit = shelf->deposits->pdata[i];
        if (!is_stored(deposit))
            continue;
        GList *link = find_vacant(vault, last ? last : gpu->lockers.head);
        ok = link;
        if (ok) {
            Locker *locker = (last = link)->data;
            locker->deposit = g_atomic_rc_box_acquire(deposit);
            locker->vacant_runs = 0;
            gpu->funcs->copy(gpu, deposit->range, locker->buffer.name, 0);
        }
    }
    if (last) {
        gpu->funcs->barrier(gpu); /* the run's shaders must not overtake the copies */
        ok = nn_gpu_check(gpu, "moving outputs", NULL) && ok;
    }

    for (; last; last = last->prev) {
        Locker *locker = last->data;
        if (!locker->deposit || locker->deposit->range.buffer != shelf->buffer.name)
            continue;
        if (ok) {
            locker->deposit->range.buffer = locker->buffer.name;
            locker->deposit->range.start = 0;
        } else {
            g_clear_pointer(&locker->deposit, unref_deposit);
        }
    }
    if (ok)
        g_ptr_array_set_size(shelf->deposits, 0);
    return ok;
}

/* --- The vault --- */

NnGpuVault *nn_gpu_vault_new(NnGpu *gpu, const NnShaderGated *gated)
{
    NnGpuVault *vault = g_atomic_rc_box_new0(NnGpuVault);
    vault->gated = *gated;
    vault->table_size = sizeof(float) * gated->gate.rows * gated->gate.columns;
    for (int i = 0; i < SHELVES; i++)
        vault->shelves[i].deposits = g_ptr_array_new_with_free_func(unref_deposit);
    vault->open = vault->shelves;
    g_mutex_init(&vault->lock);
    vault->gpu = gpu;
    return vault;
}

bool nn_gpu_vault_wants_whole(NnGpuVault *vault)
{
    /* Others only ever set it anew. */
    return g_atomic_int_get(&vault->wanted_runs) && g_atomic_int_add(&vault->wanted_runs, -1);
}

uintptr_t nn_gpu_vault_open(NnGpuVault *vault, size_t size)
{
    Shelf *shelf = vault->open = &vault->shelves[(vault->open - vault->shelves + 1) % SHELVES];
    sweep_lockers(vault, VACANT_RUNS);
    if (!clear_shelf(vault, shelf))
        return 0;
    nn_gpu_buffer_grow(vault->gpu, &shelf->buffer, size, NN_GPU_RESIDENT, NULL);
    return shelf->buffer.name;
}

/* Lists those in lockers with the open shelf's, so that the shelves have all the vault's. */
static bool list_deposits(void *data, GError **error)
{
    const NnGpuVault *vault = data;
    for (const GList *link = vault->gpu->lockers.head; link; link = link->next) {
        Deposit *deposit = ((Locker *) link->data)->deposit;
        if (deposit && deposit->vault == vault)
            g_ptr_array_add(vault->open->deposits, g_atomic_rc_box_acquire(deposit));
    }
    return true;
}

/* What could not be recalled is lost, which its reader is told. */
static bool delete_buffers(void *data, GError **error)
{
    NnGpuVault *vault = data;
    for (Shelf *shelf = vault->shelves; shelf < vault->shelves + SHELVES; shelf++) {
        for (guint i = 0; i < shelf->deposits->len; i++)
            g_atomic_int_set(&((Deposit *) shelf->deposits->pdata[i])->stored, false);
        nn_gpu_buffer_clear(vault->gpu, &shelf->buffer);
    }
    sweep_lockers(vault, 0);
    return true;
}

void nn_gpu_vault_free(NnGpuVault *vault)
{
    nn_gpu_call(vault->gpu, list_deposits, vault, NULL);
    for (const Shelf *shelf = vault->shelves; shelf < vault->shelves + SHELVES; shelf++) {
        for (guint i = 0; i < shelf->deposits->len; i++)
            recall_deposit(shelf->deposits->pdata[i], NULL);
    }
    nn_gpu_call(vault->gpu, delete_buffers, vault, NULL);

    g_mutex_lock(&vault->lock);
    vault->gpu = NULL;
    g_mutex_unlock(&vault->lock);
    for (int i = 0; i < SHELVES; i++)
        g_ptr_array_unref(vault->shelves[i].deposits);
    g_atomic_rc_box_release_full(vault, clear_vault);
}
