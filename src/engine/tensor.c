/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/tensor.h"

#include <string.h>

#include "engine/limit.h"

/* A pending tensor of up to this many bytes has room for them from the start. A batch has many, and
 * the time to allocate is while the device works. */
#define MOST_INLINE (16 << 10)

typedef struct Tensor {
    NnTensor public;
    void *owner; /* of the data */
    GDestroyNotify free_owner;

    GMutex lock;
    const NnPendingFuncs *pending;
    void *source;
    int fetched; /* atomic */
    GError *failure;
    uint64_t room[];
} Tensor;

bool nn_tensor_measure(NnType type, const NnShape *shape, size_t *size, GError **error)
{
    if (shape->rank < 0 || shape->rank > NN_MAX_RANK)
        return nn_fail(error, NN_ERROR_LIMIT, "rank %d is over the fixed limit of %d", shape->rank,
                       NN_MAX_RANK);

    /* Zeros are left out, so that every partial product of an empty shape is bounded too. */
    guint64 count = 1;
    bool empty = false;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dims[i] < 0)
            return nn_fail(error, NN_ERROR_INVALID, "shape %s has a negative or unknown size",
                           NN_SHAPE_TEXT(shape));
        empty |= shape->dims[i] == 0;
        if (!g_uint64_checked_mul(&count, count, MAX(shape->dims[i], 1)) || count > INT32_MAX)
            return nn_fail(error, NN_ERROR_LIMIT,
                           "shape %s is over the fixed limit of 2^31 elements",
                           NN_SHAPE_TEXT(shape));
    }
    const uint64_t bytes = empty ? 0 : count * nn_types[type].size;
    *size = MIN(bytes, SIZE_MAX);
    return nn_limit_check(NN_LIMIT_TENSOR_BYTES, bytes, error);
}

/* For a shape that has been measured. */
static Tensor *new_measured(NnType type, const NnShape *shape, bool pending)
{
    const size_t size = nn_shape_count(shape) * nn_types[type].size;
    Tensor *self =
        g_atomic_rc_box_alloc(sizeof *self + (pending && size <= MOST_INLINE ? size : 0));
    *self = (Tensor){.public = {type, *shape, size}};
    g_mutex_init(&self->lock);
    return self;
}

static Tensor *new_header(NnType type, const NnShape *shape, GError **error)
{
    size_t size;
    return nn_tensor_measure(type, shape, &size, error) ? new_measured(type, shape, false) : NULL;
}

static bool allocate(Tensor *self, bool zeroed, GError **error)
{
    if (self->pending && self->public.size <= MOST_INLINE) {
        self->public.data = self->room;
        return true;
    }
    const size_t size = MAX(self->public.size, 1);
    self->owner = self->public.data = zeroed ? g_try_malloc0(size) : g_try_malloc(size);
    self->free_owner = g_free;
    return self->owner ||
           nn_fail(error, NN_ERROR_LIMIT, "out of memory for a tensor of %zu bytes", size);
}

NnTensor *nn_tensor_new(NnType type, const NnShape *shape, GError **error)
{
    g_autoptr(NnTensor) tensor = (NnTensor *) new_header(type, shape, error);
    return tensor && allocate((Tensor *) tensor, true, error) ? g_steal_pointer(&tensor) : NULL;
}

NnTensor *nn_tensor_new_from_bytes(NnType type, const NnShape *shape, GBytes *bytes, GError **error)
{
    g_autoptr(NnTensor) tensor = (NnTensor *) new_header(type, shape, error);
    if (!tensor)
        return NULL;

    size_t size;
    const void *data = g_bytes_get_data(bytes, &size);
    if (size != tensor->size) {
        g_set_error(error, NN_ERROR, NN_ERROR_INVALID, "%s %s takes %zu bytes, but %zu are there",
                    nn_types[type].name, NN_SHAPE_TEXT(shape), tensor->size, size);
        return NULL;
    }

    Tensor *self = (Tensor *) tensor;
    if (size && (uintptr_t) data % nn_types[type].size == 0) {
        tensor->data = (void *) data;
        self->owner = g_bytes_ref(bytes);
        self->free_owner = (GDestroyNotify) g_bytes_unref;
    } else if (!allocate(self, false, error)) {
        return NULL;
    } else if (size) {
        memcpy(tensor->data, data, size);
    }
    return g_steal_pointer(&tensor);
}

NnTensor *nn_tensor_reshape(NnTensor *tensor, const NnShape *shape)
{
    Tensor *self = g_atomic_rc_box_new0(Tensor);
    self->public = *tensor;
    self->public.shape = *shape;
    /* Hold the data's real owner, so that repeated reshapes form no chain. */
    const Tensor *from = (Tensor *) tensor;
    self->free_owner = (GDestroyNotify) nn_tensor_unref;
    self->owner = nn_tensor_ref(from->free_owner == self->free_owner ? from->owner : tensor);
    g_mutex_init(&self->lock);
    return &self->public;
}

NnTensor *nn_tensor_part(NnTensor *tensor, const NnShape *shape, int64_t index, GError **error)
{
    Tensor *whole = (Tensor *) tensor;
    const int64_t count = nn_shape_count(shape);
    if (whole->pending && !g_atomic_int_get(&whole->fetched))
        return nn_tensor_new_pending(tensor->type, shape, whole->pending,
                                     whole->pending->part(whole->source, index * count, count));
    g_autoptr(NnTensor) part = (NnTensor *) new_measured(tensor->type, shape, false);
    if (!nn_tensor_wait(tensor, error) || !allocate((Tensor *) part, false, error))
        return NULL;
    memcpy(part->data, (const char *) tensor->data + index * part->size, part->size);
    return g_steal_pointer(&part);
}

NnTensor *nn_tensor_convert(NnTensor *tensor, NnType type, GError **error)
{
    if (tensor->type == type)
        return nn_tensor_ref(tensor);
    NnTensor *converted = nn_tensor_new(type, &tensor->shape, error);
    if (converted)
        nn_convert(type, converted->data, tensor->type, tensor->data, nn_tensor_count(tensor));
    return converted;
}

NnTensor *nn_tensor_new_pending(NnType type, const NnShape *shape, const NnPendingFuncs *funcs,
                                void *source)
{
    Tensor *self = new_measured(type, shape, true);
    self->pending = funcs;
    self->source = source;
    return &self->public;
}

NnTensor *nn_tensor_new_texture(NnType type, const NnShape *shape, unsigned texture, GError **error)
{
    NnTensor *tensor = (NnTensor *) new_header(type, shape, error);
    if (tensor)
        tensor->texture = texture;
    return tensor;
}

static bool fetch(Tensor *self, GError **error)
{
    if (self->pending && !g_atomic_int_get(&self->fetched)) {
        /* The wait may need a thread that is itself about to read this tensor. */
        if (!self->pending->wait(self->source, error))
            return false;
        g_mutex_lock(&self->lock);
        if (!self->fetched && allocate(self, false, &self->failure))
            self->pending->fetch(&self->public, self->source, &self->failure);
        g_atomic_int_set(&self->fetched, true);
        g_mutex_unlock(&self->lock);
    }

    if (self->failure)
        g_propagate_error(error, g_error_copy(self->failure));
    return !self->failure;
}

bool nn_tensor_wait(NnTensor *tensor, GError **error)
{
    Tensor *self = (Tensor *) tensor;
    if (self->pending && self->pending->want)
        self->pending->want(self->source);
    return fetch(self, error);
}

bool nn_tensor_skim(NnTensor *tensor, const NnGate *gate, const NnExcerpt **excerpt, GError **error)
{
    Tensor *self = (Tensor *) tensor;
    *excerpt =
        self->pending && self->pending->skim ? self->pending->skim(self->source, gate) : NULL;
    return *excerpt || fetch(self, error);
}

NnTensor *nn_tensor_ref(NnTensor *tensor)
{
    return g_atomic_rc_box_acquire(tensor);
}

static void clear(void *data)
{
    Tensor *self = data;
    if (self->pending)
        self->pending->release(self->source);
    if (self->owner)
        self->free_owner(self->owner);
    g_clear_error(&self->failure);
    g_mutex_clear(&self->lock);
}

void nn_tensor_unref(NnTensor *tensor)
{
    if (tensor)
        g_atomic_rc_box_release_full(tensor, clear);
}

void nn_tensors_clear(NnTensor **tensors, int count)
{
    for (int i = 0; i < count; i++)
        g_clear_pointer(&tensors[i], nn_tensor_unref);
}

bool nn_tensor_equal(const NnTensor *a, const NnTensor *b)
{
    return a->type == b->type && nn_shape_equal(&a->shape, &b->shape) &&
           memcmp(a->data, b->data, a->size) == 0;
}
