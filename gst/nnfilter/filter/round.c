/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "round.h"

#include "../results/tensors.h"
#include "gst/nn/private.h"
#include "vision/align.h"

#define MIN_OBJECT_SIZE 2

typedef struct Member {
    NnSubject *subject;
    NnRect box;
    NnSize input;
    guint view;
} Member;

struct NnRound {
    GstNnElement *element;
    NnSetup *setup;
    NnPicture picture;
    NnTurn turn;
    GstClockTime pts;

    GArray *members, *packings;
    NnInference inference;
    GError *error;
};

NnRound *nn_round_new(GstNnElement *element, const NnPicture *picture, GstClockTime pts,
                      guint n_subjects)
{
    NnRound *round = g_new(NnRound, 1);
    *round = (NnRound){
        .element = element,
        .setup = nn_setup_ref(gst_nn_element_setup(element)),
        .picture = *picture,
        .turn = element->turn,
        .pts = pts,
        .members = g_array_sized_new(FALSE, FALSE, sizeof(Member), n_subjects),
        .packings = g_array_sized_new(FALSE, FALSE, sizeof(NnPacking), n_subjects),
        .inference = gst_nn_element_begin(element),
    };
    nn_hold_ref(round->inference.hold);
    return round;
}

void nn_round_free(NnRound *round)
{
    if (!round)
        return;
    NnInference *inference = &round->inference;
    nn_tensors_clear(inference->outputs, inference->count * nn_hold_n_outputs(inference->hold));
    g_free(inference->outputs);
    gst_clear_buffer(&inference->frame);
    nn_hold_unref(inference->hold);

    for (guint i = 0; i < round->members->len; i++)
        nn_subject_unref(g_array_index(round->members, Member, i).subject);
    g_array_unref(round->members);
    g_array_unref(round->packings);
    nn_setup_unref(round->setup);
    g_clear_error(&round->error);
    g_free(round);
}

static NnRect in_buffer(const NnRound *round, NnRect rect)
{
    return (NnRect){rect.x + round->picture.frame.x, rect.y + round->picture.frame.y, rect.width,
                    rect.height};
}

static NnPacking *append(NnRound *round, Member member, const NnPacking *packing)
{
    nn_subject_ref(member.subject);
    g_array_append_val(round->members, member);
    g_array_append_vals(round->packings, packing, 1);
    return &g_array_index(round->packings, NnPacking, round->packings->len - 1);
}

/* Gives the packing, or NULL if nothing of `region` is visible. */
static NnPacking *add_member(NnRound *round, Member member, NnRect region)
{
    const NnPicture *picture = &round->picture;
    NnPacking packing;
    if (!nn_geometry_pack(round->setup->network->settings, region, picture->visible,
                          picture->pixel_aspect, round->turn, member.input, &packing))
        return NULL;
    return append(round, member, &packing);
}

/* False if the object is to be seen by its box. */
static bool add_aligned(NnRound *round, Member member)
{
    const NnSettings *settings = round->setup->network->settings;
    const NnPicture *picture = &round->picture;
    const GstNnObject *object = member.subject->region.object;
    NnOutline outline = {.origin = {picture->frame.x, picture->frame.y}};
    if (object) {
        outline.box = gst_nn_box_corners(&object->box);
        outline.points = (const NnKeypoint *) object->keypoints->data;
        outline.n_points = (int) object->keypoints->len;
        outline.corners = object->corners && object->corners->len == 8
                              ? (const NnQuad *) object->corners->data
                              : NULL;
    }
    NnPacking packing;
    const NnAligned aligned =
        nn_align_pack(settings, &outline, picture->visible, picture->pixel_aspect, round->turn,
                      member.input, &packing);
    if (aligned == NN_ALIGNED_LACKING && !round->error)
        g_set_error(
            &round->error, NN_ERROR, NN_ERROR_INPUT,
            "object-align=%s takes %s, which an object lacks; use a detector that gives them, "
            "choose its objects with object-class, or set object-align=auto",
            settings->text[NN_SETTING_OBJECT_ALIGN], nn_align_needs(settings->object_align));
    return aligned == NN_ALIGNED && append(round, member, &packing);
}

void nn_round_add(NnRound *round, NnSubject *subject)
{
    const NnPicture *picture = &round->picture;
    const Member member = {subject, subject->region.box, round->inference.hold->size};
    const bool is_object = subject->region.id != GST_NN_NO_PARENT;
    NnRect region = in_buffer(round, subject->region.box);
    if (is_object) {
        const NnRect seen = nn_rect_intersect(region, picture->visible);
        if (MIN(seen.width, seen.height) < MIN_OBJECT_SIZE)
            return;
        region = nn_geometry_object_region(round->setup->network->settings, region,
                                           picture->pixel_aspect, round->turn);
    }
    if ((is_object && add_aligned(round, member)) || add_member(round, member, region))
        subject->age = 0;
}

void nn_round_add_views(NnRound *round, const GArray *tiles)
{
    Member view = g_array_index(round->members, Member, 0);
    for (guint i = 0; tiles && i < tiles->len; i++) {
        view.view = round->members->len;
        add_member(round, view, in_buffer(round, g_array_index(tiles, NnRect, i)));
    }

    const NnHold *reduced = round->inference.hold->reduced;
    if (!reduced)
        return;
    view.view = round->members->len;
    view.input = reduced->size;
    NnPacking *packing = add_member(round, view, in_buffer(round, view.box));
    round->inference.ends_reduced = packing;
    if (packing)
        packing->interpolation = NN_INTERPOLATION_AREA;
}

bool nn_round_is_empty(const NnRound *round)
{
    return round->members->len == 0;
}

void nn_round_set_frame(NnRound *round, GstBuffer *frame)
{
    round->inference.frame = gst_buffer_ref(frame);
}

void nn_round_work(void *data)
{
    NnRound *round = data;
    NnInference *inference = &round->inference;
    inference->count = (int) round->packings->len;
    inference->packings = (const NnPacking *) round->packings->data;
    inference->outputs =
        g_new0(NnTensor *, (size_t) inference->count * nn_hold_n_outputs(inference->hold));
    if (!round->error)
        gst_nn_element_run(round->element, inference, &round->error);
    gst_clear_buffer(&inference->frame);
}

static void place(GstNnTensorMeta *result, const NnPacking *packing, NnRect frame)
{
    const NnRect source = packing->source;
    const NnBox region = nn_rect_corners(
        (NnRect){source.x - frame.x, source.y - frame.y, source.width, source.height});
    const NnMapping to_buffer = nn_packing_mapping(packing);
    const NnMapping to_frame = nn_mapping_shift(-frame.x, -frame.y);
    const NnMapping mapping = nn_mapping_then(&to_buffer, &to_frame);
    gst_nn_tensor_meta_place(result, &mapping, region);
}

static GPtrArray *tensors_of(char **names, NnTensor **outputs, int count)
{
    GPtrArray *tensors = g_ptr_array_new_full(count, (GDestroyNotify) gst_nn_tensor_unref);
    for (int i = 0; i < count; i++)
        g_ptr_array_add(tensors, nn_tensor_to_public(outputs[i], names[i]));
    return tensors;
}

GstFlowReturn nn_round_finish(NnRound *round)
{
    if (round->error)
        return gst_nn_element_fail(round->element, round->setup, round->error);

    const NnInference *inference = &round->inference;
    const int n_outputs = nn_hold_n_outputs(inference->hold);
    for (size_t i = 0; i < round->members->len; i++) {
        const Member *member = &g_array_index(round->members, Member, i);
        GstNnTensorMeta result = {
            .model = gst_nn_model_info_ref(round->setup->info),
            .tensors = tensors_of(round->setup->network->outputs,
                                  &inference->outputs[i * n_outputs], n_outputs),
            .freshness = GST_NN_FRESHNESS_NEW,
            .source_pts = round->pts,
            .frame_width = round->picture.frame.width,
            .frame_height = round->picture.frame.height,
            .mapping = {member->input.width, member->input.height},
            .view = member->view,
        };
        place(&result, &inference->packings[i], round->picture.frame);
        nn_subject_set_result(member->subject, &result, member->box);
    }
    return GST_FLOW_OK;
}
