# SPDX-License-Identifier: LGPL-2.1-or-later
"""The detector: a small convolutional network that proposes one code for each 16x16 cell."""

import copy
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

INPUT_SIZE = 448
CELL = 16
LARGEST_BOX = 640
WIDTH = 48
LUMA = torch.tensor([0.299, 0.587, 0.114]).reshape(1, 3, 1, 1)


def _layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.03), nn.ReLU(inplace=True))


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def _residual(channels: int = WIDTH) -> Residual:
    return Residual(_layer(channels, channels))


def _coarser(*layers: nn.Module) -> Residual:
    """Adds what the layers see at half the resolution."""
    return Residual(_layer(WIDTH, WIDTH, 2), *layers, nn.Upsample(scale_factor=2))


def _local_mean(x: Tensor) -> Tensor:
    coarse = functional.avg_pool2d(functional.avg_pool2d(x, 8), 3, 1, 1, count_include_pad=False)
    return functional.interpolate(coarse, scale_factor=8, mode="bilinear")


def even_contrast(grey: Tensor) -> Tensor:
    """Makes a code in shadow or glare look like any other, which a network this small cannot afford to learn."""
    detail = grey - _local_mean(grey)
    return (detail / (_local_mean(detail.abs()) + 0.01)).clamp(-3, 3)


def cell_centres(cell: int = CELL) -> Tensor:
    """x and y of each cell, as [1, 2, cells]."""
    steps = (torch.arange(INPUT_SIZE // cell) + 0.5) * cell
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy")).reshape(1, 2, -1)


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_layer(1, 32, 4, 6), _layer(32, 32, 2), *(_residual(32) for _ in range(3)))
        self.finders = nn.Conv2d(32, 1, 1)  # only for training: makes the stem look for finder patterns
        # At a stride of 64, each cell sees the whole picture, so a code that fills it is one code.
        self.body = nn.Sequential(
            _layer(32, WIDTH, 2),
            _residual(),
            _coarser(_residual(), _coarser(_residual(), _residual()), _residual()),
            _residual(),
            _residual(),
        )
        self.predict = nn.Conv2d(WIDTH, 13, 1)
        self.cells = nn.Buffer(cell_centres())
        # Start as a small, upright, unlikely square.
        self.predict.weight.data *= 0.05
        self.predict.bias = nn.Parameter(
            torch.tensor([0, 0, -0.8, -0.8, -4, *[-0.8, -0.8, 0.8, -0.8, 0.8, 0.8, -0.8, 0.8]])
        )

    def propose(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor, list[Tensor]]:
        """From the body's features: box centres, sizes, score logits and corners, as [batch, values, cells]."""
        raw = self.predict(features).reshape(-1, 13, self.cells.shape[2])
        shift, size, logit, *corners = raw.split([2, 2, 1, 2, 2, 2, 2], 1)
        root = size.sigmoid()
        size = root * root * LARGEST_BOX  # bounded, and as fine for small codes as for large ones
        reach = size * 0.5
        centre = self.cells + shift * reach
        return centre, size, logit, [centre + corner * reach for corner in corners]

    def forward(self, images: Tensor) -> Tensor:
        """Rows of x, y, width, height and score, then x, y and score for each corner."""
        grey = functional.conv2d(images, LUMA)  # as a code's reader sees it
        centre, size, logit, corners = self.propose(self.body(self.stem(even_contrast(grey))))
        score = logit.sigmoid()
        return torch.cat([centre, size, score, *(row for corner in corners for row in (corner, score))], 1)


def export(detector: Detector, path: Path) -> None:
    detector = copy.deepcopy(detector).cpu()
    example = (torch.zeros(1, 3, INPUT_SIZE, INPUT_SIZE),)
    torch.onnx.export(
        detector, example, path, input_names=["images"], output_names=["output0"], opset_version=13, dynamo=False
    )
    model = onnx.load(path)
    metadata = {
        "description": "gst-nnfilter's QR code detector",
        "license": "LGPL-2.1-or-later",
        "task": "pose",
        "names": repr({0: "QR code"}),
        "imgsz": repr([INPUT_SIZE, INPUT_SIZE]),
        "stride": repr(4 * CELL),
        "kpt_shape": repr([4, 3]),
        "nnfilter.skeleton": "0-1,1-2,2-3,3-0",
        "nnfilter.threshold": "0.5",
        "nnfilter.iou-threshold": "0.3",  # codes do not overlap
        "nnfilter.interpolation": "area",  # a small code's modules would alias
    }
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
