/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "renderer.h"

#include "../common/video-output.h"

typedef struct Job {
    NnRenderer *renderer;
    const GstVideoInfo *info;
    GstBuffer *in, *out;
    NnTensor **outputs;
    int n_outputs;
    NnComposition composition;

    /* Mapped at the first tile, which shows where the pictures are. */
    NnMappedFrame source;
    GstVideoFrame target;
} Job;

static bool compose_on_gl_thread(GstGLContext *context, unsigned texture, void *data,
                                 GError **error)
{
    Job *job = data;
    NnRenderer *renderer = job->renderer;
    if (!renderer->composer)
        renderer->composer = nn_gl_composer_new(context, error);
    return renderer->composer &&
           nn_gl_compose(renderer->composer, &job->composition, texture, error);
}

static bool map_source(Job *job, GstGLContext *reader, GError **error)
{
    return !job->composition.recipe->reads_frame || job->source.video.buffer ||
           nn_mapped_frame_map(&job->source, job->info, job->in, reader, error);
}

static bool compose(Job *job, GError **error)
{
    const NnRecipe *recipe = job->composition.recipe;
    NnTensor *color = job->composition.outputs[recipe->color >= 0 ? recipe->color : recipe->alpha];
    NnTensor *alpha = recipe->alpha >= 0 ? job->composition.outputs[recipe->alpha] : color;
    if (color->texture && alpha->texture)
        return map_source(job, job->renderer->context, error) &&
               nn_render_to_buffer(job->renderer->context, job->out, compose_on_gl_thread, job,
                                   error);
    if (color->texture || alpha->texture)
        return nn_fail(
            error, NN_ERROR_UNSUPPORTED,
            "only one of the colour and the alpha is on the GPU; name just one in outputs");

    if (!nn_tensor_wait(color, error) || !nn_tensor_wait(alpha, error) ||
        !map_source(job, NULL, error))
        return false;
    if (!job->target.buffer &&
        !gst_video_frame_map(&job->target, &job->renderer->info, job->out,
                             GST_MAP_WRITE | GST_VIDEO_FRAME_MAP_FLAG_NO_REF))
        return nn_fail(error, NN_ERROR_DEVICE, "cannot map the output buffer");
    nn_compose(&job->composition, job->target.data[0], job->target.info.stride[0]);
    return true;
}

static bool consume_tile(void *data, int index, GError **error)
{
    Job *job = data;
    job->composition.tile = &g_array_index(job->composition.tiling->tiles, NnTile, index);
    const bool done = compose(job, error);
    nn_tensors_clear(job->outputs, job->n_outputs);
    return done;
}

bool nn_renderer_render(NnRenderer *renderer, GstNnElement *element, const NnLayout *layout,
                        GstBuffer *in, GstBuffer *out, GError **error)
{
    const GArray *tiles = layout->tiling.tiles;
    const NnRect visible = nn_picture_of(&element->info, in).frame;
    g_autofree NnPacking *packings = g_new(NnPacking, tiles->len);
    for (guint i = 0; i < tiles->len; i++) {
        const NnTile *tile = &g_array_index(tiles, NnTile, i);
        packings[i] = layout->packing;
        packings[i].source = (NnRect){visible.x + tile->source.x, visible.y + tile->source.y,
                                      tile->source.width, tile->source.height};
        packings[i].target = tile->target;
    }

    const int n_outputs = element->program->n_outputs;
    g_autofree NnTensor **outputs = g_new0(NnTensor *, n_outputs);
    Job job = {renderer, &element->info, in, out, outputs, n_outputs};
    job.composition = (NnComposition){&layout->recipe, &layout->tiling,   NULL,
                                      outputs,         &job.source.frame, visible};
    const NnInference inference = {
        .program = element->program,
        .info = element->info,
        .epoch = element->epoch,
        .frame = in,
        .count = (int) tiles->len,
        .packings = packings,
        .outputs = outputs,
        .consume = consume_tile,
        .data = &job,
    };
    const bool done = gst_nn_element_run(element, &inference, error);

    nn_tensors_clear(outputs, n_outputs);
    nn_mapped_frame_clear(&job.source);
    if (job.target.buffer)
        gst_video_frame_unmap(&job.target);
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
