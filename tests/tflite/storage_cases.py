# SPDX-License-Identifier: LGPL-2.1-or-later
"""The ways in which a file holds weights and activations."""

import numpy as np
from cases import CASES, QUANTIZED, Case, fit, noise, quantize
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint8 as u8
from writer import Model, ints

W = noise(4, 8)
# With these, LiteRT's quantising of a dynamic-range layer's input loses nothing.
X = f32([[127, -3, 40, 0, -99, 8, 1, 64]]) / 64


def product(name, add_weights, values, **keywords):
    model = Model()
    model.step("FULLY_CONNECTED", [model.input(X.shape), add_weights(model), -1], [model.output([1, 4])])
    CASES.append(Case(name, model, [X], [f32(X @ values.T)], **keywords))


def through(model, operator, tensor, dtype=f32):
    return model.step(operator, [tensor], [model.tensor(W.shape, dtype)])


def sparse(model, block, index_type):
    """W without every third block."""
    blocks = W.reshape(4, -1, block)
    kept = np.arange(blocks[..., 0].size).reshape(4, -1) % 3 > 0
    kind = u8({"int32": 1, "uint16": 2, "uint8": 3}[index_type])
    segments, indices = np.cumsum([0, *kept.sum(1)]).astype(index_type), np.nonzero(kept)[1].astype(index_type)
    levels = [{1: i32(4)}, {0: u8(1), 2: kind, 3: {0: segments}, 4: kind, 5: {0: indices}}, {1: i32(block)}]
    sparsity = {0: ints(0, 1, 2), 1: ints(1), 2: levels} if block > 1 else {0: ints(0, 1), 2: levels[:2]}
    return through(model, "DENSIFY", model.constant(blocks[kept], fields={0: ints(*W.shape), 6: sparsity}))


product("weights-after", lambda model: model.constant(W), W, weights_after=True)
HALVES = W.astype(np.float16)
product("DEQUANTIZE-float16", lambda model: through(model, "DEQUANTIZE", model.constant(HALVES)), HALVES)
for block, index_type in [(1, "uint8"), (2, "uint16"), (4, "int32")]:
    mask = np.repeat(np.arange(W.size // block) % 3 > 0, block).reshape(W.shape)
    product(f"DENSIFY-{block}", lambda model, how=(block, index_type): sparse(model, *how), W * mask)

SCALES = np.abs(W).max(1, keepdims=True) / 127
BYTES = quantize(W, (SCALES, 0), "int8")
product("dynamic-range", lambda model: model.constant(BYTES, (SCALES, [0] * 4)), BYTES * SCALES)
product("dynamic-range-uint8", lambda model: model.constant(BYTES.view(u8), (0.5, 0)), BYTES * 0.5)
NIBBLES = BYTES // 16
PACKED = (NIBBLES.ravel()[::2] & 15 | NIBBLES.ravel()[1::2] << 4).astype(np.int8)
product(
    "DEQUANTIZE-int4",
    lambda model: through(model, "DEQUANTIZE", model.constant(PACKED, (0.5, 0), {0: ints(*W.shape), 1: u8(17)})),
    NIBBLES * 0.5,
)


def convert(name, x, x_quantization, y, y_quantization):
    model = Model()
    ends = model.input(x.shape, x.dtype, x_quantization), model.output(y.shape, y.dtype, y_quantization)
    model.step(name.split("-")[0], ends[:1], ends[1:])
    CASES.append(Case(name, model, [x], [y], bool(y_quantization)))


for dtype in QUANTIZED:
    scale, zero = fit([W / 2 + 1], dtype)
    stored = quantize(W, (scale, zero), dtype)
    real = f32((stored.astype(float) - zero) * scale)
    convert(f"QUANTIZE-{dtype}", W, None, stored, (scale, zero))
    convert(f"QUANTIZE-from-{dtype}", stored, (scale, zero), quantize(real, (0.02, -9), "int8"), (0.02, -9))
    convert(f"DEQUANTIZE-{dtype}", stored, (scale, zero), real, None)
convert("DEQUANTIZE-channels", BYTES, (SCALES, [0] * 4), f32(BYTES * SCALES), None)
convert("CAST-quantized", BYTES, (0.5, 3), f32(BYTES), None)

# A size that comes from the data sends its step to the tail, with all that follows.
LATE = Model()
FILLED = LATE.step("FILL", [LATE.input([2], i32), LATE.input([])], [LATE.tensor([1, 1])])
LATE.step("ADD", [FILLED, LATE.constant(W[0])], [LATE.output([1, 8])])
CASES.append(Case("late", LATE, [ints(3, 1), np.array(2, f32)], [np.full((3, 1), 2, f32) + W[0]]))

# For the fuzzer's sake, one model has metadata and an archive.
product("described", lambda model: model.constant(W), W)
CASES[-1].model.describe([1], [2], {"": "a\nb\n"})
CASES[-1].model.files["metadata.json"] = '{"imgsz": [1, 2]}'

product("anchored", lambda model: model.constant(W), W)
ANCHORS = [dict(enumerate(np.float32([0.5, 0.5, size, size]))) for size in np.repeat(range(1, 6), 9)]
DECODING = dict.fromkeys(range(6, 10), np.float32(1)) | {10: np.uint8(1)}
CASES[-1].model.describe(detector={1: {0: {0: ANCHORS}}, 2: DECODING})
