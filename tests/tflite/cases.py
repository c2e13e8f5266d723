# SPDX-License-Identifier: LGPL-2.1-or-later
"""Turns an operator, its operands and a NumPy formula into small models with their right answers."""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint8 as u8
from writer import Model

BYTES = ("uint8", "int8")
QUANTIZED = (*BYTES, "int16")
RANDOM = np.random.default_rng(1)


@dataclass
class Case:
    name: str
    model: Model
    inputs: list
    outputs: list
    quantized: bool = False
    weights_after: bool = False

    def bytes(self):
        return self.model.bytes(self.weights_after)


@dataclass
class Weights:
    """A constant that is quantised with the model: in int8 along `axis`, if it has one."""

    values: np.ndarray
    axis: int | None = None


@dataclass
class Bias:
    values: np.ndarray


CASES = []


def noise(*shape, low=-3, high=3):
    return RANDOM.uniform(low, high, shape).astype(f32)


def quantize(values, quantization, dtype):
    limits = np.iinfo(dtype)
    return np.clip(np.round(values / quantization[0]) + quantization[1], limits.min, limits.max).astype(dtype)


def fit(arrays, dtype):
    """A scale and a zero point for all their values."""
    low, high = min(0, *(a.min() for a in arrays)), max(0, *(a.max() for a in arrays))
    if dtype == "int16":
        return f32(max(-low, high) / 32767), 0
    scale = f32((high - low) / 255)
    return scale, round(-low / scale) + np.iinfo(dtype).min


def is_real(operand):
    return isinstance(operand, np.ndarray) and operand.dtype == f32


class Builder:
    def __init__(self, dtype, planar, common):
        self.model, self.dtype, self.planar, self.common = Model(), dtype, planar, common
        self.inputs, self.scales = [], []

    def _feed(self, stored, quantization=None):
        self.inputs.append(stored)
        tensor = self.model.input(stored.shape, stored.dtype, quantization)
        if not self.planar or stored.ndim != 4 or not (quantization or is_real(stored)):
            return tensor
        # A pool of one element changes only the order in which the engine holds the axes.
        pooled = self.model.tensor(stored.shape, stored.dtype, quantization)
        return self.model.step("MAX_POOL_2D", [tensor], [pooled], {field: i32(1) for field in range(1, 5)})

    def _weights(self, weights):
        values, axis = weights.values, weights.axis
        if axis is None or self.dtype == "uint8":
            quantization = scale, zero = self.common or fit([values], self.dtype)
            stored = quantize(values, quantization, self.dtype)
        else:
            scale = np.abs(values).max(tuple(k for k in range(values.ndim) if k != axis), keepdims=True) / 127
            quantization, zero = (scale, np.zeros_like(scale), axis), 0
            stored = quantize(values, (scale, 0), "int8")
        self.scales.append(np.ravel(scale))
        return self.model.constant(stored, quantization), (stored.astype(float) - zero) * scale

    def add(self, operand):
        """Gives the tensor, and the real values that it holds."""
        if isinstance(operand, int | list):
            return self.model.constant(np.array(operand, i32)), operand
        if isinstance(operand, np.generic):
            return self.model.constant(np.array(operand)), operand
        if isinstance(operand, Weights | Bias) and not self.dtype:
            return self.model.constant(operand.values), operand.values
        if isinstance(operand, Weights):
            return self._weights(operand)
        if isinstance(operand, Bias):
            scale = self.scales[0] * self.scales[1]
            stored = np.round(operand.values / scale).astype(np.int64 if self.dtype == "int16" else i32)
            return self.model.constant(stored, (scale, np.zeros_like(scale))), stored * scale.astype(float)
        if not self.dtype or not is_real(operand):
            return self._feed(operand), operand
        scale, zero = self.common or fit([operand], self.dtype)
        stored = quantize(operand, (scale, zero), self.dtype)
        self.scales.append(scale)
        return self._feed(stored, (scale, zero)), (stored.astype(float) - zero) * scale


def _build(name, operator, operands, formula, options, dtype, planar, alike, span):
    reals = [getattr(o, "values", o) for o in operands if is_real(o) or isinstance(o, Weights)]
    builder = Builder(dtype, planar, fit(reals, dtype) if dtype and alike else None)
    tensors, values = zip(*map(builder.add, operands), strict=True)
    results, outputs = formula(*values), []
    for result in map(np.asarray, results if isinstance(results, list) else [results]):
        quantization = None
        if dtype and result.dtype.kind == "f":
            quantization = builder.common or fit([result], dtype)
            if span and dtype == "int16":
                quantization = max(map(abs, span)) / 32768, 0
            elif span:
                scale = (span[1] - span[0]) / 256
                quantization = scale, min(round(-span[0] / scale), 255) + np.iinfo(dtype).min
            result = quantize(result, quantization, dtype)
        outputs.append(np.asarray(result, f32 if result.dtype.kind == "f" else None))
        builder.model.output(result.shape, outputs[-1].dtype, quantization)
    builder.model.step(operator, tensors, builder.model.outputs, options)
    return Case(name, builder.model, builder.inputs, outputs, bool(dtype) and outputs[0].dtype == dtype)


def case(name, operands, formula, options=None, types=(), alike=False, span=None):
    """`name` is the operator's, and after a dash anything. Arrays are inputs; numbers and lists are constants.

    Each of `types` gets a quantised model too. Its tensors have one scale if `alike`, and `span` is the
    range of an output that TFLite fixes. A picture also comes once as if from a convolution.
    """
    pictures = any(is_real(operand) and operand.ndim == 4 for operand in operands)
    variants = [(None, False), *[(None, True)] * pictures, *((dtype, dtype == "int8") for dtype in types)]
    for dtype, planar in variants:
        title = f"{name}-{dtype or ('planar' if planar else 'plain')}"
        CASES.append(_build(title, name.split("-")[0], operands, formula, options, dtype, planar, alike, span))


def moves(name, operands, formula, options=None):
    case(name, operands, formula, options, QUANTIZED, alike=True)


def fields(*values):
    """Options from field 0 on. An int takes four bytes, a bool one, and None is left out."""
    kinds = {int: i32, float: f32, bool: u8}
    return {i: kinds.get(type(v), lambda same: same)(v) for i, v in enumerate(values) if v is not None}
