/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Bounds on what an untrusted model may ask for. An environment variable raises each. */
#pragma once

#include <stdint.h>

#include "engine/error.h"

typedef enum NnLimit {
    NN_LIMIT_FILE_BYTES,
    NN_LIMIT_NODES,
    NN_LIMIT_NESTING,
    NN_LIMIT_TENSOR_BYTES,
    NN_LIMIT_TOTAL_BYTES,
    NN_LIMIT_FOLDING_WORK,
    NN_LIMIT_TAIL_WORK,
    NN_LIMIT_TEXT_BYTES,
    NN_LIMIT_LABELS,
    NN_LIMIT_DOWNLOAD_SECONDS,
    NN_LIMIT_COUNT,
} NnLimit;

uint64_t nn_limit(NnLimit limit);

/* Fails with a message that names the limit and how to raise it. */
bool nn_limit_check(NnLimit limit, uint64_t amount, GError **error);
