"""Each processor's stored figures, and the rows of a run that are slower than those."""

import json
import math
import re
from pathlib import Path

from benchmarks.report import Row

_FOLDER = Path(__file__).with_name("stored")
_NOISE = 1.2


def path_for(processor: str, build: str, threads: int) -> Path:
    """`build` ends in the instruction set."""
    words = re.findall(r"[a-z0-9]+", f"{processor} {build.split()[-1]} {threads} threads".lower())
    return _FOLDER / f"{'_'.join(words)}.json"


def load(path: Path) -> dict[str, Row]:
    stored = json.loads(path.read_text()) if path.exists() else []
    return {row.title: row for row in (Row(**fields) for fields in stored)}


def store(rows: list[Row], path: Path) -> None:
    merged = load(path) | {row.title: row for row in rows}
    lines = [
        json.dumps(vars(row) | {"seconds": {k: float(f"{x:.3g}") for k, x in row.seconds.items()}})
        for _, row in sorted(merged.items())
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("[\n" + ",\n".join(lines) + "\n]\n")


def compare(rows: list[Row], path: Path) -> list[str]:
    """A busy machine slows everyone. So a row must have lost to both the floor and its peers."""
    stored = load(path)
    if missing := [row.title for row in rows if row.title not in stored]:
        raise SystemExit(f"{path} has no {', '.join(missing)}. Run an older commit with --store.")
    slower = []
    for row in rows:
        old = stored[row.title]
        losses = row.over_floor / old.over_floor, old.speed_up / row.speed_up
        if (loss := min(x for x in losses if not math.isnan(x))) > _NOISE:
            slower.append(f"{row.title}: {loss:.2f} times as long")
    return slower


def conclude(rows: list[Row], path: Path, compares: bool, stores: bool) -> None:
    """What `--compare` and `--store` do at the end of a run."""
    slower = compare(rows, path) if compares else []
    if stores:
        store(rows, path)
    if slower:
        raise SystemExit("\n".join(["Slower than the stored figures:", *slower]))
