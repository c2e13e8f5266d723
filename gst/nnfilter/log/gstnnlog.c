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

#include "../common/any-video.h"
#include "../elements.h"
#include "jsonlines.h"
#include "tensor-files.h"

G_DECLARE_FINAL_TYPE(GstNnLog, gst_nn_log, GST, NN_LOG, GstBaseTransform)

struct _GstNnLog {
    GstBaseTransform parent;
    char *tensor_dir, *location; /* under the object lock */

    /* From start to stop. */
    char *directory;
    FILE *file;
    guint64 frame;
    int width, height;
};

G_DEFINE_FINAL_TYPE(GstNnLog, gst_nn_log, GST_TYPE_BASE_TRANSFORM)
GST_ELEMENT_REGISTER_DEFINE(nnlog, "nnlog", GST_RANK_NONE, gst_nn_log_get_type())

enum {
    PROP_TENSOR_DIR = 1,
    PROP_LOCATION,
};

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstNnLog *self = GST_NN_LOG(object);
    char **field = id == PROP_LOCATION ? &self->location : &self->tensor_dir;
    GST_OBJECT_LOCK(self);
    g_free(*field);
    *field = g_value_dup_string(value);
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnLog *self = GST_NN_LOG(object);
    GST_OBJECT_LOCK(self);
    g_value_set_string(value, id == PROP_LOCATION ? self->location : self->tensor_dir);
    GST_OBJECT_UNLOCK(self);
}

/* Posts what errno says. */
static void fail_to_write(GstNnLog *self)
{
    const int cause = errno;
    g_autofree char *location = NULL;
    g_object_get(self, "location", &location, NULL);
    if (cause == ENOSPC)
        GST_ELEMENT_ERROR(self, RESOURCE, NO_SPACE_LEFT,
                          ("Cannot write to %s: %s", location, g_strerror(cause)), (NULL));
    else
        GST_ELEMENT_ERROR(self, RESOURCE, WRITE,
                          ("Cannot write to %s: %s", location, g_strerror(cause)), (NULL));
}

static gboolean start(GstBaseTransform *transform)
{
    GstNnLog *self = GST_NN_LOG(transform);
    g_autofree char *directory = NULL;
    g_autofree char *location = NULL;
    g_object_get(self, "tensor-dir", &directory, "location", &location, NULL);
    if (directory && g_mkdir_with_parents(directory, 0777) != 0) {
        GST_ELEMENT_ERROR(self, RESOURCE, OPEN_WRITE,
                          ("Cannot make the folder %s: %s", directory, g_strerror(errno)), (NULL));
        return FALSE;
    }
    if (location) {
        self->file = g_str_equal(location, "-") ? stdout : fopen(location, "we");
        if (!self->file) {
            fail_to_write(self);
            return FALSE;
        }
    }
    self->directory = g_steal_pointer(&directory);
    self->frame = 0;
    return TRUE;
}

static gboolean stop(GstBaseTransform *transform)
{
    GstNnLog *self = GST_NN_LOG(transform);
    FILE *file = g_steal_pointer(&self->file);
    if (file && file != stdout) {
        const bool reported = ferror(file);
        if (fclose(file) != 0 && !reported)
            fail_to_write(self);
    }
    g_clear_pointer(&self->directory, g_free);
    return TRUE;
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *in, GstCaps *out)
{
    GstNnLog *self = GST_NN_LOG(transform);
    const GstStructure *structure = gst_caps_get_structure(in, 0);
    gst_structure_get_int(structure, "width", &self->width);
    gst_structure_get_int(structure, "height", &self->height);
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
    const NnLoggedFrame logged = {frame, GST_BUFFER_PTS(buffer), self->width, self->height,
                                  gst_buffer_get_nn_results_meta(buffer)};
    if (self->file && !nn_write_json_line(self->file, &logged)) {
        fail_to_write(self);
        return GST_FLOW_ERROR;
    }
    return GST_FLOW_OK;
}

static void finalize(GObject *object)
{
    g_free(GST_NN_LOG(object)->tensor_dir);
    g_free(GST_NN_LOG(object)->location);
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
    g_object_class_install_property(
        object_class, PROP_LOCATION,
        g_param_spec_string(
            "location", "Location",
            "Write a line of JSON for each frame to this file; - is standard output", NULL, flags));

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    gst_nn_add_any_video_pads(element_class);
    gst_element_class_set_static_metadata(
        element_class, "Neural network log", "Filter/Debug/Video",
        "Writes the results and tensors that are attached to frames", "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->set_caps = set_caps;
    transform_class->transform_ip = transform_ip;
}
