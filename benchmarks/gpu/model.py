"""Models the GPU benchmark's times from counts on the emulator. It needs no GPU.

A launch takes a fixed time, plus the longest of three: for its steps, its chain and its bytes. Each
hand-over between blocks costs the fixed time again. The four constants are fitted to the stored
timings and their stored counts. The GPUs of those timings are fast at float64, so that count is
shown, and has no price.
"""

import argparse
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks import report
from benchmarks.gpu import counts, rows
from benchmarks.gpu.counts import Launch
from build_defs import bazel
from harness import figures

# Seconds for a launch, a step, a step of the chain and a byte. The fit starts from these.
_GUESS = np.array([4e-6, 4e-12, 1e-8, 3e-13])
_HEADER = ["Row", "Launches", "Hand-overs", "Steps", "Longest chain", "MB moved"]
_HEADER += ["float64 operations", "Modelled ms"]

Timing = tuple[Sequence[Launch], float]


def _each_launch(launches: np.ndarray, constants: np.ndarray) -> np.ndarray:
    """Seconds [..., L], from counts [L, 5] and constants [..., 4]."""
    steps, chain, moved, _, hand_overs = launches.T
    fixed, *rates = np.moveaxis(constants, -1, 0)[..., None]
    limits = [rate * count for rate, count in zip(rates, (steps, chain, moved), strict=True)]
    return fixed * (1 + hand_overs) + np.max(limits, 0)


def seconds(launches: Sequence[Launch], constants: np.ndarray) -> float:
    return float(_each_launch(np.array(launches), constants).sum())


def fit(timings: Sequence[Timing]) -> np.ndarray:
    """The constants with the least squared errors in the logarithm, by a pattern search."""
    launches = np.concatenate([own for own, _ in timings])
    starts = np.cumsum([0] + [len(own) for own, _ in timings[:-1]])
    measured = np.array([time for _, time in timings])
    moves = np.array(list(itertools.product((0.0, -1.0, 1.0), repeat=len(_GUESS))))
    constants = _GUESS
    for factor in (2, 1.4, 1.2, 1.1, 1.03):
        while True:
            tried = constants * factor**moves
            modelled = np.add.reduceat(_each_launch(launches, tried), starts, 1)
            errors = (np.log(modelled / measured) ** 2).sum(1)
            if errors.min() > errors[0] - 1e-6:  # The first move is to stay.
                break
            constants = tried[errors.argmin()]
    return constants


def stored_timings(stored: dict[str, Any]) -> dict[str, Timing]:
    return {
        name: ([Launch(*launch) for launch in launches], stored["rows"][name]["tf_roi"])
        for name, launches in stored["counts"].items()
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


def _cells(name: str, launches: list[Launch], constants: np.ndarray) -> list[str]:
    """Each count is the sum over the row's launches."""
    steps, chain, moved, float64, hand_overs = counts.total(launches)
    numbers = [f"{x:,}" for x in (len(launches), hand_overs, steps, chain)]
    modelled = report.milliseconds(seconds(launches, constants))
    return [name, *numbers, f"{moved / 1e6:.1f}", f"{float64:,}", modelled]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu.model", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="of workloads")
    parser.add_argument("--store", action="store_true", help="as the counts of the stored timings")
    options = parser.parse_args(arguments)
    library = bazel.build("//cc/testing:libemulated_plain.so") / "cc/testing/libemulated_plain.so"
    constants = fit(list(stored_timings(figures.read()).values()))
    print(report.markdown(_HEADER, []))
    for row in rows.matching(options.patterns):
        launches = counts.count(library, row.ours)
        print(f"| {' | '.join(_cells(row.name, launches, constants))} |", flush=True)
        if options.store:
            figures.record(figures.STORED, "counts", row.name, launches)


if __name__ == "__main__":
    main()
