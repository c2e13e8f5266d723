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
#include <unistd.h>

#include "../base/any-video.h"
#include "../base/gstnnbase.h"
#include "../base/wall-clock.h"
#include "../elements.h"
#include "../zones/events.h"
#include "engine/path.h"
#include "jsonlines.h"
#include "outlet.h"
#include "tensor-files.h"

G_DECLARE_FINAL_TYPE(GstNnLog, gst_nn_log, GST, NN_LOG, GstNnBase)

/* What may pile up for a stalled reader while the pipeline tries to pause. */
#define MOST_BYTES_UNREAD (64 << 20)

typedef enum Only {
    ONLY_ALL,
    ONLY_OBJECTS,
    ONLY_EVENTS
} Only;

struct _GstNnLog {
    GstNnBase parent;

    /* Under the object lock. */
    char *tensor_dir, *location, *source_id;
    NnExisting existing;
    Only only;
    bool wall_clock;

    /* These outlast a run, so that the next one can go on from it. */
    NnOutlet *outlet;
    char *folder;
    bool owns_folder;
    guint64 frame;

    /* From start to stop. */
    int folder_lock;
    bool claimed, failed;
    GstClockTime last_pts;
    GDateTime *last_time; /* with wall-clock */
    int width, height;
};

G_DEFINE_FINAL_TYPE(GstNnLog, gst_nn_log, GST_TYPE_NN_BASE)
GST_ELEMENT_REGISTER_DEFINE(nnlog, "nnlog", GST_RANK_NONE, gst_nn_log_get_type())

enum {
    PROP_TENSOR_DIR = 1,
    PROP_LOCATION,
    PROP_EXISTING,
    PROP_SOURCE_ID,
    PROP_WALL_CLOCK,
    PROP_ONLY,
};

static char **text_of(GstNnLog *self, guint id)
{
    return id == PROP_LOCATION    ? &self->location
           : id == PROP_SOURCE_ID ? &self->source_id
                                  : &self->tensor_dir;
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstNnLog *self = GST_NN_LOG(object);
    GST_OBJECT_LOCK(self);
    if (id == PROP_EXISTING) {
        self->existing = g_value_get_enum(value);
    } else if (id == PROP_ONLY) {
        self->only = g_value_get_enum(value);
    } else if (id == PROP_WALL_CLOCK) {
        self->wall_clock = g_value_get_boolean(value);
    } else {
        char **field = text_of(self, id);
        g_free(*field);
        *field = g_value_dup_string(value);
    }
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstNnLog *self = GST_NN_LOG(object);
    GST_OBJECT_LOCK(self);
    if (id == PROP_EXISTING)
        g_value_set_enum(value, (int) self->existing);
    else if (id == PROP_ONLY)
        g_value_set_enum(value, (int) self->only);
    else if (id == PROP_WALL_CLOCK)
        g_value_set_boolean(value, self->wall_clock);
    else
        g_value_set_string(value, *text_of(self, id));
    GST_OBJECT_UNLOCK(self);
}

static NnExisting get_existing(GstNnLog *self)
{
    GST_OBJECT_LOCK(self);
    const NnExisting existing = self->existing;
    GST_OBJECT_UNLOCK(self);
    return existing;
}

static GstFlowReturn fail(GstNnLog *self, const GError *error)
{
    self->failed = true;
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC))
        GST_ELEMENT_ERROR(self, RESOURCE, NO_SPACE_LEFT, ("%s", error->message), (NULL));
    else
        GST_ELEMENT_ERROR(self, RESOURCE, WRITE, ("%s", error->message), (NULL));
    return GST_FLOW_ERROR;
}

/* Frames are counted on while either place stays, so that none of its numbers comes twice. */
static void choose_places(GstNnLog *self)
{
    g_autofree char *folder = NULL, *location = NULL;
    g_object_get(self, "tensor-dir", &folder, "location", &location, NULL);
    if (self->outlet && g_strcmp0(location, nn_outlet_location(self->outlet)))
        g_clear_pointer(&self->outlet, nn_outlet_free);
    if (g_strcmp0(folder, self->folder))
        self->owns_folder = false;
    if (!self->outlet && !self->owns_folder)
        self->frame = 0;

    if (location && !self->outlet)
        self->outlet = nn_outlet_new(location);
    g_free(self->folder);
    self->folder = g_steal_pointer(&folder);
}

static gboolean start(GstBaseTransform *transform)
{
    GstNnLog *self = GST_NN_LOG(transform);
    choose_places(self);
    self->claimed = self->failed = false;
    self->last_pts = GST_CLOCK_TIME_NONE;

    g_autoptr(GError) error = NULL;
    const char *location = self->outlet ? nn_outlet_location(self->outlet) : NULL;
    if (!nn_path_check("location", location, &error) ||
        !nn_path_check("tensor-dir", self->folder, &error))
        GST_ELEMENT_ERROR(self, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
    else if (self->folder && !nn_tensor_folder_make(self->folder, &error))
        GST_ELEMENT_ERROR(self, RESOURCE, OPEN_WRITE, ("%s", error->message), (NULL));
    else if (self->outlet && !nn_outlet_start(self->outlet, get_existing(self), &error))
        fail(self, error);
    return !error;
}

static gboolean stop(GstBaseTransform *transform)
{
    GstNnLog *self = GST_NN_LOG(transform);
    if (self->folder_lock >= 0)
        close(g_steal_fd(&self->folder_lock));

    g_autoptr(GError) error = NULL;
    if (self->outlet && !nn_outlet_stop(self->outlet, &error) && !self->failed)
        fail(self, error);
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

/* Only a frame shows that the start has worked, so earlier files wait for the first. */
static bool claim(GstNnLog *self, GError **error)
{
    const NnExisting existing = get_existing(self);
    if (self->folder && self->folder_lock < 0) {
        self->folder_lock = nn_tensor_folder_claim(
            self->folder, self->owns_folder ? NN_EXISTING_APPEND : existing, &self->frame, error);
        if (self->folder_lock < 0)
            return false;
        self->owns_folder = true;
    }
    self->claimed = !self->outlet || nn_outlet_claim(self->outlet, existing, error);
    return self->claimed;
}

/* The lowest state of the element and its bins, or VOID_PENDING while one of them changes. A sink
 * may then be waiting to preroll; after a flush, only the bins know of that. */
static GstState settled_state(GstElement *element)
{
    GST_OBJECT_LOCK(element);
    const bool changing = GST_STATE_PENDING(element) != GST_STATE_VOID_PENDING;
    const GstState own = changing ? GST_STATE_VOID_PENDING : GST_STATE(element);
    GST_OBJECT_UNLOCK(element);
    g_autoptr(GstObject) parent = gst_element_get_parent(element);
    const GstState above = parent ? settled_state(GST_ELEMENT(parent)) : own;
    return MIN(own, above);
}

/* Stopping and flushing both reach the source pad before they wait for this thread. */
static bool is_flushing(GstNnLog *self)
{
    GstPad *pad = GST_BASE_TRANSFORM_SRC_PAD(self);
    GST_OBJECT_LOCK(pad);
    const bool flushing = GST_PAD_IS_FLUSHING(pad);
    GST_OBJECT_UNLOCK(pad);
    return flushing;
}

/* A slow reader slows the pipeline. But a frame that is needed to pause goes ahead of its line. */
static GstFlowReturn await_line(GstNnLog *self)
{
    g_autoptr(GError) error = NULL;
    gint64 unread;
    while ((unread = nn_outlet_wait(self->outlet, &error)) > 0) {
        if (is_flushing(self))
            return GST_FLOW_FLUSHING;
        if (unread < MOST_BYTES_UNREAD && settled_state(GST_ELEMENT(self)) != GST_STATE_PLAYING)
            break;
    }
    return error ? fail(self, error) : GST_FLOW_OK;
}

/* The end never goes ahead of a line, since programs exit on it. A gap lets sinks preroll instead.
 */
static GstFlowReturn await_all_lines(GstNnLog *self)
{
    g_autoptr(GError) error = NULL;
    while (nn_outlet_wait(self->outlet, &error) > 0) {
        if (is_flushing(self))
            return GST_FLOW_FLUSHING;
        if (settled_state(GST_ELEMENT(self)) == GST_STATE_VOID_PENDING &&
            GST_CLOCK_TIME_IS_VALID(self->last_pts))
            gst_pad_push_event(GST_BASE_TRANSFORM_SRC_PAD(self),
                               gst_event_new_gap(self->last_pts, GST_CLOCK_TIME_NONE));
    }
    return error ? fail(self, error) : GST_FLOW_OK;
}

/* No event is ever left out. */
static bool is_wanted(Only only, const GstNnResultsMeta *results)
{
    return only == ONLY_ALL ||
           (results && (results->events->len || (only == ONLY_OBJECTS && results->objects->len)));
}

/* A closing has the number and the time of the frame before it. */
static bool write_line(GstNnLog *self, GstBuffer *buffer, bool closing, GError **error)
{
    GST_OBJECT_LOCK(self);
    g_autofree char *source = g_strdup(self->source_id);
    const Only only = self->only;
    const bool wall_clock = self->wall_clock;
    GST_OBJECT_UNLOCK(self);
    if (!closing) {
        g_clear_pointer(&self->last_time, g_date_time_unref);
        self->last_time = wall_clock ? nn_wall_clock_of(buffer) : NULL;
    }

    const NnLoggedFrame frame = {
        .number = self->frame - 1,
        .pts = GST_BUFFER_PTS(buffer),
        .width = self->width,
        .height = self->height,
        .results = gst_buffer_get_nn_results_meta(buffer),
        .completeness = closing ? GST_NN_COMPLETENESS_NONE : gst_buffer_get_nn_completeness(buffer),
        .source = source,
        .time = self->last_time,
        .closing = closing,
    };
    return !is_wanted(only, frame.results) ||
           nn_outlet_write(self->outlet, nn_json_line(&frame), error);
}

static GstFlowReturn transform_ip(GstBaseTransform *transform, GstBuffer *buffer)
{
    GstNnLog *self = GST_NN_LOG(transform);
    g_autoptr(GError) error = NULL;
    if (!self->claimed && !claim(self, &error))
        return fail(self, error);

    const guint64 number = self->frame++;
    self->last_pts = GST_BUFFER_PTS(buffer);
    if (self->folder && !nn_write_tensor_files(self->folder, number, buffer, &error))
        return fail(self, error);
    if (!self->outlet)
        return GST_FLOW_OK;
    return write_line(self, buffer, false, &error) ? await_line(self) : fail(self, error);
}

/* A source also ends its stream after an error, so without frames an earlier log must stay. */
static GstFlowReturn finish(GstNnLog *self)
{
    g_autoptr(GError) error = NULL;
    if (!self->outlet || self->failed)
        return GST_FLOW_OK;
    if (self->claimed)
        return await_all_lines(self);
    return nn_outlet_touch(self->outlet, &error) ? GST_FLOW_OK : fail(self, error);
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event)
{
    GstNnLog *self = GST_NN_LOG(transform);
    GstBuffer *closing = nn_closing_buffer(event);
    g_autoptr(GError) error = NULL;
    if (closing && self->outlet && self->claimed && !self->failed &&
        !write_line(self, closing, true, &error))
        fail(self, error);
    if (GST_EVENT_TYPE(event) == GST_EVENT_EOS && finish(self) == GST_FLOW_FLUSHING) {
        gst_event_unref(event);
        return FALSE;
    }
    return GST_BASE_TRANSFORM_CLASS(gst_nn_log_parent_class)->sink_event(transform, event);
}

static void finalize(GObject *object)
{
    GstNnLog *self = GST_NN_LOG(object);
    g_free(self->tensor_dir);
    g_free(self->location);
    g_free(self->source_id);
    g_clear_pointer(&self->last_time, g_date_time_unref);
    g_free(self->folder);
    g_clear_pointer(&self->outlet, nn_outlet_free);
    G_OBJECT_CLASS(gst_nn_log_parent_class)->finalize(object);
}

static void gst_nn_log_init(GstNnLog *self)
{
    self->folder_lock = -1;
    gst_base_transform_set_passthrough(GST_BASE_TRANSFORM(self), TRUE);
}

static void install_properties(GObjectClass *object_class)
{
    static const GEnumValue choices[] = {
        {NN_EXISTING_KEEP, "Move them aside, under a name with their time", "keep"},
        {NN_EXISTING_APPEND, "Go on after them", "append"},
        {NN_EXISTING_REPLACE, "Erase them", "replace"},
        {0},
    };
    const GType existing_type = g_enum_register_static("GstNnLogExisting", choices);
    gst_type_mark_as_plugin_api(existing_type, 0);

    static const GEnumValue selections[] = {
        {ONLY_ALL, "Every frame", "all"},
        {ONLY_OBJECTS, "Frames with objects or events", "objects"},
        {ONLY_EVENTS, "Frames with events", "events"},
        {0},
    };
    const GType only_type = g_enum_register_static("GstNnLogOnly", selections);
    gst_type_mark_as_plugin_api(only_type, 0);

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
    g_object_class_install_property(
        object_class, PROP_EXISTING,
        g_param_spec_enum("existing", "Existing files",
                          "What becomes of an earlier run's log and tensors, at the first frame",
                          existing_type, NN_EXISTING_KEEP, flags));

    const GParamFlags live = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;
    g_object_class_install_property(object_class, PROP_SOURCE_ID,
                                    g_param_spec_string("source-id", "Source id",
                                                        "Write this in each line, as source", NULL,
                                                        live));
    g_object_class_install_property(
        object_class, PROP_WALL_CLOCK,
        g_param_spec_boolean(
            "wall-clock", "Wall clock",
            "Write the time of day in each line: the camera's, if the frame has it", FALSE, live));
    g_object_class_install_property(
        object_class, PROP_ONLY,
        g_param_spec_enum("only", "Only", "The frames that get a line", only_type, ONLY_ALL, live));
}

static void gst_nn_log_class_init(GstNnLogClass *klass)
{
    GObjectClass *object_class = G_OBJECT_CLASS(klass);
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    install_properties(object_class);

    GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
    gst_nn_add_any_video_pads(element_class);
    gst_element_class_set_static_metadata(
        element_class, "Neural network log", "Filter/Debug/Video",
        "Writes the results and tensors that are attached to frames", "The gst-nnfilter project");

    GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS(klass);
    transform_class->start = start;
    transform_class->stop = stop;
    transform_class->set_caps = set_caps;
    transform_class->sink_event = sink_event;
    transform_class->transform_ip = transform_ip;
}
