# SPDX-License-Identifier: LGPL-2.1-or-later
"""Makes a scene look new each time that it is used. This runs on the device that trains, where it is cheap."""

import torch
from network import INPUT_SIZE
from scenes import BOX, LETTERBOX
from torch import Tensor

Batch = tuple[Tensor, Tensor]  # pictures and labels


def _between(low: float, high: float, like: Tensor) -> Tensor:
    return low + (high - low) * torch.rand_like(like)


def _sometimes(share: float, like: Tensor) -> Tensor:
    return torch.rand_like(like) < share


def _view(labels: Tensor) -> tuple[Tensor, Tensor]:
    """A scale and a shift, each as [batch, 2], that cut no code."""
    boxes = labels[:, :, BOX]
    is_used = boxes[:, :, 0, :1] > -INPUT_SIZE
    low = torch.where(is_used, boxes[:, :, 0], INPUT_SIZE / 2).amin(1)
    high = torch.where(is_used, boxes[:, :, 1], INPUT_SIZE / 2).amax(1)
    each = low[:, :1]
    scale = ((_between(-0.13, 0.27, each) + _between(-0.14, 0.14, low)) * _sometimes(0.65, each)).exp()
    scale = torch.minimum(scale, INPUT_SIZE / (high - low).clamp(1, INPUT_SIZE))
    shift = (1 - scale) * INPUT_SIZE * torch.rand_like(low) + _between(-8, 8, low) * _sometimes(0.6, low)
    return scale, shift.clamp(-scale * low, INPUT_SIZE - scale * high).round()


def _tents(distance: Tensor, width: Tensor) -> Tensor:
    weights = (1 - distance / width).clamp(min=0)
    return weights / weights.sum(3, keepdim=True).clamp(min=1)


def _resampled(grey: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    """Moves, softens and sharpens, all with one matrix for each axis."""
    steps = torch.arange(INPUT_SIZE, device=grey.device) + 0.5
    scale, shift = scale[..., None, None], shift[..., None, None]
    distance = ((steps[:, None] - shift) / scale - steps).abs()
    each = scale[:, :1]
    width = 1 + _between(0, 0.6, scale) * _sometimes(0.15, each)
    sharpening = _between(0, 0.9, each) * _sometimes(0.35, each)
    across, down = ((1 + sharpening) * _tents(distance, width) - sharpening * _tents(distance, width + 1)).unbind(1)
    return (down @ (grey - LETTERBOX / 255) @ across.mT + LETTERBOX / 255).clamp(0, 1)


def _toned(grey: Tensor) -> Tensor:
    """Another camera's response to light."""
    each = grey[:, :1, :1]
    grey = grey ** (_between(-0.5, 0.35, each) * _sometimes(0.6, each)).exp()
    grey = grey + (grey * grey * (3 - 2 * grey) - grey) * _between(-0.3, 0.7, each) * _sometimes(0.3, each)
    contrast = 1 - _between(0, 0.55, each) * _sometimes(0.25, each)
    haze = grey.mean((1, 2), keepdim=True) * _between(0, 1.6, each)  # any more would wipe out a dark scene
    grey = grey * contrast + (1 - contrast) * haze
    noise = _between(0, 0.02, each) * _sometimes(0.3, each) * grey.clamp(min=0).sqrt() * contrast
    return (grey + torch.randn_like(grey) * noise).clamp(0, 1)


def varied(pictures: Tensor, labels: Tensor) -> Batch:
    """Another view, in one of the square's eight symmetries, since webcams mirror too."""
    is_transposed = _sometimes(0.5, labels[:, :1, :1, 0])
    pictures = torch.where(is_transposed, pictures.mT, pictures)
    labels = torch.where(is_transposed[..., None], labels.flip(3), labels)

    scale, shift = _view(labels)
    is_flipped = _sometimes(0.5, scale)
    scale, shift = torch.where(is_flipped, -scale, scale), torch.where(is_flipped, INPUT_SIZE - shift, shift)
    labels = labels * scale[:, None, None] + shift[:, None, None]

    is_mirrored = (is_flipped[:, 0] ^ is_flipped[:, 1])[:, None, None] ^ is_transposed
    clockwise = torch.cat([labels[:, :, :4].flip(2), labels[:, :, 4:]], 2)
    labels = torch.where(is_mirrored[..., None], clockwise, labels)
    return _toned(_resampled(pictures / 255, scale, shift))[:, None], labels
