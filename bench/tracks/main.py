# SPDX-License-Identifier: LGPL-2.1-or-later
"""Scores nntrack, ByteTrack and OC-SORT on the same detections, with TrackEval."""

import argparse
import io
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import supervision
import trackers
from sequences import BOX, CONDITIONS, FORMATS, FRAME, ID, SCORE, Rows, Sequence, load
from trackeval.datasets import MotChallenge2DBox
from trackeval.metrics import HOTA, Identity

Tracker = Callable[[Sequence], Rows]


def ours(program: Path, sequence: Sequence) -> Rows:
    text = "".join(" ".join(map(str, row)) + "\n" for row in sequence.detections)
    command = [str(word) for word in (program, sequence.width, sequence.height, sequence.rate, sequence.frames)]
    output = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
    return np.loadtxt(io.StringIO(output), ndmin=2)


def peer(kind: Any, sequence: Sequence) -> Rows:
    tracker, tracks = kind(frame_rate=sequence.rate), []
    for frame in range(1, sequence.frames + 1):
        rows = sequence.detections[sequence.detections[:, FRAME] == frame]
        corners = rows[:, BOX].copy()
        corners[:, 2:] += corners[:, :2]
        found = tracker.update(supervision.Detections(xyxy=corners, confidence=rows[:, SCORE]))
        for (x1, y1, x2, y2), track in zip(found.xyxy, found.tracker_id, strict=True):
            if track >= 0:
                tracks.append([frame, track, x1, y1, x2 - x1, y2 - y1])
    return np.array(tracks)


def comparison(sequence: Sequence, tracks: Rows) -> dict[str, Any]:
    """In the form that TrackEval's metrics take."""
    data: dict[str, Any] = {"num_timesteps": sequence.frames}
    boxes = []
    for side, rows in ("gt", sequence.truth), ("tracker", tracks):
        names, ids = np.unique(rows[:, ID], return_inverse=True)
        frames = [rows[:, FRAME] == frame for frame in range(1, sequence.frames + 1)]
        data[f"{side}_ids"] = [ids[frame] for frame in frames]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(names), len(rows)
        boxes.append([rows[frame, BOX] for frame in frames])
    data["similarity_scores"] = [MotChallenge2DBox._calculate_box_ious(*pair) for pair in zip(*boxes, strict=True)]
    return data


def score(tracker: Tracker, sequences: list[Sequence]) -> tuple[float, float]:
    """HOTA and IDF1 of all sequences together."""
    data = [comparison(sequence, tracker(sequence)) for sequence in sequences]
    hota, identity = (
        metric.combine_sequences(dict(enumerate(map(metric.eval_sequence, data))))
        for metric in (HOTA(), Identity({"PRINT_CONFIG": False}))
    )
    return 100 * hota["HOTA"].mean(), 100 * identity["IDF1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the build's nn-tracks")
    parser.add_argument("folder", type=Path, help="has NAME.det.txt and NAME.gt.txt for each sequence")
    parser.add_argument("--seed", type=int, default=0, help="for the harder conditions")
    options = parser.parse_args()

    contestants: dict[str, Tracker] = {
        "nntrack": partial(ours, options.program),
        "ByteTrack": partial(peer, trackers.ByteTrackTracker),
        "OC-SORT": partial(peer, trackers.OCSORTTracker),
    }
    print("| HOTA / IDF1 |", " | ".join(contestants), "|\n|---|---|---|---|")
    behind = False
    for condition, change in CONDITIONS.items():
        random = np.random.default_rng(options.seed)
        sequences = [change(load(options.folder, name), random) for name in FORMATS]
        scores = np.array([score(tracker, sequences) for tracker in contestants.values()])
        print(f"| {condition} |", " | ".join(f"{hota:.1f} / {idf1:.1f}" for hota, idf1 in scores), "|", flush=True)
        behind |= bool((scores[0] < scores[1:]).any())
    sys.exit("nntrack is behind a peer." if behind else 0)


if __name__ == "__main__":
    main()
