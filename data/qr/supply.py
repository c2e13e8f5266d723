# SPDX-License-Identifier: LGPL-2.1-or-later
"""Batches for training. Scenes are slow to draw, so all spare cores draw them, and each is used several times."""

import mmap
import multiprocessing
import os
import traceback

import cv2
import numpy as np
import torch
from network import INPUT_SIZE
from scenes import BOX, MOST_CODES, Scenes
from variation import Batch

TRAY = 32  # scenes that are handed over at once
REMEMBERED = 2000 * TRAY
ABSENT = -1e4  # the points of an unused slot, far from every cell
PICTURE, LABELS = (INPUT_SIZE, INPUT_SIZE), (MOST_CODES, BOX.stop, 2)


class Supply:
    """Processes that fill trays in shared memory."""

    def __init__(self, seed: int) -> None:
        workers = max(len(os.sched_getaffinity(0)) - 1, 1)
        trays = min(80 * workers, 1200)  # enough to keep drawing while the training step is compiled
        self.pictures, self.labels = (
            np.ndarray((trays, TRAY, *shape), kind, mmap.mmap(-1, trays * TRAY * int(np.prod(shape)) * kind.itemsize))
            for shape, kind in ((PICTURE, np.dtype("u1")), (LABELS, np.dtype("f4")))
        )
        context = multiprocessing.get_context("fork")
        self.empty, self.full = context.SimpleQueue(), context.SimpleQueue()
        for tray in range(trays):
            self.empty.put(tray)
        cv2.setNumThreads(1)
        self.workers = [context.Process(target=self._draw, args=(seed, n), daemon=True) for n in range(workers)]
        for worker in self.workers:
            worker.start()

    def _draw(self, *seed: int) -> None:
        os.nice(15)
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

    def wait(self) -> None:
        """Until a tray is full."""
        while self.full.empty():
            if not any(worker.is_alive() for worker in self.workers):
                raise RuntimeError("no process is left to draw scenes")
            self.workers[0].join(0.1)


class Store:
    """The latest scenes, on the device that trains."""

    def __init__(self, supply: Supply, device: torch.device) -> None:
        self.supply, self.drawn = supply, 0
        self.pictures = torch.empty(REMEMBERED, *PICTURE, dtype=torch.uint8, device=device)
        self.labels = torch.empty(REMEMBERED, *LABELS, device=device)
        self.filled = torch.zeros((), dtype=torch.int64, device=device)
        supply.wait()
        self.collect()

    def collect(self) -> None:
        """Takes the full trays, in place of the oldest scenes."""
        supply = self.supply
        for _ in range(len(supply.pictures)):
            if supply.full.empty():
                break
            tray, at = supply.full.get(), self.drawn % REMEMBERED
            self.pictures[at : at + TRAY] = torch.from_numpy(supply.pictures[tray])
            self.labels[at : at + TRAY] = torch.from_numpy(supply.labels[tray])
            supply.empty.put(tray)
            self.drawn += TRAY
        self.filled.fill_(min(self.drawn, REMEMBERED))

    def batch(self, size: int) -> Batch:
        chosen = torch.randint(1 << 30, (size,), device=self.filled.device) % self.filled
        return self.pictures.index_select(0, chosen), self.labels.index_select(0, chosen)
