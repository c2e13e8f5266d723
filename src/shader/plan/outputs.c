/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Outputs leave in one block of words, but for pictures, which stay on the device. */
#include "shader/plan/stages.h"

/* No device asks for more than this between two ranges of a buffer. */
#define RANGE_ALIGNMENT 256

/* The words of a band. Small ones make many work groups, but a transposed table is written along
 * its bands' rows, and needs many. Either fits the least shared memory that a device may have. */
#define BAND_WORDS 1024
#define TRANSPOSED_BAND_WORDS 4000

static bool keep_as_picture(NnShaderPlan *plan, const NnShape *shape, NnImageLayout layout,
                            NnShaderOutput *output)
{
    if (layout == NN_IMAGE_NONE || !(plan->caps.compute || plan->caps.half_targets) ||
        shape->rank < 3 || nn_count_pictures(shape) > 1)
        return false;
    const bool planar = layout == NN_IMAGE_CHW;
    const int channels = shape->rank - (planar ? 3 : 1);
    const int64_t *size = &shape->dims[shape->rank - (planar ? 2 : 3)];
    if (shape->dims[channels] > 4 || MAX(size[0], size[1]) > plan->caps.max_texture_size)
        return false;
    const NnShaderStorage picture = {.role = NN_SHADER_PICTURE,
                                     .is_buffer = plan->caps.vulkan,
                                     .format = NN_SHADER_HALF,
                                     .texels = size[0] * size[1],
                                     .width = (int) size[1]};
    *output =
        (NnShaderOutput){nn_shader_add_storage(plan->storages, picture), .channel_axis = channels};
    return true;
}

static NnShaderStorage *add_drawn(NnShaderPlan *plan, int64_t words)
{
    const NnShaderStorage drawn = {.role = NN_SHADER_DRAWN,
                                   .format = NN_SHADER_WORD,
                                   .texels = words,
                                   .row_shift = nn_shader_row_shift(words)};
    return nn_shader_add_storage(plan->storages, drawn);
}

/* The rows of a band, or 0 if this device goes without the gate. */
static int choose_band(const NnShaderCaps *caps, const NnCompileOptions *options)
{
    const NnGate *gate = &options->gate;
    const int blocks = 2 + 4 * !!caps->buffer_weights + 4 * !!caps->buffer_activations;
    if (!gate->rows || !caps->compute || options->pictures != NN_IMAGE_NONE ||
        MIN(caps->max_buffers, caps->max_resources) < blocks)
        return 0;
    int band = 32;
    while (band > (gate->transposed ? TRANSPOSED_BAND_WORDS : BAND_WORDS) / gate->columns)
        band /= 2;
    return band;
}

/* It comes last, so that its range never starts where that of the other exports does. */
static int64_t place_gated(NnShaderPlan *plan, const NnCompileOptions *options, int64_t first_word)
{
    NnShaderGated *gated = &plan->gated;
    const NnNode *node = plan->graph->nodes[plan->graph->outputs[options->gated].value];
    gated->gate = options->gate;
    gated->tables = (int) (nn_shape_count(&node->shape) / gated->gate.rows / gated->gate.columns);
    const int64_t words =
        nn_round_up((int64_t) gated->tables * nn_shader_gated_words(gated), RANGE_ALIGNMENT / 4);
    NnShaderStorage storage = *plan->exports;
    storage.texels = 4 * words / NN_SHADER_TEXEL_BYTES;
    gated->whole = nn_shader_add_storage(plan->storages, storage);
    gated->excerpt = nn_shader_add_storage(plan->storages, storage);
    plan->outputs[options->gated] = (NnShaderOutput){gated->whole, first_word};
    return words;
}

bool nn_shader_place_outputs(NnShaderPlan *plan, const NnCompileOptions *options, GError **error)
{
    const NnGraph *graph = plan->graph;
    const NnShaderStorage exports = {
        .role = NN_SHADER_EXPORTS, .is_buffer = true, .format = NN_SHADER_BITS};
    plan->exports = nn_shader_add_storage(plan->storages, exports);
    plan->gated.band = choose_band(&plan->caps, options);
    int64_t words = 0;
    for (int i = 0; i < graph->n_outputs; i++) {
        const NnShape *shape = &graph->nodes[graph->outputs[i].value]->shape;
        if (graph->outputs[i].feeds >= 0 || (plan->gated.band && i == options->gated) ||
            keep_as_picture(plan, shape, options->pictures, &plan->outputs[i]))
            continue;
        const int64_t count = nn_shape_count(shape);
        if (!plan->caps.compute && count > nn_shader_storage_capacity(&plan->caps, false))
            return nn_fail(error, NN_ERROR_UNSUPPORTED,
                           "output '%s' of %s is too large for this GPU's textures; use a smaller "
                           "input size, or the CPU back end",
                           graph->outputs[i].name, NN_SHAPE_TEXT(shape));
        plan->outputs[i] =
            (NnShaderOutput){plan->caps.compute ? plan->exports : add_drawn(plan, count), words};
        words += nn_round_up(count, RANGE_ALIGNMENT / 4);
    }
    if (plan->gated.band)
        words += place_gated(plan, options, words);
    plan->exports->texels = MAX(4 * words, RANGE_ALIGNMENT) / NN_SHADER_TEXEL_BYTES;
    return 4 * words <= plan->caps.max_buffer_bytes ||
           nn_fail(error, NN_ERROR_UNSUPPORTED,
                   "the outputs are over this GPU's limit of %d bytes; ask for fewer, or use the "
                   "CPU back end",
                   plan->caps.max_buffer_bytes);
}
