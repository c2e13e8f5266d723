# SPDX-License-Identifier: LGPL-2.1-or-later
"""Markdown tables of times and ratios."""

from statistics import geometric_mean

from measure import Cell

Results = dict[str, list[Cell]]

# Each heading shows the fastest right answer among a column's variants with this prefix.
OURS = {
    f"Ours, {backend} {precision}": (f"{backend} {precision}", "")
    for backend in ("gl", "vulkan", "cpu")
    for precision in ("fp32", "fp16")
}
PEERS = {
    "Eager, best": ("eager", ""),
    "CUDA graph, fp32": ("graph", "fp32"),
    "CUDA graph, best": ("graph", ""),
    "torch.compile fp16": ("compile", ""),
    "ncnn Vulkan, best": ("ncnn", ""),
    "ONNX Runtime": ("ONNX Runtime", ""),
    "OpenVINO": ("OpenVINO", ""),
    "LiteRT": ("LiteRT", ""),
}
MISSING = "n/a"


def _best(cells: list[Cell], column: str, prefix: str) -> Cell | None:
    timed = [cell for cell in cells if cell.column == column and cell.variant.startswith(prefix) and cell.median_ms]
    return min(timed, key=lambda cell: cell.median_ms or 0, default=None)


def _table(headings: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def _present(headings: dict[str, tuple[str, str]], results: Results) -> dict[str, tuple[str, str]]:
    columns = {cell.column for cells in results.values() for cell in cells}
    return {heading: choice for heading, choice in headings.items() if choice[0] in columns}


def summary(cell: Cell | None) -> str:
    if cell is None or cell.median_ms is None:
        return MISSING
    note = f"{cell.details['passes']} passes" if "passes" in cell.details else cell.variant
    return f"{cell.median_ms:.3f} ({cell.p99_ms:.3f}) {note}".strip()


def _times(results: Results) -> str:
    headings = _present(OURS | PEERS, results)
    rows = [
        [name, *(summary(_best(cells, *choice)) for choice in headings.values())] for name, cells in results.items()
    ]
    return _table(["Model", *headings], rows)


def _ratio(ours: Cell | None, peer: Cell | None) -> float | None:
    return ours.median_ms / peer.median_ms if ours and peer and ours.median_ms and peer.median_ms else None


def _mean(ratios: list[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio]
    share = "" if len(known) == len(ratios) else f" ({len(known)} of {len(ratios)})"
    return f"**{geometric_mean(known):.2f}**{share}" if known else MISSING


def _ratios(results: Results, sets: dict[str, list[str]], ours: tuple[str, str]) -> str:
    peers = _present(PEERS, results)
    ratios = {
        name: [_ratio(_best(cells, *ours), _best(cells, *choice)) for choice in peers.values()]
        for name, cells in results.items()
    }
    rows = []
    for title, members in sets.items():
        names = [name for name in members if name in results]
        rows += [[name, *(f"{ratio:.2f}" if ratio else MISSING for ratio in ratios[name])] for name in names]
        if names:
            columns = zip(*(ratios.get(name, [None] * len(peers)) for name in members), strict=True)
            rows.append([f"**Geometric mean, {title}**", *(_mean(list(column)) for column in columns)])
    return _table(["Model", *peers], rows)


def markdown(results: Results, sets: dict[str, list[str]], command: str) -> str:
    cells = [(name, cell) for name, row in results.items() for cell in row]
    setup = {cell.details.get("peer") or cell.details.get("renderer") for _, cell in cells} - {None, ""}
    parts = [f"`{command}`", "; ".join(sorted(map(str, setup))), "Milliseconds, median (p99):", _times(results)]
    if _present(PEERS, results):
        for heading, choice in _present(OURS, results).items():
            parts += [f"{heading} over the peer's time; under 1, we are faster:", _ratios(results, sets, choice)]
    failures = dict.fromkeys(f"- {name}, {cell.title}: {cell.failure}" for name, cell in cells if cell.failure)
    if failures:
        parts += ["Not available:", "\n".join(failures)]
    return "\n\n".join(filter(None, parts)) + "\n"
