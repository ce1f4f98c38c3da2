"""Rewrites the tables of docs/gpu.md from the stored figures: `python -m benchmarks.gpu.tables`."""

from typing import Any

import numpy as np

from benchmarks import report
from benchmarks.gpu import model
from harness import figures
from harness.build import ROOT

PAGE = ROOT / "docs" / "gpu.md"

# What a step of `python -m tests.gpu` runs. Nothing records the last two.
_PARTS = {
    "checks": "The kernels' checks",
    "xla": "The XLA handler, called from JAX",
    "memcheck": "compute-sanitizer's memcheck",
    "racecheck": "compute-sanitizer's racecheck",
    "synccheck": "compute-sanitizer's synccheck",
    "benchmark": "The benchmark, which also compares results with PyTorch's",
    "tensorflow": "TensorFlow's GPU OpKernels, the XLA lowering, and the CUDA runtime beside them",
    "make test": "`make test`",
}


def _what_ran(stored: dict[str, Any]) -> str:
    def cells(step: dict[str, Any] | None) -> list[str]:
        if not step:
            return ["**never run**", "", ""]
        outcome = step["outcome"] + (f", only {' '.join(step['only'])}" if step["only"] else "")
        return [outcome, step["commit"], f"{step['hardware']}, nvcc {step['nvcc']}"]

    rows = [[part, *cells(stored["steps"].get(step))] for step, part in _PARTS.items()]
    return report.markdown(["Part", "On a real GPU", "Commit", "Hardware"], rows).replace(
        "--:", "---"
    )


def _speed(stored: dict[str, Any]) -> str:
    def cells(times: dict[str, Any]) -> list[str]:
        ours, theirs, floor = (times.get(key) for key in ("tf_roi", "pytorch", "floor"))
        ratio = f"{float(f'{theirs / ours:.2g}'):g}" if theirs else ""
        return [
            report.milliseconds(ours) or "failed",
            report.milliseconds(theirs),
            f"**{ratio}**" if theirs and theirs < ours else ratio,
            f"{floor / ours:.0%}" if floor else "",
        ]

    setting = stored["settings"]["benchmark"]
    header = ["Time in ms", "tf_roi", "PyTorch", "PyTorch / tf_roi", "Share of bandwidth"]
    rows = [[name.removesuffix(", float32"), *cells(x)] for name, x in stored["rows"].items()]
    bandwidth = f"A copy on that GPU moves {setting['bytes_per_second'] / 1e12:.1f} TB/s."
    return f"{report.markdown(header, rows)}\n\n{setting['peer']}. {bandwidth}"


def _model(stored: dict[str, Any]) -> str:
    timings = model.stored_timings(stored)
    launch, step, link, byte = model.fit(list(timings.values()))
    ratios = model.held_out_ratios(timings)
    factors = np.array([max(ratio, 1 / ratio) for ratio in ratios.values()])
    low, high = (pick(ratios, key=ratios.__getitem__) for pick in (min, max))
    rows = [
        ["A launch, or a hand-over", f"{launch * 1e6:.1f} µs"],
        ["A step", f"{step * 1e12:.1f} ps"],
        ["A step of the longest chain", f"{link * 1e9:.1f} ns"],
        ["Memory", f"{1e-12 / byte:.1f} TB/s"],
        ["The median error", f"a factor of {np.median(factors):.2f}"],
        ["Rows within a factor of 2", f"{np.sum(factors <= 2)} of {len(factors)}"],
        [f"Furthest too low: {low}", f"{1 / ratios[low]:.1f} times"],
        [f"Furthest too high: {high}", f"{ratios[high]:.1f} times"],
    ]
    return report.markdown(["The fit", ""], rows)


def rewritten(page: str) -> str:
    stored, tables = figures.read(), {"what ran": _what_ran, "speed": _speed, "model": _model}
    return report.with_tables(page, lambda name: tables[name](stored))


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text()))
