/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/families/signature.h"

#include <string.h>

static int size_of(int64_t dim)
{
    return dim >= 0 && dim <= G_MAXINT ? (int) dim : -1;
}

/* A batch that the file leaves free is 1. */
static bool is_one(const NnShape *shape, int axis)
{
    return shape->dims[axis] == 1 || (axis == 0 && shape->dims[0] < 0);
}

static bool ends_in(const NnShape *shape, int axes)
{
    for (int i = 0; i < shape->rank - axes; i++) {
        if (!is_one(shape, i))
            return false;
    }
    return shape->rank >= axes;
}

NnTable nn_table(const NnShape *shape)
{
    if (!ends_in(shape, 2))
        return (NnTable){-1, -1};
    return (NnTable){size_of(shape->dims[shape->rank - 2]), size_of(shape->dims[shape->rank - 1])};
}

int nn_vector(const NnShape *shape)
{
    int size = shape->rank < 0 ? -1 : 1;
    for (int i = 0; i < shape->rank; i++) {
        if (!is_one(shape, i))
            size = size == 1 ? size_of(shape->dims[i]) : -1;
    }
    return size;
}

/* Strided layers round sizes either way, so each side may be off by a cell. */
static bool has_proportions(int64_t width, int64_t height, int input_width, int input_height)
{
    return width > 1 && height > 1 &&
           llabs(width * input_height - height * input_width) < MAX(input_width, input_height);
}

NnMap nn_map(const NnShape *shape, int input_width, int input_height)
{
    if (!ends_in(shape, 3))
        return (NnMap){0};

    const int first = shape->rank - 3;
    const int a = is_one(shape, first) ? 1 : size_of(shape->dims[first]);
    const int b = size_of(shape->dims[first + 1]), c = size_of(shape->dims[first + 2]);
    if (a > 0 && has_proportions(c, b, input_width, input_height))
        return (NnMap){a, c, b, (int64_t) b * c, 1};
    if (c > 0 && has_proportions(b, a, input_width, input_height))
        return (NnMap){c, b, a, 1, c};
    return (NnMap){0};
}

bool nn_mentions(const char *text, const char *words)
{
    while (text && *words) {
        const size_t length = strcspn(words, "|");
        for (const char *at = text; *at; at++) {
            if ((*at | ' ') == (*words | ' ') && !g_ascii_strncasecmp(at, words, length))
                return true;
        }
        words += length + (words[length] == '|');
    }
    return false;
}

static int find_port(const NnPort *ports, int count, const char *words)
{
    for (int i = 0; i < count; i++) {
        if (nn_mentions(ports[i].name, words))
            return i;
    }
    return -1;
}

int nn_find_output(const NnSignature *signature, const char *words)
{
    return find_port(signature->outputs, signature->n_outputs, words);
}

int nn_find_table(const NnSignature *signature, int rows, int columns, int after)
{
    for (int i = after + 1; i < signature->n_outputs; i++) {
        const NnTable table = nn_output_table(signature, i);
        if (table.rows > 0 && table.columns > 0 && (rows < 0 || table.rows == rows) &&
            (columns < 0 || table.columns == columns))
            return i;
    }
    return -1;
}

int nn_find_vector(const NnSignature *signature, int size)
{
    for (int i = 0; i < signature->n_outputs; i++) {
        const int found = nn_vector(&signature->outputs[i].shape);
        if (found > 0 && (size < 0 || found == size))
            return i;
    }
    return -1;
}

bool nn_has_input(const NnSignature *signature, const char *words)
{
    const NnModelFacts *model = signature->model;
    return model && find_port(model->inputs, model->n_inputs, words) >= 0;
}

const char *nn_metadata(const NnSignature *signature, const char *key)
{
    return signature->model ? g_hash_table_lookup(signature->model->metadata, key) : NULL;
}

const NnNode *nn_last_node(const NnSignature *signature, int output)
{
    const NnGraph *graph = signature->model ? signature->model->graph : NULL;
    if (!graph || graph->outputs[output].value == NN_NONE)
        return NULL;
    const NnNode *node = graph->nodes[graph->outputs[output].value];
    while (node->op == NN_OP_RESHAPE || node->op == NN_OP_VIEW || node->op == NN_OP_CAST ||
           node->op == NN_OP_RESAMPLE)
        node = nn_graph_operand(graph, node, 0);
    return node;
}

NnScoring nn_ending(const NnSignature *signature, int output)
{
    const NnModelFacts *model = signature->model;
    return model && model->endings ? model->endings[output] : NN_SCORING_AUTO;
}

int nn_cells(const NnSignature *signature, int stride)
{
    return (int) (nn_div_up(signature->width, stride) * nn_div_up(signature->height, stride));
}

int64_t nn_pyramid_cells(const NnSignature *signature, int stride, int levels)
{
    int64_t cells = 0;
    for (int level = 0; level < levels; level++)
        cells += nn_cells(signature, stride << level);
    return cells;
}

int nn_pyramid_levels(const NnSignature *signature, int64_t count)
{
    for (int stride = 4; stride < 64; stride *= 2) {
        for (int levels = 2; stride << (levels - 1) <= 64; levels++) {
            if (nn_pyramid_cells(signature, stride, levels) == count)
                return levels;
        }
    }
    return 0;
}
