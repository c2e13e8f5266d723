/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/plan/batch.h"

#include <string.h>

#include "engine/rewrites/rewrites.h"

typedef struct Batch {
    NnExecutable executable;
    NnGraph *single, *batched;
    int members;
    NnExecutable *inner; /* of `batched` */
} Batch;

/* Gathers one input's feeds, which lie `stride` apart, into one. `frames` has room for all. */
static bool join_feeds(const Batch *self, int input, const NnFeed *feeds, int count, NnFeed *frames,
                       NnFeed *joined, GError **error)
{
    const ptrdiff_t stride = self->single->n_inputs;
    const NnNode *node = self->batched->nodes[self->batched->inputs[input].value];
    if (feeds->frame)
        *joined = (NnFeed){.members = frames, .n_members = count};
    else if (feeds->tensor && !(joined->tensor = nn_tensor_new(node->type, &node->shape, error)))
        return false;

    for (int m = 0; m < count; m++) {
        const NnFeed *feed = &feeds[m * stride];
        if (!feed->frame != !feeds->frame || !feed->tensor != !feeds->tensor)
            return nn_fail(error, NN_ERROR_INPUT, "the members of a batch must be fed alike");
        frames[m] = *feed;
        if (feed->tensor)
            memcpy((char *) joined->tensor->data + m * feed->tensor->size, feed->tensor->data,
                   feed->tensor->size);
    }
    return true;
}

/* With no copy, so it keeps all of `whole` alive. */
static NnTensor *lend_part(NnTensor *whole, const NnShape *shape, int64_t index, GError **error)
{
    if (!nn_tensor_wait(whole, error))
        return NULL;
    const size_t size = nn_shape_count(shape) * nn_types[whole->type].size;
    g_autoptr(GBytes) bytes =
        g_bytes_new_with_free_func((const char *) whole->data + index * size, size,
                                   (GDestroyNotify) nn_tensor_unref, nn_tensor_ref(whole));
    return nn_tensor_new_from_bytes(whole->type, shape, bytes, error);
}

static bool share_out(const Batch *self, NnTensor *const *joined, const NnRun *run, GError **error)
{
    const NnGraph *graph = self->single;
    const bool apart = self->batched->n_outputs > graph->n_outputs;
    NnTensor **outputs = run->outputs;
    for (int i = 0; i < run->count * graph->n_outputs; i++) {
        const int member = i / graph->n_outputs, output = i % graph->n_outputs;
        const NnShape *shape = &graph->nodes[graph->outputs[output].value]->shape;
        outputs[i] = apart ? nn_tensor_ref(joined[output * self->members + member])
                           : (run->borrowing ? lend_part : nn_tensor_part)(joined[output], shape,
                                                                           member, error);
        if (!outputs[i])
            return false;
    }
    return true;
}

/* Members past `run->count` compute on what their inputs last held, and nobody reads them. */
static bool run_together(Batch *self, const NnRun *run, GError **error)
{
    const int n_inputs = self->batched->n_inputs, n_outputs = self->batched->n_outputs;
    g_autofree NnFeed *feeds = g_new0(NnFeed, (size_t) n_inputs * (1 + run->count) + 1);
    g_autofree NnTensor **outputs = g_new0(NnTensor *, n_outputs);
    bool ok = true;
    for (int i = 0; ok && i < n_inputs; i++)
        ok = join_feeds(self, i, &run->feeds[i], run->count, &feeds[n_inputs + i * run->count],
                        &feeds[i], error);

    const NnRun whole = {1, feeds, outputs, run->blocking, run->step_ns, run->borrowing};
    ok = ok && self->inner->run(self->inner, &whole, error) && share_out(self, outputs, run, error);
    nn_tensors_clear(outputs, n_outputs);
    for (int i = 0; i < n_inputs; i++)
        nn_tensor_unref(feeds[i].tensor);
    return ok;
}

static bool run_all(NnExecutable *executable, const NnRun *run, GError **error)
{
    Batch *self = (Batch *) executable;
    NnRun part = *run;
    part.borrowing &= run->count <= self->members;
    for (ptrdiff_t done = 0; done < run->count; done += self->members) {
        part.count = (int) MIN(run->count - done, self->members);
        part.feeds = &run->feeds[done * self->single->n_inputs];
        part.outputs = &run->outputs[done * self->single->n_outputs];
        if (!run_together(self, &part, error))
            return false;
    }
    return true;
}

static void await(NnExecutable *executable, int spared)
{
    NnExecutable *inner = ((Batch *) executable)->inner;
    inner->await(inner, spared);
}

static void free_batch(NnExecutable *executable)
{
    Batch *self = (Batch *) executable;
    self->inner->free(self->inner);
    nn_graph_unref(self->single);
    nn_graph_unref(self->batched);
    g_free(self);
}

static NnExecutable *twin(const NnExecutable *executable, GError **error);

/* Takes `batch.inner`, which is NULL after a failure. */
static NnExecutable *wrap(Batch batch)
{
    if (!batch.inner)
        return NULL;
    batch.executable = *batch.inner;
    batch.executable.run = run_all;
    batch.executable.await = batch.inner->await ? await : NULL;
    batch.executable.twin = batch.inner->twin ? twin : NULL;
    batch.executable.free = free_batch;
    nn_graph_ref(batch.single);
    nn_graph_ref(batch.batched);
    return g_memdup2(&batch, sizeof(batch));
}

static NnExecutable *twin(const NnExecutable *executable, GError **error)
{
    Batch batch = *(const Batch *) executable;
    batch.inner = batch.inner->twin(batch.inner, error);
    return wrap(batch);
}

/* Larger tensors may pass a limit that the single ones kept to. */
static bool is_accepted(NnBackend *backend, const NnGraph *graph, GError **error)
{
    g_autofree const char **reasons = g_new0(const char *, graph->n_nodes);
    if (backend->funcs->refuses)
        backend->funcs->refuses(backend, graph, reasons);
    for (NnValue v = 0; v < graph->n_nodes; v++) {
        if (reasons[v])
            return nn_fail(error, NN_ERROR_UNSUPPORTED, "node '%s': %s; use a smaller batch",
                           graph->nodes[v]->name, reasons[v]);
    }
    return true;
}

NnExecutable *nn_batch_compile(NnBackend *backend, NnGraph *graph, const NnCompileOptions *options,
                               GError **error)
{
    /* A picture that stays on the device needs a texture to itself. */
    const bool apart = options->pictures != NN_IMAGE_NONE && backend->reads_textures;
    g_autoptr(NnGraph) batched = nn_rewrite_batch(graph, options->members, apart, error);
    if (!batched || !is_accepted(backend, batched, error))
        return NULL;
    return wrap((Batch){.single = graph,
                        .batched = batched,
                        .members = options->members,
                        .inner = backend->funcs->compile(backend, batched, options, error)});
}
