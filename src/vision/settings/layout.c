/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Weighs what a detector's graph shows against what its shapes suggest. */
#include "vision/evidence/evidence.h"
#include "vision/settings/private.h"

static bool is_named(const NnSettings *settings)
{
    return settings->source[NN_SETTING_FAMILY] > NN_SOURCE_FAMILY;
}

static bool may_be_rows(const NnShape *shape)
{
    int axes = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        axes += shape->dims[axis] != 1 && (axis || shape->rank < 3);
    return axes == 2 || shape->rank < 0;
}

bool nn_wants_evidence(const NnSignature *signature, const NnFamilyChoice *choice)
{
    bool rows = false;
    for (int i = 0; i < signature->n_outputs; i++)
        rows |= may_be_rows(&signature->outputs[i].shape);
    /* Other inputs may scale the boxes, and have no values yet. */
    if (!rows || signature->model->n_inputs > 1 || signature->settings->text[NN_SETTING_LAYOUT])
        return false;
    if (!choice->family || choice->rival || choice->family == &nn_family_detector)
        return true;
    return choice->fit && (nn_has_layout(&choice->match) ||
                           (choice->fit < NN_FIT_SURE && !choice->family->describes &&
                            !is_named(signature->settings)));
}

/* The layout then does the decoding, and a family only the feeding. */
static void follow_layout(NnSettings *settings, const NnSignature *signature,
                          NnFamilyChoice *choice, bool keep)
{
    if (keep && choice->family != &nn_family_detector)
        return;
    *choice = (NnFamilyChoice){settings->family = &nn_family_detector};
    choice->fit = nn_settings_match(signature, &choice->match) ? NN_FIT_SURE : NN_FIT_NO;
}

static const char *obstacle(const NnEvidence *evidence)
{
    if (evidence->off_scale)
        return "its boxes are in neither pixels nor fractions of its input; scale them in the "
               "graph, or decode them with nndecode's signal";
    return evidence->layouts->len ? "its outputs can be read in several ways; set the right one of"
                                  : "its outputs hold boxes, but the rest is not understood; set "
                                    "layout, or decode them with nndecode's signal";
}

static void refuse(NnSettings *settings, NnFamilyChoice *choice, const NnEvidence *evidence)
{
    const GPtrArray *layouts = evidence->layouts;
    GString *text = g_string_new(obstacle(evidence));
    for (guint i = 0; i < layouts->len; i++)
        g_string_append_printf(text, "%s layout=\"%s\"", i ? " or" : "",
                               (char *) layouts->pdata[i]);
    settings->refusal = g_string_free(text, FALSE);
    *choice = (NnFamilyChoice){0};
}

static bool confirms(const NnEvidence *evidence, const NnFamilyChoice *choice, bool named)
{
    if (!evidence->agreed || named)
        return evidence->agreed || evidence->box_agrees;
    /* These would be read rightly, but keep every duplicate, or be fed as a YOLOX. */
    const char *iou = choice->family->settings[NN_SETTING_IOU_THRESHOLD];
    if ((evidence->dense && g_str_equal(iou, "1")) ||
        (evidence->sided && choice->family == &nn_family_yolox))
        return false;
    return !evidence->one_layer || choice->fit == NN_FIT_SURE;
}

static void weigh(NnSettings *settings, const NnSignature *signature, NnFamilyChoice *choice)
{
    const bool named = is_named(settings), claims = choice->fit && !choice->rival;
    g_autoptr(NnEvidence) evidence = nn_evidence_new(signature, claims ? &choice->match : NULL);
    if (!evidence)
        return;
    const char *only = evidence->layouts->len == 1 ? evidence->layouts->pdata[0] : NULL;
    const char *layout = evidence->agreed ? evidence->agreed : only;
    const bool confirmed = claims && confirms(evidence, choice, named);
    if (confirmed && layout)
        g_string_append_printf(evidence->reasons, "so its layout is %s\n", layout);
    settings->evidence = g_strdup(evidence->reasons->str);

    const NnField other_units = evidence->fractions ? NN_FIELD_PIXELS : NN_FIELD_FRACTIONS;
    if (confirmed && !(layout && nn_has_field(&choice->match.columns, other_units)))
        return;
    if ((confirmed || only) &&
        nn_settings_set(settings, NN_SETTING_LAYOUT, layout, NN_SOURCE_GRAPH, NULL))
        follow_layout(settings, signature, choice, confirmed || named);
    else if (!named)
        refuse(settings, choice, evidence);
}

void nn_settle_layout(NnSettings *settings, const NnSignature *signature, NnFamilyChoice *choice)
{
    const bool sure = choice->fit == NN_FIT_SURE && !choice->rival && nn_has_layout(&choice->match);
    if (settings->text[NN_SETTING_LAYOUT])
        follow_layout(settings, signature, choice,
                      is_named(settings) || (sure && choice->family != &nn_family_yolox));
    else if (signature->model->graph && nn_wants_evidence(signature, choice))
        weigh(settings, signature, choice);
}
