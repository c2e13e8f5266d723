/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fake.h"

#include <string.h>

#include "vision/settings/private.h"

static NnPort parse_port(char *word, NnScoring *ending)
{
    g_auto(GStrv) parts = g_strsplit(word, ":", -1);
    *strchr(word, ':') = '\0';
    NnPort port = {word, NN_FLOAT32};
    double dims[NN_MAX_RANK];
    port.shape.rank = nn_parse_numbers(parts[1], dims, NN_MAX_RANK);
    for (int i = 0; i < port.shape.rank; i++)
        port.shape.dims[i] = (int64_t) dims[i];

    for (NnType type = 0; type < NN_TYPE_COUNT; type++)
        port.type = g_strcmp0(parts[2], nn_types[type].name) ? port.type : type;
    *ending = !g_strcmp0(parts[2], "scores")   ? NN_SCORING_NONE
              : !g_strcmp0(parts[2], "linear") ? NN_SCORING_SOFTMAX
                                               : NN_SCORING_AUTO;
    return port;
}

static bool probe(const NnSignature *signature, NnPort *outputs, NnScoring *endings,
                  NnGraph **graph, void *data)
{
    const Fake *fake = data;
    memcpy(endings, fake->endings, fake->n_outputs * sizeof *endings);
    return true;
}

static void add_output(Fake *fake, char *word)
{
    const int i = fake->n_outputs++;
    fake->outputs[i] = parse_port(word, &fake->endings[i]);
    fake->names[i] = word;
    NnShape shape = fake->outputs[i].shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = shape.dims[axis] < 0 ? 2 : shape.dims[axis];
    fake->tensors[i] = nn_tensor_new(fake->outputs[i].type, &shape, NULL);
}

Fake *fake_new(const char *ports, const char *metadata, const NnSettingsParams *params)
{
    Fake *fake = g_new0(Fake, 1);
    fake->max_detections = 300;
    char **word = fake->words = g_strsplit(ports, " ", -1);
    for (; **word != '>'; word++)
        fake->inputs[fake->n_inputs++] = parse_port(*word, &(NnScoring){0});
    while (*++word)
        add_output(fake, *word);

    g_autoptr(GHashTable) table = g_hash_table_new(g_str_hash, g_str_equal);
    g_auto(GStrv) entries = g_strsplit(metadata ? metadata : "", "|", -1);
    for (char **entry = entries; *entry; entry++) {
        char *value = strchr(*entry, '=');
        if (!value)
            continue;
        *value = '\0';
        g_hash_table_insert(table, *entry, value + 1);
    }
    const NnModelView view = {
        {.inputs = fake->inputs, .n_inputs = fake->n_inputs, .metadata = table},
        fake->outputs,
        fake->n_outputs,
        probe,
        fake};
    fake->settings =
        nn_settings_resolve_view(&view, params ? params : &(NnSettingsParams){0}, &fake->error);
    return fake;
}

void fake_free(Fake *fake)
{
    nn_settings_free(fake->settings);
    g_clear_error(&fake->error);
    nn_tensors_clear(fake->tensors, fake->n_outputs);
    g_clear_pointer(&fake->results, nn_results_free);
    g_strfreev(fake->words);
    g_free(fake);
}

void fake_write(Fake *fake, int output, int64_t start, int64_t step, const double *values,
                int count)
{
    NnTensor *tensor = fake->tensors[output];
    g_assert_cmpint(start + (count - 1) * step, <, nn_tensor_count(tensor));
    for (int i = 0; i < count; i++)
        nn_store_real(tensor->type, tensor->data, start + i * step, values[i]);
}

void fake_fill(Fake *fake, int output, double value)
{
    NnTensor *tensor = fake->tensors[output];
    for (int64_t i = 0, count = nn_tensor_count(tensor); i < count; i++)
        nn_store_real(tensor->type, tensor->data, i, value);
}

const NnResults *fake_decode(Fake *fake)
{
    g_assert_no_error(fake->error);
    g_assert_nonnull(fake->settings->family);
    const int width = fake->settings->input_width ? fake->settings->input_width : 320;
    const int height = fake->settings->input_height ? fake->settings->input_height : 320;
    const NnDecodeParams params = {fake->settings,
                                   fake->names,
                                   fake->tensors,
                                   fake->n_outputs,
                                   width,
                                   height,
                                   {0, 0, width, height},
                                   fake->max_detections,
                                   3};
    g_clear_pointer(&fake->results, nn_results_free);
    fake->results = nn_decode(&params, &fake->error);
    return fake->results;
}

char *fake_warnings(const Fake *fake)
{
    g_assert_no_error(fake->error);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < fake->settings->warnings->len; i++)
        g_string_append(text, fake->settings->warnings->pdata[i]);
    return g_string_free(text, FALSE);
}
