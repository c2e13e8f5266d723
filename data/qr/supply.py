# SPDX-License-Identifier: LGPL-2.1-or-later
"""Batches for training. Scenes are slow to draw, so all spare cores draw them, and each is used several times."""

import mmap
import multiprocessing
import os
import random
import traceback
from collections.abc import Iterator

import cv2
import numpy as np
import torch
from network import INPUT_SIZE
from scenes import BOX, LETTERBOX, MOST_CODES, Scenes
from torch import Tensor
from torch.nn import functional

TRAY = 32  # scenes that are handed over at once
REMEMBERED = 1000 * TRAY
ABSENT = -1e4  # the points of an unused slot, far from every cell
PICTURE, LABELS = (INPUT_SIZE, INPUT_SIZE), (MOST_CODES, BOX.stop, 2)

Batch = tuple[Tensor, Tensor]  # pictures and labels


def _mirrored(labels: Tensor) -> Tensor:
    """Puts the corners back in clockwise order."""
    return torch.cat([labels[:, :, :4].flip(2), labels[:, :, 4:]], 2)


def varied(pictures: Tensor, labels: Tensor) -> Batch:
    """One of the square's eight symmetries, since webcams mirror too, a nudge, and another response to light."""
    chance = torch.rand(9, len(pictures), 1, 1, device=pictures.device)
    across, down, transposed = chance[:3] < 0.5
    pictures = torch.where(across, pictures.flip(2), pictures)
    pictures = torch.where(down, pictures.flip(1), pictures)
    pictures = torch.where(~transposed, pictures, pictures.mT)
    labels = torch.where(torch.stack([across, down], 3), INPUT_SIZE - labels, labels)
    labels = torch.where(transposed[..., None], labels.flip(3), labels)
    labels = torch.where((across ^ down ^ transposed)[..., None], _mirrored(labels), labels)
    x, y = random.randint(-2, 2), random.randint(-2, 2)
    pictures = functional.pad(pictures, (x, -x, y, -y), value=LETTERBOX)
    labels = torch.stack([labels[..., 0] + x, labels[..., 1] + y], 3)

    is_lit = chance[3] < 0.5
    gamma, contrast = 1 + is_lit * (0.9 * chance[4] - 0.4), 1 - is_lit * 0.65 * chance[5]
    grey = torch.addcmul(chance[6] * (1 - contrast), (pictures / 255) ** gamma, contrast)
    grey.addcmul_(torch.randn_like(grey), (chance[7] < 0.3) * chance[8] * contrast * 0.012)
    return grey[:, None], labels


class Supply:
    def __init__(self, seed: int) -> None:
        self.drawn = 0
        workers = max(len(os.sched_getaffinity(0)) - 1, 1)
        trays = 3 * workers
        self.pictures, self.labels = (
            np.ndarray((trays, TRAY, *shape), kind, mmap.mmap(-1, trays * TRAY * int(np.prod(shape)) * kind.itemsize))
            for shape, kind in ((PICTURE, np.dtype("u1")), (LABELS, np.dtype("f4")))
        )
        context = multiprocessing.get_context("fork")
        self.empty, self.full = context.SimpleQueue(), context.SimpleQueue()
        for tray in range(trays):
            self.empty.put(tray)
        random.seed(seed)
        cv2.setNumThreads(1)
        self.workers = [context.Process(target=self._draw, args=(seed, n), daemon=True) for n in range(workers)]
        for worker in self.workers:
            worker.start()

    def _draw(self, *seed: int) -> None:
        os.nice(5)
        scenes = Scenes(np.random.default_rng(seed))
        while True:
            tray, place = self.empty.get(), 0
            self.labels[tray] = ABSENT
            while place < TRAY:
                try:
                    self.pictures[tray, place], found = scenes.make()
                except (cv2.error, ValueError):  # a rare, degenerate shape must not end the run
                    traceback.print_exc(limit=-1)
                    continue
                self.labels[tray, place, : len(found)] = np.reshape(found, (-1, *LABELS[1:]))
                place += 1
            self.full.put(tray)

    def _collect(self, pictures: Tensor, labels: Tensor) -> None:
        """Takes the full trays, in place of the oldest scenes. Waits only for the first."""
        for _ in range(len(self.pictures)):
            while self.full.empty():
                if not any(worker.is_alive() for worker in self.workers):
                    raise RuntimeError("no process is left to draw scenes")
                if self.drawn:
                    return
                self.workers[0].join(0.1)
            tray, at = self.full.get(), self.drawn % REMEMBERED
            pictures[at : at + TRAY] = torch.from_numpy(self.pictures[tray])
            labels[at : at + TRAY] = torch.from_numpy(self.labels[tray])
            self.empty.put(tray)
            self.drawn += TRAY

    def batches(self, size: int, device: torch.device) -> Iterator[Batch]:
        pictures = torch.empty(REMEMBERED, *PICTURE, dtype=torch.uint8, device=device)
        labels = torch.empty(REMEMBERED, *LABELS, device=device)
        while True:
            self._collect(pictures, labels)
            for chosen in torch.randint(min(self.drawn, REMEMBERED), (8, size), device=device):
                yield varied(pictures.index_select(0, chosen), labels.index_select(0, chosen))
