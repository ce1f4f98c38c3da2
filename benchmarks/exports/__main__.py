"""Checks each export against the kernel, and times both beside the runtime's own operator."""

import argparse
import fnmatch
import os
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

import tf_roi
from benchmarks import operators, report, run, tasks, worker
from benchmarks.exports import runtimes
from benchmarks.exports.calls import CALLS, Call
from benchmarks.peers.tensorflow_common import arrays, use_cpu

# A column's title, the file that it runs, and the runtime.
_EXPORTED = {
    "ONNX Runtime": ("model.onnx", runtimes.onnx_runtime),
    "OpenVINO": ("model.onnx", runtimes.open_vino),
    "LiteRT": ("model.tflite", runtimes.litert),
}
_OWN = {"ONNX Runtime's own": "onnx_runtime", "OpenVINO's own": "open_vino"}
COLUMNS = ["The kernel", *_EXPORTED, *_OWN]


def _contestants(call: Call, folder: Path, threads: int) -> dict[str, list[Callable[[], Any]]]:
    """Each column's ways to do the call."""
    specs, tensors = (
        [tf.TensorSpec(x.shape, x.dtype) for x in call.arrays],
        list(map(tf.constant, call.arrays)),
    )
    tf_roi.onnx.export(call.function, folder / "model.onnx", specs)
    tf_roi.litert.export(call.function, folder / "model.tflite", specs)
    found: dict[str, list[Any]] = {COLUMNS[0]: [lambda: call.function(*tensors)]}
    expected = arrays(call.function(*tensors))
    for title, (file, runtime) in _EXPORTED.items():
        found[title] = [runtime(folder / file, call.arrays, threads)]
        tasks.check_agreement(title, list(map(np.array, found[title][0]())), expected)
    for title, module in _OWN.items():
        if own := call.task and operators.contestant(call.task, module):
            variants = own.variants(call.task)
            chosen = [variants[tasks.AS_GIVEN]] if tasks.AS_GIVEN in variants else variants.values()
            found[title] = [variant.run for variant in chosen]
    return found


def measure(call: Call, threads: int, rounds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        columns = _contestants(call, Path(folder), threads)
        times: dict[Any, list[float]] = {way: [] for ways in columns.values() for way in ways}
        for _ in range(rounds):
            for way, own in times.items():
                own.append(worker.time_round(way))
    return {
        title: min(statistics.median(times[way]) for way in ways) for title, ways in columns.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls", nargs="*", default=["*"], help=f"any of {', '.join(CALLS)}")
    parser.add_argument("--rounds", type=int, default=3)
    options, threads = parser.parse_args(), len(os.sched_getaffinity(0))
    run.restart_reusing_memory()
    use_cpu(threads)
    rows = []
    for name, make in CALLS.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.calls):
            seconds = measure(make(threads), threads, options.rounds)
            rows.append([name, *(report.milliseconds(seconds.get(x)) for x in COLUMNS)])
            print(*rows[-1], file=sys.stderr)
    print(report.markdown(["Time in ms", *COLUMNS], rows), report.processor(), sep="\n\n")


if __name__ == "__main__":
    main()
