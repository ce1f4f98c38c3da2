"""Models the GPU benchmark's times from counts on the emulator. It needs no GPU.

A launch takes a fixed time, plus the longest of four: for its steps, its chain, its bytes and its
float64 operations. The five constants are fitted to the stored timings and their stored counts.
"""

import argparse
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks import report
from benchmarks.gpu import counts, figures, rows
from benchmarks.gpu.counts import Launch
from build_defs import bazel

# Seconds for a launch, and then for one of each of a Launch's counts. The fit starts from these.
_GUESS = np.array([3e-6, 4.5e-12, 1.2e-8, 3e-13, 1e-13])
_HEADER = ["Row", "Launches", "Steps", "Longest chain", "MB moved", "float64 operations"]

Timing = tuple[Sequence[Launch], float]


def seconds(launches: Sequence[Launch], constants: np.ndarray) -> float:
    return float((constants[0] + (np.array(launches) * constants[1:]).max(1)).sum())


def fit(timings: Sequence[Timing]) -> np.ndarray:
    """The constants with the least sum of absolute errors in the logarithm, by a pattern search."""
    launches = np.concatenate([own for own, _ in timings])
    starts = np.cumsum([0] + [len(own) for own, _ in timings[:-1]])
    measured = np.array([time for _, time in timings])
    moves = np.array(list(itertools.product((0, -1, 1), repeat=len(_GUESS))))
    constants = _GUESS
    for factor in (2, 1.4, 1.2, 1.1, 1.03):
        while True:
            tried = constants * factor ** moves.astype(float)
            each = tried[:, :1] + (launches * tried[:, None, 1:]).max(2)
            errors = np.abs(np.log(np.add.reduceat(each, starts, 1) / measured)).sum(1)
            if errors.min() > errors[0] - 1e-6:  # The first move is to stay.
                break
            constants = tried[errors.argmin()]
    return constants


def is_beyond_model(name: str) -> bool:
    """The emulator's first block takes every chunk of hard suppression, which a GPU shares out."""
    return "nms" in name and "soft" not in name


def stored_timings(stored: dict[str, Any]) -> dict[str, Timing]:
    return {
        name: ([Launch(*launch) for launch in launches], stored["rows"][name]["tf_roi"])
        for name, launches in stored.get("counts", {}).items()
        if not is_beyond_model(name)
    }


def held_out_ratios(timings: dict[str, Timing]) -> dict[str, float]:
    """Modelled over measured time, by a fit that has seen no row of that workload."""
    workloads = {name: name.split(",")[0].removesuffix(" + backward") for name in timings}
    fits = {
        workload: fit([timings[name] for name in timings if workloads[name] != workload])
        for workload in set(workloads.values())
    }
    return {
        name: seconds(launches, fits[workloads[name]]) / measured
        for name, (launches, measured) in timings.items()
    }


def cells(name: str, launches: list[Launch], constants: np.ndarray) -> list[str]:
    """Each count is the sum over the row's launches."""
    steps, chain, moved, float64 = counts.total(launches)
    modelled = "at most " * is_beyond_model(name) + report.milliseconds(
        seconds(launches, constants)
    )
    numbers = [f"{steps:,}", f"{chain:,}", f"{moved / 1e6:.1f}", f"{float64:,}"]
    return [name, str(len(launches)), *numbers, modelled]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu.model", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of workloads")
    parser.add_argument("--store", action="store_true", help="as the counts of the stored timings")
    options = parser.parse_args()
    library = bazel.build("//cc/testing:libemulated_plain.so") / "cc/testing/libemulated_plain.so"
    timings = list(stored_timings(figures.read()).values())
    constants = fit(timings) if timings else _GUESS
    print(report.markdown([*_HEADER, "Modelled ms"], []))
    for row in rows.matching(options.patterns):
        launches = counts.count(library, row.ours)
        print(f"| {' | '.join(cells(row.name, launches, constants))} |", flush=True)
        if options.store:
            figures.record(figures.STORED, "counts", row.name, launches)


if __name__ == "__main__":
    main()
