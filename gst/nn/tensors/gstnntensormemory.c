/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A tensor as read-only GstMemory, which waits for the device only when it is mapped. */
#include "../gstnntensor.h"

typedef struct TensorMemory {
    GstMemory memory;
    GstNnTensor *tensor;
} TensorMemory;

G_DECLARE_FINAL_TYPE(GstNnTensorAllocator, gst_nn_tensor_allocator, GST, NN_TENSOR_ALLOCATOR,
                     GstAllocator)

struct _GstNnTensorAllocator {
    GstAllocator parent;
};

G_DEFINE_FINAL_TYPE(GstNnTensorAllocator, gst_nn_tensor_allocator, GST_TYPE_ALLOCATOR)

static GstMemory *memory_new(GstAllocator *allocator, GstNnTensor *tensor, gsize offset, gsize size)
{
    TensorMemory *self = g_new(TensorMemory, 1);
    gst_memory_init(&self->memory, GST_MEMORY_FLAG_READONLY, allocator, NULL,
                    gst_nn_tensor_get_size(tensor), 0, offset, size);
    self->tensor = gst_nn_tensor_ref(tensor);
    return &self->memory;
}

static void memory_free(GstAllocator *allocator, GstMemory *memory)
{
    gst_nn_tensor_unref(((TensorMemory *) memory)->tensor);
    g_free(memory);
}

static gpointer memory_map(GstMemory *memory, gsize maxsize, GstMapFlags flags)
{
    return (gpointer) gst_nn_tensor_get_data(((TensorMemory *) memory)->tensor, NULL);
}

static void memory_unmap(GstMemory *memory)
{
}

static GstMemory *memory_share(GstMemory *memory, gssize offset, gssize size)
{
    return memory_new(memory->allocator, ((TensorMemory *) memory)->tensor, memory->offset + offset,
                      size < 0 ? memory->size - offset : (gsize) size);
}

static void gst_nn_tensor_allocator_class_init(GstNnTensorAllocatorClass *klass)
{
    GST_ALLOCATOR_CLASS(klass)->free = memory_free;
}

static void gst_nn_tensor_allocator_init(GstNnTensorAllocator *self)
{
    GstAllocator *allocator = GST_ALLOCATOR(self);
    allocator->mem_type = "GstNnTensorMemory";
    allocator->mem_map = memory_map;
    allocator->mem_unmap = memory_unmap;
    allocator->mem_share = memory_share;
    GST_OBJECT_FLAG_SET(self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
}

/**
 * gst_nn_tensor_to_memory:
 * @tensor: a tensor
 *
 * Shares the data without waiting for it: mapping the memory waits.
 *
 * Returns: (transfer full): read-only memory
 */
GstMemory *gst_nn_tensor_to_memory(GstNnTensor *tensor)
{
    static GstAllocator *allocator;
    if (g_once_init_enter(&allocator)) {
        GstAllocator *made =
            gst_object_ref_sink(g_object_new(gst_nn_tensor_allocator_get_type(), NULL));
        GST_OBJECT_FLAG_SET(made, GST_OBJECT_FLAG_MAY_BE_LEAKED);
        g_once_init_leave(&allocator, made);
    }
    return memory_new(allocator, tensor, 0, gst_nn_tensor_get_size(tensor));
}
