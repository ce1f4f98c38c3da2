"""Times the kernels: `python -m benchmarks.gpu LIBRARY FIGURES PATTERN...`."""

import sys
from pathlib import Path

from benchmarks.gpu import pytorch, rows, run
from harness import figures
from harness.device import Device


def main(library: str, path: str, *patterns: str) -> None:
    stopwatch, failed = run.Stopwatch(Device(library)), list[str]()
    setting = {"peer": pytorch.VERSIONS, "bytes_per_second": round(stopwatch.bytes_per_second, -10)}
    figures.record(Path(path), "settings", "benchmark", setting)
    for name, found in run.measure(rows.matching(patterns), stopwatch, pytorch.variants):
        print(name, found)
        figures.record(Path(path), "rows", name, found)
        failed += [name] * ("failure" in found)
    sys.exit(f"These rows failed: {failed}" if failed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
