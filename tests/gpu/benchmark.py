"""The step that times the kernels: `python -m tests.gpu.benchmark LIBRARY FIGURES PATTERN...`."""

import sys
from pathlib import Path

from benchmarks.gpu import figures, pytorch, rows, run
from benchmarks.gpu.device import Device


def main(library, path, *patterns):
    stopwatch, failed = run.Stopwatch(Device(library)), []
    setting = {"peer": pytorch.VERSIONS, "bytes_per_second": round(stopwatch.bytes_per_second, -10)}
    figures.record(Path(path), "settings", "benchmark", setting)
    for name, found in run.measure(rows.matching(patterns), stopwatch, pytorch.variants):
        print(name, found)
        figures.record(Path(path), "rows", name, found)
        failed += [name] * ("failure" in found)
    sys.exit(f"These rows failed: {failed}" if failed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
