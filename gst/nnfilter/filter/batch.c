/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "batch.h"

#include "../common/tensors.h"

#define MIN_OBJECT_SIZE 2

typedef struct Member {
    NnSubject *subject;
    NnRect box;
} Member;

struct NnBatch {
    GstNnElement *element;
    NnNetwork *network;
    NnPicture picture;
    GstClockTime pts;

    GArray *members, *packings;
    NnInference inference;
    GError *error;
};

NnBatch *nn_batch_new(GstNnElement *element, const NnPicture *picture, GstClockTime pts)
{
    NnBatch *batch = g_new(NnBatch, 1);
    *batch = (NnBatch){
        .element = element,
        .network = nn_network_ref(element->network),
        .picture = *picture,
        .pts = pts,
        .members = g_array_new(FALSE, FALSE, sizeof(Member)),
        .packings = g_array_new(FALSE, FALSE, sizeof(NnPacking)),
        .inference = {.program = nn_program_ref(element->program),
                      .info = element->info,
                      .epoch = element->epoch},
    };
    return batch;
}

void nn_batch_free(NnBatch *batch)
{
    if (!batch)
        return;
    NnInference *inference = &batch->inference;
    nn_tensors_clear(inference->outputs, inference->count * inference->program->n_outputs);
    g_free(inference->outputs);
    gst_clear_buffer(&inference->frame);
    nn_program_unref(inference->program);

    for (guint i = 0; i < batch->members->len; i++)
        nn_subject_unref(g_array_index(batch->members, Member, i).subject);
    g_array_unref(batch->members);
    g_array_unref(batch->packings);
    nn_network_unref(batch->network);
    g_clear_error(&batch->error);
    g_free(batch);
}

void nn_batch_add(NnBatch *batch, NnSubject *subject)
{
    const NnSettings *settings = batch->network->settings;
    const NnPicture *picture = &batch->picture;
    NnRect region = subject->region.box;
    region.x += picture->frame.x;
    region.y += picture->frame.y;

    if (subject->region.id != GST_NN_NO_PARENT) {
        const NnRect seen = nn_rect_intersect(region, picture->visible);
        if (MIN(seen.width, seen.height) < MIN_OBJECT_SIZE)
            return;
        region = nn_geometry_object_region(settings, region, picture->pixel_aspect);
    }

    NnPacking packing;
    if (!nn_geometry_pack(settings, region, picture->visible, picture->pixel_aspect,
                          batch->inference.program->size, &packing))
        return;
    const Member member = {nn_subject_ref(subject), subject->region.box};
    g_array_append_val(batch->members, member);
    g_array_append_val(batch->packings, packing);
    subject->age = 0;
}

bool nn_batch_is_empty(const NnBatch *batch)
{
    return batch->members->len == 0;
}

void nn_batch_set_frame(NnBatch *batch, GstBuffer *frame)
{
    batch->inference.frame = gst_buffer_ref(frame);
}

void nn_batch_work(void *data)
{
    NnBatch *batch = data;
    NnInference *inference = &batch->inference;
    inference->count = (int) batch->packings->len;
    inference->packings = (const NnPacking *) batch->packings->data;
    inference->outputs =
        g_new0(NnTensor *, (size_t) inference->count * inference->program->n_outputs);
    gst_nn_element_run(batch->element, inference, &batch->error);
    gst_clear_buffer(&inference->frame);
}

static GstNnMapping mapping_of(const NnPacking *packing, NnSize input, NnRect frame)
{
    const NnRect source = packing->source, target = packing->target;
    const double scale_x = (double) source.width / target.width;
    const double scale_y = (double) source.height / target.height;
    return (GstNnMapping){
        .input_width = input.width,
        .input_height = input.height,
        .scale_x = scale_x,
        .scale_y = scale_y,
        .offset_x = source.x - frame.x - target.x * scale_x,
        .offset_y = source.y - frame.y - target.y * scale_y,
        .region_x = source.x - frame.x,
        .region_y = source.y - frame.y,
        .region_width = source.width,
        .region_height = source.height,
    };
}

static GPtrArray *tensors_of(const NnProgram *program, NnTensor **outputs)
{
    GPtrArray *tensors =
        g_ptr_array_new_full(program->n_outputs, (GDestroyNotify) gst_nn_tensor_unref);
    for (int i = 0; i < program->n_outputs; i++)
        g_ptr_array_add(tensors, nn_tensor_to_public(outputs[i], program->network->outputs[i]));
    return tensors;
}

GstFlowReturn nn_batch_finish(NnBatch *batch)
{
    GstNnModelInfo *model = batch->network->info;
    if (batch->error)
        return gst_nn_element_fail(batch->element, gst_nn_model_info_get_name(model), batch->error);

    const NnInference *inference = &batch->inference;
    const NnProgram *program = inference->program;
    for (size_t i = 0; i < batch->members->len; i++) {
        const GstNnTensorMeta result = {
            .model = gst_nn_model_info_ref(model),
            .tensors = tensors_of(program, &inference->outputs[i * program->n_outputs]),
            .freshness = GST_NN_FRESHNESS_NEW,
            .source_pts = batch->pts,
            .frame_width = batch->picture.frame.width,
            .frame_height = batch->picture.frame.height,
            .mapping = mapping_of(&inference->packings[i], program->size, batch->picture.frame),
        };
        const Member *member = &g_array_index(batch->members, Member, i);
        nn_subject_set_result(member->subject, &result, member->box);
    }
    return GST_FLOW_OK;
}
