# SPDX-License-Identifier: LGPL-2.1-or-later
"""Trains the QR code detector on synthetic scenes for a set time, on a GPU if there is one, and writes it as ONNX."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import torch
from export import export
from losses import losses
from network import Detector
from optimiser import Optimiser
from supply import Store, Supply
from variation import varied

ROUND = 10  # steps between looks at the clock
REPORT, SAVE = 1000, 10000  # steps
WARM_UP = 300  # steps
# Of the score, box, corner and finder losses. Once it can tell a code, it learns to place one exactly.
EARLY, LATE = torch.tensor([[1.0, 1.2, 1.2, 1], [1.0, 2, 2.5, 0.4]])


def recorded(step: Callable[[], None]) -> Callable[[], None]:
    """As a CUDA graph, since Python takes longer to start a step's kernels than the GPU takes to run them."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):  # compiling and tuning cannot be recorded
            step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


def train(store: Store, batch: int, end: float, output: Path) -> None:
    device = store.pictures.device
    is_gpu = device.type == "cuda"
    detector = Detector().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = Optimiser(detector)
    pace, shares, recent = torch.zeros((), device=device), EARLY.to(device, copy=True), torch.zeros(4, device=device)
    vary, score = (torch.compile(part, dynamic=False, disable=not is_gpu) for part in (varied, losses))

    def step() -> None:
        parts = score(detector, vary(*store.batch(batch)))
        optimiser.step((parts * shares).sum(), pace)
        recent.lerp_(parts.detach(), 0.01)

    run = recorded(step) if is_gpu else step
    start, steps = time.monotonic(), 0
    while (now := time.monotonic()) < end:
        left = (end - now) / (end - start)
        store.collect()
        pace.fill_(min((steps + ROUND) / WARM_UP, left / 0.85, 1))
        shares.copy_(LATE.lerp(EARLY, left))
        for _ in range(ROUND):
            run()
        steps += ROUND
        if not recent.isfinite().all():
            raise RuntimeError("the losses are no longer finite")
        if steps == ROUND or steps % REPORT == 0:
            print(
                f"step {steps}, {store.drawn} scenes, {end - now:.0f} s left:",
                f"score, box, corner and finder losses {recent.cpu().numpy().round(3)}",
                flush=True,
            )
        if steps % SAVE == 0:
            export(detector, output)
    export(detector, output)
    print(f"{steps} steps, {store.drawn} scenes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the ONNX file, rewritten as training goes")
    parser.add_argument("--seconds", type=float, default=1170, help="how long to run; the default suits an H200")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    end = time.monotonic() + args.seconds

    supply = Supply(args.seed)  # forks, so it comes before the GPU's start
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(args.seed)
    torch.set_flush_denormal(True)
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cudnn.benchmark = True
    train(Store(supply, device), args.batch, end, args.output)


if __name__ == "__main__":
    main()
