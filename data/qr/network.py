# SPDX-License-Identifier: LGPL-2.1-or-later
"""The detector: a small convolutional network that proposes one code for each 16x16 cell."""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

INPUT_SIZE = 320
CELL = 16
LARGEST_BOX = 480


def _layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = _layer(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layer(x)


def cell_centres(size: int, cell: int = CELL) -> Tensor:
    """x and y of each cell, as [1, 2, cells]."""
    steps = (torch.arange(size // cell) + 0.5) * cell
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy")).reshape(1, 2, -1)


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(3, 8, 2), _layer(8, 16, 2), _layer(16, 24, 2), Residual(24))
        self.finders = nn.Conv2d(24, 1, 1)  # only for training: makes the stem look for finder patterns
        self.fine = nn.Sequential(_layer(24, 40, 2), Residual(40))
        self.coarse = nn.Sequential(
            _layer(40, 48, 2),
            Residual(48),
            Residual(48),
            Residual(48),
            nn.Upsample(scale_factor=2),
        )
        self.head = nn.Sequential(_layer(88, 48, kernel=1), Residual(48))
        self.predict = nn.Conv2d(48, 13, 1)
        # Start as a small, upright, unlikely square.
        self.predict.weight.data *= 0.1
        self.predict.bias = nn.Parameter(
            torch.tensor([0, 0, -1.7, -1.7, -4, *[-0.8, -0.8, 0.8, -0.8, 0.8, 0.8, -0.8, 0.8]])
        )

    def forward(self, features: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor, list[Tensor]]:
        """From the stem's features: box centres, sizes, score logits and corners, as [batch, values, cells]."""
        fine = self.fine(features)
        raw = self.predict(self.head(torch.cat([fine, self.coarse(fine)], 1))).reshape(features.shape[0], 13, -1)
        shift, size, logit, *corners = raw.split([2, 2, 1, 2, 2, 2, 2], 1)
        size = size.sigmoid() * LARGEST_BOX
        reach = size * 0.5
        centre = cells + shift * reach
        return centre, size, logit, [centre + corner * reach for corner in corners]


class PoseLayout(nn.Module):
    """Rows of x, y, width, height and score, then x, y and score for each corner."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector
        self.cells = cell_centres(INPUT_SIZE)

    def forward(self, images: Tensor) -> Tensor:
        centre, size, logit, corners = self.detector(self.detector.stem(images), self.cells)
        score = logit.sigmoid()
        return torch.cat(
            [
                centre,
                size,
                score,
                *(row for corner in corners for row in (corner, score)),
            ],
            1,
        )


def export(detector: Detector, path: Path) -> None:
    example = (torch.zeros(1, 3, INPUT_SIZE, INPUT_SIZE),)
    torch.onnx.export(
        PoseLayout(detector).eval(), example, path,
        input_names=["images"], output_names=["output0"], opset_version=13, dynamo=False,
    )  # fmt: skip
    model = onnx.load(path)
    metadata = {
        "description": "gst-nnfilter's QR code detector",
        "license": "LGPL-2.1-or-later",
        "task": "pose",
        "names": repr({0: "QR code"}),
        "imgsz": repr([INPUT_SIZE, INPUT_SIZE]),
        "stride": repr(2 * CELL),
        "kpt_shape": repr([4, 3]),
        "nnfilter.skeleton": "0-1,1-2,2-3,3-0",
        "nnfilter.threshold": "0.5",
    }
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
