/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "stillness.h"

#include <gst/allocators/gstdmabuf.h>

#include "../frames/video-frame.h"
#include "cpu/reference/reference.h"
#include "engine/graph/builder.h"
#include "vision/views/change.h"

#define COPY_SIZE 128
#define LEAST_SHRINK 2 /* so that each pixel of the copy is a mean */

/* Short of the two seconds after which nnoverlay distrusts a result, and a missed track ends. */
#define LONGEST_REST_S 1.6

#define GST_CAT_DEFAULT gst_nn_element_debug

void nn_stillness_forget(NnStillness *stillness)
{
    g_clear_pointer(&stillness->copy, nn_tensor_unref);
}

void nn_stillness_clear(NnStillness *stillness)
{
    nn_stillness_forget(stillness);
    g_clear_pointer(&stillness->plan, nn_plan_free);
    nn_choice_clear(&stillness->device);
}

static GstGLContext *context_of(GstNnElement *element, GstBuffer *frame)
{
    GstMemory *memory = gst_buffer_n_memory(frame) ? gst_buffer_peek_memory(frame, 0) : NULL;
    if (memory && gst_is_gl_memory(memory))
        return ((GstGLBaseMemory *) memory)->context;
    return memory && gst_is_dmabuf_memory(memory) ? nn_hold_context(gst_nn_element_hold(element))
                                                  : NULL;
}

static bool prepare(NnStillness *stillness, GstGLContext *context, NnRect area, GError **error)
{
    const NnSize size = {CLAMP(area.width / LEAST_SHRINK, 1, COPY_SIZE),
                         CLAMP(area.height / LEAST_SHRINK, 1, COPY_SIZE)};
    if (stillness->plan && stillness->device.context == context &&
        size.width == stillness->size.width && size.height == stillness->size.height)
        return true;
    nn_stillness_clear(stillness);
    stillness->size = size;

    g_autoptr(NnBuilder) b = nn_builder_new(nn_reference_backend());
    nn_output(b, "copy",
              nn_image_input(b, "frame", NN_FLOAT32, &NN_SHAPE(1, 3, size.height, size.width),
                             NN_IMAGE_CHW));
    g_autoptr(NnGraph) graph = nn_builder_finish(b, error);
    const NnBackendRequest request = {context ? NN_BACKEND_GL : NN_BACKEND_CPU, context,
                                      .threads = 1};
    if (graph && nn_choose_backend(&stillness->device, &request, error))
        stillness->plan = nn_plan_new(graph, stillness->device.backend, NULL, error);
    return stillness->plan;
}

static NnTensor *shrink(NnStillness *stillness, GstNnElement *element, GstBuffer *frame,
                        NnRect area, GError **error)
{
    GstGLContext *context = context_of(element, frame);
    g_auto(NnMappedFrame) mapped = {0};
    if (!prepare(stillness, context, area, error) ||
        !nn_mapped_frame_map(&mapped, &element->info, frame, context, error))
        return NULL;
    const NnPacking packing = {area,
                               {0, 0, stillness->size.width, stillness->size.height},
                               .interpolation = NN_INTERPOLATION_AREA,
                               .to_tensor = {{{1}, {0, 1}, {0, 0, 1}}}};
    g_autoptr(NnTensor) copy = NULL;
    const NnRun run = {1, &(NnFeed){.frame = &mapped.frame, .packing = &packing}, &copy};
    return nn_plan_run(stillness->plan, &run, error) && nn_tensor_wait(copy, error)
               ? g_steal_pointer(&copy)
               : NULL;
}

bool nn_stillness_holds(NnStillness *stillness, GstNnElement *element, GstBuffer *frame,
                        NnRect area, double threshold)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(NnTensor) copy = shrink(stillness, element, frame, area, &error);
    if (!copy)
        GST_WARNING_OBJECT(element, "cannot look for motion, so the model runs: %s",
                           error->message);

    const double now = element->parent.timeline.clock;
    if (copy && stillness->copy && now - stillness->seconds < LONGEST_REST_S &&
        memcmp(&area, &stillness->area, sizeof area) == 0 &&
        nn_changed_share(stillness->copy->data, copy->data, nn_tensor_count(copy) / 3) < threshold)
        return true;
    nn_stillness_forget(stillness);
    stillness->copy = g_steal_pointer(&copy);
    stillness->area = area;
    stillness->seconds = now;
    return false;
}
