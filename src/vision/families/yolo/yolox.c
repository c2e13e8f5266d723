/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* YOLOX: [1, cells, 5 + classes] over strides from 8, with offsets in cells, log sizes and
 * objectness. */
#include "vision/families/yolo/yolo.h"

static NnFit match(const NnSignature *signature, NnMatch *match)
{
    const NnTable table = nn_output_table(signature, 0);
    for (int levels = 3; levels <= 4; levels++) {
        if (table.rows == nn_pyramid_cells(signature, 8, levels))
            match->variant = levels;
    }
    if (signature->n_outputs != 1 || !match->variant || table.columns <= 5)
        return NN_FIT_NO;
    match->outputs[0] = 0;
    match->n_classes = table.columns - 5;
    if (!signature->model)
        return NN_FIT_POSSIBLE;
    /* As it is when decoded. */
    nn_columns_bind(signature, match, "cx,cy,w,h,objectness,classes,pixels");

    /* NanoDet has the same rows, and YOLOv6 and a transposed YOLOv8 have other names or
     * no objectness. */
    const char *name = signature->outputs[0].name;
    NnMatch nanodet;
    if (nn_family_match(&nn_family_nanodet, signature, &nanodet) == NN_FIT_LIKELY ||
        match->variant == 4 || table.columns == NN_YOLO_COCO_VALUES ||
        nn_metadata(signature, "task") || g_str_equal(name, "output0") ||
        g_str_equal(name, "outputs"))
        return NN_FIT_POSSIBLE;
    return nn_has_input(signature, "images") && g_str_equal(name, "output") ? NN_FIT_SURE
                                                                            : NN_FIT_LIKELY;
}

static int last_fine_cell(int width, int height)
{
    return (int) (nn_div_up(width, 8) * nn_div_up(height, 8)) - 1;
}

static int find_gate(const NnSignature *signature, const NnMatch *match, NnGate *gate)
{
    const NnTable table = nn_output_table(signature, 0);
    *gate = (NnGate){table.rows, table.columns, .first = 4, .width = 1,
                     .witness = last_fine_cell(signature->width, signature->height)};
    return 0;
}

static int cell_of(const NnDecoder *decoder, int row)
{
    return decoder->excerpt ? decoder->excerpt->numbers[row] : row;
}

/* An export may have decoded its boxes; then the first level's last cell lies far from zero. */
static bool is_decoded(const NnDecoder *decoder)
{
    const int last = last_fine_cell(decoder->width, decoder->height);
    int row = MIN(last, decoder->roles[0].table.rows - 1);
    while (row > 0 && cell_of(decoder, row) > last)
        row--;
    const float *v = nn_row(decoder, 0, row);
    return v[0] > decoder->width * 0.5f && v[1] > decoder->height * 0.5f;
}

static NnBox box_in_pyramid(const NnDecoder *decoder, const float *v, int cell)
{
    for (int stride = 8;; stride *= 2) {
        const int columns = (int) nn_div_up(decoder->width, stride);
        const int cells = columns * (int) nn_div_up(decoder->height, stride);
        if (cell < cells)
            return nn_box_in_cell(v, cell % columns, cell / columns, stride);
        cell -= cells;
    }
}

static void decode(NnDecoder *decoder)
{
    const bool decoded = is_decoded(decoder);
    const int classes = decoder->match.n_classes, rows = decoder->roles[0].table.rows;
    const float *objectness = decoder->roles[0].data + 4;
    for (int i = 0; (i = nn_next_passing(decoder, objectness, 5 + classes, i, rows)) < rows; i++) {
        const float *v = nn_row(decoder, 0, i);
        const int best = nn_best_class(decoder, v + 5, classes, 1);
        const NnBox box = decoded ? nn_box_around(v[0], v[1], v[2], v[3])
                                  : box_in_pyramid(decoder, v, cell_of(decoder, i));
        nn_propose(decoder, (NnCandidate){box, v[4] * v[5 + best], best});
    }
}

const NnFamily nn_family_yolox = {
    .name = "yolox",
    .match = match,
    .settings =
        {
            NN_PIXELS_RAW,
            [NN_SETTING_COLOR_ORDER] = "bgr",
            [NN_SETTING_RESIZE_MODE] = "letterbox-top-left",
            [NN_SETTING_PAD_COLOR] = "0x727272",
            [NN_SETTING_SIZE_MULTIPLE] = "32",
            NN_THRESHOLDS("0.3", "0.45"),
        },
    .labels = nn_coco_labels,
    .gate = find_gate,
    .decode = decode,
};
