"""A folder for each operator. Nothing lists them.

Its `__init__.py` has `TASKS`: for each workload's name, a function from `(backward, threads)` to a
task. It imports only NumPy, since every library's environment reads it.

Each other file is named for a contestant in `benchmarks.environments`, and has `variants(task)`:
that library's ways to do the task, by name, or none. `cuda.py` has the raw ops for a GPU.
"""

import importlib
import importlib.util
import pkgutil
from types import ModuleType
from typing import Any

TASKS = {
    name: make
    for folder in pkgutil.iter_modules(__path__)
    for name, make in importlib.import_module(f"{__name__}.{folder.name}").TASKS.items()
}
NAMES = sorted(name for name in TASKS if not name.startswith("corner_"))


def passes(name: str) -> list[bool]:
    """The values of `backward` that a workload is timed with."""
    return [False, True] if TASKS[name].func.has_backward else [False]


def contestant(task: Any, module: str) -> ModuleType | None:
    """One library's code for a task, if it has the operator."""
    name = f"{__name__}.{task.operator}.{module}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None
