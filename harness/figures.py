"""The file in which `python -m tests.gpu` records what ran on a GPU, and how fast.

It has `steps`, with the outcome, commit and hardware of each, and `rows`, with times in seconds.
"""

import json
from pathlib import Path
from typing import Any

STORED = Path(__file__).resolve().parents[1] / "benchmarks" / "stored" / "gpu.json"


def read(path: Path = STORED) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {"steps": {}, "rows": {}}


def record(path: Path, section: str, name: str, figures: Any) -> None:
    """At once, so that a run which is cut short keeps what it has. An entry takes one line."""
    known = read(path)
    known.setdefault(section, {})[name] = figures
    sections = [
        f'"{title}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        + "\n}"
        for title, entries in known.items()
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{" + ",\n".join(sections) + "}\n")
