/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/hiding/unseen.h"

#define SLIVER 1.5f

void nn_unseen_subtract(GArray *unseen, NnBox seen)
{
    for (guint i = unseen->len; i-- > 0;) {
        const NnBox box = g_array_index(unseen, NnBox, i), hole = nn_box_intersect(box, seen);
        if (!nn_box_has_area(hole))
            continue;
        const NnBox around[] = {{box.x1, box.y1, box.x2, hole.y1},
                                {box.x1, hole.y2, box.x2, box.y2},
                                {box.x1, hole.y1, hole.x1, hole.y2},
                                {hole.x2, hole.y1, box.x2, hole.y2}};
        g_array_remove_index_fast(unseen, i);
        for (size_t k = 0; k < G_N_ELEMENTS(around); k++) {
            if (MIN(around[k].x2 - around[k].x1, around[k].y2 - around[k].y1) > SLIVER)
                g_array_append_val(unseen, around[k]);
        }
    }
}
