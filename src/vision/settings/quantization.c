/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Inputs and outputs whose integers stand for real values. */
#include <math.h>

#include "vision/settings/private.h"

/* What ImageNet's normalisation makes of black and of white, in the channels that go furthest. */
#define IMAGENET_LOW (-2.118f)
#define IMAGENET_HIGH 2.64f

/* Entries are "NAME=SCALE,ZERO", apart by semicolons. A name may have a URI's escapes. */
bool nn_parse_quantizations(NnSettings *settings, const char *text)
{
    g_auto(GStrv) entries = g_strsplit_set(text, ";", -1);
    g_hash_table_remove_all(settings->quantizations);
    for (char **entry = entries; *entry; entry++) {
        const char *equals = strrchr(g_strstrip(*entry), '=');
        g_autofree char *name = equals ? g_uri_unescape_segment(*entry, equals, NULL) : NULL;
        double numbers[2];
        if (!**entry)
            continue;
        if (!name || nn_parse_numbers(equals + 1, numbers, 2) != 2 || numbers[0] <= 0)
            return false;
        const NnQuantization quantization = {(float) numbers[0], (float) numbers[1]};
        g_hash_table_insert(settings->quantizations, g_strdup(g_strchomp(name)),
                            g_memdup2(&quantization, sizeof quantization));
    }
    return true;
}

const NnQuantization *nn_settings_quantization(const NnSettings *settings, const char *name,
                                               NnType type)
{
    return nn_type_is_float(type) ? NULL : g_hash_table_lookup(settings->quantizations, name);
}

NnPort nn_settings_real_port(const NnSettings *settings, NnPort port)
{
    if (nn_settings_quantization(settings, port.name, port.type))
        port.type = NN_FLOAT32;
    return port;
}

/* Whether pixels would use a fair share of a byte's steps, and not many more than there are. */
static bool suits_a_byte(const NnSettings *settings, float lowest)
{
    const float step = settings->std[0] * settings->input.scale;
    const float black = settings->input.zero - settings->mean[0] / step - lowest,
                white = black + 255 / step;
    return white - black >= 32 && black > -32 && white < 255 + 32;
}

/* The quantiser measured the range that pictures have here, which is better than any guess. */
static void take_range(NnSettings *settings, float lowest)
{
    const NnQuantization *input = &settings->input;
    const bool imagenet =
        settings->channels == 3 &&
        fabsf(nn_quantization_real(input, lowest) - IMAGENET_LOW) < 2 * input->scale &&
        fabsf(nn_quantization_real(input, lowest + 255) - IMAGENET_HIGH) < 2 * input->scale;
    if (imagenet) {
        nn_settings_set(settings, NN_SETTING_MEAN, NN_IMAGENET_MEAN, NN_SOURCE_METADATA, NULL);
        nn_settings_set(settings, NN_SETTING_STD, NN_IMAGENET_STD, NN_SOURCE_METADATA, NULL);
        return;
    }
    nn_settings_set_numbers(settings, NN_SETTING_MEAN, &(double){input->zero - lowest}, 1,
                            NN_SOURCE_METADATA, NULL);
    nn_settings_set_numbers(settings, NN_SETTING_STD, &(double){1 / input->scale}, 1,
                            NN_SOURCE_METADATA, NULL);
}

bool nn_fit_integers(NnSettings *settings, const NnPort *image)
{
    const NnQuantization *quantization =
        nn_settings_quantization(settings, image->name, image->type);
    if (nn_type_is_float(image->type))
        return false;
    if (!quantization) {
        /* Plain integers cannot hold pixels from 0 to 1. */
        nn_settings_suggest(settings, NN_SETTING_MEAN, image->type == NN_INT8 ? "128" : "0");
        nn_settings_suggest(settings, NN_SETTING_STD, "1");
        return true;
    }

    /* A wider type's range is symmetric, so it does not tell where black is. */
    settings->input = *quantization;
    if (nn_types[image->type].size > 1)
        return false;
    const float lowest = (float) nn_types[image->type].min;
    const NnSource source = settings->source[NN_SETTING_STD];
    const bool known = source > NN_SOURCE_FAMILY ||
                       (source == NN_SOURCE_FAMILY && !settings->family->guesses_normalisation);
    if (source <= NN_SOURCE_METADATA && !(known && suits_a_byte(settings, lowest)))
        take_range(settings, lowest);
    return true;
}

static bool is_constant(const NnGraph *graph, const NnNode *node, int operand)
{
    const NnNode *number = nn_graph_operand(graph, node, operand);
    return number->op == NN_OP_CONSTANT && nn_shape_count(&number->shape) == 1;
}

static double constant_of(const NnGraph *graph, const NnNode *node)
{
    return nn_tensor_real(nn_graph_operand(graph, node, 1)->constant, 0);
}

/* If the node quantises, finds the scale and the zero point. */
static bool find_steps(const NnGraph *graph, const NnNode *node, double steps[2])
{
    while (node->op == NN_OP_RESHAPE || node->op == NN_OP_VIEW || node->op == NN_OP_CAST ||
           nn_node_is(node, NN_CLAMP))
        node = nn_graph_operand(graph, node, 0);
    steps[1] = 0;
    if (nn_node_is(node, NN_ADD) && is_constant(graph, node, 1)) {
        steps[1] = constant_of(graph, node);
        node = nn_graph_operand(graph, node, 0);
    }
    if (!nn_node_is(node, NN_ROUND))
        return false;
    node = nn_graph_operand(graph, node, 0);
    if (!nn_node_is(node, NN_DIV) || !is_constant(graph, node, 1))
        return false;
    steps[0] = constant_of(graph, node);
    return true;
}

void nn_read_scales(NnSettings *settings, const NnGraph *graph)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < graph->n_outputs; i++) {
        const NnValue value = graph->outputs[i].value;
        double steps[2];
        char scale[G_ASCII_DTOSTR_BUF_SIZE];
        if (value == NN_NONE || nn_type_is_float(graph->nodes[value]->type) ||
            nn_types[graph->nodes[value]->type].size > 2 ||
            !find_steps(graph, graph->nodes[value], steps))
            continue;
        g_string_append_uri_escaped(g_string_append(text, text->len ? ";" : ""),
                                    graph->outputs[i].name, "/:", TRUE);
        g_string_append_printf(text, "=%s,%.0f",
                               g_ascii_formatd(scale, sizeof scale, "%.9g", steps[0]), steps[1]);
    }
    if (text->len)
        nn_settings_set(settings, NN_SETTING_QUANTIZATION, text->str, NN_SOURCE_GRAPH, NULL);
}
