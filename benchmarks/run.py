"""Checks that the libraries agree, times them in interleaved rounds, and reports."""

import argparse
import contextlib
import ctypes
import fnmatch
import os
import statistics
import sys
from pathlib import Path

from benchmarks import figures, operators, report, tasks
from benchmarks.worker import Worker, free_memory
from harness.peers import environments

# glibc otherwise returns large blocks to the system, which clears them before their next use.
REUSE_MEMORY = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_TRIM_THRESHOLD_": str(16 << 30),
}
# What all workers may keep from one workload to the next. The largest two need all of 24 GB.
_KEPT_BYTES = 6 << 30
_LARGEST = ("attend_encoder", "match_crowd")


def restart_reusing_memory() -> None:
    """For a benchmark in one process, since malloc reads its settings only at the start."""
    if not REUSE_MEMORY.items() <= os.environ.items():
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | REUSE_MEMORY)


def measure(
    workers: list[Worker], name: str, backward: bool, threads: int, rounds: int
) -> report.Row:
    """The first worker is tf_roi, and the last is the memory floor."""
    entries = [
        (worker, variant)
        for worker in workers
        for variant in worker.ask("prepare", name, backward, threads)
    ]
    expected = workers[0].ask("results", entries[0][1])
    leeway = workers[0].ask("leeway")
    differing = []
    for worker, variant in entries[1:]:
        if worker is workers[-1]:
            continue
        if (actual := worker.ask("results", variant)) is None:
            differing.append(worker.label)
        else:
            who = f"{worker.label} ({variant}) on {name}"
            tasks.check_agreement(who, actual, expected, *leeway)
    times = {entry: [entry[0].ask("time", entry[1])] for entry in entries}
    peers = {peer.label for peer in environments.PEERS} - set(differing)
    to_beat = min(
        (first for (worker, _), [first] in times.items() if worker.label in peers), default=0
    )
    for _ in range(rounds - 1):
        for (worker, variant), own in times.items():
            # A peer this far behind cannot be the fastest, and would take most of the run.
            if worker.label not in peers or own[0] < 3 * to_beat:
                own.append(worker.ask("time", variant))
    seconds: dict[str, float] = {}
    for (worker, _), own in times.items():
        median = statistics.median(own)
        seconds[worker.label] = min(median, seconds.get(worker.label, median))
    return report.Row(name, backward, seconds, differing)


def turn_huge_pages_off() -> None:
    """For this process and those that it starts."""
    set_thp_disable = 41
    if ctypes.CDLL(None).prctl(set_thp_disable, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        raise SystemExit("This system does not let a process turn huge pages off.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads",
        nargs="*",
        default=operators.NAMES,
        help="names or patterns; all but corner_* and worst_* by default",
    )
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--no-huge-pages", action="store_true")
    parser.add_argument(
        "--reuse-memory",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="make malloc keep what every library frees",
    )
    parser.add_argument(
        "--compare",
        action="store_true",
        help="list the rows that are slower than the stored ones",
    )
    parser.add_argument("--store", action="store_true", help="replace those stored rows")
    parser.add_argument("--chart", type=Path, default=Path("output/benchmark.png"))
    options = parser.parse_args()
    known = sorted(operators.TASKS)
    names = [n for n in known if any(fnmatch.fnmatch(n, p) for p in options.workloads)]
    if not names:
        parser.error(f"no workload matches; there are {', '.join(known)}")
    if (options.compare or options.store) and (options.no_huge_pages or not options.reuse_memory):
        parser.error("the stored figures are those of the default settings")
    if options.no_huge_pages:
        turn_huge_pages_off()
    if options.reuse_memory:
        os.environ.update(REUSE_MEMORY)

    with contextlib.ExitStack() as stack:
        contestants = [
            environments.OURS,
            environments.OURS_COMPILED,
            *environments.PEERS,
            environments.FLOOR,
        ]
        workers = [stack.enter_context(contextlib.closing(Worker(c))) for c in contestants]
        versions = {name: w.ask("version", name) for w in workers for name in w.packages}
        rows = []
        for name in names:
            free_memory(workers, 0 if name in _LARGEST else _KEPT_BYTES)
            for backward in operators.passes(name):
                rows.append(measure(workers, name, backward, options.threads, options.rounds))
                print(report.table(rows[-1:]), file=sys.stderr)
    print(report.table(rows), report.setting(versions, options.threads), sep="\n\n")
    report.draw_chart(rows, report.processor(), options.threads, options.chart)
    stored = figures.path_for(report.processor(), versions["tf_roi"], options.threads)
    figures.conclude(rows, stored, options.compare, options.store)


if __name__ == "__main__":
    main()
