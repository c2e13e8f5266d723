/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "../gstnntensormeta.h"

#include "../following/following.h"
#include "../stored/stored.h"

GType gst_nn_tensor_meta_api_get_type(void)
{
    static GType type;
    if (g_once_init_enter(&type))
        g_once_init_leave(&type, gst_nn_meta_api_register("GstNnTensorMetaAPI"));
    return type;
}

static gboolean meta_init(GstMeta *meta, gpointer params, GstBuffer *buffer)
{
    *(GstNnTensorMeta *) meta = (GstNnTensorMeta){.meta = *meta};
    return TRUE;
}

static void meta_free(GstMeta *meta, GstBuffer *buffer)
{
    GstNnTensorMeta *self = (GstNnTensorMeta *) meta;
    g_clear_pointer(&self->model, gst_nn_model_info_unref);
    g_clear_pointer(&self->tensors, g_ptr_array_unref);
    g_clear_pointer(&self->classes, g_ptr_array_unref);
}

static gboolean meta_transform(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                               gpointer data)
{
    const GstNnTensorMeta *self = (GstNnTensorMeta *) meta;
    GstNnChange change;
    if (!gst_nn_change_read(&change, to, type, data, self->frame_width, self->frame_height))
        return FALSE;
    if (change.kind == GST_NN_CHANGE_UNKNOWN)
        return TRUE;

    GstNnTensorMeta *copy = gst_buffer_add_nn_tensor_meta_copy(to, self);
    if (copy && change.kind == GST_NN_CHANGE_KNOWN)
        gst_nn_tensor_meta_follow(copy, &change);
    return copy != NULL;
}

const GstMetaInfo *gst_nn_tensor_meta_get_info(void)
{
    static const GstMetaInfo *info;
    if (g_once_init_enter(&info)) {
        const GstMetaInfo *made =
            gst_nn_meta_register(GST_NN_TENSOR_META_API_TYPE, "GstNnTensorMeta",
                                 sizeof(GstNnTensorMeta), meta_init, meta_free, meta_transform);
        g_once_init_leave(&info, made);
    }
    return info;
}

static guint64 next_sequence(void)
{
    G_LOCK_DEFINE_STATIC(sequence);
    static guint64 sequence;

    G_LOCK(sequence);
    const guint64 next = ++sequence;
    G_UNLOCK(sequence);
    return next;
}

/**
 * gst_buffer_add_nn_tensor_meta:
 * @buffer: a writable buffer
 * @model: the model that made the tensors
 * @tensors: (element-type GstNnTensor) (transfer none): the tensors, in an array that owns them
 *
 * Attaches a new result, with a new `sequence`. The caller fills in the frame's size and the
 * mapping.
 *
 * Returns: (transfer none): the meta
 */
GstNnTensorMeta *gst_buffer_add_nn_tensor_meta(GstBuffer *buffer, GstNnModelInfo *model,
                                               GPtrArray *tensors)
{
    g_return_val_if_fail(model && tensors, NULL);

    const GstNnTensorMeta meta = {
        .model = model,
        .tensors = tensors,
        .sequence = next_sequence(),
        .source_pts = GST_BUFFER_PTS(buffer),
        .parent_id = GST_NN_NO_PARENT,
        .mapping = {.scale_x = 1, .scale_y = 1},
    };
    return gst_buffer_add_nn_tensor_meta_copy(buffer, &meta);
}

/**
 * gst_buffer_add_nn_tensor_meta_copy:
 * @buffer: a writable buffer
 * @other: a meta, from any buffer
 *
 * Attaches a meta that equals @other and shares its tensors.
 *
 * Returns: (transfer none): the meta
 */
GstNnTensorMeta *gst_buffer_add_nn_tensor_meta_copy(GstBuffer *buffer, const GstNnTensorMeta *other)
{
    GstNnTensorMeta *self =
        (GstNnTensorMeta *) gst_buffer_add_meta(buffer, GST_NN_TENSOR_META_INFO, NULL);
    if (!self)
        return NULL;

    const GstMeta header = self->meta;
    *self = *other;
    self->meta = header;
    gst_nn_model_info_ref(self->model);
    g_ptr_array_ref(self->tensors);
    if (self->classes)
        g_ptr_array_ref(self->classes);
    return self;
}

/**
 * gst_buffer_iterate_nn_tensor_meta: (skip)
 * @buffer: a buffer
 * @state: points to %NULL at first
 *
 * Steps through the buffer's tensor metas, in the order in which they were attached.
 *
 * Returns: (transfer none) (nullable): the next meta, or %NULL after the last
 */
GstNnTensorMeta *gst_buffer_iterate_nn_tensor_meta(GstBuffer *buffer, gpointer *state)
{
    return (GstNnTensorMeta *) gst_buffer_iterate_meta_filtered(buffer, state,
                                                                GST_NN_TENSOR_META_API_TYPE);
}

/**
 * gst_buffer_get_nn_tensor_meta:
 * @buffer: a buffer
 * @index: which one, in the order in which they were attached
 *
 * Returns: (transfer none) (nullable): the meta, or %NULL if there are not so many
 */
GstNnTensorMeta *gst_buffer_get_nn_tensor_meta(GstBuffer *buffer, guint index)
{
    gpointer state = NULL;
    GstNnTensorMeta *meta = gst_buffer_iterate_nn_tensor_meta(buffer, &state);
    for (guint i = 0; meta && i < index; i++)
        meta = gst_buffer_iterate_nn_tensor_meta(buffer, &state);
    return meta;
}

/**
 * gst_nn_tensor_meta_to_frame:
 * @meta: a tensor meta
 * @x: (inout): a point of the model's input
 * @y: (inout): its y
 *
 * Gives the same point of the frame, whichever way up that is stored, and however the input lies in
 * it.
 */
void gst_nn_tensor_meta_to_frame(const GstNnTensorMeta *meta, gfloat *x, gfloat *y)
{
    const NnMapping mapping = gst_nn_tensor_meta_mapping(meta);
    nn_mapping_apply(&mapping, x, y);
}

/**
 * gst_nn_tensor_meta_get_n_tensors:
 * @meta: a tensor meta
 *
 * Returns: how many tensors it has
 */
guint gst_nn_tensor_meta_get_n_tensors(const GstNnTensorMeta *meta)
{
    return meta->tensors->len;
}

/**
 * gst_nn_tensor_meta_get_tensor:
 * @meta: a tensor meta
 * @index: which tensor
 *
 * Returns: (transfer none) (nullable): the tensor, or %NULL if there are not so many
 */
GstNnTensor *gst_nn_tensor_meta_get_tensor(const GstNnTensorMeta *meta, guint index)
{
    return index < meta->tensors->len ? meta->tensors->pdata[index] : NULL;
}

/**
 * gst_nn_tensor_meta_find_tensor:
 * @meta: a tensor meta
 * @name: a tensor's name in the model
 *
 * Returns: (transfer none) (nullable): the tensor, or %NULL if none has that name
 */
GstNnTensor *gst_nn_tensor_meta_find_tensor(const GstNnTensorMeta *meta, const gchar *name)
{
    for (guint i = 0; i < meta->tensors->len; i++) {
        if (g_str_equal(gst_nn_tensor_get_name(meta->tensors->pdata[i]), name))
            return meta->tensors->pdata[i];
    }
    return NULL;
}
