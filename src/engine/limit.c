/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "engine/limit.h"

#include <inttypes.h>

static const struct {
    const char *variable;
    const char *what;
    uint64_t standard;
} limits[NN_LIMIT_COUNT] = {
    [NN_LIMIT_FILE_BYTES] = {"GST_NN_MAX_FILE_BYTES", "bytes in a file", UINT64_C(2) << 30},
    [NN_LIMIT_NODES] = {"GST_NN_MAX_NODES", "nodes", 500000},
    [NN_LIMIT_NESTING] = {"GST_NN_MAX_NESTING", "levels of nesting", 32},
    [NN_LIMIT_TENSOR_BYTES] = {"GST_NN_MAX_TENSOR_BYTES", "bytes in a tensor", UINT64_C(1) << 30},
    [NN_LIMIT_TOTAL_BYTES] = {"GST_NN_MAX_TOTAL_BYTES", "bytes of memory", UINT64_C(8) << 30},
    [NN_LIMIT_FOLDING_WORK] = {"GST_NN_MAX_FOLDING_WORK", "operations on constants",
                               UINT64_C(4) << 30},
    [NN_LIMIT_TAIL_WORK] = {"GST_NN_MAX_TAIL_WORK", "operations in one run of the CPU tail",
                            UINT64_C(256) << 30},
    [NN_LIMIT_TEXT_BYTES] = {"GST_NN_MAX_TEXT_BYTES", "bytes in a sidecar or label file", 16 << 20},
    [NN_LIMIT_LABELS] = {"GST_NN_MAX_LABELS", "labels", 1000000},
    [NN_LIMIT_DOWNLOAD_SECONDS] = {"GST_NN_MAX_DOWNLOAD_SECONDS", "seconds for a download", 3600},
};

uint64_t nn_limit(NnLimit limit)
{
    const char *text = g_getenv(limits[limit].variable);
    guint64 value;
    if (text && g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT64, &value, NULL))
        return value;
    return limits[limit].standard;
}

bool nn_limit_check(NnLimit limit, uint64_t amount, GError **error)
{
    const uint64_t most = nn_limit(limit);
    if (amount <= most)
        return true;
    return nn_fail(error, NN_ERROR_LIMIT,
                   "%" PRIu64 " %s are over the limit of %" PRIu64
                   "; to raise it, set %s to a larger whole number",
                   amount, limits[limit].what, most, limits[limit].variable);
}
