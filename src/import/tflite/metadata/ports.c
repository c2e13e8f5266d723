/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/tflite/file/flexbuffer.h"
#include "import/tflite/metadata/metadata.h"

/* Of a state's two names, as the "lstm_c" of "init_lstm_c" and "raw_outputs/lstm_c". */
#define MIN_SHARED_ENDING 4

/* Small detectors score low, and few have a threshold of their own. This is that of TFLite's
 * examples. */
#define DETECTION_THRESHOLD "0.3"

void tfl_set_metadata(GHashTable *metadata, const char *key, GString *text)
{
    if (text->len)
        g_hash_table_insert(metadata, g_strdup(key), g_strdup(text->str));
    g_string_free(text, TRUE);
}

void tfl_append_real(GString *text, float number)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(text, g_ascii_formatd(digits, sizeof digits, "%.9g", number));
}

static const TflTensor *tensor_of(const TflFile *file, const TflPorts *ports, size_t i)
{
    return &file->tensors[tfl_index(file, ports->tensors, i)];
}

static const NnPort *port_at(const TflPorts *ports, size_t i)
{
    return &g_array_index(ports->ports, NnPort, i);
}

static void list_scales(const TflFile *file, const TflPorts *ports, GString *list)
{
    for (size_t i = 0; i < ports->tensors.count; i++) {
        const TflTensor *tensor = tensor_of(file, ports, i);
        if (tensor->scales.count != 1)
            continue;
        g_string_append(list, list->len ? ";" : "");
        g_string_append_uri_escaped(list, port_at(ports, i)->name, "/:", TRUE);
        tfl_append_real(g_string_append_c(list, '='), tfl_scale(file, tensor, 0));
        g_string_append_printf(list, ",%d", (int) tfl_zero(file, tensor, 0));
    }
}

static const TflStep *maker_of(const TflFile *file, int tensor)
{
    const int step = tensor == TFL_ABSENT ? TFL_ABSENT : file->tensors[tensor].step;
    return step == TFL_ABSENT ? NULL : &file->steps[step];
}

/* Which of the post-processing's results a tensor is, perhaps in another type; or -1. */
static int detection_role(const TflFile *file, int tensor)
{
    const TflStep *step = maker_of(file, tensor);
    if (step && step->code == TFL_QUANTIZE)
        step = maker_of(file, tensor = tfl_index(file, step->inputs, 0));
    for (int k = 0; step && tfl_text_is(&file->fb, step->custom_name, TFL_DETECTION) && k < 4;
         k++) {
        if (tfl_index(file, step->outputs, k) == tensor)
            return k;
    }
    return -1;
}

/* Converters shuffle and rename these four outputs, but the operator has them in one order. */
static GString *detection_layout(const TflFile *file)
{
    static const char *const columns[] = {"y1,x1,y2,x2,fractions", "class", "score", "count"};
    GString *layout = g_string_new(NULL);
    unsigned seen = 0;
    for (size_t i = 0; i < file->outputs.tensors.count && seen != 15; i++) {
        const int role = detection_role(file, tfl_index(file, file->outputs.tensors, i));
        g_string_append_printf(layout, "%s%s", i ? ";" : "",
                               role < 0 || seen >> role & 1 ? "" : columns[role]);
        seen |= role < 0 ? 0 : 1u << role;
    }
    return seen == 15 ? layout : g_string_truncate(layout, 0);
}

/* The post-processing's results do not show it. */
static GString *count_classes(const TflFile *file)
{
    GString *count = g_string_new(NULL);
    for (int s = 0; s < file->n_steps && !count->len; s++) {
        const TflStep *step = &file->steps[s];
        FlatBuffer options = {file->fb.data + step->custom_options.start,
                              step->custom_options.count};
        if (tfl_text_is(&file->fb, step->custom_name, TFL_DETECTION))
            tfl_append_real(count, (float) flex_number(&options, "num_classes", 0));
    }
    return count;
}

static size_t shared_ending(const char *a, const char *b)
{
    size_t count = 0;
    for (size_t i = strlen(a), j = strlen(b); i && j && a[--i] == b[--j];)
        count++;
    return count;
}

/* The one output that is an input's like, and has the most of its name; or NULL. */
static const char *next_state(const TflFile *file, size_t index)
{
    const NnPort *input = port_at(&file->inputs, index);
    const char *best = NULL;
    size_t most = MIN_SHARED_ENDING - 1;
    for (size_t i = 0; i < file->outputs.tensors.count; i++) {
        const NnPort *output = port_at(&file->outputs, i);
        if (!nn_shape_equal(&input->shape, &output->shape) ||
            !tfl_quantized_alike(file, tensor_of(file, &file->inputs, index),
                                 tensor_of(file, &file->outputs, i)))
            continue;
        const size_t shared = shared_ending(input->name, output->name);
        best = shared > most ? output->name : shared == most ? NULL : best;
        most = MAX(most, shared);
    }
    return best;
}

/* TFLite has a recurrent model's caller carry the state. Ours start as zeros, whatever those mean.
 */
static GString *list_states(const TflFile *file)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; file->inputs.tensors.count > 1 && i < file->inputs.tensors.count; i++) {
        const char *input = port_at(&file->inputs, i)->name;
        const bool named = strstr(input, "lstm") || strstr(input, "state");
        const char *output = named && !tfl_zero(file, tensor_of(file, &file->inputs, i), 0)
                                 ? next_state(file, i)
                                 : NULL;
        if (output && !strpbrk(input, ",;") && !strpbrk(output, ",;"))
            g_string_append_printf(list, "%s%s:%s", list->len ? "," : "", output, input);
    }
    return list;
}

void tfl_describe_ports(const TflFile *file, GHashTable *metadata)
{
    GString *scales = g_string_new(NULL);
    list_scales(file, &file->inputs, scales);
    list_scales(file, &file->outputs, scales);
    tfl_set_metadata(metadata, "nnfilter.quantization", scales);
    tfl_set_metadata(metadata, "nnfilter.layout", detection_layout(file));
    if (g_hash_table_contains(metadata, "nnfilter.layout")) {
        tfl_set_metadata(metadata, "nnfilter.family", g_string_new("ssd"));
        tfl_set_metadata(metadata, "nnfilter.threshold", g_string_new(DETECTION_THRESHOLD));
        tfl_set_metadata(metadata, "num_classes", count_classes(file));
    }
    tfl_set_metadata(metadata, "nnfilter.state", list_states(file));
}
