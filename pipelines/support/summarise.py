#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints the device, the speed and the findings of a run of the demo."""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SHOWN = 8

Json = dict[str, Any]


def field(messages: str, name: str) -> str:
    """A string field of nnfilter's message, as `gst-launch-1.0 -m` prints it."""
    found = re.search(rf'\b{name}=\(string\)(?:"((?:\\.|[^"])*)"|([^,;]*))', messages)
    return re.sub(r"\\(.)", r"\1", found[1] or found[2]) if found else "unknown"


def seconds_played(messages: str) -> float:
    found = re.search(r"Execution ended after (\d+):(\d+):([\d.]+)", messages)
    return int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3]) if found else 0


def name_of(result: Json) -> str:
    return str(result.get("label", f"class {result.get('class')}"))


def frame_findings(frame: Json) -> Iterator[str]:
    for best in frame.get("classes", [])[:1]:
        yield name_of(best)
    if "text" in frame:
        yield f'the text "{frame["text"]}"'
    for mask in frame.get("masks", []):
        if mask["kind"] == "alpha" and 1 in mask["runs"][::2]:
            yield "a foreground mask"
        yield from (f"a mask of {name_of(c)}" for c in mask.get("classes", []) if c["class"])


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "s")


def read_results(path: Path) -> tuple[int, list[str]]:
    """How many frames there are, and what was found in them, the most frequent first."""
    frames = 0
    seen: Counter[str] = Counter()
    tracks: defaultdict[str, set[int]] = defaultdict(set)
    with path.open(encoding="utf-8") as lines:
        for frame in map(json.loads, lines):
            frames += 1
            seen.update({*map(name_of, frame["objects"]), *frame_findings(frame)})
            for found in frame["objects"]:
                if "track" in found:
                    tracks[name_of(found)].add(found["track"])

    findings = [
        f"{name}: " + (f"{len(tracks[name])} tracked, " if name in tracks else "") + f"in {counted(count, 'frame')}"
        for name, count in seen.most_common(SHOWN)
    ]
    if len(seen) > SHOWN:
        findings.append(f"and {len(seen) - SHOWN} more")
    return frames, findings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=Path, help="the output of gst-launch-1.0 -m")
    parser.add_argument("results", type=Path, help="nnlog's JSON Lines")
    parser.add_argument("model", help="the model's file")
    arguments = parser.parse_args()
    messages = arguments.messages.read_text(encoding="utf-8", errors="replace")
    frames, findings = read_results(arguments.results)
    seconds = seconds_played(messages)

    for warning in re.findall(r"^WARNING: from element \S+ (.*)", messages, re.MULTILINE):
        print(f"Warning: {warning}")
    print(f"Device:  {field(messages, 'renderer')} (back end {field(messages, 'backend')})")
    # The first frame is done before the clock starts.
    if frames > 1 and seconds:
        rate = (frames - 1) / seconds
        print(f"Speed:   {rate:.1f} frames a second over {frames} frames, with decoding and encoding")
    print("Found:   " + "\n         ".join(findings or ["nothing"]))
    unnamed = any(re.search(r"\bclass \d", finding) for finding in findings)
    if unnamed or "is a guess" in messages:
        # Only a file has a sidecar, and a URI may hold a password.
        sidecar = "a .modelinfo beside the model's file" if "://" in arguments.model else f"{arguments.model}.modelinfo"
        print(f"Hint:    labels-file, family, mean and std go in {sidecar}; see docs/models.md")


if __name__ == "__main__":
    main()
