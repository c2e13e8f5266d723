# SPDX-License-Identifier: LGPL-2.1-or-later
"""Training scenes: codes and look-alikes on cards and screens, in perspective."""

import codes
import cv2
import numpy as np
import textures
from backdrops import Backdrops
from camera import photograph
from fields import Picture, spread
from geometry import CUBE_FACE, SQUARE, Homography, Points, cover, cube, place, plane_of, project, shared, sheet
from lettering import paragraph
from network import INPUT_SIZE
from numpy.random import Generator
from painting import fill, imprint, paste
from stock import Stock

MOST_CODES = 36
# A code's label: four corners, clockwise, the centres of three finder patterns, and two corners of the visible box.
CORNERS, FINDERS, BOX = slice(0, 4), slice(4, 7), slice(7, 9)
SMALLEST_SIDE = 16
SMALLEST_MODULE = (0.55, 1.0)  # in pixels; over this range a code fades to a grey square
THINNEST = 5  # pixels across
LEAST_VISIBLE = 0.25  # of a code's area
LETTERBOX = 114


def _label(quad: Points, modules: int, window: Points | None) -> Points | None:
    """None if too little shows through the window to tell that it is a QR code."""
    if cv2.contourArea(quad, True) < THINNEST * np.ptp(quad, axis=0).max():  # seen edge on, or from behind
        return None
    visible = None if window is None else shared(quad, window)
    if visible is None or cv2.contourArea(visible) < max(LEAST_VISIBLE * cv2.contourArea(quad), 0.7 * SMALLEST_SIDE**2):
        return None
    finders = project(SQUARE[[0, 1, 3]] * (1 - 7 / modules), plane_of(quad))
    if all(cv2.pointPolygonTest(visible, finder, False) < 0 for finder in finders.tolist()):
        return None
    return np.vstack([quad, finders, visible.min(0), visible.max(0)])


def _is_blank(scene: Picture, label: Points) -> bool:
    """Whether darkness or glare has left nothing of a code."""
    low, high = label[BOX]
    (left, top), (right, bottom) = (0.8 * low + 0.2 * high).astype(int), (0.2 * low + 0.8 * high).astype(int) + 1
    return bool(scene[top:bottom, left:right].std() < 1.5)


def _inks(rng: Generator) -> tuple[float, float]:
    paper = min(rng.uniform(130, 290), 255)
    ink = paper * rng.uniform(0, 0.85) ** 2.5
    return (paper, ink) if rng.random() < 0.12 else (ink, paper)


class Scenes:
    """An endless, seeded supply of square scenes."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.codes = Stock(rng, lambda: codes.code(rng), 50)
        self.symbols = Stock(rng, lambda: codes.other_symbol(rng), 25)
        self.look_alikes = Stock(rng, lambda: codes.worn(rng, textures.look_alike(rng)), 20)
        self.backdrops = Backdrops(rng)
        self.marks = Stock(rng, lambda: textures.mark(rng), 20)

    def _print_around(self, scene: Picture, plane: Homography, inner: float, outer: Points, ink: float) -> None:
        """Blocks of print on each side of a code, from its quiet zone to the card's edge."""
        rng = self.rng
        wide = rng.integers(2)  # the axis whose blocks take the corners
        for axis, sign in ((0, -1), (0, 1), (1, -1), (1, 1)):
            if outer[axis] < inner + 0.3 or rng.random() < 0.3:
                continue
            low, high = np.sort([sign * inner, sign * outer[axis]])
            strip = SQUARE * (outer if axis == wide else inner)
            strip[:, axis] = np.where(SQUARE[:, axis] < 0, low, high)
            width, height = np.ptp(strip, axis=0)
            rows = min(int(height / spread(rng, 0.15, 0.9)) + 1, 16)
            flat = paragraph(rng, rows, width / height) if rng.random() < 0.85 else self.marks.pick()
            imprint(scene, flat, project(strip, plane), ink)

    def _card(self, scene: Picture, quad: Points, ink: float, paper: float) -> None:
        """A sticker, a page, a pack or a phone, for a code to go on."""
        rng, plane = self.rng, plane_of(quad)
        quiet = rng.uniform(1.0, 1.15) if rng.random() < 0.45 else rng.uniform(1.1, 1.45)
        outer = np.full(2, quiet, np.float32)
        if rng.random() < 0.6:
            most = 3.2 if np.ptp(quad, axis=0).max() < 70 and rng.random() < 0.4 else 2
            outer = (quiet * rng.uniform(0.7, most, 2).clip(min=1)).astype(np.float32).clip(max=3.3)
        if rng.random() < 0.35:
            fill(scene, project(SQUARE * (outer + spread(rng, 0.03, 0.3)), plane), 255 * rng.random() ** 3)
        ground, lettering = (paper, ink) if rng.random() < 0.75 else _inks(rng)[:: rng.choice([-1, 1])]
        fill(scene, project(SQUARE * outer, plane), ground)
        self._print_around(scene, plane, quiet + 0.02, outer * 0.96, lettering)
        if ground != paper:
            fill(scene, project(SQUARE * quiet, plane), paper)

    def _frame(self) -> Points:
        """The top left and bottom right of what a letterbox leaves."""
        bars = np.zeros(2)
        share = self.rng.choice([0, 1 / 8, 7 / 32, self.rng.uniform(0, 0.25)], p=[0.55, 0.15, 0.1, 0.2])
        bars[self.rng.integers(2)] = int(share * INPUT_SIZE)
        return np.array([bars, INPUT_SIZE - bars], np.float32)

    def _sides(self, room: float) -> list[float]:
        """A close-up, or many small things, or nothing."""
        rng = self.rng
        small = [spread(rng, SMALLEST_SIDE + 6, 160) for _ in range(rng.integers(1, 20))]
        match rng.choice(4, p=[0.12, 0.25, 0.51, 0.12]):
            case 0:
                return [room * min(rng.uniform(0.75, 1.06), 1)]
            case 1:
                return [rng.uniform(120, room * 0.8), *small[: rng.integers(7)]]
            case 2:
                return sorted(small, reverse=True)
        return []

    def _code(self, side: float) -> codes.Code:
        """One that can be seen at this size, if there is one. A fifth are dense for their size."""
        fewest = min(side / 3, 70) if self.rng.random() < 0.2 else 0
        most = max(side / self.rng.uniform(*SMALLEST_MODULE), 29)
        for _ in range(20):
            code = self.codes.pick()
            if fewest < code.modules <= most:
                break
        return code

    def _look_alike(self, side: float) -> Picture:
        """A grid too fine to make out is seldom given: in a photograph, it would most likely be a code."""
        rng = self.rng
        chance = rng.random()
        if chance < 0.3:
            symbol = self.symbols.pick()
            if symbol.modules * 2.5 < side or rng.random() < 0.07:
                return symbol.flat
        if chance < 0.45:
            return paragraph(rng, int(spread(rng, 2, 10)), 1)
        return self.backdrops.cutting() if chance < 0.6 else self.look_alikes.pick()

    def _marks(self, scene: Picture, frame: Points, taken: list[Points]) -> None:
        """Small print, logos and pictures, some on a plate."""
        rng = self.rng
        for _ in range(rng.integers(14 if taken else 28)):
            aspect, side = spread(rng, 0.7, 3), spread(rng, 14, 100)
            if (quad := place(rng, side, frame, np.array([aspect, 1], np.float32), taken)) is None:
                continue
            ink, paper = _inks(rng)[:: 1 if rng.random() < 0.7 else -1]
            if rng.random() < 0.5:
                fill(scene, quad + (quad - quad.mean(0)) * spread(rng, 0.03, 0.8), paper)
            if (chance := rng.random()) < 0.5:
                flat = paragraph(rng, int(spread(rng, 1, 2 + side / 5)), aspect)
            else:
                flat = self.backdrops.cutting() if chance < 0.7 else self.marks.pick()
            upright = np.roll(quad, -np.argmin(quad.sum(1)), 0)  # so that lines run along the longer side
            imprint(scene, flat, upright, ink)

    def _smudge(self, scene: Picture, quad: Points) -> None:
        """Fingers or heads over an edge, or spots of glare."""
        rng = self.rng
        start, end = np.roll(quad, rng.integers(4), 0)[:2]
        mask = np.zeros_like(scene)
        for _ in range(rng.integers(1, 4)):
            tip = (start + (end - start) * rng.random()).astype(int).tolist()
            axes = (np.sqrt(cv2.contourArea(quad)) * rng.uniform(0.05, [0.22, 0.5])).astype(int).tolist()
            cv2.ellipse(mask, tip, axes, rng.uniform(0, 180), 0, 360, [255], -1)
        shade = cv2.convertScaleAbs(self.backdrops.surfaces.pick(), alpha=rng.uniform(0, 0.4), beta=rng.uniform(0, 250))
        cv2.copyTo(shade, mask, scene)

    def _quads(self, frame: Points) -> tuple[list[Points], float | None]:
        """The places for codes, and the margin around each if they are all on one sheet or cube."""
        rng = self.rng
        stretch = np.ones(2, np.float32)
        if rng.random() < 0.4:  # scaled without keeping its proportions
            stretch[rng.integers(2)] = rng.uniform(0.55, 1)
        if (chance := rng.random()) < 0.08:
            return (sheet(rng, frame, stretch), 1.6) if chance < 0.05 else (cube(rng, frame, stretch), CUBE_FACE)
        quads: list[Points] = []
        for side in self._sides(np.ptp(frame, axis=0).min()):
            if (quad := place(rng, side, frame, stretch, quads)) is not None:
                quads.append(quad)
        return quads, None

    def make(self) -> tuple[Picture, list[Points]]:
        """A scene, and each code's label."""
        rng = self.rng
        scene, frame = self.backdrops.make(), self._frame()
        quads, margin = self._quads(frame)
        inks = [_inks(rng)] * len(quads) if margin else [_inks(rng) for _ in quads]
        bare = scene.copy()
        for quad, (ink, paper) in zip(quads, inks, strict=True):
            if margin:
                fill(scene, project(SQUARE * margin, plane_of(quad)), paper)
            else:
                self._card(scene, quad, ink, paper)
        self._marks(scene, frame, quads)

        found, finest = [], 12.0
        whole = frame[0] + (SQUARE + 1) / 2 * np.ptp(frame, axis=0)
        code_share = rng.choice([0, 1], p=[0.25, 0.75]) if margin else 0.6
        # The covered ones come first, so that a cover hides no other.
        covered = np.sort(rng.random(len(quads)) < (0 if margin else 0.1))[::-1]
        for index, is_covered in zip(rng.permutation(len(quads)), covered, strict=True):
            quad, (ink, paper) = quads[index], inks[index]
            plane, side = plane_of(quad), np.sqrt(cv2.contourArea(quad))
            hidden, left = cover(rng, plane) if is_covered and side > 24 else (None, whole)
            flat = None
            if rng.random() < code_share:
                code = self._code(side)
                if (label := _label(quad, code.modules, shared(left, whole) if is_covered else whole)) is None:
                    continue
                flat, finest = code.flat, min(finest, side / code.modules)
                found.append(label)
            fill(scene, project(SQUARE * 1.04, plane), paper)
            imprint(scene, self._look_alike(side) if flat is None else flat, quad, ink, rng.choice([0.8, 1, 1, 2, 3]))
            if hidden is not None:
                paste(scene, hidden, bare if rng.random() < 0.5 else np.full_like(bare, rng.choice([paper, ink, 128])))
            elif rng.random() < 0.08:
                self._smudge(scene, quad)

        if rng.random() < 0.12:  # a reflection in a window, or the grain of what it is printed on
            share = rng.uniform(0.05, 0.3)
            scene = np.asarray(cv2.addWeighted(scene, 1 - share, self.backdrops.surfaces.pick(), share, 0), np.uint8)
        if rng.random() < 0.9:
            photo = photograph(rng, scene, finest if found else spread(rng, 0.5, 4))
            scene = scene if any(_is_blank(photo, label) for label in found) else photo
        (x0, y0), (x1, y1) = frame.astype(int)
        scene[:y0] = scene[y1:] = scene[:, :x0] = scene[:, x1:] = LETTERBOX
        return scene, found
