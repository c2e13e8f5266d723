# SPDX-License-Identifier: LGPL-2.1-or-later
"""Training scenes: cards and screens in perspective, as a cheap camera sees them."""

import cv2
import numpy as np
import textures
from numpy.random import Generator
from numpy.typing import NDArray
from textures import Picture

Quad = NDArray[np.float32]  # four corners, as x and y, clockwise from the code's own top left

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)
SMALLEST_SIDE = 28
SMALLEST_MODULE = 1.15  # below this many pixels, a finder pattern cannot be told from noise
LETTERBOX = 114


def _pose(rng: Generator, side: float) -> Quad:
    """A square turned in space, projected around the origin."""
    tilt = rng.normal(0, 0.36, 2).clip(-0.85, 0.85)
    roll = rng.uniform(-np.pi, np.pi) if rng.random() < 0.6 else rng.normal(0, 0.12)
    roll += rng.integers(4) * np.pi / 2
    rotation = cv2.Rodrigues(np.array([0, 0, roll]))[0] @ cv2.Rodrigues(np.array([*tilt, 0]))[0]
    points = SQUARE @ rotation[:, :2].T
    return (points[:, :2] / (1 + points[:, 2:] / rng.uniform(5, 14)) * side / 2).astype(np.float32)


def _inks(rng: Generator) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    paper = rng.uniform(150, 270) - np.abs(rng.normal(0, rng.choice([4, 12, 35]), 3))
    ink = paper * rng.uniform(0, 0.75) ** 1.6 + rng.normal(0, rng.choice([3, 25], p=[0.8, 0.2]), 3)
    ink, paper = ink.clip(0, 255), paper.clip(0, 255)
    return (paper, ink) if rng.random() < 0.06 else (ink, paper)


def _fill(scene: Picture, homography: NDArray[np.float64], extent: Quad, colour: list[float]) -> None:
    outline = cv2.perspectiveTransform(extent[None].astype(np.float32), homography)
    cv2.fillConvexPoly(scene, (outline[0] * 16).astype(np.int32), colour, cv2.LINE_AA, 4)


def _print(
    scene: Picture,
    flat: Picture,
    quad: Quad,
    ink: NDArray[np.float64],
    detail: float = 1,
) -> None:
    """Lays ink where the flat picture is dark. Detail over 1 aliases, as shrinking a large frame does."""
    left, top = np.maximum(quad.min(0) - 1, 0).astype(int)
    right, bottom = np.maximum(quad.max(0) + 2, 0).astype(int)
    region = scene[top:bottom, left:right]
    if region.size == 0:
        return
    size = int(np.linalg.norm(quad[0] - quad[2]) * 0.95 * detail) + 2
    cover = 255 - cv2.resize(flat, (size, size), interpolation=cv2.INTER_AREA)
    source = (SQUARE + 1) / 2 * size - 0.5
    homography = cv2.getPerspectiveTransform(source, (quad - (left, top) - 0.5).astype(np.float32))
    alpha = cv2.warpPerspective(cover, homography, region.shape[1::-1]) * np.float32(1 / 255)
    solid = cv2.merge([np.full(alpha.shape, value, np.uint8) for value in ink])
    region[:] = cv2.blendLinear(solid, np.ascontiguousarray(region), alpha, 1 - alpha)


def _photograph(rng: Generator, scene: Picture) -> Picture:
    """Uneven light, glare, lens and motion blur, noise and compression."""
    size = scene.shape[:2]
    cells = int(rng.integers(2, 6))
    light = rng.uniform(0.4, 1.3) * np.exp(rng.normal(0, 0.17, (cells, cells, 1)) + rng.normal(0, 0.06, 3))
    glare = rng.exponential(rng.choice([3, 25], p=[0.7, 0.3]), (cells, cells, 1)).repeat(3, 2)
    image = scene * cv2.resize(light.astype(np.float32), size) + cv2.resize(glare.astype(np.float32), size)
    if rng.random() < 0.5:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 0.6 + size[0] / 400))
    if rng.random() < 0.15:
        streak = np.zeros((5, 5), np.float32)
        end = rng.integers(0, 5, 2)
        cv2.line(streak, end.tolist(), (2, 2), [1])
        image = cv2.filter2D(image, -1, streak / streak.sum())
    noise = rng.standard_normal((*size, 1), np.float32) * np.float32(rng.exponential(3.5))
    scene = (image + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        packed = cv2.imencode(".jpg", scene, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])[1]
        scene = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR), np.uint8)
    return scene


class Scenes:
    """An endless, seeded supply of square scenes, with the corners of their codes."""

    def __init__(self, seed: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.codes = [textures.code(rng) for _ in range(1200)]
        self.look_alikes = [textures.look_alike(rng) for _ in range(2400)]
        self.captions = [textures.text(rng)[:50] for _ in range(50)]
        self.backgrounds = [textures.background(rng) for _ in range(200)]

    def _pick(self, pictures: list[Picture]) -> Picture:
        return pictures[self.rng.integers(len(pictures))]

    def _backdrop(self, size: int) -> Picture:
        rng = self.rng
        angle = rng.choice([0, 90, rng.uniform(0, 360)])
        view = cv2.getRotationMatrix2D((size / 2, size / 2), angle, 2 ** rng.uniform(-0.7, 1.3))
        view[:, 2] -= rng.uniform(0, 400, 2)
        flat = self._pick(self.backgrounds)
        return np.asarray(
            cv2.warpAffine(flat, view, (size, size), borderMode=cv2.BORDER_REFLECT),
            np.uint8,
        )

    def _card(self, scene: Picture, flat: Picture, quad: Quad, crowded: bool) -> None:
        """A sticker, a sheet of paper or a phone that shows the flat picture."""
        rng = self.rng
        ink, paper = _inks(rng)
        homography = np.asarray(cv2.getPerspectiveTransform(SQUARE, quad), np.float64)
        margin = SQUARE * rng.uniform(1.04, 1.4)
        if not crowded and rng.random() < 0.65:
            margin = margin * (rng.choice([1, 1, 1.6]), rng.uniform(1, 1.9))
        if rng.random() < 0.45:
            bezel = [rng.uniform(0, 60)] * 3 if rng.random() < 0.7 else textures.colour(rng)
            _fill(scene, homography, margin + SQUARE * rng.uniform(0.05, 0.3), bezel)
        _fill(scene, homography, margin, paper.tolist())
        for above in (-1, 1):
            if margin[2, 1] > 1.6 and rng.random() < 0.5:
                strip = (SQUARE * (1, 0.22) + (0, above * rng.uniform(1.35, 1.55))).astype(np.float32)
                corners = cv2.perspectiveTransform(strip[None], homography)[0]
                _print(scene, self._pick(self.captions), corners, ink)
        _print(scene, flat, quad, ink, rng.choice([1, 1.4, 2]))
        if rng.random() < 0.08:  # a finger on the edge
            tip = quad[0] + (quad[1] - quad[0]) * rng.random()
            radius = int(np.linalg.norm(quad[0] - quad[1]) * rng.uniform(0.05, 0.16))
            cv2.circle(
                scene,
                tip.astype(int).tolist(),
                radius,
                textures.colour(rng),
                -1,
                cv2.LINE_AA,
            )

    def _place(self, size: int, smallest: float, taken: list[Quad]) -> Quad | None:
        """A pose that is nearly all inside the scene, and clear of those taken."""
        rng = self.rng
        for _ in range(5):
            side = np.exp(rng.uniform(np.log(smallest), np.log(max(size * 0.85, smallest))))
            quad = _pose(rng, side)
            low, high = -quad.min(0) * 0.9, size - quad.max(0) * 0.9
            quad = (quad + low + (high - low) * rng.random(2)).astype(np.float32)
            grown = (quad - quad.mean(0)) * 1.3 + quad.mean(0)
            if (low < high).all() and all(cv2.intersectConvexConvex(grown, other)[0] <= 0 for other in taken):
                return quad
        return None

    def make(self, size: int) -> tuple[Picture, list[Quad]]:
        rng = self.rng
        scene = self._backdrop(size)
        taken: list[Quad] = []
        codes = []
        for _ in range(rng.choice([0, 1, 2, 3, 4], p=[0.04, 0.2, 0.26, 0.25, 0.25])):
            is_code = rng.random() < 0.55
            flat = self._pick(self.codes if is_code else self.look_alikes)
            smallest = max(SMALLEST_SIDE, len(flat) / textures.MODULE * SMALLEST_MODULE)
            quad = self._place(size, smallest if taken else max(smallest, size * size / 900), taken)
            if quad is not None:
                self._card(scene, flat, quad, crowded=bool(taken))
                taken.append(quad)
                codes += [quad] * is_code
        scene = _photograph(rng, scene)
        if rng.random() < 0.3:
            room = min([size / 4] + [quad[:, 1].min() for quad in codes])
            scene[: max(int(room * rng.uniform(0.5, 1.1)), 0)] = LETTERBOX
        return scene, codes
