# SPDX-License-Identifier: LGPL-2.1-or-later
"""Trains the QR code detector on synthetic scenes for a set time, on a GPU if there is one, and writes it as ONNX."""

import argparse
import itertools
import time
from pathlib import Path

import torch
from network import CELL, Detector, even_contrast, export
from scenes import BOX, CORNERS, FINDERS
from supply import Batch, Supply
from torch import Tensor
from torch.nn import functional

REPORT = 500  # steps
# Of the score, box, corner and finder losses. Once it can tell a code, it learns to place one exactly.
EARLY, LATE = [1.0, 1, 1, 1], [1.0, 1.5, 2.5, 0.5]


def box_iou(low: Tensor, high: Tensor, true_low: Tensor, true_high: Tensor) -> Tensor:
    shared = (torch.minimum(high, true_high) - torch.maximum(low, true_low)).clamp(min=0).prod(-1)
    return shared / ((high - low).prod(-1) + (true_high - true_low).prod(-1) - shared + 1e-3)


def finder_loss(logit: Tensor, labels: Tensor) -> Tensor:
    """How badly the stem marks the three finder patterns of each code."""
    finders = labels[:, :, FINDERS]
    spread = ((finders[:, :, :, None] - labels[:, :, None, CORNERS]).norm(dim=4).amin(3) / 2).clamp(min=CELL / 3)
    steps = (torch.arange(logit.shape[3], device=logit.device) + 0.5) * CELL / 2
    distance = ((finders[..., None] - steps) / spread[..., None, None]).flatten(1, 2)
    across, down = (distance.square().clamp(max=30) / -2).exp().unbind(2)
    return functional.binary_cross_entropy_with_logits(logit[:, 0] - 3, (down.mT @ across).clamp(max=1))


def losses(detector: Detector, batch: Batch) -> Tensor:
    """The score, box, corner and finder losses. Cells near the centre of a code's box answer for it."""
    pictures, labels = batch
    with torch.no_grad():
        even = even_contrast(pictures).to(memory_format=torch.channels_last)
    with torch.autocast(pictures.device.type, torch.bfloat16, enabled=pictures.is_cuda):  # most CPUs are slow at it
        features = detector.stem(even)
        deep, finders = detector.body(features), detector.finders(features)
    centre, size, logit, corners = detector.propose(deep.float())

    # All cells go through all of this, since picking some out would make the CPU wait for the GPU.
    boxes = labels[:, :, BOX]
    radius = ((boxes[:, :, 1] - boxes[:, :, 0]).abs() * 0.45).clamp(min=1.15 * CELL)
    distance, owner = ((boxes.mean(2)[..., None] - detector.cells) / radius[..., None]).square().sum(2).min(1)
    owned = distance < 1
    centrality = ((0.9 - distance.sqrt()) / 0.3).clamp(0, 1)
    truth = labels.flatten(2).gather(1, owner[..., None].expand(-1, -1, labels[0, 0].numel())).unflatten(2, (-1, 2))
    true_low, true_high = truth[:, :, BOX].aminmax(dim=2)
    extent = (true_high - true_low).clamp(min=CELL)
    # Large codes own more cells: damp that, or they would drown the small ones.
    damping = (48 / extent.prod(2).sqrt()).clamp(max=1)
    weight = owned * (centrality + 0.15) * damping**1.5

    low, high = (centre - size / 2).mT, (centre + size / 2).mT
    box_error = (((low - true_low).abs() + (high - true_high).abs()) / extent).mean(2)
    # Corners go clockwise, and may start anywhere. Hidden ones count too.
    quads = truth[:, :, CORNERS]
    turns = torch.stack([quads.roll(turn, 2) for turn in range(4)])
    found = torch.stack(corners, 1).permute(0, 3, 1, 2)
    corner_error = (found - turns).abs().mean((3, 4)).amin(0) / (quads.amax(2) - quads.amin(2)).mean(2).clamp(min=CELL)

    # The score predicts the box's quality, so that suppression keeps the best one.
    target = centrality * (0.45 + 0.55 * box_iou(low.detach(), high.detach(), true_low, true_high))
    emphasis = torch.where(owned, damping * 2, 1)
    score_error = functional.binary_cross_entropy_with_logits(logit[:, 0], target, emphasis, reduction="sum")
    sums = torch.stack([score_error / 7.5, 0.3 * (weight * box_error).sum(), 0.5 * (weight * corner_error).sum()])
    return torch.cat([sums / len(pictures), 15 * finder_loss(finders.float(), labels)[None]])


class Optimiser:
    """Muon for the hidden convolutions, which it trains in far fewer steps, and AdamW for the rest.

    PyTorch's Muon takes one matrix at a time, which keeps a GPU waiting. This one pads them into a stack.
    """

    def __init__(self, detector: Detector) -> None:
        self.kernels = [weight for weight in detector.parameters() if weight.shape[2:] == (3, 3)]
        rest = [weight for weight in detector.parameters() if weight.shape[2:] != (3, 3)]
        self.adam = torch.optim.AdamW(rest, weight_decay=0.01)
        largest = max(self.kernels, key=torch.numel)
        self.stack = largest.new_zeros(len(self.kernels), *largest.shape)
        self.momentum = torch.zeros_like(self.stack)
        self.slots = [
            slot[: kernel.shape[0], : kernel.shape[1]] for slot, kernel in zip(self.stack, self.kernels, strict=True)
        ]

    @torch.no_grad()
    def step(self, pace: float) -> None:
        for slot, kernel in zip(self.slots, self.kernels, strict=True):
            assert kernel.grad is not None
            slot.copy_(kernel.grad)
        self.momentum.lerp_(self.stack, 0.08)
        update = functional.normalize(self.stack.lerp(self.momentum, 0.92).flatten(2), dim=(1, 2))
        for _ in range(5):  # Newton-Schulz steps take the singular values near 1, and leave the padding 0
            gram = update @ update.mT
            update = update.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), update, beta=3.4445)
        self.stack.copy_(update.view_as(self.stack))
        rate = 0.012 * pace
        for slot, kernel in zip(self.slots, self.kernels, strict=True):
            kernel.mul_(1 - 0.04 * rate).sub_(slot, alpha=rate)
        self.adam.param_groups[0]["lr"] = 0.004 * pace
        self.adam.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the ONNX file, rewritten as training goes")
    parser.add_argument("--seconds", type=float, default=210, help="how long to run; the default suits an H200")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    end = time.monotonic() + args.seconds

    supply = Supply(args.seed)  # forks, so it comes before the GPU's start
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(args.seed)
    torch.set_flush_denormal(True)
    detector = Detector().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(detector)
    early, late = torch.tensor([EARLY, LATE], device=device)
    recent = torch.zeros(4, device=device)
    start = time.monotonic()
    for step, batch in zip(itertools.count(1), supply.batches(args.batch, device)):
        left = (end - time.monotonic()) / (end - start)
        if left <= 0 or start >= end:
            break
        parts = losses(detector, batch)
        detector.zero_grad()
        (parts * (early if left > 0.4 else late)).sum().backward()
        torch.nn.utils.clip_grad_norm_(detector.parameters(), 10)
        optimiser.step(min(step / 150, left / 0.85, 1))
        recent.lerp_(parts.detach(), max(1 / step, 0.01))
        if step == 1 or step % REPORT == 0:
            print(
                f"step {step}, {supply.drawn} scenes, {left:.0%} left:",
                f"score, box, corner and finder losses {recent.cpu().numpy().round(3)}",
                flush=True,
            )
        if step % (8 * REPORT) == 1:
            export(detector, args.output)
    export(detector, args.output)


if __name__ == "__main__":
    main()
