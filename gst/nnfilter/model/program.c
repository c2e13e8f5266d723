/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "program.h"

static bool carry_on(void *cancellable, const char *stage, int done, int total)
{
    return !g_cancellable_is_cancelled(cancellable);
}

static bool make_zeros(NnProgram *program, GError **error)
{
    const NnGraph *graph = nn_plan_info(program->plan)->graph;
    g_ptr_array_set_size(program->zeros, graph->n_inputs);
    for (int i = 0; i < graph->n_inputs; i++) {
        if (graph->inputs[i].image != NN_IMAGE_NONE)
            program->image_input = i;
    }
    for (int i = 0; i < graph->n_outputs; i++) {
        const int input = graph->outputs[i].feeds;
        if (input < 0 || program->zeros->pdata[input])
            continue;
        const NnNode *state = graph->nodes[graph->inputs[input].value];
        program->zeros->pdata[input] = nn_tensor_new(state->type, &state->shape, error);
        if (!program->zeros->pdata[input])
            return false;
    }
    return true;
}

NnProgram *nn_program_compile(NnNetwork *network, NnSize size, bool pictures, GstGLContext *context,
                              GstGLContext *loader, GCancellable *cancellable, GError **error)
{
    const GValue *values = network->properties.values;
    const NnBackendRequest request = {
        .kind = g_value_get_enum(&values[NN_PROP_BACKEND]),
        .context = context,
        .loader = loader,
        .threads = g_value_get_int(&values[NN_PROP_THREADS]),
    };
    const NnPlanParams params = {
        .compile =
            {
                .precision = g_value_get_enum(&values[NN_PROP_PRECISION]),
                .tune = g_value_get_boolean(&values[NN_PROP_TUNE]),
                .pictures = pictures ? network->settings->layout : NN_IMAGE_NONE,
                .progress = carry_on,
                .progress_data = cancellable,
            },
        .outputs = (const char *const *) network->outputs,
        .states = (const NnStateLink *) network->states->data,
        .n_states = (int) network->states->len,
    };

    g_autoptr(NnProgram) program = g_atomic_rc_box_new0(NnProgram);
    program->network = nn_network_ref(network);
    program->size = size;
    program->n_outputs = (int) g_strv_length(network->outputs);
    program->zeros = g_ptr_array_new_with_free_func((GDestroyNotify) nn_tensor_unref);

    g_autoptr(NnGraph) graph = nn_network_build(network, size, error);
    if (!graph || !nn_choose_backend(&program->choice, &request, error))
        return NULL;
    program->plan = nn_plan_new(graph, program->choice.backend, &params, error);
    return program->plan && make_zeros(program, error) ? g_steal_pointer(&program) : NULL;
}

NnProgram *nn_program_ref(NnProgram *program)
{
    return g_atomic_rc_box_acquire(program);
}

static void clear(gpointer data)
{
    NnProgram *program = data;
    g_ptr_array_unref(program->zeros);
    g_clear_pointer(&program->plan, nn_plan_free);
    nn_choice_clear(&program->choice);
    nn_network_unref(program->network);
}

void nn_program_unref(NnProgram *program)
{
    if (program)
        g_atomic_rc_box_release_full(program, clear);
}

bool nn_program_run(NnProgram *program, guint64 epoch, const NnFrame *frame,
                    const NnPacking *packings, NnRun run, GError **error)
{
    const size_t n_inputs = program->zeros->len;
    g_autofree NnFeed *feeds = g_new0(NnFeed, run.count * n_inputs);
    for (size_t i = 0; epoch != program->epoch && i < n_inputs; i++)
        feeds[i].tensor = program->zeros->pdata[i];
    program->epoch = epoch;
    for (int i = 0; i < run.count; i++)
        feeds[i * n_inputs + program->image_input] =
            (NnFeed){.frame = frame, .packing = &packings[i]};

    run.feeds = feeds;
    return nn_plan_run(program->plan, &run, error);
}
