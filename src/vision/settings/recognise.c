/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Chooses a model's family, takes its settings, and says what was a guess. */
#include "vision/settings/private.h"

static NnFamilyChoice choose(const NnSignature *signature)
{
    NnFamilyChoice best = {.family = signature->settings->family};
    if (best.family) {
        best.fit = nn_family_match(best.family, signature, &best.match);
        return best;
    }

    for (const NnFamily *const *family = nn_families; *family; family++) {
        NnFamilyChoice choice = {*family};
        choice.fit = nn_family_match(*family, signature, &choice.match);
        if (choice.fit >= NN_FIT_LIKELY && choice.fit == best.fit)
            best.rival = *family;
        else if (choice.fit >= NN_FIT_LIKELY && choice.fit > best.fit)
            best = choice;
    }
    return best;
}

static bool has_free_outputs(const NnSignature *signature)
{
    for (int i = 0; i < signature->n_outputs; i++) {
        const NnShape *shape = &signature->outputs[i].shape;
        bool free = shape->rank < 0;
        for (int axis = 0; axis < shape->rank; axis++)
            free |= shape->dims[axis] < 0;
        if (free)
            return true;
    }
    return false;
}

static bool report_misfit(const NnSignature *signature, const NnFamily *family, GError **error)
{
    g_autoptr(GString) outputs = g_string_new(NULL);
    for (int i = 0; i < MIN(signature->n_outputs, 8); i++)
        g_string_append_printf(outputs, " \"%s\" %s %s", signature->outputs[i].name,
                               nn_types[signature->outputs[i].type].name,
                               NN_SHAPE_TEXT(&signature->outputs[i].shape));
    const char *layout = signature->settings->text[NN_SETTING_LAYOUT];
    if (layout && !family->describes)
        return nn_fail(
            error, NN_ERROR_INPUT,
            "layout=%s does not fit its outputs%s; give a word for each column, a semicolon "
            "between outputs, and a quantization for those of 8 bits",
            layout, outputs->str);
    if (family == &nn_family_detector)
        return nn_fail(error, NN_ERROR_INPUT, "family=detector needs a layout for its outputs%s",
                       outputs->str);
    return nn_fail(
        error, NN_ERROR_INPUT,
        "the family %s cannot read its outputs%s; set family to auto, none or the model's own",
        family->name, outputs->str);
}

static void name_outputs(NnSettings *settings, const NnSignature *signature, const NnMatch *match)
{
    const NnFamily *family = settings->family;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    /* A layout counts the outputs, so those that it passes over keep their places. */
    int last = -1;
    for (int role = 0; settings->text[NN_SETTING_LAYOUT] && role < NN_MAX_ROLES; role++)
        last = MAX(last, match->outputs[role]);
    for (int output = 0; output < signature->n_outputs; output++) {
        int role = 0;
        while (role < NN_MAX_ROLES && match->outputs[role] != output)
            role++;
        if (role == NN_MAX_ROLES && output > last)
            continue;

        const char *name = signature->outputs[output].name;
        g_strv_builder_add(names, name);
        const char *id =
            family->tensor_id && last < 0 ? family->tensor_id(settings, match, role) : NULL;
        /* Upstream's decoders would take a quantised output's integers for its values. */
        if (id && !g_hash_table_contains(settings->quantizations, name) &&
            !g_hash_table_contains(settings->tensor_ids, name))
            g_hash_table_insert(settings->tensor_ids, g_strdup(name), g_strdup(id));
    }
    settings->outputs = g_strv_builder_end(names);
}

static bool adopt(NnSettings *settings, const NnSignature *signature, NnFamilyChoice *choice,
                  GError **error)
{
    const NnFamily *family = choice->family;
    nn_settings_suggest(settings, NN_SETTING_FAMILY, family->name);
    for (NnSetting setting = 0; setting < NN_SETTING_COUNT; setting++) {
        if (family->settings[setting])
            nn_settings_suggest(settings, setting, family->settings[setting]);
    }
    if (choice->fit && family->adapt)
        family->adapt(signature, &choice->match, settings);
    /* Those settings may bear on the layout. */
    if (!nn_settings_match(signature, &choice->match))
        return report_misfit(signature, family, error);

    g_autofree char *labels = family->labels ? family->labels(choice->match.n_classes) : NULL;
    if (labels && !settings->text[NN_SETTING_LABELS]) {
        nn_settings_suggest(settings, NN_SETTING_LABELS, labels);
        settings->labels_assumed = true;
    }
    name_outputs(settings, signature, &choice->match);
    return true;
}

static void report_guesses(NnSettings *settings, const NnFamilyChoice *choice, bool integers)
{
    const NnFamily *family = settings->family;
    const bool chosen = settings->source[NN_SETTING_FAMILY] > NN_SOURCE_FAMILY;
    const bool has_mean = settings->source[NN_SETTING_MEAN] > NN_SOURCE_FAMILY,
               has_std = settings->source[NN_SETTING_STD] > NN_SOURCE_FAMILY;
    /* One of the two does not confirm a guess at the other, unless that changes nothing. */
    const bool half = (has_std && settings->mean[0] == 0) || (has_mean && settings->std[0] == 1) ||
                      (!family && (has_mean || has_std));
    const bool normalised = integers || (has_mean && has_std) || half;
    g_autoptr(GString) text = g_string_new(NULL);

    if (settings->refusal)
        g_string_assign(text, settings->refusal);
    else if (choice->family && choice->rival)
        g_string_printf(text, "its outputs fit both %s and %s; set family to one of them",
                        choice->family->name, choice->rival->name);
    else if (family && !chosen && choice->fit != NN_FIT_SURE)
        g_string_printf(text,
                        "its family is a guess from its shapes; set family=%s if that is right",
                        family->name);
    else if (!family && !chosen && !normalised)
        g_string_printf(
            text, "it is of no known family; set family, to none if its tensors are all you need");

    if (!normalised && !settings->refusal && (family ? family->guesses_normalisation : !chosen)) {
        g_string_append_printf(text,
                               "%sits normalisation is a guess: color-order=%s mean=%s std=%s; set "
                               "mean and std to those it was trained with",
                               text->len ? ". Also, " : "", settings->text[NN_SETTING_COLOR_ORDER],
                               settings->text[NN_SETTING_MEAN], settings->text[NN_SETTING_STD]);
    }
    if (text->len)
        nn_settings_warn(settings, "%s", text->str);
}

static void see_as_real(const NnSettings *settings, NnPort *outputs, int count)
{
    for (int i = 0; i < count; i++)
        outputs[i] = nn_settings_real_port(settings, outputs[i]);
}

bool nn_recognise(NnSettings *settings, const NnSignature *declared, const NnModelView *view,
                  GError **error)
{
    NnModelFacts facts = *declared->model;
    NnSignature signature = *declared;
    signature.model = &facts;
    g_autofree NnPort *outputs =
        g_memdup2(declared->outputs, declared->n_outputs * sizeof *outputs);
    see_as_real(settings, outputs, declared->n_outputs);
    g_autofree NnScoring *endings = g_new0(NnScoring, declared->n_outputs);

    g_autoptr(NnGraph) graph = NULL;
    signature.outputs = outputs;

    NnFamilyChoice choice = {0};
    if (settings->family || !settings->text[NN_SETTING_FAMILY]) {
        choice = choose(&signature);
        const bool unsure = !choice.fit || choice.rival || choice.family->reads_endings ||
                            has_free_outputs(declared) || settings->any_size ||
                            nn_wants_evidence(&signature, &choice);
        if (unsure && view->probe &&
            view->probe(declared, outputs, endings, &graph, view->probe_data)) {
            facts.endings = endings;
            facts.graph = graph;
            if (graph)
                nn_read_scales(settings, graph);
            see_as_real(settings, outputs, declared->n_outputs);
            choice = choose(&signature);
        }
        nn_settle_layout(settings, &signature, &choice);
    }
    if (choice.family && !choice.rival && !adopt(settings, &signature, &choice, error))
        return false;
    if (graph && choice.family && choice.family->guesses_normalisation &&
        nn_graph_normalises(graph, settings->image_input) &&
        MAX(settings->source[NN_SETTING_MEAN], settings->source[NN_SETTING_STD]) <=
            NN_SOURCE_FAMILY) {
        nn_settings_set(settings, NN_SETTING_MEAN, "0", NN_SOURCE_GRAPH, NULL);
        nn_settings_set(settings, NN_SETTING_STD, "1", NN_SOURCE_GRAPH, NULL);
    }

    if (facts.n_inputs == 1 && settings->input_width == signature.width &&
        settings->input_height == signature.height)
        settings->graph = g_steal_pointer(&graph);
    report_guesses(settings, &choice, nn_fit_integers(settings, facts.image));
    return true;
}
