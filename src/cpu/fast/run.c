/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Runs compiled code: takes the feeds, replays the actions, and hands out the results. */
#include "cpu/fast/run.h"

#include <stdlib.h>

#include "cpu/fast/fast.h"
#include "cpu/fast/frame.h"
#include "cpu/reference/reference.h"

typedef struct Executable {
    NnExecutable executable;
    NnCpuBackend *backend;
    NnGraph *graph;
    bool unoptimised;
    NnCode code;
    NnTensor **tensors; /* the values of wide types */
    float *scratch;
    int64_t scratch_stride;
    NnCrew *crew;
} Executable;

static bool reserve_scratch(Executable *self, int64_t count, GError **error)
{
    if (count <= self->scratch_stride)
        return true;
    count = nn_round_up(count, NN_SLACK);
    float *scratch = nn_floats_new(count * self->backend->threads, true, error);
    if (!scratch)
        return false;
    free(self->scratch);
    self->scratch = scratch;
    self->scratch_stride = count;
    return true;
}

static void run_job(Executable *self, const NnJob *job)
{
    nn_crew_run(self->crew, job, self->scratch, self->scratch_stride);
}

/* Takes ownership of `tensor`, which is NULL after a failure. */
static bool keep_tensor(Executable *self, NnValue value, NnTensor *tensor)
{
    nn_tensor_unref(self->tensors[value]);
    self->tensors[value] = tensor;
    return tensor;
}

/* Elements of type `held` as a tensor of the node's own type and shape. */
static NnTensor *tensor_from(const NnNode *node, NnType held, float *data, GDestroyNotify free_data,
                             GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new_with_free_func(
        data, nn_shape_count(&node->shape) * nn_types[held].size, free_data, data);
    g_autoptr(NnTensor) tensor = nn_tensor_new_from_bytes(held, &node->shape, bytes, error);
    return tensor ? nn_tensor_convert(tensor, node->type, error) : NULL;
}

static bool take_tensor(Executable *self, int index, NnTensor *tensor, GError **error)
{
    const NnCodeInput *input = &self->code.inputs[index];
    if (!input->copy)
        return keep_tensor(self, self->graph->inputs[index].value, nn_tensor_ref(tensor));
    g_autoptr(NnTensor) held = nn_tensor_convert(tensor, input->source->type, error);
    if (!held)
        return false;
    input->source->data = held->data;
    run_job(self, input->copy);
    return true;
}

static bool pack_member(Executable *self, int index, const NnFeed *feed, const NnArray *to,
                        int member, GError **error)
{
    const NnGraphInput *input = &self->graph->inputs[index];
    g_auto(NnPackJob) job = {
        .job.kernel = self->backend->kernels->pack,
        .frame = feed->frame,
        .packing = feed->packing,
        .type = self->graph->nodes[input->value]->type,
    };
    if (!nn_pack_job_prepare(&job, to, input->image, error) ||
        !reserve_scratch(self, job.job.scratch, error))
        return false;
    job.out += member * to->strides[0];
    run_job(self, &job.job);
    return true;
}

static bool pack(Executable *self, int index, const NnFeed *feed, const NnArray *to, GError **error)
{
    bool ok = true;
    for (int m = 0; ok && m < nn_feed_count_frames(feed); m++)
        ok = pack_member(self, index, nn_feed_member(feed, m), to, m, error);
    return ok;
}

static bool take_frames(Executable *self, int index, const NnFeed *feed, GError **error)
{
    const NnCodeInput *input = &self->code.inputs[index];
    if (input->copy && input->array.place.buffer->type == NN_FLOAT32)
        return pack(self, index, feed, &input->array, error);

    const NnValue value = self->graph->inputs[index].value;
    const NnNode *node = self->graph->nodes[value];
    g_autoptr(NnTensor) floats = nn_tensor_new(NN_FLOAT32, &node->shape, error);
    if (!floats)
        return false;
    NnBuffer buffer = {.data = floats->data};
    const NnArray array = nn_array_dense(&buffer, &node->shape, 0);
    if (!pack(self, index, feed, &array, error))
        return false;
    g_autoptr(NnTensor) tensor = nn_tensor_convert(floats, node->type, error);
    return tensor && take_tensor(self, index, tensor, error);
}

static bool take_feed(Executable *self, int index, const NnFeed *feed, GError **error)
{
    if (feed->tensor)
        return take_tensor(self, index, feed->tensor, error);
    if (nn_feed_count_frames(feed))
        return take_frames(self, index, feed, error);
    const NnValue value = self->graph->inputs[index].value;
    const NnNode *node = self->graph->nodes[value];
    return self->code.inputs[index].copy || self->tensors[value] ||
           keep_tensor(self, value, nn_tensor_new(node->type, &node->shape, error));
}

/* A value that has no array. */
static NnTensor *ref_tensor(const Executable *self, NnValue value)
{
    const NnNode *node = self->graph->nodes[value];
    return nn_tensor_ref(node->op == NN_OP_CONSTANT ? node->constant : self->tensors[value]);
}

static bool evaluate(Executable *self, const NnEvaluation *evaluation, GError **error)
{
    const NnNode *node = self->graph->nodes[evaluation->value];
    NnTensor *operands[NN_MAX_OPERANDS] = {NULL};
    bool ok = true;
    for (int i = 0; ok && i < node->n_inputs; i++) {
        const NnPlace place = evaluation->operands[i];
        operands[i] = place.buffer
                          ? tensor_from(nn_graph_operand(self->graph, node, i), place.buffer->type,
                                        nn_place_data(place), NULL, error)
                          : ref_tensor(self, node->inputs[i]);
        ok = operands[i];
        if (evaluation->is_last_use[i])
            keep_tensor(self, node->inputs[i], NULL);
    }
    g_autoptr(NnTensor) result = ok ? nn_reference_evaluate(node, operands, error) : NULL;
    nn_tensors_clear(operands, node->n_inputs);
    if (!result || !evaluation->result.buffer)
        return keep_tensor(self, evaluation->value, g_steal_pointer(&result));
    nn_convert(evaluation->result.buffer->type, nn_place_data(evaluation->result), result->type,
               result->data, nn_tensor_count(result));
    return true;
}

/* A recurrent model has thousands of jobs, each shorter than a wait for memory. What they use most
 * lies at their start. */
static void prefetch_job(const GArray *actions, guint index)
{
    const size_t used = offsetof(NnMapJob, formula.walk.axes[2]), cache_line = 64;
    const NnJob *job = index < actions->len ? g_array_index(actions, NnAction, index).job : NULL;
    for (size_t at = 0; job && at < used; at += cache_line)
        __builtin_prefetch((const void *) ((uintptr_t) job + at));
}

static bool run_actions(Executable *self, double *step_ns, GError **error)
{
    int64_t then = step_ns ? g_get_monotonic_time() : 0;
    for (guint i = 0; i < self->code.actions->len; i++) {
        const NnAction *action = &g_array_index(self->code.actions, NnAction, i);
        prefetch_job(self->code.actions, i + 2);
        if (action->job)
            run_job(self, action->job);
        else if (!evaluate(self, action->evaluation, error))
            return false;
        if (step_ns && action->step >= 0) {
            const int64_t now = g_get_monotonic_time();
            step_ns[action->step] += 1e3 * (double) (now - then);
            then = now;
        }
    }
    return true;
}

static bool allocate_outputs(Executable *self, GError **error)
{
    for (int i = 0; i < self->graph->n_outputs; i++) {
        NnBuffer *buffer = self->code.outputs[i];
        if (buffer && !buffer->data)
            buffer->data = nn_floats_new(buffer->count, false, error);
        if (buffer && !buffer->data)
            return false;
    }
    return true;
}

static bool collect_outputs(Executable *self, NnTensor **outputs, GError **error)
{
    const NnGraph *graph = self->graph;
    for (int i = 0; i < graph->n_outputs; i++) {
        const NnValue value = graph->outputs[i].value;
        NnBuffer *buffer = self->code.outputs[i];
        outputs[i] = buffer ? tensor_from(graph->nodes[value], buffer->type,
                                          g_steal_pointer(&buffer->data), free, error)
                            : ref_tensor(self, value);
        if (!outputs[i])
            return false;
    }
    for (int i = 0; i < graph->n_outputs; i++) {
        if (graph->outputs[i].feeds < 0)
            continue;
        g_autoptr(NnTensor) state = g_steal_pointer(&outputs[i]);
        if (!take_tensor(self, graph->outputs[i].feeds, state, error))
            return false;
    }
    return true;
}

static bool run(NnExecutable *executable, const NnRun *run, GError **error)
{
    Executable *self = (Executable *) executable;
    const NnGraph *graph = self->graph;
    nn_crew_begin(self->crew);
    bool ok = true;
    for (ptrdiff_t r = 0; ok && r < run->count; r++) {
        for (int i = 0; ok && i < graph->n_inputs; i++)
            ok = take_feed(self, i, &run->feeds[r * graph->n_inputs + i], error);
        ok = ok && allocate_outputs(self, error) && run_actions(self, run->step_ns, error) &&
             collect_outputs(self, &run->outputs[r * graph->n_outputs], error);
    }
    nn_crew_end(self->crew);
    return ok;
}

static void free_executable(NnExecutable *executable)
{
    Executable *self = (Executable *) executable;
    nn_crew_free(self->crew);
    nn_code_clear(&self->code);
    nn_tensors_clear(self->tensors, self->graph->n_nodes);
    g_free(self->tensors);
    free(self->scratch);
    nn_graph_unref(self->graph);
    nn_backend_unref(&self->backend->backend);
    g_array_unref(executable->steps);
    g_free(self);
}

static NnExecutable *twin(const NnExecutable *executable, GError **error);

/* Takes ownership of `constants`, which only a twin has. */
static NnExecutable *compile(NnBackend *backend, NnGraph *graph, const NnCompileOptions *options,
                             GPtrArray *constants, GError **error)
{
    Executable *self = g_new0(Executable, 1);
    self->executable =
        (NnExecutable){.steps = nn_steps_new(), .run = run, .twin = twin, .free = free_executable};
    self->backend = (NnCpuBackend *) nn_backend_ref(backend);
    self->graph = nn_graph_ref(graph);
    self->crew = nn_crew_new(self->backend->pool, self->backend->threads);
    self->unoptimised = options->unoptimised;
    self->tensors = g_new0(NnTensor *, graph->n_nodes + 1);
    self->code = (NnCode){self->backend->kernels, self->backend->threads, constants};
    if (nn_code_compile(&self->code, graph, options, &self->executable, error) &&
        reserve_scratch(self, self->code.scratch, error))
        return &self->executable;
    free_executable(&self->executable);
    return NULL;
}

static NnExecutable *twin(const NnExecutable *executable, GError **error)
{
    const Executable *self = (const Executable *) executable;
    const NnCompileOptions options = {.unoptimised = self->unoptimised};
    return compile(&self->backend->backend, self->graph, &options,
                   g_ptr_array_ref(self->code.constants), error);
}

NnExecutable *nn_cpu_compile(NnBackend *backend, NnGraph *graph, const NnCompileOptions *options,
                             GError **error)
{
    g_autoptr(NnGraph) rewritten =
        options->unoptimised ? nn_graph_ref(graph) : nn_rewrite_quantized(graph, error);
    return rewritten ? compile(backend, rewritten, options, NULL, error) : NULL;
}

int nn_cpu_count_jobs(const NnExecutable *executable)
{
    return (int) ((const Executable *) executable)->code.actions->len;
}
