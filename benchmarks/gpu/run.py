"""Times the CUDA kernels against PyTorch's, after checking that they agree."""

import statistics
import sys
from collections.abc import Callable, Iterable
from typing import Any

from benchmarks import operators, report, tasks
from benchmarks.gpu.device import Array, Device

_HEADER = [
    "Time in ms",
    "tf_roi",
    "PyTorch",
    "PyTorch, deterministic",
    "PyTorch / tf_roi",
    "Share of bandwidth",
]

# Takes a task, a type and whether to be deterministic. Returns the variants that can do it.
Peer = Callable[[Any, str, bool], list[tasks.Variant]]


class Stopwatch:
    """Before each call it reads a buffer larger than the cache, several times. The call then starts
    cold, and the host has time to queue all of it, so that only the device's time counts."""

    def __init__(self, device: Device, flush_bytes: int = 1 << 29, rounds: int = 15) -> None:
        self.device, self.rounds = device, rounds
        self._flush = Array(device, [flush_bytes], "uint8")
        target = Array(device, [flush_bytes], "uint8")
        [copying] = self.time(
            [lambda: device.call("Copy", target.data, self._flush.data, flush_bytes)]
        )
        self.bytes_per_second = 2 * flush_bytes / copying

    def time(self, runs: list[Callable[[], Any]]) -> list[float]:
        """Medians over interleaved rounds, after one to warm up."""
        by_round = [[self._time_once(run) for run in runs] for _ in range(1 + self.rounds)]
        return [statistics.median(times) for times in zip(*by_round[1:], strict=True)]

    def _time_once(self, run: Callable[[], Any]) -> float:
        for _ in range(8):
            self.device.call("Read", self._flush.data, self._flush.nbytes)
        return self.device.seconds(run)


def _rows(name: str, task: Any, stopwatch: Stopwatch, peer: Peer) -> Iterable[list[str]]:
    ours: Any = operators.contestant(task, "cuda")
    in_float32 = None
    for dtype, tolerance in tasks.TOLERANCES.items():
        if dtype not in task.dtypes:
            continue
        own = ours.variant(stopwatch.device, task, dtype)
        results = own.results(own.run())
        default, deterministic = peer(task, dtype, False), peer(task, dtype, True)
        if in_float32 is None:
            in_float32 = results
            for variant in default + deterministic:
                theirs = variant.results(variant.run())
                tasks.check_agreement(
                    f"PyTorch on {name}", theirs, results, tolerance, task.near_ties
                )
        # PyTorch rounds boxes and sums to a half type too, so it is no reference there.
        tasks.check_agreement(f"{dtype} on {name}", results, in_float32, tolerance)

        seconds, *others = stopwatch.time(
            [variant.run for variant in [own, *default, *deterministic]]
        )
        fastest = min(others[: len(default)], default=None)
        traffic = sum(map(sum, task.traffic())) / (1 if dtype == "float32" else 2)
        yield [
            f"{name}{' + backward' * task.backward}, {dtype}",
            *map(
                report.milliseconds, [seconds, fastest, min(others[len(default) :], default=None)]
            ),
            f"**{fastest / seconds:.1f}**" if fastest else "",
            f"{traffic / stopwatch.bytes_per_second / seconds:.0%}",
        ]


def table(named_tasks: Iterable[tuple[str, Any]], stopwatch: Stopwatch, peer: Peer) -> str:
    rows = []
    for name, task in named_tasks:
        for row in _rows(name, task, stopwatch, peer):
            print(*row, sep="  ", file=sys.stderr)
            rows.append(row)
    bandwidth = f"A device-to-device copy moves {stopwatch.bytes_per_second / 1e9:.0f} GB/s."
    return f"{report.markdown(_HEADER, rows)}\n\n{bandwidth}"
