# SPDX-License-Identifier: LGPL-2.1-or-later
"""Arithmetic, and operators that move elements."""

import math

import numpy as np
from cases import BYTES, QUANTIZED, Weights, case, fields, moves, noise
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint8 as u8
from writer import ints

X, Y, ROW = noise(1, 4, 6, 5), noise(1, 4, 6, 5), noise(5)
POSITIVE = noise(1, 4, 6, 5, low=0.5)
WHOLE, DIVISORS = ints(7, -7, 7, -7, 6, 0), ints(2, 2, -2, -2, 3, 5)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def response(x):
    sums = [np.square(x[..., max(c - 1, 0) : c + 2]).sum(-1) for c in range(x.shape[-1])]
    return x / (2 + 0.5 * np.stack(sums, -1)) ** 0.75


for name, formula in dict(
    FLOOR=np.floor, CEIL=np.ceil, ROUND=np.round, NEG=np.negative, SIGN=np.sign, SIN=np.sin, COS=np.cos
).items():
    case(name, [X], formula)
case("SQUARE", [X], np.square)
case("ABS", [X], np.abs, types=["int8", "int16"])
case("EXP", [X], np.exp, types=["int8"])
case("LOG", [POSITIVE], np.log)
case("SQRT", [POSITIVE], np.sqrt)
case("RSQRT", [POSITIVE], lambda x: x**-0.5, types=["int8"])
case("POW", [POSITIVE, ROW], np.power)
case("ADD", [X, Y], np.add, types=QUANTIZED)
case("ADD-relu", [X, Weights(ROW)], lambda x, y: np.maximum(x + y, 0), fields(u8(1)), BYTES, span=(-8, 8))
case("ADD-rank5", [X, noise(2, 1, 1, 1, 5)], np.add)
case("SUB", [noise(6, 1), X], np.subtract, types=QUANTIZED)
case("SUB-int32", [WHOLE, DIVISORS], np.subtract)
case("MUL-relu6", [X, noise(1, 1, 1, 5)], lambda x, y: np.clip(x * y, 0, 6), fields(u8(3)), QUANTIZED)
case("DIV-relu1", [X, POSITIVE], lambda x, y: np.clip(x / y, -1, 1), fields(u8(2)), ["uint8"])
case("ADD_N", [X, Y, POSITIVE], lambda *all_: sum(all_))
case("SQUARED_DIFFERENCE", [X, Y], lambda x, y: (x - y) ** 2, types=["int8"])
moves("MAXIMUM", [X, Y], np.maximum)
moves("MINIMUM", [X, ROW], np.minimum)
for name, formula in dict(FLOOR_DIV=np.floor_divide, FLOOR_MOD=np.mod).items():
    case(name, [WHOLE.astype(f32) / 2, DIVISORS.astype(f32)], formula)
    case(f"{name}-int32", [WHOLE, DIVISORS], formula)
for name in ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL"]:
    case(name, [np.round(X), np.round(ROW)], getattr(np, name.lower()))
case("LOGICAL_AND", [X > 0, Y > 0], np.logical_and)
case("LOGICAL_OR", [X > 0, Y > 0], np.logical_or)
case("LOGICAL_NOT", [X > 0], np.logical_not)
case("SELECT", [ROW > 0, noise(5, 5), noise(5, 5)], lambda c, x, y: np.where(c[:, None], x, y))
case("SELECT_V2", [ROW > 0, X, Y], np.where)
case("CAST", [X], lambda x: x.astype(i32))
case("CAST-bool", [WHOLE], lambda x: x != 0)

case("RELU", [X], lambda x: np.maximum(x, 0), types=QUANTIZED)
case("RELU6", [3 * X], lambda x: np.clip(x, 0, 6), types=BYTES, alike=True)
case("RELU_N1_TO_1", [X], lambda x: np.clip(x, -1, 1), types=BYTES)
case("RELU_0_TO_1", [X], lambda x: np.clip(x, 0, 1), types=BYTES)
case("LEAKY_RELU", [X], lambda x: np.where(x < 0, 0.2 * x, x), fields(0.2), QUANTIZED)
case("PRELU", [X, Weights(noise(1, 1, 5))], lambda x, a: np.where(x < 0, a * x, x), types=BYTES)
case("ELU", [X], lambda x: np.where(x < 0, np.expm1(x), x), types=["int8"])
case("HARD_SWISH", [X], lambda x: x * np.clip(x + 3, 0, 6) / 6, types=BYTES)
case("GELU", [X], lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5)), types=BYTES)
case("GELU-tanh", [X], lambda x: x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))), fields(True))
case("LOGISTIC", [X], lambda x: 1 / (1 + np.exp(-x)), types=BYTES, span=(0, 1))
case("TANH", [X], np.tanh, types=BYTES, span=(-1, 1))
case("SOFTMAX", [X], lambda x: softmax(0.5 * x), fields(0.5), BYTES, span=(0, 1))
case("LOG_SOFTMAX", [X], lambda x: np.log(softmax(x)), types=BYTES, span=(-16, 0))
case("L2_NORMALIZATION", [X], lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True), types=BYTES, span=(-1, 1))
case("LOCAL_RESPONSE_NORMALIZATION", [X], response, fields(1, 2.0, 0.5, 0.75))

case("MEAN", [X, [1, 2]], lambda x, _: x.mean((1, 2)), types=QUANTIZED)
case("MEAN-kept", [X, [-1, 1, 1]], lambda x, _: x.mean((1, 3), keepdims=True), fields(True), BYTES)
case("SUM", [X, 2], np.sum, types=["int8"])
case("REDUCE_PROD", [X, 1], np.prod)
moves("REDUCE_MAX", [X, -1], np.max)
moves("REDUCE_MIN", [X, 2], np.min)
case("REDUCE_ANY", [X > 2, 1], np.any)
case("REDUCE_ALL", [X > -2, 3], np.all)
case("ARG_MAX", [np.round(X), 3], np.argmax, fields(u8(4)), BYTES)
case("ARG_MIN", [X, -3], lambda x, axis: np.argmin(x, axis).astype(i32), fields(u8(2)), BYTES)
case("CUMSUM", [X, 2], lambda x, _: np.cumsum(x[:, :, ::-1], 2)[:, :, ::-1] - x, fields(True, True))
moves("TOPK_V2", [X, 2], lambda x, k: [-np.sort(-x)[..., :k], np.argsort(-x, kind="stable")[..., :k].astype(i32)])

case("SHAPE", [X], lambda x: ints(*x.shape), fields(u8(2)))
case("RANK", [X], lambda x: i32(x.ndim))
case("ZEROS_LIKE", [X], np.zeros_like)
case("FILL", [[2, 3], noise()], np.full)
case("RANGE", [9, 0, -4], lambda *numbers: np.arange(*numbers, dtype=i32))
case("RANGE-float", [f32(0.5), f32(2), f32(0.25)], np.arange)
case("BROADCAST_ARGS", [[3, 1], [2, 1, 4]], lambda *shapes: ints(*np.broadcast_shapes(*shapes)))
moves("BROADCAST_TO", [ROW, [2, 3, 5]], np.broadcast_to)
case("ONE_HOT", [WHOLE, 7, f32(5), f32(1)], lambda x, n, *v: np.where(np.arange(n)[:, None] == x, *v), fields(0))

moves("RESHAPE", [X, [2, -1, 5]], np.reshape)
case("RESHAPE-options", [X], lambda x: x.reshape(24, 5), fields(ints(-1, 5)))
moves("SQUEEZE", [noise(1, 3, 1, 2)], lambda x: x[:, :, 0], fields(ints(-2)))
case("SQUEEZE-all", [noise(1, 3, 1, 2)], np.squeeze)
moves("EXPAND_DIMS", [X, -2], np.expand_dims)
moves("TRANSPOSE", [X, [2, 0, 3, 1]], np.transpose)
moves("CONCATENATION", [X, noise(1, 4, 6, 2)], lambda *parts: np.concatenate(parts, -1), fields(-1))
case("CONCATENATION-rescaled", [X, POSITIVE], lambda *parts: np.concatenate(parts, 1), fields(1), ["uint8"])
moves("PACK", [X[0], Y[0]], lambda *parts: np.stack(parts, 2), fields(2, 2))
moves("UNPACK", [X], lambda x: list(np.moveaxis(x, 1, 0)), fields(4, 1))
moves("SPLIT", [2, X], lambda axis, x: np.split(x, 3, axis), fields(3))
moves("SPLIT_V", [X, [1, -1, 2], 3], lambda x, _, axis: np.split(x, [1, 3], axis), fields(3))
moves("TILE", [X, [1, 2, 1, 3]], np.tile)
moves("REVERSE_V2", [X, [2]], np.flip)
PADS = [[0, 0], [1, 2], [3, 0], [0, 1]]
moves("PAD", [X + 1, PADS], np.pad)
moves("PADV2", [X, PADS, Weights(noise(1))], lambda x, pads, fill: np.pad(x, pads, constant_values=fill[0]))
moves("MIRROR_PAD", [X, PADS], lambda x, pads: np.pad(x, pads, "reflect"))
case("MIRROR_PAD-symmetric", [X, PADS], lambda x, pads: np.pad(x, pads, "symmetric"), fields(u8(1)))
moves("SLICE", [X, [0, 1, 2, 0], [1, 2, -1, 3]], lambda x, *_: x[:, 1:3, 2:, :3])
moves("STRIDED_SLICE", [X, [0, 1, -1, 1], [1, 99, 0, 4], [1, 2, -2, 1]], lambda x, *_: x[:, 1::2, -1:0:-2, 1:4])
case("STRIDED_SLICE-masks", [X, [0, -2, 3], [1, 0, 3], [1, 1, -1]], lambda x, *_: x[:, -2, ::-1], fields(4, 4, 0, 0, 2))
case("STRIDED_SLICE-ellipsis", [X, [0, 0, 1], [0, 0, 3], [1] * 3], lambda x, *_: x[..., None, 1:3], fields(0, 0, 1, 2))
case("STRIDED_SLICE-length", [ROW, [1], [3], [1]], lambda x, *_: x[1:4], fields(0, 0, 0, 0, 0, True))

moves("GATHER", [X, [[4, 0], [1, 1]]], lambda x, picks: np.take(x, picks, 2), fields(2))
case(
    "GATHER-batch",
    [noise(2, 3, 4), ints([3, 0], [1, 2])],
    lambda x, picks: np.stack([x[i][:, picks[i]] for i in range(2)]),
    fields(2, 1),
)
moves("GATHER_ND", [X, ints([0, 3, 1], [0, 0, 5])], lambda x, picks: x[tuple(picks.T)])
case("EMBEDDING_LOOKUP", [ints(2, 0), Weights(noise(3, 4))], lambda picks, table: table[picks])
case("SCATTER_ND", [ints([1], [3], [1]), noise(3), [4]], lambda at, x, _: np.bincount(at[:, 0], x, 4))
case("WHERE", [X > 2], np.argwhere)
