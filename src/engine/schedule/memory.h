/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Shares blocks of memory between values whose lives do not overlap. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct NnLifetime {
    int first, last; /* the step that writes it, and the last that reads it */
    int kind;        /* only lifetimes of one kind share a block */
    int block;       /* the answer */
    uint64_t size;
} NnLifetime;

typedef struct NnBlock {
    int kind;
    uint64_t size;
} NnBlock;

/* The most that is live at once. */
uint64_t nn_memory_peak(const NnLifetime *lifetimes, int count);

/* Gives an array of NnBlock. */
GArray *nn_memory_plan(NnLifetime *lifetimes, int count);

/* The same within one block, for lifetimes of one kind: sets where each starts, and returns the
 * block's size. It is tighter, but takes quadratic time. */
#define NN_MEMORY_MAX_PACKED 4096
uint64_t nn_memory_pack(const NnLifetime *lifetimes, int count, uint64_t *starts);
