/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Greedy by size: large values are placed first, and each smaller one takes the smallest block
 * that is idle throughout its life. So no block ever grows. */
#include "engine/schedule/memory.h"

#include <stdbool.h>

/* Bounds the search, so that a very wide graph still takes n log n. */
#define MAX_BLOCKS_TRIED 256

static int larger_first(const void *left, const void *right)
{
    const NnLifetime *a = *(NnLifetime *const *) left, *b = *(NnLifetime *const *) right;
    return a->size == b->size ? a->first - b->first : a->size < b->size ? 1 : -1;
}

/* Lifetimes that overlap compare equal, so a tree of disjoint ones finds a clash by lookup. */
static int compare_in_time(const void *left, const void *right)
{
    const NnLifetime *a = left, *b = right;
    return (a->first > b->last) - (a->last < b->first);
}

uint64_t nn_memory_peak(const NnLifetime *lifetimes, int count)
{
    int steps = 0;
    for (int i = 0; i < count; i++)
        steps = MAX(steps, lifetimes[i].last + 1);
    g_autofree uint64_t *change = g_new0(uint64_t, steps + 1);
    for (int i = 0; i < count; i++) {
        change[lifetimes[i].first] += lifetimes[i].size;
        change[lifetimes[i].last + 1] -= lifetimes[i].size;
    }
    uint64_t live = 0, peak = 0;
    for (int step = 0; step < steps; step++) {
        live += change[step];
        peak = MAX(peak, live);
    }
    return peak;
}

static int find_idle_block(const GArray *blocks, const GPtrArray *tenants,
                           const NnLifetime *lifetime)
{
    const int last = (int) blocks->len - 1;
    for (int b = last; b >= 0 && b > last - MAX_BLOCKS_TRIED; b--) {
        if (g_array_index(blocks, NnBlock, b).kind == lifetime->kind &&
            !g_tree_lookup(tenants->pdata[b], lifetime))
            return b;
    }
    return -1;
}

static GPtrArray *by_size(const NnLifetime *lifetimes, int count)
{
    GPtrArray *order = g_ptr_array_new();
    for (int i = 0; i < count; i++)
        g_ptr_array_add(order, (void *) &lifetimes[i]);
    g_ptr_array_sort(order, larger_first);
    return order;
}

uint64_t nn_memory_pack(const NnLifetime *lifetimes, int count, uint64_t *starts)
{
    g_autoptr(GPtrArray) order = by_size(lifetimes, count);
    g_autoptr(GArray) placed = g_array_new(false, false, sizeof(int)); /* by start */
    uint64_t end = 0;
    for (int i = 0; i < count; i++) {
        const NnLifetime *lifetime = order->pdata[i];
        const int index = (int) (lifetime - lifetimes);
        uint64_t start = 0;
        for (int k = 0; k < i; k++) {
            const int other = g_array_index(placed, int, k);
            if (compare_in_time(lifetime, &lifetimes[other]) == 0 &&
                starts[other] < start + lifetime->size)
                start = MAX(start, starts[other] + lifetimes[other].size);
        }
        int position = 0;
        while (position < i && starts[g_array_index(placed, int, position)] < start)
            position++;
        g_array_insert_val(placed, position, index);
        starts[index] = start;
        end = MAX(end, start + lifetime->size);
    }
    return end;
}

GArray *nn_memory_plan(NnLifetime *lifetimes, int count)
{
    g_autoptr(GPtrArray) order = by_size(lifetimes, count);

    GArray *blocks = g_array_new(false, false, sizeof(NnBlock));
    g_autoptr(GPtrArray) tenants = g_ptr_array_new_with_free_func((GDestroyNotify) g_tree_unref);
    for (int i = 0; i < count; i++) {
        NnLifetime *lifetime = order->pdata[i];
        lifetime->block = find_idle_block(blocks, tenants, lifetime);
        if (lifetime->block < 0) {
            const NnBlock block = {lifetime->kind, lifetime->size};
            lifetime->block = (int) blocks->len;
            g_array_append_val(blocks, block);
            g_ptr_array_add(tenants, g_tree_new(compare_in_time));
        }
        g_tree_insert(tenants->pdata[lifetime->block], lifetime, lifetime);
    }
    return blocks;
}
