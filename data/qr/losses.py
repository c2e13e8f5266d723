# SPDX-License-Identifier: LGPL-2.1-or-later
"""How far the detector's proposals are from a batch's labels."""

import torch
from network import CELL, Detector, even_contrast
from scenes import BOX, CORNERS, FINDERS
from torch import Tensor
from torch.nn import functional
from variation import Batch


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
    even, light = even_contrast(pictures)
    with torch.autocast(pictures.device.type, torch.bfloat16, enabled=pictures.is_cuda):  # most CPUs are slow at it
        fine, deep = detector.features(even, light)
        finders = detector.finders(fine)
    centre, size, logit, corners = detector.propose(deep.float())

    # All cells go through all of this, since picking some out would make the CPU wait for the GPU.
    boxes = labels[:, :, BOX]
    radius = ((boxes[:, :, 1] - boxes[:, :, 0]).abs() * 0.4).clamp(min=1.15 * CELL)
    distance, owner = ((boxes.mean(2)[..., None] - detector.cells) / radius[..., None]).square().sum(2).min(1)
    owned = distance < 1
    centrality = ((0.9 - distance.sqrt()) / 0.3).clamp(0, 1)
    truth = labels.flatten(2).gather(1, owner[..., None].expand(-1, -1, labels[0, 0].numel())).unflatten(2, (-1, 2))
    true_low, true_high = truth[:, :, BOX].amin(2), truth[:, :, BOX].amax(2)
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
    # The tiniest codes are mere smudges: to insist on them would teach it to fire on any smudge.
    legibility = ((extent.amax(2) - 14) / 12).clamp(0.3, 1)
    emphasis = torch.where(owned, (damping * 2.5).clamp(min=0.7) * legibility, 1)
    score_error = functional.binary_cross_entropy_with_logits(logit[:, 0], target, emphasis, reduction="sum")
    sums = torch.stack([score_error / 7.5, 0.3 * (weight * box_error).sum(), 0.5 * (weight * corner_error).sum()])
    return torch.cat([sums / len(pictures), 15 * finder_loss(finders.float(), labels)[None]])
