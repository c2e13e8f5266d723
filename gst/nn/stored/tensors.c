/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The tensor meta as bytes. */
#include <gst/nn/gstnntensormeta.h>
#include <math.h>

#include "stored.h"

/* The description's name and string fields; a tensor's name, type, shape and elements. */
#define MODEL "(ssa{ss})"
#define TENSORS "a(suaxay)"
#define MAPPING "(iidddddddd)"
#define META "(" MODEL TENSORS "tutiii" MAPPING "b)"

/* `transposed`, `stretch`, `classes`, `view`, and `warp` or nothing. */
#define EXTRAS "(b(dd)masuad)"

#define FURTHEST 1e9
#define MOST_NEW_NAMES 256

/* Converts elements between the host's byte order and the stored one. */
static GBytes *little_endian(gconstpointer data, gsize size, const gint64 *dims, gsize n_dims)
{
    guint8 *copy = g_memdup2(data, size);
    gsize each = G_BYTE_ORDER == G_LITTLE_ENDIAN ? 0 : size;
    for (gsize i = 0; i < n_dims; i++)
        each = dims[i] > 0 ? each / dims[i] : 0;
    for (gsize i = 0; each && i < size / each * each; i++)
        copy[i] = ((const guint8 *) data)[i / each * each + each - 1 - i % each];
    return g_bytes_new_take(copy, size);
}

static GVariant *store_model(const GstNnModelInfo *model)
{
    const GstStructure *description = gst_nn_model_info_get_description(model);
    GVariantBuilder fields = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a{ss}"));
    for (gint i = 0; i < gst_structure_n_fields(description); i++) {
        const gchar *key = gst_structure_nth_field_name(description, i);
        const gchar *value = gst_structure_get_string(description, key);
        if (value)
            g_variant_builder_add(&fields, "{ss}", key, value);
    }
    g_autofree gchar *name = g_utf8_make_valid(gst_nn_model_info_get_name(model), -1);
    return g_variant_new("(ss*)", name, gst_structure_get_name(description),
                         g_variant_builder_end(&fields));
}

static GVariant *store_tensors(const GPtrArray *tensors)
{
    g_auto(GVariantBuilder) list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE(TENSORS));
    for (guint i = 0; i < tensors->len; i++) {
        GstNnTensor *tensor = tensors->pdata[i];
        gconstpointer data = gst_nn_tensor_get_data(tensor, NULL);
        if (!data)
            return NULL;
        guint n_dims;
        const gint64 *dims = gst_nn_tensor_get_dims(tensor, &n_dims);
        g_autoptr(GBytes) bytes = little_endian(data, gst_nn_tensor_get_size(tensor), dims, n_dims);
        g_autofree gchar *name = g_utf8_make_valid(gst_nn_tensor_get_name(tensor), -1);
        g_variant_builder_add(
            &list, "(su**)", name, gst_nn_tensor_get_element_type(tensor),
            g_variant_new_fixed_array(G_VARIANT_TYPE_INT64, dims, n_dims, sizeof *dims),
            g_variant_new_from_bytes(G_VARIANT_TYPE("ay"), bytes, TRUE));
    }
    return g_variant_builder_end(&list);
}

static GVariant *store_extras(const GstNnTensorMeta *meta)
{
    const GPtrArray *classes = meta->classes;
    return g_variant_new(
        "(b(dd)m@asu*)", meta->transposed, meta->stretch.x, meta->stretch.y,
        classes ? g_variant_new_strv((const gchar *const *) classes->pdata, classes->len) : NULL,
        meta->view,
        g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, meta->warp,
                                  meta->warped ? G_N_ELEMENTS(meta->warp) : 0, sizeof(gdouble)));
}

/**
 * gst_nn_tensor_meta_serialize:
 * @meta: a tensor meta
 *
 * Waits for the tensors, and writes the meta in a versioned form that any machine can read. From
 * GStreamer 1.24, `gst_meta_serialize()` uses it too.
 *
 * Returns: (transfer full) (nullable): the bytes, or %NULL if the device lost the data
 */
GBytes *gst_nn_tensor_meta_serialize(const GstNnTensorMeta *meta)
{
    GVariant *tensors = store_tensors(meta->tensors);
    if (!tensors)
        return NULL;
    const GstNnMapping *m = &meta->mapping;
    return gst_nn_store(g_variant_new("(**tutiii" MAPPING "b)", store_model(meta->model), tensors,
                                      meta->sequence, meta->freshness, meta->source_pts,
                                      meta->parent_id, meta->frame_width, meta->frame_height,
                                      m->input_width, m->input_height, m->scale_x, m->scale_y,
                                      m->offset_x, m->offset_y, m->region_x, m->region_y,
                                      m->region_width, m->region_height, meta->decoded),
                        store_extras(meta));
}

static gboolean is_name(const gchar *text)
{
    return g_ascii_isalpha(*text) && strlen(text) < 64 &&
           !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_")];
}

/* A structure's names become quarks, which are never freed, so a process takes only so many. */
static gboolean admit_name(const gchar *text)
{
    static gint new_names;
    if (!is_name(text))
        return FALSE;
    return g_quark_try_string(text) ||
           (g_atomic_int_get(&new_names) < MOST_NEW_NAMES &&
            g_atomic_int_add(&new_names, 1) < MOST_NEW_NAMES && g_quark_from_string(text));
}

static GstNnModelInfo *restore_model(GVariant *variant)
{
    g_autoptr(GVariant) fields = NULL;
    const gchar *name, *kind;
    g_variant_get(variant, "(&s&s*)", &name, &kind, &fields);
    if (!admit_name(kind) || g_variant_n_children(fields) > 64)
        return NULL;

    g_autoptr(GstStructure) description = gst_structure_new_empty(kind);
    for (gsize i = 0; i < g_variant_n_children(fields); i++) {
        const gchar *key, *value;
        g_variant_get_child(fields, i, "{&s&s}", &key, &value);
        if (!admit_name(key))
            return NULL;
        gst_structure_set(description, key, G_TYPE_STRING, value, NULL);
    }
    return gst_nn_model_info_new(name, g_steal_pointer(&description));
}

static GPtrArray *restore_tensors(GVariant *list)
{
    g_autoptr(GPtrArray) tensors =
        g_ptr_array_new_with_free_func((GDestroyNotify) gst_nn_tensor_unref);
    for (gsize i = 0; i < g_variant_n_children(list); i++) {
        g_autoptr(GVariant) shape = NULL, elements = NULL;
        const gchar *name;
        guint type;
        g_variant_get_child(list, i, "(&su**)", &name, &type, &shape, &elements);
        gsize n_dims;
        const gint64 *dims = g_variant_get_fixed_array(shape, &n_dims, sizeof *dims);
        g_autoptr(GBytes) bytes =
            little_endian(g_variant_get_data(elements), g_variant_get_size(elements), dims, n_dims);
        GstNnTensor *tensor = gst_nn_tensor_new(name, type, dims, n_dims, bytes);
        if (!tensor)
            return NULL;
        g_ptr_array_add(tensors, tensor);
    }
    return g_steal_pointer(&tensors);
}

static gboolean restore_warp(GVariant *variant, GstNnTensorMeta *meta)
{
    gsize count;
    const gdouble *values = g_variant_get_fixed_array(variant, &count, sizeof *values);
    meta->warped = count == G_N_ELEMENTS(meta->warp);
    gdouble reach = 0;
    for (gsize i = 0; meta->warped && i < count; i++) {
        meta->warp[i] = values[i];
        reach += fabs(values[i]);
    }
    return (meta->warped || !count) && reach < FURTHEST;
}

static gboolean restore_extras(GVariant *variant, GstNnTensorMeta *meta)
{
    g_autoptr(GVariant) stretch = NULL, classes = NULL, warp = NULL;
    g_variant_get(variant, "(b*m@asu*)", &meta->transposed, &stretch, &classes, &meta->view, &warp);
    meta->classes = classes ? g_ptr_array_new_with_free_func(g_free) : NULL;
    for (gsize i = 0; classes && i < g_variant_n_children(classes); i++) {
        gchar *label;
        g_variant_get_child(classes, i, "s", &label);
        g_ptr_array_add(meta->classes, label);
    }
    return gst_nn_restore_stretch(stretch, &meta->stretch) && restore_warp(warp, meta);
}

static gboolean makes_sense(const GstNnTensorMeta *meta)
{
    const GstNnMapping *m = &meta->mapping;
    const gdouble reach = fabs(m->scale_x) + fabs(m->scale_y) + fabs(m->offset_x) +
                          fabs(m->offset_y) + fabs(m->region_x) + fabs(m->region_y) +
                          fabs(m->region_width) + fabs(m->region_height);
    return reach < FURTHEST && (guint) meta->freshness <= GST_NN_FRESHNESS_PENDING &&
           meta->frame_width >= 0 && meta->frame_height >= 0 &&
           MAX(meta->frame_width, meta->frame_height) < FURTHEST;
}

/**
 * gst_nn_tensor_meta_deserialize:
 * @buffer: a writable buffer
 * @bytes: from gst_nn_tensor_meta_serialize(); they need not be trusted
 *
 * Returns: (transfer none) (nullable): the attached meta, or %NULL if @bytes are damaged, of a
 *   newer version, or past the process's limit on new field names
 */
GstNnTensorMeta *gst_nn_tensor_meta_deserialize(GstBuffer *buffer, GBytes *bytes)
{
    g_autoptr(GVariant) extras = NULL;
    g_autoptr(GVariant) variant = gst_nn_restore(bytes, META, EXTRAS, &extras);
    if (!variant)
        return NULL;

    GstNnTensorMeta meta = {0};
    GstNnMapping *m = &meta.mapping;
    g_autoptr(GVariant) stored_model = NULL, stored_tensors = NULL;
    g_variant_get(variant, "(**tutiii" MAPPING "b)", &stored_model, &stored_tensors, &meta.sequence,
                  &meta.freshness, &meta.source_pts, &meta.parent_id, &meta.frame_width,
                  &meta.frame_height, &m->input_width, &m->input_height, &m->scale_x, &m->scale_y,
                  &m->offset_x, &m->offset_y, &m->region_x, &m->region_y, &m->region_width,
                  &m->region_height, &meta.decoded);

    g_autoptr(GstNnModelInfo) model = meta.model = restore_model(stored_model);
    g_autoptr(GPtrArray) tensors = meta.tensors = restore_tensors(stored_tensors);
    const gboolean whole = !extras || restore_extras(extras, &meta);
    g_autoptr(GPtrArray) classes = meta.classes;
    return model && tensors && whole && makes_sense(&meta)
               ? gst_buffer_add_nn_tensor_meta_copy(buffer, &meta)
               : NULL;
}
