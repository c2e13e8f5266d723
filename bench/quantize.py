# SPDX-License-Identifier: LGPL-2.1-or-later
"""Quantised copies of float models, by ONNX Runtime's quantiser in the forms that it runs fastest."""

from pathlib import Path

import onnx
from measure import Array
from onnxruntime import quantization

PER_CHANNEL_OPSET = 13


class _Calibration:
    def __init__(self, feed: dict[str, Array]) -> None:
        self.feeds = iter([feed])

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def _prepare(source: Path, target: Path) -> None:
    model = onnx.load(source)
    if next(entry.version for entry in model.opset_import if not entry.domain) < PER_CHANNEL_OPSET:
        model = onnx.version_converter.convert_version(model, PER_CHANNEL_OPSET)
    onnx.save(model, target)
    quantization.quant_pre_process(target, target, skip_symbolic_shape=True)


def statically(source: Path, feed: dict[str, Array], target: Path) -> None:
    """QDQ, with unsigned activations, and signed weights with a scale for each channel."""
    _prepare(source, target)
    quantization.quantize_static(
        target, target, _Calibration(feed), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )


def dynamically(source: Path, _feed: dict[str, Array], target: Path) -> None:
    """Recurrent layers and matrix products. Convolutions stay in floats."""
    _prepare(source, target)
    quantization.quantize_dynamic(target, target, op_types_to_quantize=["LSTM", "MatMul"])
