# SPDX-License-Identifier: LGPL-2.1-or-later
"""Where squares land in a scene. A quad is a square's four corners, clockwise."""

import cv2
import numpy as np
from fields import spread
from network import INPUT_SIZE
from numpy.random import Generator
from numpy.typing import NDArray

Points = NDArray[np.float32]  # rows of x and y
Homography = NDArray[np.float64]

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)
CUBE_FACE = 1.12  # in sides of the code on it


def project(points: NDArray[np.floating], homography: Homography) -> Points:
    return np.asarray(cv2.perspectiveTransform(points[None].astype(np.float32), homography)[0], np.float32)


def pose(rng: Generator, side: float, stretch: Points) -> Points:
    """A square turned in space, projected around the origin. Large ones are more often seen straight on."""
    straight, slight = (0.45, 0.85) if side > 0.75 * INPUT_SIZE else (0.1, 0.45)
    freedom = 0 if (chance := rng.random()) < straight else 0.3 if chance < slight else 1
    tilt = rng.normal(0, 0.5 * freedom, 2).clip(-1.2, 1.2)
    if side > 36 and rng.random() < 0.15 * freedom:  # a grazing view
        tilt = rng.permutation([rng.uniform(1, 1.38) * rng.choice([-1, 1]), rng.normal(0, 0.25)])
    roll = rng.uniform(-np.pi, np.pi) if rng.random() < 0.5 * freedom else rng.normal(0, 0.2 * freedom)
    spin = rng.uniform(-np.pi, np.pi) if rng.random() < 0.2 * freedom else rng.integers(4) * np.pi / 2
    first, second, third = (cv2.Rodrigues(np.array(turn))[0] for turn in ([0, 0, spin], [*tilt, 0], [0, 0, roll]))
    points = SQUARE @ (third @ second @ first)[:, :2].T
    return (points[:, :2] / (1 + points[:, 2:] / rng.uniform(4, 14)) * stretch * side / 2).astype(np.float32)


def shared(a: Points, b: Points) -> Points | None:
    """What two convex outlines have in common."""
    area, outline = cv2.intersectConvexConvex(a, b)
    return np.asarray(outline, np.float32).reshape(-1, 2) if area > 1 else None


def place(rng: Generator, side: float, frame: Points, stretch: Points, taken: list[Points]) -> Points | None:
    """A pose that is clear of those taken. Most are inside the frame, and some are cut by its edge."""
    centring = 3 if side > 0.6 * INPUT_SIZE else 1
    for _ in range(5):
        quad = pose(rng, side, stretch)
        low, high = frame[0] - quad.min(0) * 0.93, frame[1] - quad.max(0) * 0.93
        centre = low + (high - low) * rng.beta(centring, centring, 2)
        if side > 28 and rng.random() < 0.09:
            end, axis = rng.integers(2, size=2)
            centre[axis] = frame[end, axis] + (1 - 2 * end) * np.ptp(quad[:, axis]) * rng.uniform(-0.2, 0.4)
        grown = (quad * 1.12 + centre).astype(np.float32)
        if (low < high).all() and all(shared(grown, other) is None for other in taken):
            return (quad + centre).astype(np.float32)
    return None


def plane_of(quad: Points) -> Homography:
    return np.asarray(cv2.getPerspectiveTransform(SQUARE, quad), np.float64)


def sheet(rng: Generator, frame: Points, stretch: Points) -> list[Points]:
    """Rows and columns in one plane, as on a sheet of stickers."""
    counts, pitch = rng.integers(1, 7, 2), 1 + np.array([spread(rng, 0.08, 1), spread(rng, 0.08, 1)])
    reach = (counts * pitch).max()
    page = pose(rng, min(spread(rng, 22, 140) * reach, 1.1 * INPUT_SIZE), stretch)
    homography = plane_of((page + frame[0] + np.ptp(frame, axis=0) * rng.uniform(0.3, 0.7, 2)).astype(np.float32))
    places = [(2 * np.array(cell) + 1 - counts) * pitch for cell in np.ndindex(*counts)]
    return [project((SQUARE + place) / reach, homography) for place in places]


def cube(rng: Generator, frame: Points, stretch: Points) -> list[Points]:
    """The faces that show, one of them often at a grazing angle."""
    turns = ([rng.normal(0, 0.4), 0, 0], [0, rng.uniform(-0.8, 0.8), 0])
    view = cv2.Rodrigues(np.array(turns[0]))[0] @ cv2.Rodrigues(np.array(turns[1]))[0]
    reach, centre = spread(rng, 20, 140), frame[0] + np.ptp(frame, axis=0) * rng.uniform(0.25, 0.75, 2)
    front, faces = np.hstack([SQUARE / CUBE_FACE, -np.ones((4, 1))]), []
    for turn in np.pi / 2 * np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]):
        points = front @ (view @ cv2.Rodrigues(turn)[0]).T
        quad = (points[:, :2] / (1 + points[:, 2:] / 12) * stretch * reach + centre).astype(np.float32)
        if cv2.contourArea(quad, True) > 0.35 * reach**2:
            faces.append(np.roll(quad, rng.integers(4), 0))
    return faces


def cover(rng: Generator, homography: Homography) -> tuple[Points, Points]:
    """Something that hides one side of a code, and what it leaves."""
    top, bottom = rng.uniform(-0.45, 0.6) + rng.normal(0, 0.15) * np.array([-1, 1])
    far, reach = rng.uniform(1.1, 1.8), rng.uniform(1.1, 1.5)
    turn = np.linalg.matrix_power(np.array([[0, 1], [-1, 0]]), int(rng.integers(4)))
    hidden, left = (np.array([[top, -reach], [x, -reach], [x, reach], [bottom, reach]]) @ turn for x in (far, -1.1))
    return project(hidden, homography), project(left, homography)
