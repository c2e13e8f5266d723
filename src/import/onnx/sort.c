/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "import/onnx/program.h"

typedef struct Visit {
    OnnxStep *step;
    int next_read;
    bool placed;
    struct Visit *waiting; /* the step that needs this one; itself for the first; NULL if unseen */
} Visit;

/* Depth first, on a stack of links, since a model may be one very long chain. */
static void place(OnnxFile *file, GHashTable *producers, Visit *first, OnnxBlock *block)
{
    Visit *top = first->waiting = first;
    while (!first->placed && !file->error) {
        if (top->next_read == top->step->n_reads) {
            top->placed = true;
            block->steps[block->n_steps++] = top->step;
            top = top->waiting;
            continue;
        }
        const OnnxId id = top->step->reads[top->next_read++];
        Visit *producer = g_hash_table_lookup(producers, &id);
        if (!producer || producer->placed)
            continue;
        if (producer->waiting)
            onnx_file_fail(file, NN_ERROR_INVALID, "node '%s' (%s) is part of a cycle",
                           top->step->name, top->step->op);
        producer->waiting = top;
        top = producer;
    }
}

OnnxBlock onnx_sort_steps(OnnxFile *file, const GPtrArray *steps)
{
    int count;
    OnnxBlock block = {.steps = onnx_file_array(file, steps->len, sizeof(OnnxStep *), &count)};
    g_autofree Visit *visits = g_new0(Visit, count + 1);
    g_autoptr(GHashTable) producers = g_hash_table_new(g_int_hash, g_int_equal);
    for (int i = 0; i < count; i++) {
        OnnxStep *step = visits[i].step = steps->pdata[i];
        for (int k = 0; k < step->n_outputs; k++) {
            if (step->outputs[k] != ONNX_ABSENT)
                g_hash_table_insert(producers, &step->outputs[k], &visits[i]);
        }
    }
    for (int i = 0; i < count; i++) {
        if (!visits[i].waiting)
            place(file, producers, &visits[i], &block);
    }
    return block;
}
