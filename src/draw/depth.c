/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "draw/depth.h"

#include "vision/depth.h"

NnTensor *nn_depth_picture(NnTensor *depths, int width, int height, GError **error)
{
    g_autoptr(NnTensor) floats =
        nn_tensor_wait(depths, error) ? nn_tensor_convert(depths, NN_FLOAT32, error) : NULL;
    NnTensor *picture =
        floats ? nn_tensor_new(NN_UINT8, &NN_SHAPE(1, height, width, 3), error) : NULL;
    if (!picture)
        return NULL;

    /* From the back, so that the colours can replace the bytes. */
    uint8_t *pixels = picture->data;
    nn_depth_to_bytes(floats->data, width, width, height, pixels);
    for (size_t i = (size_t) width * height; i-- > 0;) {
        const int step = 1 + pixels[i] * NN_DEPTH_STEPS / 256,
                  share = nn_depth_blend(pixels[i], step);
        for (int k = 0, shift = 16; k < 3; k++, shift -= 8)
            pixels[3 * i + k] =
                (uint8_t) (((nn_depth_colors[step - 1] >> shift & 255) * (255 - share) +
                            (nn_depth_colors[step] >> shift & 255) * share) /
                           255);
    }
    return picture;
}
