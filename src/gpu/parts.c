/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gpu/parts.h"

static int64_t groups_a_part(const NnShaderDispatch *shader)
{
    return shader->part && !shader->target_width ? shader->part : shader->groups;
}

size_t nn_gpu_append_offsets(GArray *table, const NnShaderDispatch *shader)
{
    const size_t start = table->len * sizeof(int32_t);
    for (int64_t first = 0; first < shader->groups; first += groups_a_part(shader)) {
        g_array_append_vals(table, shader->offsets->data, shader->offsets->len);
        if (first)
            g_array_index(table, int32_t, table->len - 1) = (int32_t) first;
        g_array_set_size(table,
                         nn_round_up(table->len, NN_GPU_UNIFORM_ALIGNMENT / sizeof(int32_t)));
    }
    return start;
}

bool nn_gpu_part_of(const NnShaderDispatch *shader, int64_t groups, int64_t index, NnGpuPart *part)
{
    part->groups = MIN(groups_a_part(shader), groups - index * groups_a_part(shader));
    if (part->groups <= 0)
        return false;
    part->rows = nn_div_up(part->groups, NN_SHADER_MAX_GROUPS_A_ROW);
    part->columns = nn_div_up(part->groups, part->rows);
    part->offsets_size = nn_round_up(shader->offsets->len, 4) * sizeof(int32_t);
    part->offsets_start =
        index * nn_round_up((int64_t) part->offsets_size, NN_GPU_UNIFORM_ALIGNMENT);
    return true;
}

bool nn_gpu_add_work(double *work, double max_work, const NnShaderDispatch *shader, int64_t groups)
{
    const double more = (double) groups * shader->group_work;
    const bool is_full = max_work > 0 && *work > 0 && *work + more > max_work;
    *work = is_full ? more : *work + more;
    return is_full;
}
