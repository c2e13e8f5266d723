/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "vision/views/views.h"

#include <math.h>

#include "vision/families/family.h"

#define FREE_TILE_SIZE 640

/* Of a reduced view's shorter side. What is too large for the full view is then some tens of pixels
 * even in an 8K frame, so one such view is enough. */
#define REDUCED_SIZE 256

#define LARGEST_STRIDE 128 /* of detectors */

NnSize nn_views_tile_size(const NnSettings *settings)
{
    return nn_geometry_input_size(settings, (NnSize){FREE_TILE_SIZE, FREE_TILE_SIZE}, 1);
}

static double count_along(int length, int tile, double overlap)
{
    return tile >= length ? 1 : 1 + ceil((length - tile) / (tile * (1 - overlap)));
}

static int start_along(int length, int tile, int index, int count)
{
    return count > 1 ? (int) ((int64_t) (length - tile) * index / (count - 1)) : 0;
}

GArray *nn_views_tile(NnRect area, const NnTiles *tiles, GError **error)
{
    const int width = MIN(tiles->size.width, area.width),
              height = MIN(tiles->size.height, area.height);
    const double columns = count_along(area.width, width, tiles->overlap);
    const double rows = count_along(area.height, height, tiles->overlap);
    if (columns * rows > NN_MAX_TILES) {
        g_set_error(error, NN_ERROR, NN_ERROR_LIMIT,
                    "%dx%d pixels take %.0f tiles of %dx%d, and the limit is %d; raise tile-size, "
                    "or lower tile-overlap",
                    area.width, area.height, columns * rows, width, height, NN_MAX_TILES);
        return NULL;
    }

    GArray *rects = g_array_new(FALSE, FALSE, sizeof(NnRect));
    for (int i = 0, count = (int) (columns * rows); count > 1 && i < count; i++) {
        const NnRect tile = {
            area.x + start_along(area.width, width, i % (int) columns, (int) columns),
            area.y + start_along(area.height, height, i / (int) columns, (int) rows), width,
            height};
        g_array_append_val(rects, tile);
    }
    return rects;
}

/* A model may need a multiple that nobody has named. All that is known is that `input` has it. */
static int64_t safe_multiple(const NnSettings *settings, NnSize input)
{
    int64_t multiple = MAX(settings->size_multiple, 1);
    while (2 * multiple <= LARGEST_STRIDE && input.width % (2 * multiple) == 0 &&
           input.height % (2 * multiple) == 0)
        multiple *= 2;
    return multiple;
}

NnSize nn_views_reduced_size(const NnSettings *settings, NnSize input)
{
    const int shorter = MIN(input.width, input.height);
    if (!settings->family || settings->family->describes || shorter <= NN_REACH ||
        (settings->input_width && settings->input_height))
        return (NnSize){0};
    const int64_t multiple = safe_multiple(settings, input);
    if (multiple > NN_REACH)
        return (NnSize){0};
    return (NnSize){(int) nn_round_up((int64_t) input.width * REDUCED_SIZE / shorter, multiple),
                    (int) nn_round_up((int64_t) input.height * REDUCED_SIZE / shorter, multiple)};
}
