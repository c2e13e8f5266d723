/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "renderer.h"

#include "../frames/video-output.h"
#include "draw/depth.h"

typedef struct Rendering {
    NnRenderer *renderer;
    const GstVideoInfo *info;
    GstBuffer *in, *out;
    NnComposition composition;
    bool paints_depth;

    /* Mapped at the first tile, which shows where the pictures are. */
    NnMappedFrame source;
    GstVideoFrame target;
} Rendering;

static bool compose_on_gl_thread(GstGLContext *context, unsigned texture, void *data,
                                 GError **error)
{
    Rendering *rendering = data;
    NnRenderer *renderer = rendering->renderer;
    if (!renderer->composer)
        renderer->composer = nn_gl_composer_new(context, error);
    return renderer->composer &&
           nn_gl_compose(renderer->composer, &rendering->composition, texture, error);
}

static bool map_source(Rendering *rendering, GstGLContext *reader, GError **error)
{
    return !rendering->composition.recipe->reads_frame || rendering->source.frame.width ||
           nn_mapped_frame_map(&rendering->source, rendering->info, rendering->in, reader, error);
}

static bool compose(Rendering *rendering, GError **error)
{
    const NnRecipe *recipe = rendering->composition.recipe;
    NnTensor *color =
        rendering->composition.outputs[recipe->color >= 0 ? recipe->color : recipe->alpha];
    NnTensor *alpha = recipe->alpha >= 0 ? rendering->composition.outputs[recipe->alpha] : color;
    if (color->texture && alpha->texture)
        return map_source(rendering, rendering->renderer->context, error) &&
               nn_render_to_plane(rendering->renderer->context, rendering->out, 0,
                                  compose_on_gl_thread, rendering, error);
    if (color->texture || alpha->texture)
        return nn_fail(
            error, NN_ERROR_UNSUPPORTED,
            "only one of the colour and the alpha is on the GPU; name just one in outputs");

    if (!nn_tensor_wait(color, error) || !nn_tensor_wait(alpha, error) ||
        !map_source(rendering, NULL, error))
        return false;
    if (!rendering->target.buffer &&
        !gst_video_frame_map(&rendering->target, &rendering->renderer->info, rendering->out,
                             GST_MAP_WRITE | GST_VIDEO_FRAME_MAP_FLAG_NO_REF))
        return nn_fail(error, NN_ERROR_DEVICE, "cannot map the output buffer");
    nn_compose(&rendering->composition, rendering->target.data[0],
               rendering->target.info.stride[0]);
    return true;
}

static bool consume_tile(void *data, int index, NnTensor *const *outputs, GError **error)
{
    Rendering *rendering = data;
    rendering->composition.tile =
        &g_array_index(rendering->composition.tiling->tiles, NnTile, index);
    rendering->composition.outputs = outputs;
    if (!rendering->paints_depth)
        return compose(rendering, error);

    const NnRecipe *recipe = rendering->composition.recipe;
    g_autoptr(NnTensor) picture = nn_depth_picture(
        outputs[recipe->color], recipe->color_shape.width, recipe->color_shape.height, error);
    g_autofree NnTensor **pictures = g_new0(NnTensor *, recipe->color + 1);
    pictures[recipe->color] = picture;
    rendering->composition.outputs = pictures;
    return picture && compose(rendering, error);
}

bool nn_renderer_render(NnRenderer *renderer, GstNnElement *element, const NnLayout *layout,
                        GstBuffer *in, GstBuffer *out, GError **error)
{
    const GArray *tiles = layout->tiling.tiles;
    const NnSize upright = layout->tiling.frame;
    const NnRect visible = nn_picture_of(&element->info, in).frame;
    g_autofree NnPacking *packings = g_new(NnPacking, tiles->len);
    for (guint i = 0; i < tiles->len; i++) {
        const NnTile *tile = &g_array_index(tiles, NnTile, i);
        const NnRect part =
            nn_turn_part(renderer->turn, tile->source, upright.width, upright.height);
        packings[i] = layout->packing;
        packings[i].turn = renderer->turn;
        packings[i].source =
            (NnRect){visible.x + part.x, visible.y + part.y, part.width, part.height};
        packings[i].target = tile->target;
    }

    NnInference inference = gst_nn_element_begin(element);
    Rendering rendering = {renderer, &element->info, in, out, .paints_depth = layout->paints_depth};
    rendering.composition =
        (NnComposition){&layout->recipe,         &layout->tiling, NULL,          NULL,
                        &rendering.source.frame, visible,         renderer->turn};
    inference.frame = in;
    inference.count = (int) tiles->len;
    inference.packings = packings;
    inference.consume = consume_tile;
    inference.data = &rendering;
    const bool done = gst_nn_element_run(element, &inference, error);

    nn_mapped_frame_clear(&rendering.source);
    if (rendering.target.buffer)
        gst_video_frame_unmap(&rendering.target);
    return done;
}

static void free_composer(GstGLContext *context, gpointer composer)
{
    nn_gl_composer_free(composer);
}

void nn_renderer_set_context(NnRenderer *renderer, GstGLContext *context)
{
    if (renderer->composer && context != renderer->context)
        gst_gl_context_thread_add(renderer->context, free_composer,
                                  g_steal_pointer(&renderer->composer));
    gst_object_replace((GstObject **) &renderer->context, GST_OBJECT_CAST(context));
}
