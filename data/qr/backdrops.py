# SPDX-License-Identifier: LGPL-2.1-or-later
"""What lies behind the codes. A patch of texture on a smooth ground is most easily taken for one, so there are many."""

import cv2
import numpy as np
import textures
from fields import SIZE, Picture, spread, waves
from geometry import pose
from network import INPUT_SIZE
from numpy.random import Generator
from painting import paste
from stock import Stock


class Backdrops:
    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.backgrounds = Stock(rng, lambda: textures.background(rng), 12)
        self.surfaces = Stock(rng, self._surface, 12)

    def _surface(self) -> Picture:
        """A background that is turned and scaled, and often foreshortened as the ground is."""
        rng = self.rng
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360) * rng.integers(2), 1 / spread(rng, 0.55, 3.5))
        view = turn * [1, spread(rng, 1, 2.2) if rng.random() < 0.3 else 1, 1]
        view[:, 2] = 1.5 * SIZE + rng.uniform(-0.5, 0.5, 2) * SIZE - view[:, :2].sum(1) * INPUT_SIZE / 2
        tiled, flags = np.tile(self.backgrounds.pick(), (3, 3)), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(tiled, view, (INPUT_SIZE,) * 2, None, flags, cv2.BORDER_WRAP), np.uint8)

    def cutting(self) -> Picture:
        """A piece of a surface, to stand for a small photograph."""
        size = int(spread(self.rng, 30, 300))
        top, left = self.rng.integers(INPUT_SIZE - size, size=2)
        return self.surfaces.pick()[top : top + size, left : left + size]

    def _toned(self) -> Picture:
        """A surface, often faint, as fur and skin are."""
        contrast = spread(self.rng, 0.15, 1.2)
        brightness = max(1 - contrast, 0) * self.rng.uniform(0, 255)
        return np.asarray(cv2.convertScaleAbs(self.surfaces.pick(), alpha=contrast, beta=brightness), np.uint8)

    def _patches(self, scene: Picture) -> None:
        rng, surface = self.rng, self.surfaces.pick()
        for _ in range(rng.integers(1, 7)):
            outline = pose(rng, spread(rng, 20, 300), np.exp(rng.normal(0, 0.5, 2)).astype(np.float32))
            if rng.random() < 0.5:  # ragged
                outline = np.linspace(outline, np.roll(outline, -1, 0), 3, False, axis=1).reshape(-1, 2)
                outline *= rng.uniform(0.6, 1.3, (12, 1))
            paste(scene, outline + rng.uniform(0, INPUT_SIZE, 2).astype(np.float32), surface)

    def _limbs(self, scene: Picture) -> None:
        """Branches, legs and bodies. A stretch of one is much like a code at a grazing angle."""
        rng, mask = self.rng, np.zeros_like(scene)
        for _ in range(rng.integers(1, 9)):
            start, width, turn = rng.uniform(0, INPUT_SIZE, 2), spread(rng, 6, 70), rng.uniform(0, 2 * np.pi)
            for _ in range(rng.integers(1, 9)):
                end = start + np.array([np.cos(turn), np.sin(turn)]) * spread(rng, 10, 130)
                cv2.line(mask, start.astype(int).tolist(), end.astype(int).tolist(), [255], int(width) + 1)
                start, width, turn = end, width * rng.uniform(0.7, 1.2), turn + rng.normal(0, 0.35)
        cv2.copyTo(self._toned(), mask, scene)

    def _rails(self, scene: Picture) -> None:
        """Rails and their shadows, which cut a texture into quads."""
        rng, mask = self.rng, np.zeros_like(scene)
        bars = rng.uniform(-100, INPUT_SIZE + 100, (rng.integers(3, 20), 2, 2)).astype(np.int32)
        cv2.polylines(mask, list(bars), False, [255], int(spread(rng, 3, 40)))
        cv2.copyTo(cv2.convertScaleAbs(scene, alpha=rng.uniform(0, 0.4), beta=220 * rng.random() ** 3), mask, scene)

    def make(self) -> Picture:
        rng = self.rng
        if rng.random() < 0.08:
            return np.full((INPUT_SIZE, INPUT_SIZE), rng.choice([255, int(rng.integers(256))]), np.uint8)
        scene = self.surfaces.pick().copy()
        if rng.random() < 0.4:  # out of focus
            scene = np.asarray(cv2.blur(scene, (int(spread(rng, 3, 50)),) * 2), np.uint8)
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):  # as leaves, animals and clouds are outlined
            mask = waves(rng, int(spread(rng, 3, 30)), INPUT_SIZE) > rng.uniform(-0.5, 1.2)
            cv2.copyTo(self._toned(), mask.view(np.uint8), scene)
        for _ in range(rng.integers(4)):
            self._patches(scene)
        for _ in range(rng.choice([0, 0, 1, 2])):
            self._limbs(scene)
        if rng.random() < 0.2:
            self._rails(scene)
        return scene
