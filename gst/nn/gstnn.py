# SPDX-License-Identifier: LGPL-2.1-or-later
"""What gst-nnfilter attaches to a buffer, as Python values that outlive it.

Call results() or tensors() in a pad probe, or on the buffer of an appsink's sample.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
gi.require_version("GstNn", "1.0")
from gi.repository import Gst, GstNn  # noqa: E402


class Box(NamedTuple):
    """In frame pixels."""

    x: float
    y: float
    width: float
    height: float


class Keypoint(NamedTuple):
    x: float
    y: float
    z: float
    score: float


class Class(NamedTuple):
    label: str | None
    class_id: int
    score: float


@dataclass(frozen=True, eq=False)
class Mask:
    """Rows of bytes, stretched over `box`: by `kind`, "alpha", "classes" or "depth"."""

    kind: str
    box: Box
    data: NDArray[np.uint8]
    classes: list[Class]


@dataclass(frozen=True, eq=False)
class Details:
    """What models say about a frame, or about one object."""

    classes: list[Class]
    masks: list[Mask]
    text: str | None
    embedding: NDArray[np.float32] | None
    text_score: float = field(default=0, kw_only=True)


@dataclass(frozen=True, eq=False)
class Object(Details):
    id: int
    parent_id: int | None
    label: str | None
    class_id: int
    score: float
    box: Box
    track_id: int | None
    keypoints: list[Keypoint]
    corners: list[tuple[float, float]] | None = None


class Event(NamedTuple):
    """As in nnlog's lines."""

    type: str
    name: str | None
    direction: str | None
    duration: int | None
    track_id: int
    label: str | None


class Zone(NamedTuple):
    """A polygon has `entries - exits` tracks in it."""

    is_line: bool
    entries: int
    exits: int


@dataclass(frozen=True, eq=False)
class Results(Details):
    width: int
    height: int
    source_pts: int | None
    objects: list[Object]
    partial: bool = False
    events: list[Event] = field(default_factory=list)
    zones: dict[str, Zone] = field(default_factory=dict)


def _box(box: GstNn.Box) -> Box:
    return Box(box.x, box.y, box.width, box.height)


def _classes(classes: list[GstNn.Class]) -> list[Class]:
    return [Class(entry.label, entry.class_id, entry.score) for entry in classes]


def _mask(mask: GstNn.Mask) -> Mask:
    data = np.frombuffer(mask.data.get_data(), np.uint8).reshape(mask.height, mask.width)
    return Mask(mask.kind.value_nick, _box(mask.box), data, _classes(mask.classes))


def _details(details: GstNn.Details) -> dict[str, Any]:
    embedding = details.embedding
    return {
        "classes": _classes(details.classes),
        "masks": [_mask(mask) for mask in details.masks],
        "text": details.text,
        "text_score": details.text_score,
        "embedding": np.array(embedding, np.float32) if embedding else None,
    }


def _object(found: GstNn.Object) -> Object:
    corners = found.corners
    return Object(
        id=found.id,
        parent_id=None if found.parent_id == GstNn.NO_PARENT else found.parent_id,
        label=found.label,
        class_id=found.class_id,
        score=found.score,
        box=_box(found.box),
        track_id=found.track_id or None,
        keypoints=[Keypoint(point.x, point.y, point.z, point.score) for point in found.get_keypoints()],
        corners=list(zip(corners[::2], corners[1::2], strict=True)) if corners else None,
        **_details(found.details),
    )


def _event(event: GstNn.Event) -> Event:
    kind = GstNn.event_type_get_name(event.type)
    direction = ("in" if event.inwards else "out") if kind == "cross" else None
    duration = None if event.duration == Gst.CLOCK_TIME_NONE else event.duration
    return Event(kind, event.name, direction, duration, event.track_id, event.label)


def results(buffer: Gst.Buffer) -> Results | None:
    """What nndecode, nntrack and nnzones found, or None before there is a first result."""
    meta = GstNn.buffer_get_nn_results_meta(buffer)
    if meta is None:
        return None
    return Results(
        width=meta.width,
        height=meta.height,
        source_pts=None if meta.source_pts == Gst.CLOCK_TIME_NONE else meta.source_pts,
        objects=[_object(found) for found in meta.objects],
        partial=GstNn.buffer_get_nn_completeness(buffer) != GstNn.Completeness.WHOLE,
        events=[_event(event) for event in meta.events],
        zones={zone.name: Zone(zone.is_line, zone.entries, zone.exits) for zone in meta.zones},
        **_details(meta.details),
    )


def objects(buffer: Gst.Buffer) -> list[Object]:
    """The objects of results(), or an empty list."""
    found = results(buffer)
    return found.objects if found else []


def to_numpy(tensor: GstNn.Tensor) -> NDArray[Any]:
    """A read-only copy. It waits for the GPU, and raises GLib.Error if the data was lost."""
    dtype = np.dtype(tensor.get_element_type().value_nick)
    return np.frombuffer(tensor.get_bytes().get_data() or b"", dtype).reshape(tensor.get_dims())


def tensors(buffer: Gst.Buffer, index: int = 0) -> dict[str, NDArray[Any]]:
    """A model's outputs by name, in order. `index` counts the runs that are attached to the buffer."""
    meta = GstNn.buffer_get_nn_tensor_meta(buffer, index)
    return {tensor.get_name(): to_numpy(tensor) for tensor in meta.tensors} if meta else {}


def set_decoder(nndecode: Gst.Element, decoder: Callable[[dict[str, NDArray[Any]], GstNn.Reading], object]) -> int:
    """Has `decoder` read each run's tensors, in place of the model's family, and gives the handler's id.

    It answers with the reading's add_object(), add_keypoint() and add_class(). An exception is an error on the bus.
    """

    def on_decode(_element: Gst.Element, reading: GstNn.Reading) -> bool:
        try:
            given = (reading.get_tensor(index) for index in range(reading.get_n_tensors()))
            decoder({tensor.get_name(): to_numpy(tensor) for tensor in given}, reading)
        except Exception as error:
            reading.fail(f"{type(error).__name__}: {error}")
            raise
        return True

    return int(nndecode.connect("decode", on_decode))
