/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "layout.h"

#include <math.h>

#include "engine/list.h"
#include "vision/depth.h"

#define MAX_OUTPUT_SIDE 32767

static bool parse_range(const char *text, float range[2], GError **error)
{
    g_auto(GStrv) items = nn_list_split(text);
    bool good = g_strv_length(items) == 2;
    for (int i = 0; good && i < 2; i++) {
        char *end;
        range[i] = (float) g_ascii_strtod(items[i], &end);
        good = !*end;
    }
    if (!good || !isnormal(range[1] - range[0]))
        return nn_fail(error, NN_ERROR_INPUT,
                       "output-range must be two different numbers, as in -1,1, not \"%s\"", text);
    return true;
}

static bool make_recipe(NnLayout *layout, NnSize frame, NnSize input,
                        const NnLayoutOptions *options, GError **error)
{
    const NnNetwork *network = layout->network;
    const NnSettings *settings = network->settings;
    float range[2];
    const bool has_range = options->range && *options->range;
    if (has_range && !parse_range(options->range, range, error))
        return false;
    g_autoptr(NnGraph) graph = nn_network_build(network, input, error);
    if (!graph)
        return false;

    const int count = (int) g_strv_length(network->outputs);
    g_autofree NnShape *shapes = g_new0(NnShape, count);
    g_autofree NnType *types = g_new0(NnType, count);
    g_autofree NnQuantization *quantizations = g_new0(NnQuantization, count);
    for (int i = 0; i < count; i++) {
        const int output = nn_graph_find_output(graph, network->outputs[i]);
        if (output >= 0 && graph->outputs[output].value != NN_NONE) {
            const NnNode *node = graph->nodes[graph->outputs[output].value];
            shapes[i] = node->shape;
            types[i] = node->type;
            const NnQuantization *known =
                nn_settings_quantization(settings, network->outputs[i], node->type);
            quantizations[i] = known ? *known : (NnQuantization){0};
        }
    }
    layout->paints_depth = nn_settings_give_depth(settings) && options->mode == NN_PICTURE_AUTO;
    for (int i = 0; layout->paints_depth && i < count; i++) {
        NnPictureShape map;
        const bool is_map = g_str_equal(network->outputs[i], settings->outputs[0]) &&
                            nn_picture_shape(&shapes[i], settings->layout, &map);
        shapes[i] = is_map ? NN_SHAPE(1, map.height, map.width, 3) : (NnShape){0};
        types[i] = NN_UINT8;
        quantizations[i].scale = 0;
    }
    const NnRecipeParams params = {
        .mode = options->mode,
        .shapes = shapes,
        .types = types,
        .quantizations = quantizations,
        .n_outputs = count,
        .input = {input.width, input.height, settings->channels, settings->layout},
        .frame_width = frame.width,
        .frame_height = frame.height,
        .bgr = settings->color_order == NN_COLOR_BGR && !layout->paints_depth,
        .mean = settings->mean,
        .std = settings->std,
        .range = has_range && !layout->paints_depth ? range : NULL,
    };
    return nn_recipe_init(&layout->recipe, &params, error);
}

static bool make_tiling(NnLayout *layout, NnSize frame, NnSize input,
                        const NnLayoutOptions *options, GError **error)
{
    const NnRecipe *recipe = &layout->recipe;
    const NnSize picture =
        recipe->color < 0 ? frame : (NnSize){recipe->color_shape.width, recipe->color_shape.height};
    if (recipe->color >= 0 && recipe->reads_frame &&
        (picture.width % input.width || picture.height % input.height))
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "the model turns %dx%d into %dx%d, so its luma may not line up with the "
                       "frame's colour; set output-mode=color for a grey picture",
                       input.width, input.height, picture.width, picture.height);

    /* Matting and depth have to see the whole scene. */
    if (recipe->alpha >= 0 || layout->paints_depth || !options->tile) {
        nn_tiling_init_stretched(&layout->tiling, frame, input, picture);
        return true;
    }
    if (!nn_tiling_init(&layout->tiling, frame, input, picture, options->margin, error))
        return false;
    if (layout->tiling.tiles->len > 1 && layout->network->states->len)
        return nn_fail(error, NN_ERROR_UNSUPPORTED,
                       "a model with state cannot run in tiles; set tile=false to scale the frame "
                       "to the model");
    return true;
}

NnLayout *nn_layout_new(NnNetwork *network, NnSize frame, const NnLayoutOptions *options,
                        GError **error)
{
    g_autoptr(NnLayout) layout = g_new0(NnLayout, 1);
    layout->network = nn_network_ref(network);
    const NnSize input = nn_geometry_input_size(network->settings, frame, 1);
    if (!make_recipe(layout, frame, input, options, error) ||
        !make_tiling(layout, frame, input, options, error))
        return NULL;

    const NnSize output = layout->tiling.output;
    if (MAX(output.width, output.height) > MAX_OUTPUT_SIDE) {
        g_set_error(
            error, NN_ERROR, NN_ERROR_LIMIT,
            "an output of %dx%d is over the limit of %d a side; scale the frames down first",
            output.width, output.height, MAX_OUTPUT_SIDE);
        return NULL;
    }
    const NnRect whole = {0, 0, input.width, input.height};
    nn_geometry_pack(network->settings, whole, whole, 1, NN_TURN_NONE, input, &layout->packing);
    /* A plain border would be an edge for the model to ring on. */
    layout->packing.extend = true;
    return g_steal_pointer(&layout);
}

void nn_layout_free(NnLayout *layout)
{
    nn_tiling_clear(&layout->tiling);
    nn_network_unref(layout->network);
    g_free(layout);
}
