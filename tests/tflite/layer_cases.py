# SPDX-License-Identifier: LGPL-2.1-or-later
"""Convolutions, pools, products and resizes."""

import itertools

import numpy as np
from cases import BYTES, QUANTIZED, Bias, Weights, case, fields, moves, noise
from numpy import float32 as f32
from numpy import uint8 as u8
from writer import ints

SAME, VALID = u8(0), u8(1)
X = noise(1, 8, 7, 4)


def windows(x, sizes, strides, padding, dilations=(1, 1, 1), fill=0.0):
    """As [N, places..., C, elements]."""
    spans = [(size - 1) * gap + 1 for size, gap in zip(sizes, dilations, strict=False)]
    totals = [max(span - (n - 1) % stride - 1, 0) for n, span, stride in zip(x.shape[1:], spans, strides, strict=False)]
    if padding == SAME:
        x = np.pad(x, [(0, 0), *((t // 2, t - t // 2) for t in totals), (0, 0)], constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(x, spans, range(1, len(sizes) + 1))
    view = view[tuple(slice(None, None, step) for step in (1, *strides, 1, *dilations[: len(sizes)]))]
    return view.reshape(*view.shape[: x.ndim], -1)


def convolve(x, w, bias, *window):
    patches = windows(x, w.shape[1:-1], *window)
    groups = x.shape[-1] // w.shape[-1]
    patches = patches.reshape(*patches.shape[:-2], groups, w.shape[-1], -1)
    y = np.einsum("...gck,gmkc->...gm", patches, w.reshape(groups, len(w) // groups, -1, w.shape[-1]))
    return y.reshape(*y.shape[:-2], -1) + bias


def spread(x, w, bias, strides, starts, sizes):
    y = np.zeros((1, 32, 32, len(w)))
    for i, j in np.ndindex(x.shape[1:3]):
        y[0, i * strides[0] :, j * strides[1] :][: w.shape[1], : w.shape[2]] += np.einsum("c,mhwc->hwm", x[0, i, j], w)
    return y[:, starts[0] :, starts[1] :][:, : sizes[0], : sizes[1]] + bias


def layer(*shape, axis=0):
    return [Weights(noise(*shape, low=-0.4, high=0.5), axis), Bias(noise(shape[axis]))]


case(
    "CONV_2D",
    [X, *layer(5, 3, 2, 4)],
    lambda *operands: np.clip(convolve(*operands, (2, 1), SAME), 0, 6),
    fields(SAME, 1, 2, u8(3)),
    QUANTIZED,
)
case(
    "CONV_2D-dilated",
    [X, *layer(5, 3, 3, 4)],
    lambda *operands: convolve(*operands, (1, 1), VALID, (3, 2)),
    fields(VALID, 1, 1, None, 2, 3),
    BYTES,
)
case("CONV_2D-groups", [X, *layer(6, 3, 3, 2)], lambda *o: convolve(*o, (2, 2), SAME), fields(SAME, 2, 2), ["int8"])
case(
    "DEPTHWISE_CONV_2D",
    [X, *layer(1, 3, 3, 8, axis=3)],
    lambda x, w, bias: np.maximum(convolve(x, w.transpose(3, 1, 2, 0), bias, (1, 1), SAME, (1, 2)), 0),
    fields(SAME, 1, 1, 2, u8(1), 2, 1),
    QUANTIZED,
)
case(
    "DEPTHWISE_CONV_2D-strided",
    [X, *layer(1, 5, 5, 4, axis=3)],
    lambda x, w, bias: convolve(x, w.transpose(3, 1, 2, 0), bias, (2, 2), SAME),
    fields(SAME, 2, 2, 1),
    BYTES,
)
case(
    "CONV_3D",
    [noise(1, 4, 5, 6, 2), *layer(2, 3, 2, 2, 3, axis=4)],
    lambda x, w, bias: convolve(x, np.moveaxis(w, 4, 0), bias, (1, 2, 3), SAME, (2, 1, 1)),
    fields(SAME, 1, 3, 2, None, 2),
)
for name, padding, starts, sizes in [("same", SAME, (1, 0), (16, 13)), ("valid", VALID, (0, 0), (19, 14))]:
    weights, bias = layer(3, 4, 2, 4)
    case(
        f"TRANSPOSE_CONV-{name}",
        [[1, *sizes, 3], weights, X, bias],
        lambda _, w, x, bias, starts=starts, sizes=sizes: spread(x, w, bias, (2, 2), starts, sizes),
        fields(padding, 2, 2),
        QUANTIZED,
    )

POOL = fields(SAME, 2, 1, 2, 3)
moves("MAX_POOL_2D", [X], lambda x: windows(x, (3, 2), (1, 2), SAME, fill=-99).max(-1), POOL)
moves("AVERAGE_POOL_2D", [X], lambda x: np.nanmean(windows(x, (3, 2), (1, 2), SAME, fill=np.nan), -1), POOL)
case("L2_POOL_2D", [X], lambda x: np.nanmean(windows(x * x, (3, 2), (1, 2), SAME, fill=np.nan), -1) ** 0.5, POOL)

case("FULLY_CONNECTED", [X, *layer(5, 28)], lambda x, w, bias: x.reshape(-1, 28) @ w.T + bias, types=QUANTIZED)
case("FULLY_CONNECTED-kept", [X, layer(3, 4)[0]], lambda x, w: np.maximum(x @ w.T, 0), fields(u8(1), None, True))
case("BATCH_MATMUL", [noise(2, 3, 4), noise(4, 5)], np.matmul, types=["int8", "int16"])
case("BATCH_MATMUL-turned", [noise(2, 4, 3), noise(1, 5, 4)], lambda x, y: (y @ x).swapaxes(1, 2), fields(True, True))


def resize(x, sizes, nearest, corners, centres):
    for axis, size in enumerate(sizes, 1):
        last = x.shape[axis] - 1
        step = f32(last) / f32(size - 1) if corners else f32(last + 1) / f32(size)
        at = (np.arange(size, dtype=f32) + f32(centres / 2)) * step
        at = np.clip(np.floor(at + corners / 2) if nearest else at - centres / 2, 0, last)
        x = np.apply_along_axis(lambda line, at=at: np.interp(at, np.arange(len(line)), line), axis, x)
    return x


for (rule, flags), size in itertools.product(
    dict(plain=(False, False), corners=(True, False), centres=(False, True)).items(), [[16, 14], [5, 41]]
):
    types = BYTES if size[0] == 16 else ()
    for name, options in [("BILINEAR", fields(None, None, *flags)), ("NEAREST_NEIGHBOR", fields(*flags))]:
        how = (name != "BILINEAR", *flags)
        case(f"RESIZE_{name}-{rule}{size[0]}", [X, size], lambda *o, how=how: resize(*o, *how), options, types, True)


def to_batch(x, blocks, pads):
    x = np.pad(x, [[0, 0], *pads, [0, 0]])
    return np.concatenate([x[:, i :: blocks[0], j :: blocks[1]] for i, j in np.ndindex(*blocks)])


def from_batch(x, *_):
    return x.reshape(2, 3, 2, 3, 2, 1).transpose(2, 3, 0, 4, 1, 5).reshape(2, 6, 6, 1)[:, 1:, :4]


moves("SPACE_TO_BATCH_ND", [noise(2, 5, 4, 3) + 1, [2, 3], [[1, 0], [0, 2]]], to_batch)
moves("BATCH_TO_SPACE_ND", [noise(12, 3, 2, 1), [2, 3], [[1, 0], [0, 2]]], from_batch)
BLOCKS = noise(1, 4, 6, 8)
moves("SPACE_TO_DEPTH", [BLOCKS], lambda x: x.reshape(2, 2, 3, 16).swapaxes(1, 2).reshape(1, 2, 3, 32), fields(2))
moves("DEPTH_TO_SPACE", [BLOCKS], lambda x: x.reshape(4, 6, 2, 4).swapaxes(1, 2).reshape(1, 8, 12, 2), fields(2))

# MediaPipe's options: SAME, the strides and the window with x first, and no activation.
WINDOW = ints(1, 3, 2, 3, 2, 0, 0, 0, 0, 0).tobytes()


def pool_with_indices(x):
    tiles = windows(x, (2, 3), (2, 3), SAME, fill=-99)
    return [tiles.max(-1), tiles.argmax(-1) + 0.1]


def unpool(x, indices):
    y = np.zeros((1, 8, 9, 4))
    for n, i, j, c in np.ndindex(x.shape):
        row, column = divmod(int(indices[n, i, j, c]), 3)
        y[n, 2 * i + row, 3 * j + column, c] = x[n, i, j, c]
    return y


case("MaxPoolingWithArgmax2D", [X], pool_with_indices, WINDOW)
case("MaxUnpooling2D", [part.astype(f32) for part in pool_with_indices(X)], unpool, WINDOW)
case(
    "Convolution2DTransposeBias",
    [X, *layer(3, 4, 4, 4)],
    lambda *operands: spread(*operands, (2, 2), (1, 1), (16, 14)),
    ints(1, 2, 2).tobytes(),
)
