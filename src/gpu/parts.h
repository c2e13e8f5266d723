/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A compute shader is launched in parts, each with its own copy of the offsets. Most have one. */
#pragma once

#include "shader/shader.h"

/* No device asks for more than this between two ranges of a uniform buffer. */
#define NN_GPU_UNIFORM_ALIGNMENT 256

typedef struct NnGpuPart {
    int64_t groups;
    unsigned columns, rows;
    size_t offsets_start, offsets_size; /* among those of all parts */
} NnGpuPart;

/* Appends the int32s of all parts to a table for a uniform buffer, and gives the first's byte. */
size_t nn_gpu_append_offsets(GArray *table, const NnShaderDispatch *shader);

/* Part `index` of a launch of the first `groups`. False if there is no such part. */
bool nn_gpu_part_of(const NnShaderDispatch *shader, int64_t groups, int64_t index, NnGpuPart *part);

/* Counts groups towards a submission's `work`. True if they would make it more than a watchdog
 * allows, so that what is queued must be handed over first. */
bool nn_gpu_add_work(double *work, double max_work, const NnShaderDispatch *shader, int64_t groups);
