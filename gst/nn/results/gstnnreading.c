/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "../gstnnreading.h"

#include <math.h>

#include "../private.h"

#define FURTHEST 1e7

G_DEFINE_BOXED_TYPE(GstNnReading, gst_nn_reading, gst_nn_reading_ref, gst_nn_reading_unref)

GstNnReading *_gst_nn_reading_new(const GstNnTensorMeta *meta)
{
    GstNnReading *self = g_atomic_rc_box_new(GstNnReading);
    *self = (GstNnReading){
        gst_nn_model_info_ref(meta->model),
        g_ptr_array_ref(meta->tensors),
        meta->mapping.input_width,
        meta->mapping.input_height,
        g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_object_free),
        g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_class_free),
    };
    return self;
}

/**
 * gst_nn_reading_ref:
 * @self: a reading
 *
 * Returns: (transfer full): @self
 */
GstNnReading *gst_nn_reading_ref(GstNnReading *self)
{
    return g_atomic_rc_box_acquire(self);
}

static void clear(gpointer data)
{
    GstNnReading *self = data;
    gst_nn_model_info_unref(self->model);
    g_ptr_array_unref(self->tensors);
    g_ptr_array_unref(self->objects);
    g_ptr_array_unref(self->classes);
    g_free(self->failure);
}

/**
 * gst_nn_reading_unref:
 * @self: (transfer full): a reading
 */
void gst_nn_reading_unref(GstNnReading *self)
{
    g_atomic_rc_box_release_full(self, clear);
}

/**
 * gst_nn_reading_get_model:
 * @self: a reading
 *
 * Returns: (transfer none): the model that made the tensors
 */
GstNnModelInfo *gst_nn_reading_get_model(const GstNnReading *self)
{
    return self->model;
}

/**
 * gst_nn_reading_get_input_size:
 * @self: a reading
 * @width: (out): gets the width of the model's input
 * @height: (out): gets its height
 */
void gst_nn_reading_get_input_size(const GstNnReading *self, gint *width, gint *height)
{
    *width = self->width;
    *height = self->height;
}

/**
 * gst_nn_reading_get_n_tensors:
 * @self: a reading
 *
 * Returns: how many tensors it has
 */
guint gst_nn_reading_get_n_tensors(const GstNnReading *self)
{
    return self->tensors->len;
}

/**
 * gst_nn_reading_get_tensor:
 * @self: a reading
 * @index: which of the model's outputs
 *
 * Returns: (transfer none) (nullable): the tensor, or %NULL if there are not so many
 */
GstNnTensor *gst_nn_reading_get_tensor(const GstNnReading *self, guint index)
{
    return index < self->tensors->len ? self->tensors->pdata[index] : NULL;
}

/**
 * gst_nn_reading_fail:
 * @self: a reading
 * @message: why the tensors cannot be read
 *
 * Makes nndecode post an error with the first such message.
 */
void gst_nn_reading_fail(GstNnReading *self, const gchar *message)
{
    if (!self->failure)
        self->failure = g_utf8_make_valid(message ? message : "no reason given", -1);
}

static gboolean require(GstNnReading *self, gboolean holds, const gchar *what, gdouble value,
                        const gchar *rule)
{
    g_autofree gchar *message =
        holds ? NULL : g_strdup_printf("%s is %g, but must be %s", what, value, rule);
    if (message)
        gst_nn_reading_fail(self, message);
    return holds;
}

static gboolean check_score(GstNnReading *self, gdouble score)
{
    /* A sum in half precision may pass 1 by a little. */
    return require(self, score >= 0 && score < 1.01, "a score", score, "from 0 to 1");
}

static gboolean check_class(GstNnReading *self, gint class_id, gdouble score)
{
    return require(self, class_id >= 0, "a class", class_id, "0 or more") &&
           check_score(self, score);
}

static gboolean check_point(GstNnReading *self, gdouble x, gdouble y)
{
    static const gchar rule[] = "a number of the input's pixels";
    return require(self, fabs(x) < FURTHEST, "an x", x, rule) &&
           require(self, fabs(y) < FURTHEST, "a y", y, rule);
}

/**
 * gst_nn_reading_add_object:
 * @self: a reading
 * @class_id: its class, from 0
 * @score: from 0 to 1
 * @x1: its left edge
 * @y1: its top edge
 * @x2: its right edge
 * @y2: its bottom edge
 *
 * Proposes an object. nndecode applies its thresholds and filters, and removes overlaps.
 */
void gst_nn_reading_add_object(GstNnReading *self, gint class_id, gdouble score, gdouble x1,
                               gdouble y1, gdouble x2, gdouble y2)
{
    if (!check_class(self, class_id, score) || !check_point(self, x1, y1) ||
        !check_point(self, x2, y2) ||
        !require(self, x2 >= x1, "an x2", x2, "no less than its x1") ||
        !require(self, y2 >= y1, "a y2", y2, "no less than its y1"))
        return;
    const GstNnBox box =
        gst_nn_box_from_corners((NnBox){(float) x1, (float) y1, (float) x2, (float) y2});
    g_ptr_array_add(self->objects, gst_nn_object_new(NULL, class_id, (gfloat) score, &box));
}

/**
 * gst_nn_reading_add_keypoint:
 * @self: a reading
 * @x: its x
 * @y: its y
 * @score: from 0 to 1
 *
 * Adds a point to the object that was proposed last.
 */
void gst_nn_reading_add_keypoint(GstNnReading *self, gdouble x, gdouble y, gdouble score)
{
    if (!self->objects->len) {
        gst_nn_reading_fail(self, "a keypoint came before any object");
    } else if (check_point(self, x, y) && check_score(self, score)) {
        const GstNnObject *object = self->objects->pdata[self->objects->len - 1];
        g_array_append_vals(object->keypoints,
                            &(GstNnKeypoint){(gfloat) x, (gfloat) y, 0, (gfloat) score}, 1);
    }
}

/**
 * gst_nn_reading_add_class:
 * @self: a reading
 * @class_id: the class, from 0
 * @score: from 0 to 1
 *
 * Proposes a class for all that the model saw: the frame, or a second stage's object.
 */
void gst_nn_reading_add_class(GstNnReading *self, gint class_id, gdouble score)
{
    if (check_class(self, class_id, score))
        g_ptr_array_add(self->classes, gst_nn_class_new(NULL, class_id, (gfloat) score));
}
