/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "tensor-caps.h"

#include "../model/gstnnelement.h"
#include "../results/upstream.h"

#define FIELD "tensors"

GstCaps *gst_nn_tensor_caps_transform(GstBaseTransform *filter, GstPadDirection direction,
                                      GstCaps *caps, GstCaps *limit)
{
    g_autoptr(GstCaps) other = gst_caps_copy(caps);
    for (guint i = 0; direction == GST_PAD_SRC && i < gst_caps_get_size(other); i++)
        gst_structure_remove_field(gst_caps_get_structure(other, i), FIELD);
    return limit ? gst_caps_intersect_full(limit, other, GST_CAPS_INTERSECT_FIRST)
                 : g_steal_pointer(&other);
}

#if GST_CHECK_VERSION(1, 28, 0)

static const gchar *output_with_id(const NnSettings *settings, const gchar *wanted)
{
    GHashTableIter entries;
    gpointer name, id;
    g_hash_table_iter_init(&entries, settings->tensor_ids);
    while (g_hash_table_iter_next(&entries, &name, &id)) {
        if (!g_strcmp0(id, wanted))
            return name;
    }
    return NULL;
}

/* Our output with the id that `wanted` has, or NULL. A size that follows the frame stays open. */
static GstCaps *describe_tensor(const NnNetwork *network, const GstStructure *wanted)
{
    const gchar *id = gst_structure_get_string(wanted, "tensor-id");
    const gchar *name = output_with_id(network->settings, id);
    if (!name)
        return NULL;

    GstStructure *tensor = gst_structure_copy(wanted);
    const NnGraph *graph = network->graph;
    const int output = graph ? nn_graph_find_output(graph, name) : -1;
    if (output >= 0 && graph->outputs[output].value != NN_NONE) {
        const NnNode *node = graph->nodes[graph->outputs[output].value];
        GValue dims = G_VALUE_INIT, dim = G_VALUE_INIT;
        g_value_init(&dims, GST_TYPE_ARRAY);
        g_value_init(&dim, G_TYPE_INT);
        for (guint i = 0; i < gst_nn_upstream_rank(id, node->shape.dims, node->shape.rank); i++) {
            g_value_set_int(&dim, (gint) node->shape.dims[i]);
            gst_value_array_append_value(&dims, &dim);
        }
        gst_structure_take_value(tensor, "dims", &dims);
        gst_structure_set(tensor, "type", G_TYPE_STRING, nn_types[node->type].name, NULL);
    }
    return gst_caps_fixate(gst_caps_new_full(tensor, NULL));
}

static gboolean describe_group(const NnNetwork *network, const GValue *wanted, GValue *group)
{
    g_value_init(group, GST_TYPE_UNIQUE_LIST);
    const guint count =
        GST_VALUE_HOLDS_UNIQUE_LIST(wanted) ? gst_value_unique_list_get_size(wanted) : 0;
    for (guint i = 0; i < count; i++) {
        const GValue *item = gst_value_unique_list_get_value(wanted, i);
        if (!GST_VALUE_HOLDS_CAPS(item) || !gst_caps_get_size(gst_value_get_caps(item)))
            return FALSE;
        GstCaps *ours =
            describe_tensor(network, gst_caps_get_structure(gst_value_get_caps(item), 0));
        if (!ours)
            return FALSE;
        GValue tensor = G_VALUE_INIT;
        g_value_take_boxed(g_value_init(&tensor, GST_TYPE_CAPS), ours);
        gst_value_unique_list_append_and_take_value(group, &tensor);
    }
    return count > 0;
}

/* Of the groups that one of downstream's choices has, adds those that we can give. */
static void offer_groups(const NnNetwork *network, const GstStructure *choice, GstStructure *video)
{
    g_autoptr(GstStructure) wanted = NULL, groups = NULL;
    if (!gst_structure_get(choice, FIELD, GST_TYPE_STRUCTURE, &wanted, NULL))
        return;
    if (!gst_structure_get(video, FIELD, GST_TYPE_STRUCTURE, &groups, NULL))
        groups = gst_structure_new_empty(gst_structure_get_name(wanted));

    for (gint i = 0; i < gst_structure_n_fields(wanted); i++) {
        const gchar *name = gst_structure_nth_field_name(wanted, i);
        g_auto(GValue) group = G_VALUE_INIT;
        if (describe_group(network, gst_structure_get_value(wanted, name), &group))
            gst_structure_set_value(groups, name, &group);
    }
    if (gst_structure_n_fields(groups))
        gst_structure_set(video, FIELD, GST_TYPE_STRUCTURE, groups, NULL);
}

#endif

GstCaps *gst_nn_tensor_caps_fixate(GstBaseTransform *filter, GstPadDirection direction,
                                   GstCaps *caps, GstCaps *other)
{
    other = gst_caps_fixate(other);
#if GST_CHECK_VERSION(1, 28, 0)
    const NnSetup *setup = gst_nn_element_setup(GST_NN_ELEMENT(filter));
    if (direction != GST_PAD_SINK || !setup)
        return other;

    g_autoptr(GstCaps) choices = gst_pad_peer_query_caps(GST_BASE_TRANSFORM_SRC_PAD(filter), NULL);
    other = gst_caps_make_writable(other);
    for (guint i = 0; i < gst_caps_get_size(choices); i++)
        offer_groups(setup->network, gst_caps_get_structure(choices, i),
                     gst_caps_get_structure(other, 0));
#endif
    return other;
}
