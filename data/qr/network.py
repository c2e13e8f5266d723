# SPDX-License-Identifier: LGPL-2.1-or-later
"""The detector: a small convolutional network that proposes one code for each 16x16 cell."""

import torch
from torch import Tensor, nn
from torch.nn import functional

INPUT_SIZE = 576
CELL = 16
LARGEST_BOX = 800
LUMA = torch.tensor([0.299, 0.587, 0.114]).reshape(1, 3, 1, 1)


def _normalised(convolution: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels, momentum=0.02), nn.ReLU(inplace=True))


def _layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    return _normalised(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False))


class Patches(nn.Conv2d):
    """The first convolution. A GPU is slow to train one on a single channel, so 4x4 blocks become 16 channels."""

    def __init__(self, outputs: int) -> None:
        super().__init__(1, outputs, 8, 4, 2, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        blocks, weight = (
            functional.pixel_unshuffle(flat, 4).contiguous(memory_format=torch.channels_last)
            for flat in (functional.pad(x, (2, 2, 2, 2)), self.weight)
        )
        return functional.conv2d(blocks, weight)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def _residuals(channels: int, count: int) -> list[Residual]:
    return [Residual(_layer(channels, channels)) for _ in range(count)]


def _bottleneck(channels: int, narrow: int) -> Residual:
    return Residual(_layer(channels, narrow), _layer(narrow, channels, kernel=1))


def _coarser(channels: int, wide: int, *layers: nn.Module) -> Residual:
    """Adds what the layers see at half the resolution."""
    return Residual(_layer(channels, wide, 2), *layers, _layer(wide, channels, kernel=1), nn.Upsample(scale_factor=2))


def _local_mean(x: Tensor) -> Tensor:
    return functional.avg_pool2d(functional.avg_pool2d(x, 8), 3, 1, 1, count_include_pad=False)


def _enlarged(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=8, mode="bilinear")


def even_contrast(grey: Tensor) -> tuple[Tensor, Tensor]:
    """Makes a code in shadow or glare look like any other, which a network this small cannot afford to learn.

    Also gives the brightness and contrast that it took away, at a stride of 8: they tell print from gravel.
    """
    lifted = (grey.abs() + 0.004).sqrt()  # so that a lamp does not drown the dark around it
    brightness = _local_mean(lifted)
    detail = lifted - _enlarged(brightness)
    contrast = _local_mean(detail.abs()) + 0.007
    return (detail / _enlarged(contrast)).clamp(-3, 3), torch.cat([brightness, contrast.sqrt() * 3], 1)


def cell_centres(cell: int = CELL) -> Tensor:
    """x and y of each cell, as [1, 2, cells]."""
    steps = (torch.arange(INPUT_SIZE // cell) + 0.5) * cell
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy")).reshape(1, 2, -1)


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(_normalised(Patches(32)), _layer(32, 48, 2), _bottleneck(48, 32), _bottleneck(48, 32))
        self.finders = nn.Conv2d(48, 1, 1)  # only for training: makes the stem look for finder patterns
        self.light = nn.Conv2d(2, 48, 1, bias=False)
        # At a stride of 64, each cell sees the whole picture, so a code that fills it is one code.
        self.body = nn.Sequential(
            _layer(48, 64, 2),
            *_residuals(64, 2),
            _coarser(64, 96, *_residuals(96, 2), _coarser(96, 96, *_residuals(96, 3)), *_residuals(96, 1)),
            *_residuals(64, 2),
        )
        self.predict = nn.Conv2d(64, 13, 1)
        self.cells = nn.Buffer(cell_centres())
        # Start as a small, upright, unlikely square.
        self.predict.weight.data *= 0.05
        self.predict.bias = nn.Parameter(
            torch.tensor([0, 0, -0.8, -0.8, -4, *[-0.8, -0.8, 0.8, -0.8, 0.8, 0.8, -0.8, 0.8]])
        )

    def features(self, even: Tensor, light: Tensor) -> tuple[Tensor, Tensor]:
        """The stem's and the body's."""
        fine = self.stem(even)
        return fine, self.body(fine + self.light(light))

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
        centre, size, logit, corners = self.propose(self.features(*even_contrast(grey))[1])
        score = logit.sigmoid()
        return torch.cat([centre, size, score, *(row for corner in corners for row in (corner, score))], 1)
