# SPDX-License-Identifier: LGPL-2.1-or-later
"""Trains the QR code detector on synthetic scenes, on a CPU, and writes it as ONNX."""

import argparse
import copy
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from network import CELL, Detector, cell_centres, export
from scenes import Scenes
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset

# Scene size and scenes a batch. Small scenes are cheap; large ones teach large codes.
BATCHES = [(128, 24), (128, 24), (192, 12), (128, 24), (160, 16), (320, 5)]
MOST_CODES = 4
ABSENT = -1e4  # the corners of an unused slot, far from every cell
REUSE = 3  # how often a batch is shown, turned and mirrored, since scenes are slow to draw
REVERSED = [
    0,
    3,
    2,
    1,
]  # keeps corners clockwise in a mirror, and the one with no finder third
Batch = tuple[Tensor, Tensor]


class Batches(IterableDataset[Batch]):
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(1)
        scenes = Scenes(self.seed)
        while True:
            for size, count in BATCHES:
                pictures, codes = zip(*(scenes.make(size) for _ in range(count)), strict=True)
                quads = np.full((count, MOST_CODES, 4, 2), ABSENT, np.float32)
                for slots, found in zip(quads, codes, strict=True):
                    slots[: len(found)] = np.reshape(found, (-1, 4, 2))
                yield torch.from_numpy(np.stack(pictures)), torch.from_numpy(quads)


def mirrored(batch: Batch) -> Batch:
    """A random one of the square's eight symmetries. Webcams mirror too."""
    pictures, quads = batch[0], batch[1].clone()
    if torch.rand(()) < 0.5:
        pictures, quads = pictures.transpose(1, 2), quads[:, :, REVERSED].flip(3)
    for axis in (0, 1):
        if torch.rand(()) < 0.5:
            pictures, quads = pictures.flip(2 - axis), quads[:, :, REVERSED]
            quads[..., axis] = pictures.shape[1] - quads[..., axis]
    return pictures.contiguous(), quads


def replayed(batches: Iterator[Batch]) -> Iterator[Batch]:
    recent: list[Batch] = []
    for batch in batches:
        recent = [*recent[-300:], batch]
        yield batch
        for _ in range(REUSE - 1):
            yield mirrored(recent[int(torch.randint(len(recent), ()))])


def box_iou(low: Tensor, high: Tensor, true_low: Tensor, true_high: Tensor) -> Tensor:
    shared = (torch.minimum(high, true_high) - torch.maximum(low, true_low)).clamp(min=0).prod(-1)
    return shared / ((high - low).prod(-1) + (true_high - true_low).prod(-1) - shared)


def finder_loss(logit: Tensor, quads: Tensor, size: int) -> Tensor:
    """How badly the stem marks the three finder patterns of each code."""
    corners = quads[:, :, [0, 1, 3]]
    inward = (quads.mean(2, keepdim=True) - corners) * 0.25
    spread = (inward.norm(dim=3, keepdim=True) * 0.6).clamp(min=CELL / 3)
    distance = ((corners + inward)[..., None] - cell_centres(size, CELL // 2)).square().sum(3) / spread.square()
    target = (-distance.amin((1, 2)) / 2).exp()
    return functional.binary_cross_entropy_with_logits(logit.flatten(1) - 3, target)


def losses(detector: Detector, batch: Batch) -> Tensor:
    """The score, box, corner and finder losses. Cells near a code's centre answer for it."""
    pictures, quads = batch
    cells = cell_centres(pictures.shape[1])
    features = detector.stem(pictures.permute(0, 3, 1, 2) / 255)
    centre, size, logit, corners = detector(features, cells)

    radius = ((quads - quads.roll(1, 2)).norm(dim=3).mean(2) / 2).clamp(min=1.5 * CELL)
    distance, owner = ((quads.mean(2)[..., None] - cells).norm(dim=2) / radius[..., None]).min(1)
    scene, cell = torch.nonzero(distance < 0.9, as_tuple=True)
    centrality = ((0.8 - distance[scene, cell]) / 0.35).clamp(0, 1)
    truth = quads[scene, owner[scene, cell]]
    true_low, true_high = truth.amin(1), truth.amax(1)
    extent = (true_high - true_low).mean(1)
    # Large codes own more cells: damp that, or they would drown the small ones.
    weight = (centrality + 0.15) / extent
    weight = weight / weight.sum().clamp(min=1e-6)

    centre, size = centre[scene, :, cell], size[scene, :, cell]
    low, high = centre - size / 2, centre + size / 2
    box_error = ((low - true_low).abs() + (high - true_high).abs()).mean(1) / extent
    # Corners go clockwise, and may start anywhere.
    found = torch.stack(corners, 1)[scene, :, :, cell]
    turns = torch.stack([(found - truth.roll(turn, 1)).abs().mean((1, 2)) for turn in range(4)])
    corner_error = turns.amin(0) / extent

    # The score predicts the box's quality, so that suppression keeps the best one.
    target, emphasis = torch.zeros_like(distance), torch.ones_like(distance)
    target[scene, cell] = centrality * (box_iou(low, high, true_low, true_high).detach() + 0.1).clamp(max=1)
    emphasis[scene, cell] = (60 / extent).clamp(max=1)
    score_error = functional.binary_cross_entropy_with_logits(logit[:, 0], target, emphasis, reduction="sum")
    finder_error = finder_loss(detector.finders(features), quads, pictures.shape[1])
    return torch.stack(
        [
            score_error / 40,
            3 * weight @ box_error,
            6 * weight @ corner_error,
            10 * finder_error,
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the ONNX file, rewritten as training goes")
    parser.add_argument("--steps", type=int, default=24000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    detector = Detector().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(detector.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, args.steps, pct_start=0.03, anneal_strategy="linear"
    )
    loader = DataLoader(Batches(args.seed), batch_size=None, num_workers=1, prefetch_factor=8)
    recent = torch.zeros(4)
    for step, batch in zip(range(1, args.steps + 1), replayed(iter(loader)), strict=False):
        parts = losses(detector, batch)
        optimiser.zero_grad()
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(detector.parameters(), 3)
        optimiser.step()
        schedule.step()
        recent += parts.detach()
        if step % 500 == 0 or step == args.steps:
            print(
                f"step {step}: score, box, corner and finder losses {(recent / 500).numpy().round(3)}",
                flush=True,
            )
            recent.zero_()
            export(copy.deepcopy(detector), args.output)


if __name__ == "__main__":
    main()
