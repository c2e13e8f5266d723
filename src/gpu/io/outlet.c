/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/io/outlet.h"

#include "gpu/io/staging.h"

void nn_gpu_outlet_init(NnGpuOutlet *outlet, NnGpu *gpu, const NnShaderPlan *shaders)
{
    *outlet = (NnGpuOutlet){
        shaders,
        nn_gpu_ring_new(gpu, shaders->caps.persistent_maps),
        shaders->gated.whole ? nn_gpu_vault_new(gpu, &shaders->gated) : NULL,
        nn_shader_storage_bytes(shaders->exports),
    };
}

void nn_gpu_outlet_clear(NnGpuOutlet *outlet)
{
    nn_gpu_ring_free(outlet->ring);
    g_clear_pointer(&outlet->vault, nn_gpu_vault_free);
}

void nn_gpu_outlet_begin(NnGpuOutlet *outlet, const NnRun *run)
{
    outlet->run = run;
    nn_gpu_ring_make_room(outlet->ring);
    if (outlet->vault)
        outlet->whole = nn_gpu_vault_wants_whole(outlet->vault) || run->blocking || run->borrowing;
}

/* Where no shelf can be had, the wholes are handed over, and room behind the exports takes the
 * excerpts. */
bool nn_gpu_outlet_open(NnGpuOutlet *outlet, GError **error)
{
    NnGpuRange *shelf = &outlet->shelf;
    const size_t count = outlet->run->count, exported = count * outlet->size;
    if (outlet->vault) {
        *shelf = (NnGpuRange){.size = nn_shader_storage_bytes(outlet->shaders->gated.whole)};
        shelf->buffer = nn_gpu_vault_open(outlet->vault, count * shelf->size);
    }
    outlet->exports =
        nn_gpu_ring_open(outlet->ring, exported + (shelf->buffer ? 0 : count * shelf->size), error);
    if (outlet->vault && !shelf->buffer) {
        outlet->whole = true;
        *shelf = (NnGpuRange){outlet->exports, exported, shelf->size};
    }
    return outlet->exports;
}

/* Of a gated output's two storages, one is the end of the exports, and the other on the shelf. */
NnGpuRange nn_gpu_outlet_range(const NnGpuOutlet *outlet, const NnShaderStorage *storage, int run)
{
    const NnGpuRange *shelf = &outlet->shelf;
    const size_t size = nn_shader_storage_bytes(storage);
    if (storage != outlet->shaders->exports &&
        outlet->whole != (storage == outlet->shaders->gated.whole))
        return (NnGpuRange){shelf->buffer, shelf->start + run * size, size};
    return (NnGpuRange){outlet->exports, (run + 1) * outlet->size - size, size};
}

void nn_gpu_outlet_close(NnGpuOutlet *outlet)
{
    const NnRun *run = outlet->run;
    outlet->parcel = nn_gpu_ring_close(outlet->ring);
    for (int i = 0; i < run->count * outlet->shaders->graph->n_inputs; i++) {
        for (int m = 0; m < nn_feed_count_frames(&run->feeds[i]); m++) {
            NnGpuStaged *staged = nn_feed_member(&run->feeds[i], m)->frame->staged;
            if (staged)
                nn_gpu_staged_reserve(staged, outlet->parcel);
        }
    }
}

static NnTensor *exported_tensor(const NnGpuOutlet *outlet, int run, const NnShaderOutput *output,
                                 const NnNode *node, GError **error)
{
    const size_t offset = run * outlet->size + 4 * output->first_word;
    if (outlet->run->borrowing && nn_types[node->type].size == 4)
        return nn_gpu_parcel_lend(outlet->parcel, offset, node->type, &node->shape, error);
    if (output->storage == outlet->shaders->gated.whole) {
        const ptrdiff_t shelved = (ptrdiff_t) (run * outlet->shelf.size);
        return nn_gpu_vault_tensor(outlet->vault, outlet->parcel, offset,
                                   outlet->whole ? -1 : shelved, &node->shape);
    }
    return nn_gpu_parcel_tensor(outlet->parcel, offset, node->type, &node->shape);
}

bool nn_gpu_outlet_end(const NnGpuOutlet *outlet, unsigned (*texture_of)(void *data, int storage),
                       void *data, GError **error)
{
    const NnGraph *graph = outlet->shaders->graph;
    NnTensor **tensors = outlet->run->outputs;
    for (int i = 0; i < outlet->run->count * graph->n_outputs; i++) {
        const NnShaderOutput *output = &outlet->shaders->outputs[i % graph->n_outputs];
        const NnNode *node = graph->nodes[graph->outputs[i % graph->n_outputs].value];
        if (!output->storage)
            continue;
        tensors[i] = output->storage->role == NN_SHADER_PICTURE
                         ? nn_tensor_new_texture(node->type, &node->shape,
                                                 texture_of(data, output->storage->id), error)
                         : exported_tensor(outlet, i / graph->n_outputs, output, node, error);
        if (!tensors[i])
            return false;
    }
    return true;
}
