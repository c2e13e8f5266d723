/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/model.h"

#include "engine/rewrites/rewrites.h"
#include "import/external.h"
#include "import/importer.h"

struct NnModel {
    int references; /* atomic */
    const NnImporter *importer;
    NnContent content;
    GDestroyNotify on_free;
    void *watcher;
};

NnModel *nn_model_new(NnOrigin *origin, GError **error)
{
    g_autoptr(GBytes) head = nn_origin_head(origin, error);
    if (!head)
        return NULL;
    g_autoptr(NnModel) model = g_new0(NnModel, 1);
    model->references = 1;
    model->importer = nn_importer_for(head);
    model->content = (NnContent){
        .inputs = g_array_new(true, false, sizeof(NnPort)),
        .outputs = g_array_new(true, false, sizeof(NnPort)),
        .externals = nn_externals_new(),
    };
    return model->importer->read(origin, &model->content, error) ? g_steal_pointer(&model) : NULL;
}

NnModel *nn_model_new_from_file(const char *path, GError **error)
{
    g_autoptr(NnOrigin) origin = nn_origin_open(path, 0, NN_WHOLE_FILE, error);
    return origin ? nn_model_new(origin, error) : NULL;
}

NnModel *nn_model_new_from_bytes(GBytes *bytes, GError **error)
{
    g_autoptr(NnOrigin) origin = nn_origin_new(bytes, error);
    return origin ? nn_model_new(origin, error) : NULL;
}

bool nn_model_externals_match(const NnModel *model, const NnOrigin *origin)
{
    return nn_externals_match(model->content.externals, origin);
}

NnModel *nn_model_ref(NnModel *model)
{
    g_atomic_int_inc(&model->references);
    return model;
}

void nn_model_unref(NnModel *model)
{
    if (!model || !g_atomic_int_dec_and_test(&model->references))
        return;
    if (model->on_free)
        model->on_free(model->watcher);
    NnContent *content = &model->content;
    if (content->data)
        model->importer->free(content->data);
    g_clear_pointer(&content->metadata, g_hash_table_unref);
    g_array_unref(content->inputs);
    g_array_unref(content->outputs);
    g_array_unref(content->externals);
    g_free(model);
}

void nn_model_watch(NnModel *model, GDestroyNotify on_free, void *watcher)
{
    model->on_free = on_free;
    model->watcher = watcher;
}

bool nn_model_try_ref(NnModel *model)
{
    for (int count; (count = g_atomic_int_get(&model->references));) {
        if (g_atomic_int_compare_and_exchange(&model->references, count, count + 1))
            return true;
    }
    return false;
}

static const NnPort *ports_of(const GArray *ports, int *count)
{
    *count = (int) ports->len;
    return (const NnPort *) ports->data;
}

const NnPort *nn_model_inputs(const NnModel *model, int *count)
{
    return ports_of(model->content.inputs, count);
}

const NnPort *nn_model_outputs(const NnModel *model, int *count)
{
    return ports_of(model->content.outputs, count);
}

GHashTable *nn_model_metadata(const NnModel *model)
{
    return model->content.metadata;
}

char **nn_model_unsupported(const NnModel *model)
{
    const NnImporter *importer = model->importer;
    return importer->list_unsupported ? importer->list_unsupported(model->content.data)
                                      : g_new0(char *, 1);
}

bool nn_model_is_low_precision(const NnModel *model)
{
    return model->content.low_precision;
}

/* The batch that the file fixes for an input, if the binding gives it just one picture; else 1. */
static int64_t fixed_batch(const NnModel *model, const NnBinding *binding)
{
    const NnShape *given = binding->shape;
    if (!given || given->rank != 4 || given->dims[0] != 1 || binding->value || binding->any_size)
        return 1;
    for (guint i = 0; i < model->content.inputs->len; i++) {
        const NnPort *port = &g_array_index(model->content.inputs, NnPort, i);
        if (port->shape.rank == 4 && g_str_equal(port->name, binding->name))
            return MAX(port->shape.dims[0], 1);
    }
    return 1;
}

static NnGraph *build_single(NnModel *model, NnModelParams params, int index, GError **error)
{
    const NnBinding *picture = &params.bindings[index];
    g_autofree NnBinding *bindings =
        g_memdup2(params.bindings, params.n_bindings * sizeof *bindings);
    NnShape shape = *picture->shape;
    shape.dims[0] = fixed_batch(model, picture);
    bindings[index].shape = &shape;
    params.bindings = bindings;
    g_autoptr(NnGraph) graph = model->importer->build(model->content.data, &params, error);
    return graph ? nn_rewrite_single(graph, nn_graph_find_input(graph, picture->name),
                                     picture->image, error)
                 : NULL;
}

NnGraph *nn_model_build(NnModel *model, const NnModelParams *params, GError **error)
{
    for (int i = 0; i < params->n_bindings; i++) {
        if (fixed_batch(model, &params->bindings[i]) > 1)
            return build_single(model, *params, i, error);
    }
    return model->importer->build(model->content.data, params, error);
}
