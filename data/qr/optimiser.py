# SPDX-License-Identifier: LGPL-2.1-or-later
"""Muon for the hidden convolutions, which it trains in far fewer steps, and Adam for the rest.

All state, the pace too, is in tensors that stay where they are, so that a CUDA graph can replay a step.
"""

import torch
from network import Detector
from torch import Tensor
from torch.nn import functional


class Muon:
    """PyTorch's takes one matrix at a time, which keeps a GPU waiting. This one pads them into a stack."""

    def __init__(self, kernels: list[Tensor]) -> None:
        self.kernels = kernels
        largest = max(kernels, key=torch.numel)
        self.stack = largest.new_zeros(len(kernels), *largest.shape)
        self.momentum = torch.zeros_like(self.stack)
        self.slots = [slot[tuple(map(slice, kernel.shape))] for slot, kernel in zip(self.stack, kernels, strict=True)]

    def step(self, gradients: list[Tensor], rate: Tensor) -> None:
        self.stack.zero_()
        for slot, gradient in zip(self.slots, gradients, strict=True):
            slot.copy_(gradient)
        self.momentum.lerp_(self.stack.nan_to_num_(0, 0, 0), 0.07)
        update = functional.normalize(self.stack.lerp(self.momentum, 0.93).flatten(2), dim=(1, 2))
        for _ in range(5):  # Newton-Schulz steps take the singular values near 1, and leave the padding 0
            gram = update @ update.mT
            update = update.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445)
        self.stack.copy_(update.view_as(self.stack) * rate)
        kept = 1 - 0.03 * rate
        for slot, kernel in zip(self.slots, self.kernels, strict=True):
            kernel.mul_(kept).sub_(slot)


class Adam:
    """On all its weights as one vector. The warm-up stands in for the correction of bias."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.weights = weights
        self.sizes = [weight.numel() for weight in weights]
        self.mean, self.square = weights[0].new_zeros(2, sum(self.sizes))

    def step(self, gradients: list[Tensor], rate: Tensor) -> None:
        gradient = torch.cat([one.flatten() for one in gradients]).nan_to_num(0, 0, 0)
        self.mean.lerp_(gradient, 0.1)
        self.square.lerp_(gradient.square(), 0.01)
        values = torch.cat([weight.flatten() for weight in self.weights])
        update = (self.mean / (self.square.sqrt() + 1e-8) + 0.01 * values) * rate
        for weight, part in zip(self.weights, update.split(self.sizes), strict=True):
            weight.sub_(part.view(weight.shape))


class Optimiser:
    def __init__(self, detector: Detector) -> None:
        weights = list(detector.parameters())
        hidden = [weight.ndim == 4 and min(weight.shape[:2]) >= 32 for weight in weights]
        self.muon = Muon([weight for weight, is_hidden in zip(weights, hidden, strict=True) if is_hidden])
        self.adam = Adam([weight for weight, is_hidden in zip(weights, hidden, strict=True) if not is_hidden])

    def step(self, loss: Tensor, pace: Tensor) -> None:
        gradients = list(torch.autograd.grad(loss, self.muon.kernels + self.adam.weights))
        count = len(self.muon.kernels)
        with torch.no_grad():
            self.muon.step(gradients[:count], 0.009 * pace)
            self.adam.step(gradients[count:], 0.0025 * pace)
