/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "object-class.h"

#include <gst/video/video.h>
#include <string.h>

#include "../base/queries.h"
#include "engine/error.h"
#include "engine/list.h"

#define LABELS_LISTED 100

typedef struct Name {
    char *typed, *folded;
    int number;      /* or -1 */
    float threshold; /* or -1 */
    bool has_colon;  /* where a threshold may stand, but does not */

    GPtrArray *witness; /* the classes of a model that has it */
    bool excused;       /* it may belong to something that not every frame shows */
} Name;

struct NnObjectClass {
    guint count;
    Name names[];
};

static char *fold(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *folded = g_utf8_casefold(valid, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_DEFAULT);
}

/* Cuts it off the name. What is no threshold stays, since labels may have colons. So does the start
 * of "person:0,4", which would else pass every person, and class 4. */
static float take_threshold(char *name, const char *next)
{
    char *colon = strrchr(name, ':'), *end = NULL;
    const double threshold = colon ? g_ascii_strtod(colon + 1, &end) : -1;
    if (!colon || end == colon + 1 || *end || !(threshold >= 0 && threshold < 1))
        return -1;
    if (!strchr(colon, '.') && next && *next && !next[strspn(next, G_CSET_DIGITS)])
        return -1;
    *colon = '\0';
    g_strchomp(name);
    return (float) threshold;
}

static NnObjectClass *parse(const char *text, bool with_thresholds)
{
    g_auto(GStrv) items = nn_list_split(text);
    const guint count = g_strv_length(items);
    if (!count)
        return NULL;
    NnObjectClass *self = g_malloc(sizeof *self + count * sizeof(Name));
    self->count = count;
    for (guint i = 0; i < count; i++) {
        const float threshold = with_thresholds ? take_threshold(items[i], items[i + 1]) : -1;
        guint64 number;
        const bool is_number = g_ascii_string_to_unsigned(items[i], 10, 0, G_MAXINT, &number, NULL);
        self->names[i] =
            (Name){g_utf8_make_valid(items[i], -1), fold(items[i]), is_number ? (int) number : -1,
                   threshold, with_thresholds && threshold < 0 && strchr(items[i], ':')};
    }
    return self;
}

NnObjectClass *nn_object_class_new(const char *text)
{
    return parse(text, false);
}

NnObjectClass *nn_object_class_new_with_thresholds(const char *text)
{
    return parse(text, true);
}

void nn_object_class_free(NnObjectClass *self)
{
    for (guint i = 0; self && i < self->count; i++) {
        g_free(self->names[i].typed);
        g_free(self->names[i].folded);
        g_clear_pointer(&self->names[i].witness, g_ptr_array_unref);
    }
    g_free(self);
}

static const Name *find(const Name *names, guint count, const char *label, int class_id)
{
    g_autofree char *folded = label ? fold(label) : NULL;
    for (guint i = 0; i < count; i++) {
        if ((class_id >= 0 && names[i].number == class_id) || !g_strcmp0(names[i].folded, folded))
            return &names[i];
    }
    return NULL;
}

float nn_object_class_threshold(const NnObjectClass *self, const char *label, int class_id)
{
    const Name *name = find(self->names, self->count, label, class_id);
    return name ? name->threshold : G_MAXFLOAT;
}

float nn_object_class_least_threshold(const NnObjectClass *self)
{
    float least = G_MAXFLOAT;
    for (guint i = 0; i < self->count; i++)
        least = self->names[i].threshold < 0 ? least : MIN(least, self->names[i].threshold);
    return least;
}

bool nn_object_class_has(const NnObjectClass *self, const char *label, int class_id)
{
    return !self || find(self->names, self->count, label, class_id);
}

/* Where the classes are not known, any number may be one. */
static bool is_among(const Name *name, const GPtrArray *classes)
{
    for (guint i = 0; i < classes->len; i++) {
        if (find(name, 1, classes->pdata[i], (int) i))
            return true;
    }
    return !classes->len && name->number >= 0;
}

bool nn_object_class_meets(const NnObjectClass *self, const GPtrArray *classes)
{
    for (guint i = 0; self && i < self->count; i++) {
        if (is_among(&self->names[i], classes))
            return true;
    }
    return !self || !classes->len;
}

/* The classes of each model on the frame. Empty while one has yet to be decoded. */
static GPtrArray *gather_classes(GstBuffer *frame)
{
    GPtrArray *models = g_ptr_array_new();
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(frame, &state));) {
        if (!meta->decoded) {
            g_ptr_array_set_size(models, 0);
            break;
        }
        if (meta->classes && !g_ptr_array_find(models, meta->classes, NULL))
            g_ptr_array_add(models, meta->classes);
    }
    return models;
}

static bool find_witness(Name *name, GPtrArray *models)
{
    if (g_ptr_array_find(models, name->witness, NULL))
        return true;
    g_clear_pointer(&name->witness, g_ptr_array_unref);
    for (guint i = 0; !name->witness && i < models->len; i++) {
        if (is_among(name, models->pdata[i]))
            name->witness = g_ptr_array_ref(models->pdata[i]);
    }
    return name->witness;
}

/* Another element's regions tell of its labels only as they occur. */
static bool is_on_a_region(const Name *name, GstBuffer *frame)
{
    gpointer state = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta_filtered(
                             frame, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));) {
        if (find(name, 1, g_quark_to_string(((GstVideoRegionOfInterestMeta *) meta)->roi_type), -1))
            return true;
    }
    return false;
}

static bool is_of_a_stage(const Name *name, GstPad *sink)
{
    g_autofree char *text = nn_ask_for_stage_labels(sink);
    g_auto(GStrv) labels = g_strsplit(text ? text : "", "\n", -1);
    for (char **label = labels; *label; label++) {
        if (find(name, 1, *label, -1))
            return true;
    }
    return text && name->number >= 0;
}

/* An alpha mask has no classes, and counts whichever are named. */
static bool has_only_alpha(GstBuffer *frame, const GPtrArray *models)
{
    const GstNnResultsMeta *results = gst_buffer_get_nn_results_meta(frame);
    guint count = 0;
    for (guint i = 0; results && i < results->details->masks->len; i++)
        count += ((GstNnMask *) results->details->masks->pdata[i])->kind == GST_NN_MASK_ALPHA;
    return count >= models->len;
}

static bool refuse(const Name *name, const GPtrArray *models, GError **error)
{
    if (name->has_colon)
        return nn_fail(error, NN_ERROR_INPUT,
                       "there is no class \"%s\"; a threshold is under 1, and has a decimal point, "
                       "as in person:0.4",
                       name->typed);
    g_autoptr(GString) list = g_string_new(NULL);
    guint labels = 0, classes = 0;
    for (guint m = 0; m < models->len; m++) {
        const GPtrArray *own = models->pdata[m];
        classes = MAX(classes, own->len);
        for (guint i = 0; i < own->len; i++) {
            const char *label = own->pdata[i];
            if (*label && labels++ < LABELS_LISTED)
                g_string_append_printf(list, "%s%s", list->len ? ", " : "", label);
        }
    }
    if (labels > LABELS_LISTED)
        g_string_append_printf(list, " and %u more", labels - LABELS_LISTED);
    if (labels)
        return nn_fail(error, NN_ERROR_INPUT, "there is no class \"%s\"; the labels are: %s",
                       name->typed, list->str);
    if (classes)
        g_string_printf(list, " from 0 to %u", classes - 1);
    return nn_fail(
        error, NN_ERROR_INPUT,
        "there is no class \"%s\", and the model has no labels; give class numbers%s, or "
        "set nndecode's labels-file",
        name->typed, list->str);
}

bool nn_object_class_check_among(NnObjectClass *self, GPtrArray *lists, GError **error)
{
    for (guint i = 0; self && lists->len && i < self->count; i++) {
        if (!find_witness(&self->names[i], lists))
            return refuse(&self->names[i], lists, error);
    }
    return true;
}

bool nn_object_class_check(NnObjectClass *self, GstPad *sink, GstBuffer *frame, GError **error)
{
    g_autoptr(GPtrArray) models = self ? gather_classes(frame) : NULL;
    for (guint i = 0; self && models->len && i < self->count; i++) {
        Name *name = &self->names[i];
        if (name->excused || find_witness(name, models) || has_only_alpha(frame, models))
            continue;
        name->excused = is_on_a_region(name, frame) || is_of_a_stage(name, sink);
        if (!name->excused)
            return refuse(name, models, error);
    }
    return true;
}
