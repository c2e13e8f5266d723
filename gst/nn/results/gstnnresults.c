/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "../gstnnresults.h"

G_DEFINE_BOXED_TYPE(GstNnClass, gst_nn_class, gst_nn_class_copy, gst_nn_class_free)
G_DEFINE_BOXED_TYPE(GstNnMask, gst_nn_mask, gst_nn_mask_copy, gst_nn_mask_free)
G_DEFINE_BOXED_TYPE(GstNnDetails, gst_nn_details, gst_nn_details_copy, gst_nn_details_free)
G_DEFINE_BOXED_TYPE(GstNnObject, gst_nn_object, gst_nn_object_copy, gst_nn_object_free)

/**
 * gst_nn_class_new:
 * @label: (nullable): its name
 * @class_id: its index
 * @score: its score
 *
 * Returns: (transfer full): a class
 */
GstNnClass *gst_nn_class_new(const gchar *label, gint class_id, gfloat score)
{
    GstNnClass *self = g_new(GstNnClass, 1);
    *self = (GstNnClass){g_strdup(label), class_id, score};
    return self;
}

/**
 * gst_nn_class_copy:
 * @self: a class
 *
 * Returns: (transfer full): a copy
 */
GstNnClass *gst_nn_class_copy(const GstNnClass *self)
{
    return gst_nn_class_new(self->label, self->class_id, self->score);
}

/**
 * gst_nn_class_free:
 * @self: (transfer full): a class
 */
void gst_nn_class_free(GstNnClass *self)
{
    g_free(self->label);
    g_free(self);
}

static void copy_classes(GPtrArray *to, const GPtrArray *from)
{
    for (guint i = 0; i < from->len; i++)
        g_ptr_array_add(to, gst_nn_class_copy(from->pdata[i]));
}

/**
 * gst_nn_mask_new:
 * @kind: what the bytes mean
 * @box: where it lies in the frame
 * @width: the bytes in a row
 * @height: the number of rows
 * @data: the bytes, which are shared
 *
 * Returns: (transfer full) (nullable): a mask, or %NULL if @data is empty or of another size
 */
GstNnMask *gst_nn_mask_new(GstNnMaskKind kind, const GstNnBox *box, gint width, gint height,
                           GBytes *data)
{
    if (width < 1 || height < 1 || (guint64) width * height != g_bytes_get_size(data))
        return NULL;

    GstNnMask *self = g_new(GstNnMask, 1);
    *self = (GstNnMask){
        .kind = kind,
        .box = *box,
        .width = width,
        .height = height,
        .data = g_bytes_ref(data),
        .classes = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_class_free),
    };
    return self;
}

/**
 * gst_nn_mask_copy:
 * @self: a mask
 *
 * Returns: (transfer full): a copy that shares the bytes
 */
GstNnMask *gst_nn_mask_copy(const GstNnMask *self)
{
    GstNnMask *copy = g_memdup2(self, sizeof *self);
    g_bytes_ref(copy->data);
    copy->classes = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_class_free);
    copy_classes(copy->classes, self->classes);
    return copy;
}

/**
 * gst_nn_mask_free:
 * @self: (transfer full): a mask
 */
void gst_nn_mask_free(GstNnMask *self)
{
    g_bytes_unref(self->data);
    g_ptr_array_unref(self->classes);
    g_free(self);
}

/**
 * gst_nn_details_new:
 *
 * Returns: (transfer full): details that say nothing
 */
GstNnDetails *gst_nn_details_new(void)
{
    GstNnDetails *self = g_new0(GstNnDetails, 1);
    self->classes = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_class_free);
    self->masks = g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_mask_free);
    return self;
}

/**
 * gst_nn_details_merge:
 * @self: the details to add to
 * @other: the details to copy
 *
 * Appends the classes and masks of @other, and takes its text and embedding if it has them.
 */
void gst_nn_details_merge(GstNnDetails *self, const GstNnDetails *other)
{
    copy_classes(self->classes, other->classes);
    for (guint i = 0; i < other->masks->len; i++)
        g_ptr_array_add(self->masks, gst_nn_mask_copy(other->masks->pdata[i]));
    if (other->text) {
        g_free(self->text);
        self->text = g_strdup(other->text);
        self->text_score = other->text_score;
    }
    if (other->embedding) {
        g_clear_pointer(&self->embedding, g_array_unref);
        self->embedding = g_array_copy(other->embedding);
    }
}

/**
 * gst_nn_details_copy:
 * @self: details
 *
 * Returns: (transfer full): a copy
 */
GstNnDetails *gst_nn_details_copy(const GstNnDetails *self)
{
    GstNnDetails *copy = gst_nn_details_new();
    gst_nn_details_merge(copy, self);
    return copy;
}

/**
 * gst_nn_details_free:
 * @self: (transfer full): details
 */
void gst_nn_details_free(GstNnDetails *self)
{
    g_ptr_array_unref(self->classes);
    g_ptr_array_unref(self->masks);
    g_free(self->text);
    g_clear_pointer(&self->embedding, g_array_unref);
    g_free(self);
}

/**
 * gst_nn_object_new:
 * @label: (nullable): the name of its class
 * @class_id: the index of its class
 * @score: its score
 * @box: where it is
 *
 * Returns: (transfer full): an object with no parent, track, keypoints or details
 */
GstNnObject *gst_nn_object_new(const gchar *label, gint class_id, gfloat score, const GstNnBox *box)
{
    GstNnObject *self = g_new(GstNnObject, 1);
    *self = (GstNnObject){
        .parent_id = -1,
        .label = g_strdup(label),
        .class_id = class_id,
        .score = score,
        .box = *box,
        .source_pts = GST_CLOCK_TIME_NONE,
        .first_pts = GST_CLOCK_TIME_NONE,
        .keypoints = g_array_new(FALSE, FALSE, sizeof(GstNnKeypoint)),
        .skeleton = g_array_new(FALSE, FALSE, sizeof(guint16)),
        .details = gst_nn_details_new(),
    };
    return self;
}

/**
 * gst_nn_object_copy:
 * @self: an object
 *
 * Returns: (transfer full): a copy
 */
GstNnObject *gst_nn_object_copy(const GstNnObject *self)
{
    GstNnObject *copy = g_memdup2(self, sizeof *self);
    copy->label = g_strdup(self->label);
    copy->keypoints = g_array_copy(self->keypoints);
    copy->skeleton = g_array_copy(self->skeleton);
    copy->corners = self->corners ? g_array_copy(self->corners) : NULL;
    copy->details = gst_nn_details_copy(self->details);
    return copy;
}

/**
 * gst_nn_object_free:
 * @self: (transfer full): an object
 */
void gst_nn_object_free(GstNnObject *self)
{
    g_free(self->label);
    g_array_unref(self->keypoints);
    g_array_unref(self->skeleton);
    g_clear_pointer(&self->corners, g_array_unref);
    gst_nn_details_free(self->details);
    g_free(self);
}

/**
 * gst_nn_object_get_keypoints:
 * @self: an object
 * @count: (out): gets their number
 *
 * For language bindings, which cannot read a #GArray of structures.
 *
 * Returns: (array length=count) (transfer none): its keypoints
 */
const GstNnKeypoint *gst_nn_object_get_keypoints(const GstNnObject *self, guint *count)
{
    *count = self->keypoints->len;
    return (const GstNnKeypoint *) self->keypoints->data;
}
