/* SPDX-License-Identifier: LGPL-2.1-or-later */
/**
 * SECTION:element-nnlog
 * @title: nnlog
 *
 * Passes frames on, and writes what is attached to them.
 *
 * |[
 * gst-launch-1.0 videotestsrc ! nnfilter model=yolox_nano.onnx ! nnlog tensor-dir=out ! fakesink
 * ]|
 */
#include <errno.h>
#include <gst/base/gstbasetransform.h>

#include "../elements.h"
#include "tensor-files.h"

G_DECLARE_FINAL_TYPE(GstNnLog, gst_nn_log, GST, NN_LOG, GstBaseTransform)

struct _GstNnLog {
    GstBaseTransform parent;
    char *tensor_dir; /* under the object lock */

    /* From start to stop. */
    char *directory;
    guint64 frame;
};

G_DEFINE_FINAL_TYPE(GstNnLog, gst_nn_log, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(nnlog, "nnlog", GST_RANK_NONE, gst_nn_log_get_type())

enum {
    PROP_TENSOR_DIR = 1,
};

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstNnLog *self = GST_NN_LOG(object);
    GST_OBJECT_LOCK(self);
    g_free(self->tensor_dir);
    self->tensor_dir = g_value_dup_string(value);
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnLog *self = GST_NN_LOG(object);
    GST_OBJECT_LOCK(self);
    g_value_set_string(value, self->tensor_dir);
    GST_OBJECT_UNLOCK(self);
}

static gboolean start(GstBaseTransform *transform)
{
    GstNnLog *self = GST_NN_LOG(transform);
    g_autofree char *directory = NULL;
    g_object_get(self, "tensor-dir", &directory, NULL);
    if (directory && g_mkdir_with_parents(directory, 0777) != 0) {
        GST_ELEMENT_ERROR(self, RESOURCE, OPEN_WRITE,
                          ("Cannot make the folder %s: %s", directory, g_strerror(errno)), (NULL));
        return FALSE;
    }
    self->directory = g_steal_pointer(&directory);
    self->frame = 0;
    return TRUE;
}

static gboolean stop(GstBaseTransform *transform)
{
    g_clear_pointer(&GST_NN_LOG(transform)->directory, g_free);
    return TRUE;
}

static GstFlowReturn transform_ip(GstBaseTransform *transform, GstBuffer *buffer)
{
    GstNnLog *self = GST_NN_LOG(transform);
    const guint64 frame = self->frame++;
    g_autoptr(GError) error = NULL;
    if (self->directory && !nn_write_tensor_files(self->directory, frame, buffer, &error)) {
        GST_ELEMENT_ERROR(self, RESOURCE, WRITE, ("%s", error->message), (NULL));
        return GST_FLOW_ERROR;
    }
    return GST_FLOW_OK;
}

static void finalize(GObject *object)
{
    g_free(GST_NN_LOG(object)->tensor_dir);
    G_OBJECT_CLASS(gst_nn_log_parent_class)->finalize(object);
}

static void gst_nn_log_init(GstNnLog *self)
{
    gst_base_transform_set_passthrough(GST_BASE_TRANSFORM(self), TRUE);
}

static void gst_nn_log_class_init(GstNnLogClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;

    const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
    g_object_class_install_property(
        object_class, PROP_TENSOR_DIR,
        g_param_spec_string("tensor-dir", "Tensor folder",
                            "Write each new tensor here, as 000000-0.npy (frame, then tensor)",
                            NULL, flags));

    static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                                                               GST_STATIC_CAPS("video/x-raw(ANY)"));
    static GstStaticPadTemplate src = GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS,
                                                              GST_STATIC_CAPS("video/x-raw(ANY)"));
    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    gst_element_class_add_static_pad_template(element_class, &sink);
    gst_element_class_add_static_pad_template(element_class, &src);
    gst_element_class_set_static_metadata(
        element_class, "Neural network log", "Filter/Debug/Video",
        "Writes the results and tensors that are attached to frames", "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->transform_ip = transform_ip;
}
