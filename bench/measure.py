# SPDX-License-Identifier: LGPL-2.1-or-later
"""What every contestant shares: the case it is given, the check it must pass, and the stopwatch."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]

TOLERANCE = {"fp32": 1e-4, "tf32": 3e-2, "fp16": 3e-2, "int8": 3e-2}
FEWEST_RUNS = 20


@dataclass(frozen=True)
class Case:
    """A model, with an input and the reference's outputs for it."""

    model: Path
    folder: Path
    input_name: str
    shape: tuple[int, ...]
    quantised: bool = False

    @property
    def input_file(self) -> Path:
        return self.folder / "input.npy"

    @property
    def reference_file(self) -> Path:
        return self.folder / "reference.npz"

    @property
    def module_file(self) -> Path:
        """Exists where PyTorch has faster operators for the model than its ONNX file spells out."""
        return self.folder / "module.pt"


@dataclass
class Cell:
    """One way of running one model: a time, or why there is none."""

    column: str
    variant: str = ""
    median_ms: float | None = None
    p99_ms: float | None = None
    failure: str | None = None
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.column} {self.variant}".strip()


class Contestant(Protocol):
    """Built in a process of its own, beside others. Measured alone."""

    def measure(self) -> list[Cell]: ...


class WrongAnswerError(Exception):
    pass


def describe(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def attempt(column: str, variant: str, action: Callable[[], dict[str, Any]]) -> Cell:
    """Runs a measurement, so that its failure costs only its own cell."""
    try:
        figures = action()
        return Cell(column, variant, figures.pop("median_ms"), figures.pop("p99_ms"), details=figures)
    except Exception as error:
        return Cell(column, variant, failure=describe(error))


def check(case: Case, outputs: Sequence[Array], precision: str) -> None:
    with np.load(case.reference_file) as archive:
        references = list(archive.values())
    if len(outputs) != len(references):
        raise WrongAnswerError(f"{len(outputs)} outputs, expected {len(references)}")
    for index, (output, reference) in enumerate(zip(outputs, references, strict=True)):
        if output.squeeze().shape != reference.squeeze().shape:  # ncnn has no batch axis
            raise WrongAnswerError(f"output {index} has shape {output.shape}, expected {reference.shape}")
        error = np.linalg.norm(output.ravel().astype(np.float64) - reference.ravel())
        norm = np.linalg.norm(reference.ravel())
        if not error <= TOLERANCE["int8" if case.quantised else precision] * norm + 1e-5 * reference.size**0.5:
            raise WrongAnswerError(f"output {index} is off by {error / norm:.1e} of its norm")


def _sample(run: Callable[[], object], seconds: float, fewest: int, clock: Callable[[], float]) -> list[float]:
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while len(samples) < fewest or time.perf_counter() < end:
        start = clock()
        run()
        samples.append((clock() - start) * 1e3)
    return samples


def check_and_time(
    case: Case, run: Callable[[], Sequence[Array]], precision: str, seconds: float, cpu_time: bool = False
) -> dict[str, Any]:
    """Times `run`, which returns once all outputs are on the host, if its answer is right."""
    check(case, run(), precision)
    return time_runs(run, seconds, cpu_time)


def time_runs(run: Callable[[], object], seconds: float, cpu_time: bool) -> dict[str, Any]:
    clock = time.process_time if cpu_time else time.perf_counter
    _sample(run, seconds / 4, 3, clock)
    samples = _sample(run, seconds, FEWEST_RUNS, clock)
    return {"median_ms": float(np.median(samples)), "p99_ms": float(np.percentile(samples, 99)), "runs": len(samples)}
