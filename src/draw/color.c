/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/color.h"

#include <string.h>

const float nn_luma_weights[3] = {0.299f, 0.587f, 0.114f};

void nn_color_apply(const NnColorMatrix *matrix, const float in[3], float out[3])
{
    for (int i = 0; i < 3; i++) {
        const float *row = matrix->m[i];
        out[i] = row[0] * in[0] + row[1] * in[1] + row[2] * in[2] + row[3];
    }
}

static float cofactor(const NnColorMatrix *matrix, int row, int column)
{
    const float *a = matrix->m[(row + 1) % 3], *b = matrix->m[(row + 2) % 3];
    const int first = (column + 1) % 3, second = (column + 2) % 3;
    return a[first] * b[second] - a[second] * b[first];
}

static NnColorMatrix invert(const NnColorMatrix *matrix)
{
    float determinant = 0;
    for (int j = 0; j < 3; j++)
        determinant += matrix->m[0][j] * cofactor(matrix, 0, j);

    NnColorMatrix inverse = {0};
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            inverse.m[i][j] = cofactor(matrix, j, i) / determinant;
            inverse.m[i][3] -= inverse.m[i][j] * matrix->m[j][3];
        }
    }
    return inverse;
}

NnColorMatrix nn_color_to_samples(const NnFrame *frame)
{
    if (nn_color_components(&frame->format) == 3)
        return invert(&frame->to_rgb);

    const float *red = frame->to_rgb.m[0];
    const float gain = red[0] + red[1] + red[2];
    NnColorMatrix luma = {.m[0][3] = -red[3] / gain};
    for (int j = 0; j < 3; j++)
        luma.m[0][j] = nn_luma_weights[j] / gain;
    return luma;
}

int nn_color_components(const NnFrameFormat *format)
{
    return memcmp(&format->components[0], &format->components[1], sizeof(NnComponent)) ? 3 : 1;
}

void nn_color_unpack(uint32_t rgb, float out[3])
{
    for (int i = 0; i < 3; i++)
        out[i] = (float) (rgb >> (16 - 8 * i) & 0xff);
}
