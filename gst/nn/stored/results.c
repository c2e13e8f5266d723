/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The results meta as bytes. */
#include <gst/nn/gstnnresultsmeta.h>
#include <math.h>

#include "events.h"
#include "stored.h"

#define BOX "(dddd)"
#define CLASSES "a(msid)"
#define MASKS "a(b" BOX "iiay" CLASSES ")"
#define DETAILS "(" CLASSES MASKS "msad)"
#define OBJECTS "a(iimsid" BOX "tta(dddd)a(qq)" DETAILS ")"
#define RESULTS "(iitt" OBJECTS DETAILS ")"

/* `text_score`, and for each mask whether it is of depth. */
#define DETAIL_EXTRAS "(dab)"
/* `first_pts`, `partial` and `corners`. */
#define OBJECT_EXTRAS "(tbad" DETAIL_EXTRAS ")"
/* These start with `partial` and `stretch`. */
#define EXTRAS "(b(dd)a" OBJECT_EXTRAS DETAIL_EXTRAS STORED_EVENTS_AND_ZONES ")"

static GVariant *store_box(const GstNnBox *box)
{
    return g_variant_new(BOX, box->x, box->y, box->width, box->height);
}

static GVariant *store_classes(const GPtrArray *classes)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(CLASSES));
    for (guint i = 0; i < classes->len; i++) {
        const GstNnClass *entry = classes->pdata[i];
        g_variant_builder_add(&list, "(msid)", entry->label, entry->class_id, entry->score);
    }
    return g_variant_builder_end(&list);
}

static GVariant *store_floats(const GArray *floats)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("ad"));
    for (guint i = 0; floats && i < floats->len; i++)
        g_variant_builder_add(&list, "d", g_array_index(floats, gfloat, i));
    return g_variant_builder_end(&list);
}

static GVariant *store_details(const GstNnDetails *details)
{
    GVariantBuilder masks = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(MASKS));
    for (guint i = 0; i < details->masks->len; i++) {
        const GstNnMask *mask = details->masks->pdata[i];
        g_variant_builder_add(&masks, "(b*ii**)", mask->kind == GST_NN_MASK_CLASSES,
                              store_box(&mask->box), mask->width, mask->height,
                              g_variant_new_from_bytes(G_VARIANT_TYPE("ay"), mask->data, TRUE),
                              store_classes(mask->classes));
    }
    return g_variant_new("(**ms*)", store_classes(details->classes), g_variant_builder_end(&masks),
                         details->text, store_floats(details->embedding));
}

static GVariant *store_object(const GstNnObject *object)
{
    GVariantBuilder points = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(dddd)"));
    for (guint i = 0; i < object->keypoints->len; i++) {
        const GstNnKeypoint *point = &g_array_index(object->keypoints, GstNnKeypoint, i);
        g_variant_builder_add(&points, "(dddd)", point->x, point->y, point->z, point->score);
    }
    GVariant *skeleton = g_variant_new_fixed_array(G_VARIANT_TYPE("(qq)"), object->skeleton->data,
                                                   object->skeleton->len / 2, 2 * sizeof(guint16));
    return g_variant_new("(iimsid*tt***)", object->id, object->parent_id, object->label,
                         object->class_id, object->score, store_box(&object->box), object->track_id,
                         object->source_pts, g_variant_builder_end(&points), skeleton,
                         store_details(object->details));
}

static GVariant *store_detail_extras(const GstNnDetails *details)
{
    GVariantBuilder depths = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("ab"));
    for (guint i = 0; i < details->masks->len; i++)
        g_variant_builder_add(&depths, "b",
                              ((GstNnMask *) details->masks->pdata[i])->kind == GST_NN_MASK_DEPTH);
    return g_variant_new(DETAIL_EXTRAS, details->text_score, &depths);
}

static GVariant *store_extras(const GstNnResultsMeta *self)
{
    GVariantBuilder objects = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" OBJECT_EXTRAS));
    for (guint i = 0; i < self->objects->len; i++) {
        const GstNnObject *object = self->objects->pdata[i];
        g_variant_builder_add(&objects, "(tb**)", object->first_pts, object->partial,
                              store_floats(object->corners), store_detail_extras(object->details));
    }
    return g_variant_new("(b(dd)***)", self->partial, self->stretch.x, self->stretch.y,
                         g_variant_builder_end(&objects), store_detail_extras(self->details),
                         gst_nn_store_events(self));
}

/**
 * gst_nn_results_meta_serialize:
 * @self: results
 *
 * Writes the results in a versioned form that any machine can read. From GStreamer 1.24,
 * `gst_meta_serialize()` uses it too.
 *
 * Returns: (transfer full): the bytes
 */
GBytes *gst_nn_results_meta_serialize(const GstNnResultsMeta *self)
{
    GVariantBuilder objects = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(OBJECTS));
    for (guint i = 0; i < self->objects->len; i++)
        g_variant_builder_add_value(&objects, store_object(self->objects->pdata[i]));
    return gst_nn_store(g_variant_new("(iitt**)", self->width, self->height, self->source_pts,
                                      self->detections, g_variant_builder_end(&objects),
                                      store_details(self->details)),
                        store_extras(self));
}

static gboolean restore_four(GVariant *variant, gfloat *a, gfloat *b, gfloat *c, gfloat *d)
{
    gdouble v[4];
    g_variant_get(variant, "(dddd)", &v[0], &v[1], &v[2], &v[3]);
    gfloat *const to[] = {a, b, c, d};
    for (int i = 0; i < 4; i++) {
        if (isnan(v[i]) || fabs(v[i]) > STORED_FURTHEST)
            return FALSE;
        *to[i] = (gfloat) v[i];
    }
    return TRUE;
}

static gboolean restore_box(GVariant *variant, GstNnBox *box)
{
    return restore_four(variant, &box->x, &box->y, &box->width, &box->height) && box->width >= 0 &&
           box->height >= 0;
}

static gboolean is_score(gdouble score)
{
    return score >= 0 && score <= 1;
}

static gboolean restore_classes(GVariant *variant, GPtrArray *classes)
{
    for (gsize i = 0; i < g_variant_n_children(variant); i++) {
        g_autofree gchar *label = NULL;
        gint id;
        gdouble score;
        g_variant_get_child(variant, i, "(msid)", &label, &id, &score);
        if (!is_score(score))
            return FALSE;
        g_ptr_array_add(classes, gst_nn_class_new(label, id, (gfloat) score));
    }
    return TRUE;
}

static gboolean restore_mask(GVariant *variant, GPtrArray *masks)
{
    g_autoptr(GVariant) place = NULL, pixels = NULL, classes = NULL;
    gboolean of_classes;
    gint width, height;
    g_variant_get(variant, "(b*ii**)", &of_classes, &place, &width, &height, &pixels, &classes);

    GstNnBox box;
    if (!restore_box(place, &box))
        return FALSE;
    g_autoptr(GBytes) data = g_variant_get_data_as_bytes(pixels);
    GstNnMask *mask = gst_nn_mask_new(of_classes ? GST_NN_MASK_CLASSES : GST_NN_MASK_ALPHA, &box,
                                      width, height, data);
    if (mask)
        g_ptr_array_add(masks, mask);
    return mask && restore_classes(classes, mask->classes);
}

/* An empty list leaves NULL. */
static gboolean restore_floats(GVariant *variant, gdouble most, GArray **floats)
{
    gsize count;
    const gdouble *values = g_variant_get_fixed_array(variant, &count, sizeof *values);
    if (count)
        *floats = g_array_new(FALSE, FALSE, sizeof(gfloat));
    for (gsize i = 0; i < count; i++) {
        if (isnan(values[i]) || fabs(values[i]) > most)
            return FALSE;
        g_array_append_vals(*floats, &(gfloat){(gfloat) values[i]}, 1);
    }
    return TRUE;
}

static gboolean restore_details(GVariant *variant, GstNnDetails *details)
{
    g_autoptr(GVariant) classes = NULL, masks = NULL, embedding = NULL;
    g_variant_get(variant, "(**ms*)", &classes, &masks, &details->text, &embedding);

    for (gsize i = 0; i < g_variant_n_children(masks); i++) {
        g_autoptr(GVariant) mask = g_variant_get_child_value(masks, i);
        if (!restore_mask(mask, details->masks))
            return FALSE;
    }
    return restore_floats(embedding, G_MAXFLOAT, &details->embedding) &&
           restore_classes(classes, details->classes);
}

static gboolean restore_keypoints(GVariant *points, GVariant *skeleton, GstNnObject *object)
{
    for (gsize i = 0; i < g_variant_n_children(points); i++) {
        g_autoptr(GVariant) stored = g_variant_get_child_value(points, i);
        GstNnKeypoint point;
        if (!restore_four(stored, &point.x, &point.y, &point.z, &point.score) ||
            !is_score(point.score))
            return FALSE;
        g_array_append_val(object->keypoints, point);
    }
    gsize count;
    const guint16 *ends = g_variant_get_fixed_array(skeleton, &count, 2 * sizeof *ends);
    for (gsize i = 0; i < 2 * count; i++) {
        if (ends[i] >= object->keypoints->len)
            return FALSE;
        g_array_append_vals(object->skeleton, &ends[i], 1);
    }
    return TRUE;
}

static gboolean restore_object(GVariant *variant, GPtrArray *objects)
{
    GstNnObject *object = gst_nn_object_new(NULL, 0, 0, &(GstNnBox){0});
    g_ptr_array_add(objects, object);

    g_autoptr(GVariant) box = NULL, points = NULL, skeleton = NULL, details = NULL;
    gdouble score;
    g_variant_get(variant, "(iimsid*tt***)", &object->id, &object->parent_id, &object->label,
                  &object->class_id, &score, &box, &object->track_id, &object->source_pts, &points,
                  &skeleton, &details);
    object->score = (gfloat) score;
    return is_score(score) && restore_box(box, &object->box) &&
           restore_keypoints(points, skeleton, object) && restore_details(details, object->details);
}

static gboolean restore_results(GVariant *variant, GstNnResultsMeta *self)
{
    g_autoptr(GVariant) objects = NULL, details = NULL;
    g_variant_get(variant, "(iitt**)", &self->width, &self->height, &self->source_pts,
                  &self->detections, &objects, &details);
    for (gsize i = 0; i < g_variant_n_children(objects); i++) {
        g_autoptr(GVariant) object = g_variant_get_child_value(objects, i);
        if (!restore_object(object, self->objects))
            return FALSE;
    }
    return self->width > 0 && self->height > 0 && restore_details(details, self->details);
}

static gboolean restore_detail_extras(GVariant *variant, GstNnDetails *details)
{
    g_autoptr(GVariant) depths = NULL;
    gdouble score;
    g_variant_get(variant, "(d*)", &score, &depths);
    if (!is_score(score) || g_variant_n_children(depths) != details->masks->len)
        return FALSE;
    details->text_score = (gfloat) score;
    for (guint i = 0; i < details->masks->len; i++) {
        gboolean is_depth;
        g_variant_get_child(depths, i, "b", &is_depth);
        if (is_depth)
            ((GstNnMask *) details->masks->pdata[i])->kind = GST_NN_MASK_DEPTH;
    }
    return TRUE;
}

static gboolean restore_extras(GVariant *variant, GstNnResultsMeta *self)
{
    g_autoptr(GVariant) stretch = NULL, objects = NULL, details = NULL, events = NULL;
    g_variant_get(variant, "(b****)", &self->partial, &stretch, &objects, &details, &events);
    if (g_variant_n_children(objects) != self->objects->len)
        return FALSE;
    for (guint i = 0; i < self->objects->len; i++) {
        GstNnObject *object = self->objects->pdata[i];
        g_autoptr(GVariant) corners = NULL, own = NULL;
        g_variant_get_child(objects, i, "(tb**)", &object->first_pts, &object->partial, &corners,
                            &own);
        if (!restore_floats(corners, STORED_FURTHEST, &object->corners) ||
            (object->corners && object->corners->len != 8) ||
            !restore_detail_extras(own, object->details))
            return FALSE;
    }
    return gst_nn_restore_stretch(stretch, &self->stretch) &&
           restore_detail_extras(details, self->details) && gst_nn_restore_events(events, self);
}

/**
 * gst_nn_results_meta_deserialize:
 * @buffer: a writable buffer
 * @bytes: from gst_nn_results_meta_serialize(); they need not be trusted
 *
 * Returns: (transfer none) (nullable): the attached meta, or %NULL if @bytes are damaged or of a
 *   newer version, or @buffer already has results
 */
GstNnResultsMeta *gst_nn_results_meta_deserialize(GstBuffer *buffer, GBytes *bytes)
{
    g_autoptr(GVariant) extras = NULL;
    g_autoptr(GVariant) variant = gst_nn_restore(bytes, RESULTS, EXTRAS, &extras);
    if (!variant || gst_buffer_get_nn_results_meta(buffer))
        return NULL;

    GstNnResultsMeta *self = gst_buffer_add_nn_results_meta(buffer, 0, 0);
    if (self && (!restore_results(variant, self) || (extras && !restore_extras(extras, self)))) {
        gst_buffer_remove_meta(buffer, &self->meta);
        return NULL;
    }
    return self;
}
