"""Times the CUDA kernels against PyTorch's, after checking that they agree."""

import statistics
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from benchmarks import tasks
from benchmarks.gpu.rows import Row
from harness.device import Array, Device

# Takes a task and a type. Returns the variants that can do it.
Peer = Callable[[Any, str], list[tasks.Variant]]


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


class _Judge:
    """Compares float32 with the peer, and a half type with the float32 row before it. PyTorch
    rounds boxes and sums to a half type too, so it is no reference there."""

    def __init__(self) -> None:
        self._in_float32: Any = None

    def check(self, row: Row, ours: tasks.Variant, peers: list[tasks.Variant]) -> None:
        results, tolerance = ours.results(ours.run()), tasks.TOLERANCES[row.dtype]
        if row.dtype != "float32":
            tasks.check_agreement(row.name, results, self._in_float32, tolerance)
            return
        self._in_float32 = results
        # The others are the same code in another layout.
        for peer in peers[:1]:
            theirs, who = peer.results(peer.run()), f"PyTorch on {row.name}"
            tasks.check_agreement(who, theirs, results, tolerance, row.task.near_ties)


def measure(
    rows: Iterable[Row], stopwatch: Stopwatch, peer: Peer
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's name and its times in seconds, or why it failed."""
    judge = _Judge()
    for row in rows:
        try:
            ours, peers = row.ours(stopwatch.device), peer(row.task, row.dtype) if row.task else []
            judge.check(row, ours, peers)
            seconds, *others = stopwatch.time([variant.run for variant in [ours, *peers]])
        except (Exception, SystemExit) as failure:  # The latter is a disagreement.
            traceback.print_exc(file=sys.stderr)
            yield row.name, {"failure": str(failure)}
            continue
        figures = {"tf_roi": seconds} | ({"pytorch": min(others)} if others else {})
        if row.task:
            traffic = sum(map(sum, row.task.traffic())) / (1 if row.dtype == "float32" else 2)
            figures["floor"] = traffic / stopwatch.bytes_per_second
        yield row.name, {name: float(f"{value:.3g}") for name, value in figures.items()}
