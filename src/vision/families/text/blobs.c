/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/families/text/blobs.h"

/* Cells side by side, up to and with `last`. */
typedef struct Run {
    int y, first, last;
    int parent; /* an earlier run of its blob, or itself */
    int next;   /* the blob's next run, or 0 */
} Run;

typedef struct Point {
    int x, y;
} Point;

static int root_of(Run *runs, int run)
{
    while (runs[run].parent != run)
        run = runs[run].parent = runs[runs[run].parent].parent;
    return run;
}

/* Counts the runs, and writes them unless `runs` is NULL. */
static int find_runs(const float *map, int width, NnCells cells, float threshold, Run *runs)
{
    int count = 0;
    for (int y = cells.y; y < cells.y + cells.height; y++) {
        const float *line = map + (int64_t) y * width;
        for (int x = cells.x, end = cells.x + cells.width; x < end; x++) {
            const int first = x;
            while (x < end && line[x] > threshold)
                x++;
            if (x > first && runs)
                runs[count] = (Run){y, first, x - 1, count};
            count += x > first;
        }
    }
    return count;
}

static void join_runs(Run *runs, int count)
{
    for (int run = 0, above = 0; run < count; run++) {
        const Run own = runs[run];
        while (runs[above].y < own.y - 1 ||
               (runs[above].y < own.y && runs[above].last < own.first - 1))
            above++;
        for (int other = above; runs[other].y < own.y && runs[other].first <= own.last + 1;
             other++) {
            const int a = root_of(runs, run), b = root_of(runs, other);
            runs[MAX(a, b)].parent = MIN(a, b);
        }
    }
    for (int run = count; run-- > 0;) {
        const int root = root_of(runs, run);
        if (root != run) {
            runs[run].next = runs[root].next;
            runs[root].next = run;
        }
    }
}

/* Adds a point to a chain that turns only one way, which `side` chooses. Gives its new length. */
static int extend(Point *chain, int count, Point point, int side)
{
    for (; count > 1; count--) {
        const Point a = chain[count - 2], b = chain[count - 1];
        if (side * ((int64_t) (b.x - a.x) * (point.y - a.y) -
                    (int64_t) (b.y - a.y) * (point.x - a.x)) >
            0)
            break;
    }
    chain[count] = point;
    return count + 1;
}

/* The convex hull, down its right side and up its left. It has room for two points a line, and
 * `left` for one. */
static int find_hull(const Run *runs, int first, Point *hull, Point *left)
{
    int n_right = 0, n_left = 0;
    for (int run = first, start = first;; run = runs[run].next) {
        const int next = runs[run].next;
        if (!next || runs[next].y != runs[run].y) {
            n_left = extend(left, n_left, (Point){runs[start].first, runs[run].y}, -1);
            n_right = extend(hull, n_right, (Point){runs[run].last, runs[run].y}, 1);
            start = next;
        }
        if (!next)
            break;
    }
    while (n_left)
        hull[n_right++] = left[--n_left];
    return n_right;
}

/* The smallest rectangle has a side along one of the hull's edges. */
static NnBox enclose(const Point *hull, int count, float *angle)
{
    NnBox best = {0};
    float least = INFINITY;
    for (int i = 0; i < count; i++) {
        const Point from = hull[i], to = hull[(i + 1) % count];
        const float turn = atan2f(to.y - from.y, to.x - from.x), c = cosf(turn), s = sinf(turn);
        NnBox bounds = {0};
        for (int k = 0; k < count; k++) {
            const float x = hull[k].x - from.x, y = hull[k].y - from.y;
            bounds = nn_box_hull(bounds, nn_box_around(c * x + s * y, c * y - s * x, 0, 0));
        }
        if (nn_box_area(bounds) < least) {
            const float x = (bounds.x1 + bounds.x2) / 2, y = (bounds.y1 + bounds.y2) / 2;
            best = nn_box_around(from.x + 0.5f + c * x - s * y, from.y + 0.5f + s * x + c * y,
                                 bounds.x2 - bounds.x1, bounds.y2 - bounds.y1);
            least = nn_box_area(bounds);
            *angle = turn;
        }
    }
    return best;
}

static float mean_of(const float *map, int width, const Run *runs, int run)
{
    double sum = 0, count = 0;
    do {
        for (int x = runs[run].first; x <= runs[run].last; x++)
            sum += map[(int64_t) runs[run].y * width + x];
        count += runs[run].last - runs[run].first + 1;
    } while ((run = runs[run].next));
    return (float) (sum / count);
}

void nn_find_blobs(NnDecoder *decoder, const float *map, int width, NnCells cells, float threshold,
                   NnBlobFunc found)
{
    const int count = find_runs(map, width, cells, threshold, NULL);
    g_autofree Run *runs = nn_decoder_alloc(decoder, count + 1, sizeof *runs);
    g_autofree Point *hull = nn_decoder_alloc(decoder, 3 * (int64_t) cells.height, sizeof *hull);
    if (!runs || !hull)
        return;
    find_runs(map, width, cells, threshold, runs);
    join_runs(runs, count);
    for (int run = 0; run < count; run++) {
        if (runs[run].parent != run)
            continue;
        float angle = 0;
        const NnBox box =
            enclose(hull, find_hull(runs, run, hull, hull + 2 * (int64_t) cells.height), &angle);
        found(decoder, box, angle, mean_of(map, width, runs, run));
    }
}
