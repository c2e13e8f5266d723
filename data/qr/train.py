# SPDX-License-Identifier: LGPL-2.1-or-later
"""Trains the QR code detector on synthetic scenes, on one core, and writes it as ONNX."""

import argparse
import copy
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from network import CELL, INPUT_SIZE, Detector, cell_centres, even_contrast, export
from scenes import MOST_CODES, Points, Scenes
from textures import Picture, picture
from torch import Tensor
from torch.nn import functional

BATCH = 8
REMEMBERED = 20000
ABSENT = -1e4  # the points of an unused slot, far from every cell
MIRRORED = [0, 3, 2, 1, 4, 5, 6]  # keeps corners clockwise
REPORT = 500
# Of the score, box, corner and finder losses. Once it can tell a code, it learns to place one exactly.
EARLY, LATE = torch.tensor([1.0, 1, 1, 1]), torch.tensor([1.0, 3, 4, 1])

Scene = tuple[Picture, list[Points]]
Batch = tuple[Tensor, Tensor]


def varied(rng: np.random.Generator, scene: Scene) -> Scene:
    """One of the square's eight symmetries, since webcams mirror too, and another response to light."""
    image, points = scene[0], np.array(scene[1], np.float32).reshape(-1, 7, 2)
    if rng.random() < 0.5:
        image, points = image.T, points[:, MIRRORED, ::-1]
    for axis in (0, 1):
        if rng.random() < 0.5:
            image, points = np.flip(image, 1 - axis), points[:, MIRRORED]
            points[..., axis] = INPUT_SIZE - points[..., axis]
    if rng.random() < 0.5:
        contrast = rng.uniform(0.35, 1.1)
        response = np.linspace(0, 1, 256) ** rng.uniform(0.6, 1.5) * contrast + rng.random() * (1 - contrast)
        image = picture(cv2.LUT(image, picture(response * 255)))
    return image, list(points)


def batches(scenes: Scenes) -> Iterator[Batch]:
    rng = scenes.rng
    earlier = deque((scenes.make() for _ in range(REMEMBERED // 10)), REMEMBERED)
    while True:
        # Scenes are slow to draw, so most of a batch is earlier ones, varied.
        earlier.append(scenes.make())
        chosen = [earlier[-1], *(varied(rng, earlier[rng.integers(len(earlier))]) for _ in range(BATCH - 1))]
        points = np.full((BATCH, MOST_CODES, 7, 2), ABSENT, np.float32)
        for slots, (_, found) in zip(points, chosen, strict=True):
            slots[: len(found)] = np.reshape(found, (-1, 7, 2))
        yield torch.from_numpy(np.stack([image for image, _ in chosen]))[:, None] / 255, torch.from_numpy(points)


def box_iou(low: Tensor, high: Tensor, true_low: Tensor, true_high: Tensor) -> Tensor:
    shared = (torch.minimum(high, true_high) - torch.maximum(low, true_low)).clamp(min=0).prod(-1)
    return shared / ((high - low).prod(-1) + (true_high - true_low).prod(-1) - shared)


def finder_loss(logit: Tensor, points: Tensor) -> Tensor:
    """How badly the stem marks the three finder patterns of each code."""
    finders = points[:, :, 4:]
    spread = ((finders[:, :, :1] - points[:, :, :1]).norm(dim=3) * 0.5).clamp(min=CELL / 3)
    distance = torch.cdist(finders.flatten(1, 2), cell_centres(CELL // 2).mT).unflatten(1, (-1, 3)) / spread[..., None]
    target = (-distance.amin((1, 2)).square().clamp(max=30) / 2).exp()
    return functional.binary_cross_entropy_with_logits(logit.flatten(1) - 3, target)


def losses(detector: Detector, batch: Batch) -> Tensor:
    """The score, box, corner and finder losses. Cells near a code's centre answer for it."""
    pictures, points = batch
    quads = points[:, :, :4]
    features = detector.stem[0](even_contrast(pictures).to(memory_format=torch.channels_last))
    with torch.autocast("cpu"):  # bfloat16, where that is faster and precise enough
        features = detector.stem[1:](features)
        deep = detector.body(features)
    centre, size, logit, corners = detector.propose(deep.float())

    radius = ((quads - quads.roll(1, 2)).norm(dim=3).mean(2) / 2).clamp(min=1.1 * CELL)
    distance, owner = (torch.cdist(quads.mean(2), detector.cells.mT) / radius[..., None]).min(1)
    scene, cell = torch.nonzero(distance < 1, as_tuple=True)
    centrality = ((0.9 - distance[scene, cell]) / 0.3).clamp(0, 1)
    truth = quads[scene, owner[scene, cell]]
    true_low, true_high = truth.amin(1), truth.amax(1)
    extent = (true_high - true_low).mean(1)
    # Large codes own more cells: damp that, or they would drown the small ones.
    damping = (40 / extent).clamp(max=1)
    weight = (centrality + 0.15) * damping**1.5 / 80

    centre, size = centre[scene, :, cell], size[scene, :, cell]
    low, high = centre - size / 2, centre + size / 2
    box_error = ((low - true_low).abs() + (high - true_high).abs()).mean(1) / extent
    # Corners go clockwise, and may start anywhere.
    found = torch.stack(corners, 1)[scene, :, :, cell]
    turns = torch.stack([(found - truth.roll(turn, 1)).abs().mean((1, 2)) for turn in range(4)])
    corner_error = turns.amin(0) / extent

    # The score predicts the box's quality, so that suppression keeps the best one.
    target, emphasis = torch.zeros_like(distance), torch.ones_like(distance)
    target[scene, cell] = centrality * (0.45 + 0.55 * box_iou(low, high, true_low, true_high).detach())
    emphasis[scene, cell] = damping * 2
    score_error = functional.binary_cross_entropy_with_logits(logit[:, 0], target, emphasis, reduction="sum")
    finder_error = finder_loss(detector.finders(features.float()), points)
    return torch.stack([score_error / 60, 3 * weight @ box_error, 5 * weight @ corner_error, 10 * finder_error])


class Optimiser:
    """Muon for the hidden convolutions, which it trains in far fewer steps, and AdamW for the rest."""

    def __init__(self, detector: Detector, steps: int) -> None:
        self.kernels = [weight for weight in detector.parameters() if weight.shape[2:] == (3, 3)]
        self.matrices = [self._matrix(kernel.detach()) for kernel in self.kernels]
        rest = [weight for weight in detector.parameters() if weight.shape[2:] != (3, 3)]
        self.parts = [
            torch.optim.Muon(self.matrices, lr=0.012, weight_decay=0.02, momentum=0.9),
            torch.optim.AdamW(rest, lr=0.003, weight_decay=0.01),
        ]
        self.schedules = [
            torch.optim.lr_scheduler.LambdaLR(part, lambda step: min(step / 200, 1 - step / steps))
            for part in self.parts
        ]

    @staticmethod
    def _matrix(kernel: Tensor) -> Tensor:
        """Muon takes only matrices. This one shares the kernel's memory."""
        return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)

    def step(self) -> None:
        for matrix, kernel in zip(self.matrices, self.kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = self._matrix(kernel.grad)
        for part, schedule in zip(self.parts, self.schedules, strict=True):
            part.step()
            schedule.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the ONNX file, rewritten as training goes")
    parser.add_argument("--steps", type=int, default=64000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    detector = Detector().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(detector, args.steps)
    recent = torch.zeros(4)
    for step, batch in zip(range(1, args.steps + 1), batches(Scenes(args.seed)), strict=False):
        parts = losses(detector, batch)
        detector.zero_grad()
        (parts @ (EARLY if step < 0.73 * args.steps else LATE)).backward()
        torch.nn.utils.clip_grad_norm_(detector.parameters(), 10)
        optimiser.step()
        recent += parts.detach() / REPORT
        if step % REPORT == 0 or step == args.steps:
            print(f"step {step}: score, box, corner and finder losses {recent.numpy().round(3)}", flush=True)
            recent.zero_()
            export(copy.deepcopy(detector), args.output)


if __name__ == "__main__":
    main()
