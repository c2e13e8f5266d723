/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "visits.h"

typedef struct Visit {
    GstMeta meta;
    GstNnModelInfo *model;
    GstClockTime pts;
    bool found_loss, still;
} Visit;

static const GstMetaInfo *visit_info(void);

static void add(GstBuffer *frame, const Visit *note)
{
    Visit *visit = (Visit *) gst_buffer_add_meta(frame, visit_info(), NULL);
    if (visit)
        *visit = (Visit){visit->meta, gst_nn_model_info_ref(note->model), note->pts,
                         note->found_loss, note->still};
}

static gboolean visit_init(GstMeta *meta, gpointer params, GstBuffer *buffer)
{
    return TRUE;
}

static void visit_free(GstMeta *meta, GstBuffer *buffer)
{
    gst_nn_model_info_unref(((Visit *) meta)->model);
}

static gboolean visit_transform(GstBuffer *to, GstMeta *meta, GstBuffer *from, GQuark type,
                                gpointer data)
{
    add(to, (Visit *) meta);
    return TRUE;
}

static const GstMetaInfo *visit_info(void)
{
    static const GstMetaInfo *info;
    if (g_once_init_enter(&info)) {
        const GType api = gst_meta_api_type_register("GstNnVisitMetaAPI", (const char *[]){NULL});
        const GstMetaInfo *made = gst_meta_register(api, "GstNnVisitMeta", sizeof(Visit),
                                                    visit_init, visit_free, visit_transform);
        g_once_init_leave(&info, made);
    }
    return info;
}

static Visit *next_visit(GstBuffer *frame, gpointer *state)
{
    return (Visit *) gst_buffer_iterate_meta_filtered(frame, state, visit_info()->api);
}

/* An element drops all of our metas or none. A model that runs again makes up for its own. */
static bool has_lost_results(GstBuffer *frame, const GstNnModelInfo *model)
{
    if (gst_buffer_get_nn_tensor_meta(frame, 0) || gst_buffer_get_nn_results_meta(frame))
        return false;
    gpointer state = NULL;
    for (const Visit *visit; (visit = next_visit(frame, &state));) {
        if (!g_str_equal(gst_nn_model_info_get_name(visit->model),
                         gst_nn_model_info_get_name(model)))
            return true;
    }
    return false;
}

void nn_visit_add(GstBuffer *frame, GstNnModelInfo *model, int width, int height)
{
    const bool lost = has_lost_results(frame, model);
    if (lost)
        gst_buffer_add_nn_results_meta(frame, width, height)->partial = TRUE;
    add(frame, &(Visit){.model = model, .pts = GST_BUFFER_PTS(frame), .found_loss = lost});
}

bool nn_visit_found_loss(GstBuffer *frame)
{
    gpointer state = NULL;
    for (const Visit *visit; (visit = next_visit(frame, &state));) {
        if (visit->found_loss)
            return true;
    }
    return false;
}

static Visit *find_visit(GstBuffer *frame, const GstNnModelInfo *model)
{
    gpointer state = NULL;
    for (Visit *visit; (visit = next_visit(frame, &state));) {
        if (!model || visit->model == model)
            return visit;
    }
    return NULL;
}

GstClockTime nn_visit_pts(GstBuffer *frame, const GstNnModelInfo *model)
{
    const Visit *visit = find_visit(frame, model);
    return visit ? visit->pts : GST_BUFFER_PTS(frame);
}

void nn_visit_mark_still(GstBuffer *frame, const GstNnModelInfo *model)
{
    Visit *visit = find_visit(frame, model);
    if (visit)
        visit->still = true;
}

bool nn_visit_found_still(GstBuffer *frame)
{
    bool still = false;
    gpointer state = NULL;
    for (const GstNnTensorMeta *meta; (meta = gst_buffer_iterate_nn_tensor_meta(frame, &state));) {
        if (meta->parent_id != GST_NN_NO_PARENT || !meta->classes)
            continue;
        const Visit *visit = find_visit(frame, meta->model);
        if (!visit || !visit->still)
            return false;
        still = true;
    }
    return still;
}
