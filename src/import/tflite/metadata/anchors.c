/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* MediaPipe's detectors leave their decoding to the caller, and list every anchor for that. Those
 * that it has are the family efficientdet's, for which the sizes in a cell of each level will do.
 */
#include <math.h>

#include "import/tflite/metadata/metadata.h"

#define IN_A_CELL 9
#define LEVELS 5
#define ROUNDING 1e-4f

/* The fields of the format's tables. */
enum {
    DETECTOR_ANCHORS = 1,
    DETECTOR_DECODING
};
enum {
    DECODING_SCALES = 6,
    DECODING_EXPONENTIAL = 10
};
enum {
    ANCHOR_X,
    ANCHOR_Y,
    ANCHOR_WIDTH,
    ANCHOR_HEIGHT
};

static float anchor_field(FlatBuffer *fb, FlatVector anchors, size_t index, int field)
{
    return flat_float(flat_scalar(fb, flat_table_at(fb, anchors, index), field, 4));
}

static bool has_plain_offsets(FlatBuffer *fb, FlatTable decoding)
{
    bool plain = flat_scalar(fb, decoding, DECODING_EXPONENTIAL, 1);
    for (int k = 0; k < 4; k++)
        plain &= flat_float(flat_scalar(fb, decoding, DECODING_SCALES + k, 4)) == 1;
    return plain;
}

/* Whether the cells from `first` on divide the input evenly, so that they end as they start. */
static bool is_centred(FlatBuffer *fb, FlatVector anchors, size_t first)
{
    bool centred = true;
    for (int field = ANCHOR_X; field <= ANCHOR_Y; field++)
        centred &= fabsf(anchor_field(fb, anchors, first, field) +
                         anchor_field(fb, anchors, anchors.count - 1, field) - 1) < ROUNDING;
    return centred;
}

void tfl_read_anchors(const TflFile *file, FlatBuffer *fb, GHashTable *metadata)
{
    const FlatTable root = flat_root(fb);
    const FlatVector anchors =
        flat_vector(fb, flat_table(fb, flat_table(fb, root, DETECTOR_ANCHORS), 0), 0, FLAT_OFFSET);
    const NnShape *image = &file->tensors[tfl_index(file, file->inputs.tensors, 0)].shape;

    GString *sizes = g_string_new(NULL);
    size_t first = 0; /* of the level */
    int levels = 0;
    for (size_t i = 0; i + IN_A_CELL <= anchors.count && levels <= LEVELS; i += IN_A_CELL) {
        if (i && fabsf(anchor_field(fb, anchors, i, ANCHOR_WIDTH) -
                       anchor_field(fb, anchors, first, ANCHOR_WIDTH)) < ROUNDING)
            continue;
        first = i;
        levels++;
        for (int k = 0; k < 2 * IN_A_CELL; k++)
            tfl_append_real(g_string_append(sizes, sizes->len ? "," : ""),
                            anchor_field(fb, anchors, i + k / 2, ANCHOR_WIDTH + k % 2) *
                                (float) image->dims[2 - k % 2]);
    }
    if (levels == LEVELS && is_centred(fb, anchors, first) &&
        has_plain_offsets(fb, flat_table(fb, root, DETECTOR_DECODING)))
        tfl_set_metadata(metadata, "nnfilter.family", g_string_new("efficientdet"));
    else
        g_string_truncate(sizes, 0);
    tfl_set_metadata(metadata, "nnfilter.anchors", sizes);
}
