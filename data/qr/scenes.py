# SPDX-License-Identifier: LGPL-2.1-or-later
"""Training scenes: codes and look-alikes on cards and screens, in perspective."""

import codes
import cv2
import numpy as np
import textures
from camera import photograph
from network import INPUT_SIZE
from numpy.random import Generator
from numpy.typing import NDArray
from textures import Picture, picture, spread

Points = NDArray[np.float32]  # rows of x and y
Homography = NDArray[np.float64]

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)
MOST_CODES = 14
SMALLEST_SIDE = 18
SMALLEST_MODULE = 0.62  # in pixels; under this a code is a grey square
LETTERBOX = 114


def _pose(rng: Generator, side: float) -> Points:
    """A square turned in space, projected around the origin. Large ones are more often seen straight on."""
    freedom = rng.choice([0, 0.3, 1], p=[0.55, 0.35, 0.1] if side > 0.75 * INPUT_SIZE else [0.1, 0.3, 0.6])
    tilt = rng.normal(0, 0.5 * freedom, 2).clip(-1.2, 1.2)
    roll = rng.uniform(-np.pi, np.pi) if rng.random() < 0.6 * freedom else rng.normal(0, 0.2 * freedom)
    roll += rng.integers(4) * np.pi / 2
    rotation = cv2.Rodrigues(np.array([0, 0, roll]))[0] @ cv2.Rodrigues(np.array([*tilt, 0]))[0]
    points = SQUARE @ rotation[:, :2].T
    return (points[:, :2] / (1 + points[:, 2:] / rng.uniform(4, 14)) * side / 2).astype(np.float32)


def _place(rng: Generator, side: float, frame: Points, taken: list[Points]) -> Points | None:
    """A pose that is nearly all inside the frame, and clear of those taken."""
    centring = 3 if side > 200 else 1
    for _ in range(6):
        quad = _pose(rng, side)
        low, high = frame[0] - quad.min(0) * 0.93, frame[1] - quad.max(0) * 0.93
        quad = (quad + low + (high - low) * rng.beta(centring, centring, 2)).astype(np.float32)
        grown = (quad - quad.mean(0)) * 1.15 + quad.mean(0)
        if (low < high).all() and all(cv2.intersectConvexConvex(grown, other)[0] <= 0 for other in taken):
            return quad
    return None


def _project(points: NDArray[np.floating], homography: Homography) -> Points:
    return np.asarray(cv2.perspectiveTransform(points[None].astype(np.float32), homography)[0], np.float32)


def _fill(scene: Picture, outline: Points, shade: float) -> None:
    cv2.fillConvexPoly(scene, ((outline - 0.5) * 16).astype(np.int32), [shade], cv2.LINE_AA, 4)


def _print(scene: Picture, flat: Picture, quad: Points, ink: float, detail: float = 1) -> None:
    """Lays ink where the flat picture is dark. Detail over 1 aliases, as a careless scaler does."""
    left, top = np.maximum(quad.min(0) - 1, 0).astype(int)
    right, bottom = np.maximum(quad.max(0) + 2, 0).astype(int)
    region = scene[top:bottom, left:right]
    if region.size == 0:
        return
    size = (np.linalg.norm(quad[[1, 3]] - quad[0], axis=1).clip(0, 400) * 1.3 * detail).astype(int) + 2
    cover = 255 - cv2.resize(flat, size.tolist(), interpolation=cv2.INTER_AREA)
    source = ((SQUARE + 1) / 2 * size - 0.5).astype(np.float32)
    homography = cv2.getPerspectiveTransform(source, (quad - (left, top) - 0.5).astype(np.float32))
    alpha = cv2.warpPerspective(cover, homography, region.shape[::-1]) * np.float32(1 / 255)
    region[:] = region + (np.float32(ink) - region) * alpha


def _inks(rng: Generator) -> tuple[float, float]:
    paper = min(rng.uniform(130, 290), 255)
    ink = paper * rng.uniform(0, 0.85) ** 2
    return (paper, ink) if rng.random() < 0.06 else (ink, paper)


class Scenes:
    """An endless, seeded supply of square scenes."""

    def __init__(self, seed: int, variety: int = 5000) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.codes = [codes.code(rng) for _ in range(variety)]
        for code in self.codes:
            code.flat = codes.worn(rng, code.flat)
        self.look_alikes = [codes.worn(rng, textures.look_alike(rng)) for _ in range(variety)]
        self.backgrounds = [textures.background(rng) for _ in range(variety // 3)]
        self.marks = [make(rng) for make in (textures.emblem, textures.slogan, textures.look_alike) * (variety // 8)]
        self.captions = [textures.text(rng, 30) for _ in range(variety // 30)]

    def _pick(self, pictures: list[Picture]) -> Picture:
        return pictures[self.rng.integers(len(pictures))]

    def _backdrop(self) -> Picture:
        rng = self.rng
        if rng.random() < 0.1:
            return np.full((INPUT_SIZE, INPUT_SIZE), rng.choice([255, int(rng.integers(256))]), np.uint8)
        view = cv2.getRotationMatrix2D((0, 0), rng.choice([0, rng.uniform(0, 360)]), spread(rng, 0.6, 3))
        view[:, 2] -= rng.uniform(0, textures.SIZE, 2)
        tilted = np.vstack([view, [*rng.normal(0, rng.choice([0, 3e-4]), 2), 1]])
        flat = self._pick(self.backgrounds)
        return picture(cv2.warpPerspective(flat, tilted, (INPUT_SIZE, INPUT_SIZE), borderMode=cv2.BORDER_REFLECT))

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
                    _print(scene, self._pick(self.captions)[: rows[1], : rows[0]], _project(strip, homography), ink)

    def _frame(self) -> Points:
        """The top left and bottom right of what a letterbox leaves."""
        bars = np.zeros(2)
        bars[self.rng.integers(2)] = self.rng.choice([0, 40, 70, int(self.rng.integers(80))], p=[0.5, 0.2, 0.1, 0.2])
        return np.array([bars, INPUT_SIZE - bars], np.float32)

    def _sides(self, room: float) -> list[float]:
        """A close-up, or many small things, or nothing."""
        rng = self.rng
        small = [spread(rng, SMALLEST_SIDE, 110) for _ in range(rng.integers(1, MOST_CODES))]
        match rng.choice(4, p=[0.18, 0.24, 0.5, 0.08]):
            case 0:
                return [room * min(rng.uniform(0.75, 1.06), 1)]
            case 1:
                return [rng.uniform(100, room * 0.8), *small[:3]]
            case 2:
                return sorted(small, reverse=True)
        return []

    def _code(self, side: float) -> codes.Code:
        """One that can be seen at this size. Dense ones, whose finder patterns are small, need more pixels."""
        fewest = 110 if side > 270 and self.rng.random() < 0.25 else 0
        while True:
            code = self.codes[self.rng.integers(len(self.codes))]
            if code.modules > fewest and side >= code.modules * SMALLEST_MODULE * (1 if code.modules < 42 else 1.5):
                return code

    def make(self) -> tuple[Picture, list[Points]]:
        """A scene, and for each code its four corners, clockwise, and the centres of its three finder patterns."""
        rng = self.rng
        scene, frame = self._backdrop(), self._frame()
        quads: list[Points] = []
        for side in self._sides(np.ptp(frame, axis=0).min()):
            if (quad := _place(rng, side, frame, quads)) is not None:
                quads.append(quad)
        inks = [_inks(rng) for _ in quads]
        homographies = [np.asarray(cv2.getPerspectiveTransform(SQUARE, quad), np.float64) for quad in quads]
        for homography, (ink, paper) in zip(homographies, inks, strict=True):
            self._card(scene, homography, ink, paper)

        for _ in range(rng.integers(6)):  # small print, with no card of its own
            if (quad := _place(rng, spread(rng, 12, 80), frame, quads)) is not None:
                _print(scene, self._pick(self.marks), quad, rng.choice([0, 0, 80, 255]))

        found, finest = [], 6.0
        for quad, homography, (ink, paper) in zip(quads, homographies, inks, strict=True):
            side = max(np.sqrt(cv2.contourArea(quad)), SMALLEST_SIDE)
            flat = self._pick(self.look_alikes)
            if rng.random() < (0.6 if side > 30 else 0.45):
                code = self._code(side)
                flat, finest = code.flat, min(finest, side / code.modules)
                found.append(np.vstack([quad, _project(SQUARE[[0, 1, 3]] * (1 - 7 / code.modules), homography)]))
            _fill(scene, _project(SQUARE * 1.04, homography), paper)
            _print(scene, flat, quad, ink, rng.choice([0.8, 1, 1, 2]))
            if rng.random() < 0.07:  # a finger on the edge, or a spot of glare
                tip = quad[0] + (quad[1] - quad[0]) * rng.random()
                radius = int(side * rng.uniform(0.05, 0.18))
                cv2.circle(scene, tip.astype(int).tolist(), radius, [rng.uniform(60, 280)], -1, cv2.LINE_AA)

        if rng.random() < 0.87:
            scene = photograph(rng, scene, finest if found else spread(rng, 0.6, 6))
        (left, top), (right, bottom) = frame.astype(int)
        scene[:top] = scene[bottom:] = scene[:, :left] = scene[:, right:] = LETTERBOX
        return scene, found
