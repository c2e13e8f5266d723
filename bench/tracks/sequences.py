# SPDX-License-Identifier: LGPL-2.1-or-later
"""MOTChallenge's sequences, as they are and made harder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Rows: TypeAlias = NDArray[np.float64]
FRAME, ID, X, Y, WIDTH, HEIGHT, SCORE = range(7)
BOX = slice(X, SCORE)
THRESHOLD = 0.3

# Width, height and frames a second.
FORMATS = {
    "KITTI-17": (1224, 370, 10),
    "PETS09-S2L1": (768, 576, 7),
    "TUD-Campus": (640, 480, 25),
    "TUD-Stadtmitte": (640, 480, 25),
}


@dataclass(frozen=True)
class Sequence:
    width: int
    height: int
    rate: float
    frames: int
    detections: Rows
    truth: Rows


def load(folder: Path, name: str) -> Sequence:
    found, truth = (np.loadtxt(folder / f"{name}.{kind}.txt", delimiter=",")[:, :7] for kind in ("det", "gt"))
    frames = int(max(found[:, FRAME].max(), truth[:, FRAME].max()))
    return Sequence(*FORMATS[name], frames, found[found[:, SCORE] > THRESHOLD], truth[truth[:, SCORE] > 0])


def as_given(sequence: Sequence, _: np.random.Generator) -> Sequence:
    return sequence


def moving_camera(sequence: Sequence, random: np.random.Generator) -> Sequence:
    """It pans, zooms and shakes."""
    time = np.arange(sequence.frames + 1)[:, None] / sequence.rate
    size = np.array([sequence.width, sequence.height])
    pan = np.sin(time * [1.1, 0.7] + random.uniform(0, 6, 2)) * size * [0.15, 0.05]
    shift = pan + random.normal(0, 0.008 * sequence.height, pan.shape)
    zoom = 1 + 0.15 * np.sin(time * 0.5)

    def move(rows: Rows) -> Rows:
        rows, frames = rows.copy(), rows[:, FRAME].astype(int)
        rows[:, BOX] *= zoom[frames]
        rows[:, X:WIDTH] += shift[frames] + size / 2 * (1 - zoom[frames])
        return rows

    return replace(sequence, detections=move(sequence.detections), truth=move(sequence.truth))


def weak_detector(sequence: Sequence, random: np.random.Generator) -> Sequence:
    """It misses a fifth, is less exact and less sure, and has false alarms of up to three frames."""
    kept = sequence.detections[random.random(len(sequence.detections)) > 0.2]
    kept[:, SCORE] *= random.uniform(0.5, 1, len(kept))
    alarms = kept[random.integers(len(kept), size=len(kept) // 12)]
    alarms[:, FRAME] = random.integers(1, sequence.frames - 1, len(alarms))
    alarms[:, SCORE] = random.uniform(THRESHOLD, 0.65, len(alarms))
    rows = np.vstack([kept, *(alarms[:: 2**n] + np.eye(7)[FRAME] * n for n in range(3))])
    rows[:, BOX] += random.normal(0, 0.05, (len(rows), 4)) * rows[:, [WIDTH, HEIGHT, WIDTH, HEIGHT]]
    rows = rows[rows[:, SCORE] > THRESHOLD]
    return replace(sequence, detections=rows[np.argsort(rows[:, FRAME], kind="stable")])


def third_of_the_frames(sequence: Sequence, random: np.random.Generator) -> Sequence:
    first = random.integers(1, 4)

    def thin(rows: Rows) -> Rows:
        rows = rows[rows[:, FRAME] % 3 == first % 3]
        rows[:, FRAME] = (rows[:, FRAME] - first) // 3 + 1
        return rows

    frames = int(sequence.frames - first) // 3 + 1
    return Sequence(
        sequence.width, sequence.height, sequence.rate / 3, frames, thin(sequence.detections), thin(sequence.truth)
    )


CONDITIONS: dict[str, Callable[[Sequence, np.random.Generator], Sequence]] = {
    "As given": as_given,
    "Moving camera": moving_camera,
    "Weak detector": weak_detector,
    "Every third frame": third_of_the_frames,
}
