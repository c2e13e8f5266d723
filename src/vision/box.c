/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/box.h"

#include <math.h>

static float area(NnBox box)
{
    return (box.x2 - box.x1) * (box.y2 - box.y1);
}

float nn_box_iou(NnBox a, NnBox b)
{
    const NnBox both = nn_box_intersect(a, b);
    return nn_box_has_area(both) ? area(both) / (area(a) + area(b) - area(both)) : 0;
}

typedef struct Entry {
    int box, next;
} Entry;

struct NnGrid {
    const NnBox *boxes;
    int columns, rows;
    float x_scale, y_scale;
    int *heads; /* for each cell, its newest entry; entry 0 ends a list */
    GArray *entries;
    unsigned query, *seen_at;
    int *found;
};

/* Cells of the boxes' mean size put each box in a few cells, and a few boxes in each cell. */
static int count_cells(float extent, double mean_size, int n_boxes)
{
    return (int) fmax(1, fmin(extent / mean_size, 2 * sqrt(n_boxes)));
}

NnGrid *nn_grid_new(const NnBox *boxes, int count, float width, float height)
{
    double mean_width = 1e-3, mean_height = 1e-3;
    for (int i = 0; i < count; i++) {
        mean_width += MIN(boxes[i].x2 - boxes[i].x1, width) / count;
        mean_height += MIN(boxes[i].y2 - boxes[i].y1, height) / count;
    }

    NnGrid *grid = g_new0(NnGrid, 1);
    grid->boxes = boxes;
    grid->columns = count_cells(width, mean_width, count);
    grid->rows = count_cells(height, mean_height, count);
    grid->x_scale = grid->columns / width;
    grid->y_scale = grid->rows / height;
    grid->heads = g_new0(int, (size_t) grid->columns * grid->rows);
    grid->entries = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Entry)), 1);
    grid->seen_at = g_new0(unsigned, count);
    grid->found = g_new(int, count);
    return grid;
}

void nn_grid_free(NnGrid *grid)
{
    g_free(grid->heads);
    g_array_unref(grid->entries);
    g_free(grid->seen_at);
    g_free(grid->found);
    g_free(grid);
}

typedef struct Span {
    int x1, y1, x2, y2;
} Span;

static int cell_at(float position, int cells)
{
    return position > 0 ? (int) MIN(position, cells - 1.f) : 0;
}

static Span span_of(const NnGrid *grid, NnBox box)
{
    box = nn_box_scale(box, grid->x_scale, grid->y_scale);
    return (Span){cell_at(box.x1, grid->columns), cell_at(box.y1, grid->rows),
                  cell_at(box.x2, grid->columns), cell_at(box.y2, grid->rows)};
}

void nn_grid_add(NnGrid *grid, int index)
{
    const Span span = span_of(grid, grid->boxes[index]);
    for (int y = span.y1; y <= span.y2; y++) {
        for (int x = span.x1; x <= span.x2; x++) {
            int *head = &grid->heads[y * grid->columns + x];
            const Entry entry = {index, *head};
            *head = (int) grid->entries->len;
            g_array_append_val(grid->entries, entry);
        }
    }
}

const int *nn_grid_near(NnGrid *grid, NnBox box, int most, int *count)
{
    const Entry *entries = &g_array_index(grid->entries, Entry, 0);
    const Span span = span_of(grid, box);
    grid->query++;
    int n = 0;
    for (int y = span.y1; y <= span.y2 && n < most; y++) {
        for (int x = span.x1; x <= span.x2; x++) {
            for (int at = grid->heads[y * grid->columns + x]; at && n < most;
                 at = entries[at].next) {
                const int index = entries[at].box;
                if (grid->seen_at[index] != grid->query)
                    grid->found[n++] = index;
                grid->seen_at[index] = grid->query;
            }
        }
    }
    *count = n;
    return grid->found;
}
