# SPDX-License-Identifier: LGPL-2.1-or-later
"""Training scenes: codes and look-alikes on cards and screens, in perspective."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

import codes
import cv2
import numpy as np
import textures
from camera import photograph
from network import INPUT_SIZE
from numpy.random import Generator
from numpy.typing import NDArray
from textures import Picture, spread

Points = NDArray[np.float32]  # rows of x and y
Homography = NDArray[np.float64]
Item = TypeVar("Item")

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)
MOST_CODES = 36
# A code's label: four corners, clockwise, the centres of three finder patterns, and two corners of the visible box.
CORNERS, FINDERS, BOX = slice(0, 4), slice(4, 7), slice(7, 9)
SMALLEST_SIDE = 16
SMALLEST_MODULE = 0.55  # in pixels; under this a code is a grey square
LEAST_VISIBLE = 0.25  # of a code's area
LETTERBOX = 114


def _pose(rng: Generator, side: float, stretch: Points) -> Points:
    """A square turned in space, projected around the origin. Large ones are more often seen straight on."""
    freedom = rng.choice([0, 0.3, 1], p=[0.45, 0.4, 0.15] if side > 0.75 * INPUT_SIZE else [0.1, 0.3, 0.6])
    tilt = rng.normal(0, 0.5 * freedom, 2).clip(-1.2, 1.2)
    if side > 36 and rng.random() < 0.12 * freedom:  # a grazing view
        tilt = rng.permutation([rng.uniform(1, 1.35) * rng.choice([-1, 1]), rng.normal(0, 0.25)])
    roll = rng.uniform(-np.pi, np.pi) if rng.random() < 0.5 * freedom else rng.normal(0, 0.2 * freedom)
    spin = rng.uniform(-np.pi, np.pi) if rng.random() < 0.2 * freedom else rng.integers(4) * np.pi / 2
    first, second, third = (cv2.Rodrigues(np.array(turn))[0] for turn in ([0, 0, spin], [*tilt, 0], [0, 0, roll]))
    points = SQUARE @ (third @ second @ first)[:, :2].T
    return (points[:, :2] / (1 + points[:, 2:] / rng.uniform(4, 14)) * stretch * side / 2).astype(np.float32)


def _shared(a: Points, b: Points) -> Points | None:
    """What two convex outlines have in common."""
    area, outline = cv2.intersectConvexConvex(a, b)
    return np.asarray(outline, np.float32).reshape(-1, 2) if area > 1 else None


def _place(rng: Generator, side: float, frame: Points, stretch: Points, taken: list[Points]) -> Points | None:
    """A pose that is clear of those taken. Most are inside the frame, and some are cut by its edge."""
    centring = 3 if side > 0.6 * INPUT_SIZE else 1
    for _ in range(5):
        quad = _pose(rng, side, stretch)
        low, high = frame[0] - quad.min(0) * 0.93, frame[1] - quad.max(0) * 0.93
        centre = low + (high - low) * rng.beta(centring, centring, 2)
        if side > 28 and rng.random() < 0.08:
            end, axis = rng.integers(2, size=2)
            centre[axis] = frame[end, axis] + (1 - 2 * end) * np.ptp(quad[:, axis]) * rng.uniform(-0.2, 0.4)
        grown = (quad * 1.12 + centre).astype(np.float32)
        if (low < high).all() and all(_shared(grown, other) is None for other in taken):
            return (quad + centre).astype(np.float32)
    return None


def _homography(quad: Points) -> Homography:
    return np.asarray(cv2.getPerspectiveTransform(SQUARE, quad), np.float64)


def _sheet(rng: Generator, frame: Points, stretch: Points) -> list[Points]:
    """Rows and columns in one plane, as on a sheet of stickers."""
    counts, pitch = rng.integers(1, 7, 2), 1 + np.array([spread(rng, 0.08, 1), spread(rng, 0.08, 1)])
    reach = (counts * pitch).max()
    page = _pose(rng, min(spread(rng, 20, 110) * reach, 1.1 * INPUT_SIZE), stretch)
    homography = _homography((page + frame[0] + np.ptp(frame, axis=0) * rng.uniform(0.3, 0.7, 2)).astype(np.float32))
    places = [(2 * np.array(cell) + 1 - counts) * pitch for cell in np.ndindex(*counts)]
    return [_project((SQUARE + place) / reach, homography) for place in places]


def _cover(rng: Generator, homography: Homography) -> tuple[Points, Points]:
    """Something that hides one side of a code, and what it leaves."""
    top, bottom = rng.uniform(-0.45, 0.6) + rng.normal(0, 0.15) * np.array([-1, 1])
    far, reach = rng.uniform(1.1, 1.8), rng.uniform(1.1, 1.5)
    turn = np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), int(rng.integers(4)))
    hidden, left = (np.array([[top, -reach], [x, -reach], [x, reach], [bottom, reach]]) @ turn for x in (far, -1.1))
    return _project(hidden, homography), _project(left, homography)


def _label(quad: Points, modules: int, window: Points | None) -> Points | None:
    """None if too little shows through the window to tell that it is a QR code."""
    visible = None if window is None else _shared(quad, window)
    if visible is None or cv2.contourArea(visible) < max(LEAST_VISIBLE * cv2.contourArea(quad), 0.7 * SMALLEST_SIDE**2):
        return None
    finders = _project(SQUARE[[0, 1, 3]] * (1 - 7 / modules), _homography(quad))
    if all(cv2.pointPolygonTest(visible, finder, False) < 0 for finder in finders.tolist()):
        return None
    return np.vstack([quad, finders, visible.min(0), visible.max(0)])


def _is_blank(scene: Picture, label: Points) -> bool:
    """Whether darkness or glare has left nothing of a code."""
    low, high = label[BOX]
    (left, top), (right, bottom) = (0.8 * low + 0.2 * high).astype(int), (0.2 * low + 0.8 * high).astype(int) + 1
    return bool(scene[top:bottom, left:right].std() < 1.5)


def _project(points: NDArray[np.floating], homography: Homography) -> Points:
    return np.asarray(cv2.perspectiveTransform(points[None].astype(np.float32), homography)[0], np.float32)


def _fill(scene: Picture, outline: Points, shade: float) -> None:
    cv2.fillConvexPoly(scene, ((outline - 0.5) * 16).astype(np.int32), [shade], cv2.LINE_AA, 4)


def _paste(scene: Picture, outline: Points, flat: Picture) -> None:
    """Shows the flat picture, of the scene's size, inside any outline."""
    mask = np.zeros_like(scene)
    cv2.fillPoly(mask, [outline.astype(np.int32)], [255])
    cv2.copyTo(flat, mask, scene)


def _print(scene: Picture, flat: Picture, quad: Points, ink: float, detail: float = 1) -> None:
    """Lays ink where the flat picture is dark. Detail over 1 aliases, as a careless scaler does."""
    left, top = np.maximum(quad.min(0) - 1, 0).astype(int)
    right, bottom = np.maximum(quad.max(0) + 2, 0).astype(int)
    region = scene[top:bottom, left:right]
    if region.size == 0:
        return
    size = (np.linalg.norm(quad[[1, 3]] - quad[0], axis=1).clip(0, 500) * 1.3 * detail).astype(int) + 2
    while min(flat.shape) >= 3 * size.max():  # halving is much faster than any other shrinking
        height, width = np.array(flat.shape) // 2
        flat = np.asarray(cv2.resize(flat, (int(width), int(height))), np.uint8)
    cover = 255 - cv2.resize(flat, size.tolist(), interpolation=cv2.INTER_AREA)
    source = ((SQUARE + 1) / 2 * size - 0.5).astype(np.float32)
    homography = cv2.getPerspectiveTransform(source, (quad - (left, top) - 0.5).astype(np.float32))
    alpha = cv2.warpPerspective(cover, homography, region.shape[::-1]) * np.float32(1 / 255)
    region[:] = region + (np.float32(ink) - region) * alpha


def _inks(rng: Generator) -> tuple[float, float]:
    paper = min(rng.uniform(130, 290), 255)
    ink = paper * rng.uniform(0, 0.82) ** 2
    return (paper, ink) if rng.random() < 0.1 else (ink, paper)


class Stock(Generic[Item]):
    """Things that are slow to draw, so that each is used many times. It grows, and then renews itself."""

    def __init__(self, rng: Generator, make: Callable[[], Item], uses: int) -> None:
        self.rng, self.make, self.uses = rng, make, uses
        self.items = deque((make() for _ in range(20)), 400)

    def pick(self) -> Item:
        if self.rng.random() * self.uses < 1:
            self.items.append(self.make())
        return self.items[self.rng.integers(len(self.items))]


class Scenes:
    """An endless, seeded supply of square scenes."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.codes = Stock(rng, lambda: codes.code(rng), 30)
        self.look_alikes = Stock(rng, lambda: codes.worn(rng, textures.look_alike(rng)), 25)
        self.backgrounds = Stock(rng, lambda: textures.background(rng), 40)
        self.surfaces = Stock(rng, self._surface, 5)
        self.marks = Stock(rng, lambda: textures.mark(rng), 30)
        self.captions = Stock(rng, lambda: textures.text(rng, 30), 200)

    def _surface(self) -> Picture:
        rng = self.rng
        view = cv2.getRotationMatrix2D((0, 0), rng.choice([0, rng.uniform(0, 360)]), spread(rng, 0.5, 4))
        view[:, 2] -= rng.uniform(0, textures.SIZE, 2)
        tilted = np.vstack([view, [*rng.normal(0, rng.choice([0, 2e-4]), 2), 1]])
        flat = cv2.warpPerspective(self.backgrounds.pick(), tilted, (INPUT_SIZE,) * 2, borderMode=cv2.BORDER_WRAP)
        return np.asarray(flat, np.uint8)

    def _backdrop(self) -> Picture:
        """A surface with patches of others: a patch of texture on a smooth ground is most easily taken for a code."""
        rng = self.rng
        if rng.random() < 0.1:
            return np.full((INPUT_SIZE, INPUT_SIZE), rng.choice([255, int(rng.integers(256))]), np.uint8)
        scene = self._surface()
        if rng.random() < 0.3:  # out of focus
            scene = np.asarray(cv2.blur(scene, (int(spread(rng, 3, 40)),) * 2), np.uint8)
        for _ in range(rng.integers(3)):
            surface = self.surfaces.pick()
            for _ in range(rng.integers(1, 6)):
                outline = _pose(rng, spread(rng, 20, 300), np.exp(rng.normal(0, 0.4, 2)).astype(np.float32))
                if rng.random() < 0.5:  # ragged
                    outline = np.linspace(outline, np.roll(outline, -1, 0), 3, False, axis=1).reshape(-1, 2)
                    outline *= rng.uniform(0.6, 1.3, (12, 1))
                _paste(scene, outline + rng.uniform(0, INPUT_SIZE, 2).astype(np.float32), surface)
        return scene

    def _card(self, scene: Picture, homography: Homography, ink: float, paper: float) -> None:
        """A sticker, a page or a phone, with print around the place of the code."""
        rng = self.rng
        quiet = rng.uniform(1.0, 1.15) if rng.random() < 0.35 else rng.uniform(1.1, 1.45)
        margin = SQUARE * quiet
        if rng.random() < 0.55:
            margin = margin * (rng.choice([1, 1.5, 2]), rng.uniform(1, 2))
        if rng.random() < 0.4:
            _fill(scene, _project(margin + SQUARE * spread(rng, 0.03, 0.3), homography), 255 * rng.random() ** 3)
        _fill(scene, _project(margin, homography), paper)
        for side in SQUARE[[0, 2]]:
            for axis in (0, 1):
                if margin[2, axis] > quiet + 0.3 and rng.random() < 0.5:
                    strip = SQUARE * margin[2] * 0.95
                    strip[:, axis] = np.where(SQUARE[:, axis] == side[axis], strip[:, axis], side[axis] * quiet)
                    rows = (np.ptp(strip, axis=0) * spread(rng, 60, 300)).astype(int) + 1
                    _print(scene, self.captions.pick()[: rows[1], : rows[0]], _project(strip, homography), ink)

    def _frame(self) -> Points:
        """The top left and bottom right of what a letterbox leaves."""
        bars = np.zeros(2)
        share = self.rng.choice([0, 1 / 8, 7 / 32, self.rng.uniform(0, 0.25)], p=[0.55, 0.15, 0.1, 0.2])
        bars[self.rng.integers(2)] = int(share * INPUT_SIZE)
        return np.array([bars, INPUT_SIZE - bars], np.float32)

    def _sides(self, room: float) -> list[float]:
        """A close-up, or many small things, or nothing."""
        rng = self.rng
        small = [spread(rng, SMALLEST_SIDE + 3, 130) for _ in range(rng.integers(1, 14))]
        match rng.choice(4, p=[0.17, 0.27, 0.49, 0.07]):
            case 0:
                return [room * min(rng.uniform(0.75, 1.06), 1)]
            case 1:
                return [rng.uniform(100, room * 0.8), *small[: rng.integers(5)]]
            case 2:
                return sorted(small, reverse=True)
        return []

    def _code(self, side: float) -> codes.Code:
        """One that can be seen at this size, if there is one. Close-ups get more than their share of dense ones."""
        fewest = 70 if side > 0.6 * INPUT_SIZE and self.rng.random() < 0.15 else 0
        for _ in range(20):
            code = self.codes.pick()
            if fewest < code.modules <= max(side / SMALLEST_MODULE, 25):
                break
        return code

    def _marks(self, scene: Picture, frame: Points, taken: list[Points]) -> None:
        """Small print and logos, some on a plate."""
        rng = self.rng
        for _ in range(rng.integers(8)):
            stretch = np.array([spread(rng, 0.7, 2.5), 1], np.float32)
            if (quad := _place(rng, spread(rng, 12, 90), frame, stretch, taken)) is not None:
                ink, paper = _inks(rng)
                if rng.random() < 0.4:
                    _fill(scene, quad + (quad - quad.mean(0)) * rng.uniform(0, 0.2), paper)
                _print(scene, self.marks.pick(), quad, ink if rng.random() < 0.75 else 255 - ink)

    def _smudge(self, scene: Picture, quad: Points) -> None:
        """A finger or a head over the edge, or a spot of glare."""
        rng = self.rng
        start, end = np.roll(quad, rng.integers(4), 0)[:2]
        tip = start + (end - start) * rng.random()
        axes = np.sqrt(cv2.contourArea(quad)) * rng.uniform(0.05, [0.2, 0.45])
        shade, turn = [rng.uniform(0, 280)], rng.uniform(0, 180)
        cv2.ellipse(scene, tip.astype(int).tolist(), axes.astype(int).tolist(), turn, 0, 360, shade, -1, cv2.LINE_AA)

    def make(self) -> tuple[Picture, list[Points]]:
        """A scene, and each code's label."""
        rng = self.rng
        scene, frame = self._backdrop(), self._frame()
        stretch = np.ones(2, np.float32)
        if rng.random() < 0.35:  # scaled without keeping its proportions
            stretch[rng.integers(2)] = rng.uniform(0.55, 1)
        is_sheet = rng.random() < 0.07
        quads = _sheet(rng, frame, stretch) if is_sheet else []
        for side in [] if is_sheet else self._sides(np.ptp(frame, axis=0).min()):
            if (quad := _place(rng, side, frame, stretch, quads)) is not None:
                quads.append(quad)
        inks = [_inks(rng)] * len(quads) if is_sheet else [_inks(rng) for _ in quads]
        bare = scene.copy()
        for quad, (ink, paper) in zip(quads, inks, strict=True):
            if is_sheet:
                _fill(scene, _project(SQUARE * 1.6, _homography(quad)), paper)
            else:
                self._card(scene, _homography(quad), ink, paper)
        self._marks(scene, frame, quads)

        found, finest = [], 8.0
        whole = frame[0] + (SQUARE + 1) / 2 * np.ptp(frame, axis=0)
        code_share = rng.choice([0, 1], p=[0.3, 0.7]) if is_sheet else 0.6
        # The covered ones come first, so that a cover hides no other.
        covered = np.sort(rng.random(len(quads)) < (0 if is_sheet else 0.07))[::-1]
        for index, is_covered in zip(rng.permutation(len(quads)), covered, strict=True):
            quad, (ink, paper) = quads[index], inks[index]
            homography, side = _homography(quad), np.sqrt(cv2.contourArea(quad))
            hidden, left = _cover(rng, homography) if is_covered and side > 24 else (None, whole)
            flat = None
            if rng.random() < code_share:
                code = self._code(side)
                if (label := _label(quad, code.modules, _shared(left, whole) if is_covered else whole)) is None:
                    continue
                flat, finest = code.flat, min(finest, side / code.modules)
                found.append(label)
            _fill(scene, _project(SQUARE * 1.04, homography), paper)
            _print(scene, self.look_alikes.pick() if flat is None else flat, quad, ink, rng.choice([0.8, 1, 1, 2]))
            if hidden is not None:
                _paste(scene, hidden, bare if rng.random() < 0.5 else np.full_like(bare, rng.choice([paper, ink, 128])))
            elif rng.random() < 0.08:
                self._smudge(scene, quad)

        if rng.random() < 0.15:  # a reflection in a window, or the grain of what it is printed on
            share = rng.uniform(0.05, 0.3)
            scene = np.asarray(cv2.addWeighted(scene, 1 - share, self.surfaces.pick(), share, 0), np.uint8)
        if rng.random() < 0.87:
            photo = photograph(rng, scene, finest if found else spread(rng, 0.6, 8))
            scene = scene if any(_is_blank(photo, label) for label in found) else photo
        (x0, y0), (x1, y1) = frame.astype(int)
        scene[:y0] = scene[y1:] = scene[:, :x0] = scene[:, x1:] = LETTERBOX
        return scene, found
