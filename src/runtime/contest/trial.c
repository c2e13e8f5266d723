/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "runtime/contest/trial.h"

/* Turns lie apart, so that streams catch up, and one busy moment does not spoil them all. */
#define TURNS 3
#define PAUSE_US 50000

/* The first waits for what others have left on the device, and raises its clocks. */
#define RUNS_IN_TURN 2

#define RGBA_BYTES 4

static int handicaps[NN_BACKEND_KIND_COUNT];

typedef struct Trial {
    GCancellable *cancellable;
    NnFeed *feeds;
    NnFrame frame;
    NnPacking packing;
    GstMemory *download, *picture; /* textures to copy in each run, or NULL */
    GstMapFlags picture_from;
    int64_t best;
} Trial;

static GstMemory *texture_new(GstGLContext *context, NnTraffic traffic)
{
    GstVideoInfo info;
    gst_video_info_set_format(&info, GST_VIDEO_FORMAT_RGBA, traffic.width, traffic.rows);
    g_autoptr(GstGLMemoryAllocator) allocator = gst_gl_memory_allocator_get_default(context);
    GstGLAllocationParams *params = (void *) gst_gl_video_allocation_params_new(
        context, NULL, &info, 0, NULL, GST_GL_TEXTURE_TARGET_2D, GST_GL_RGBA);
    void *texture = gst_gl_base_memory_alloc((void *) allocator, params);
    gst_gl_allocation_params_free(params);
    return texture;
}

/* gst-gl copies a texture that is written on one side and read on the other. Accepts NULL. */
static void copy_across(GstMemory *texture, GstMapFlags from)
{
    GstMapInfo map;
    if (texture && gst_memory_map(texture, &map, GST_MAP_WRITE | from))
        gst_memory_unmap(texture, &map);
    if (texture && gst_memory_map(texture, &map, GST_MAP_READ | (from ^ GST_MAP_GL)))
        gst_memory_unmap(texture, &map);
}

static bool run_once(const Trial *trial, NnPlan *plan, GError **error)
{
    const int n_outputs = nn_plan_info(plan)->n_outputs;
    g_autofree NnTensor **outputs = g_new0(NnTensor *, n_outputs + 1);
    copy_across(trial->download, GST_MAP_GL);
    bool ok = nn_plan_run(plan, &(NnRun){1, trial->feeds, outputs}, error);
    const NnExcerpt *excerpt;
    for (int i = 0; ok && i < n_outputs; i++)
        ok = nn_tensor_skim(outputs[i], NULL, &excerpt, error);
    nn_plan_await(plan, 0); /* for pictures, which nobody reads */
    copy_across(trial->picture, trial->picture_from);
    nn_tensors_clear(outputs, n_outputs);
    return ok;
}

static bool take_turn(NnPlan *plan, void *data, GError **error)
{
    Trial *trial = data;
    for (int i = 0; i < RUNS_IN_TURN; i++) {
        const int64_t start = g_get_monotonic_time();
        if (g_cancellable_set_error_if_cancelled(trial->cancellable, error) ||
            !run_once(trial, plan, error))
            return false;
        const int64_t time = g_get_monotonic_time() - start;
        trial->best = MIN(trial->best, time);
    }
    return true;
}

static bool take_turns(Trial *trial, NnQueue *queue, GError **error)
{
    for (int i = 0; i < TURNS; i++) {
        g_usleep(PAUSE_US);
        if (!nn_queue_lend(queue, take_turn, trial, trial->cancellable, error))
            return false;
    }
    return true;
}

/* A back end uploads a frame by itself. The other copies are gst-gl's, as in a pipeline. */
static bool take_turns_on_frames(Trial *trial, NnCompiled *compiled, const NnWorkload *workload,
                                 GstGLContext *context, GError **error)
{
    const NnTraffic frames = workload->frames, pictures = workload->pictures;
    const bool on_gpu = nn_compiled_choice(compiled)->backend->reads_textures;
    g_autoptr(NnTensor) pixels =
        nn_tensor_new(NN_UINT8, &NN_SHAPE(frames.rows, frames.width, RGBA_BYTES), error);
    if (!pixels)
        return false;
    memset(pixels->data, 128, pixels->size); /* untouched pages would all be one */
    g_autoptr(GstMemory) texture = frames.on_gpu ? texture_new(context, frames) : NULL;
    g_autoptr(GstMemory) picture =
        pictures.rows && pictures.on_gpu != on_gpu ? texture_new(context, pictures) : NULL;
    trial->download = on_gpu ? NULL : texture;
    trial->picture = picture;
    trial->picture_from = on_gpu ? GST_MAP_GL : 0;

    NnFrame *frame = &trial->frame;
    frame->width = frames.width;
    frame->height = frames.rows;
    frame->format.memory = texture && on_gpu ? NN_FRAME_TEXTURE_2D : NN_FRAME_HOST;
    frame->planes[0] = (NnPlane){pixels->data, (size_t) frames.width * RGBA_BYTES,
                                 texture ? ((GstGLMemory *) texture)->tex_id : 0};
    for (int i = 0; i < 3; i++) {
        frame->format.components[i] = (NnComponent){.offset = i, .step = RGBA_BYTES};
        frame->to_rgb.m[i][i] = 1;
    }
    const NnRect whole = {0, 0, frames.width, frames.rows};
    nn_geometry_pack(workload->network->settings, whole, whole, 1, NN_TURN_NONE, workload->size,
                     &trial->packing);
    /* Its shape is not the real frame's, so borders would spare the wrong amount of work. */
    trial->packing.source = whole;
    trial->packing.target = (NnRect){0, 0, workload->size.width, workload->size.height};
    return take_turns(trial, nn_compiled_queue(compiled), error);
}

int nn_trial_run(NnCompiled *compiled, const NnWorkload *workload, GstGLContext *context,
                 GCancellable *cancellable, GError **error)
{
    const NnGraph *graph = nn_plan_info(nn_compiled_plan(compiled))->graph;
    g_autofree NnFeed *feeds = g_new0(NnFeed, graph->n_inputs + 1);
    Trial trial = {cancellable, feeds, .best = G_MAXINT / 2};
    bool ok = true;
    for (int i = 0; ok && i < graph->n_inputs; i++) {
        const NnGraphInput *input = &graph->inputs[i];
        const NnNode *node = graph->nodes[input->value];
        if (workload->network && input->image != NN_IMAGE_NONE)
            feeds[i] = (NnFeed){.frame = &trial.frame, .packing = &trial.packing};
        else if (!workload->network && !input->bound)
            ok = (feeds[i].tensor = nn_tensor_new(node->type, &node->shape, error));
    }
    ok = ok && (workload->network ? take_turns_on_frames(&trial, compiled, workload, context, error)
                                  : take_turns(&trial, nn_compiled_queue(compiled), error));
    for (int i = 0; i < graph->n_inputs; i++)
        nn_tensor_unref(feeds[i].tensor);
    return ok ? (int) MAX(trial.best, 1) + handicaps[nn_compiled_choice(compiled)->kind] : 0;
}

void nn_trial_set_handicap(NnBackendKind kind, int us)
{
    handicaps[kind] = us;
}
