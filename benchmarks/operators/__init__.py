"""A folder for each operator. Nothing lists them.

Its `__init__.py` has `TASKS`: for each workload's name, a function from `(backward, threads)` to a
task. It imports only NumPy, since every library's environment reads it.

Each other file is named for a contestant in `harness.peers.environments`. Its `variants(task)`
gives that library's ways to do the task, by name, or none. A `FormulaTask` needs no file for the
peers that can run its formula.

`cuda.py` has `variant(device, task, dtype)`, from `harness.raw_ops`. Its `LONE_OPS` are further
rows for a GPU, which no peer is timed on: by name, a function from a device to one op.
"""

import importlib
import importlib.util
import pkgutil
from types import ModuleType
from typing import Any

from benchmarks.tasks import FormulaTask

TASKS = {
    name: make
    for folder in pkgutil.iter_modules(__path__)
    for name, make in importlib.import_module(f"{__name__}.{folder.name}").TASKS.items()
}
NAMES = sorted(name for name in TASKS if not name.startswith(("corner_", "worst_")))


def passes(name: str) -> list[bool]:
    """The values of `backward` that a workload is timed with."""
    kind = TASKS[name].func
    return [False] * kind.has_forward + [True] * kind.has_backward


def contestant(task: Any, module: str) -> ModuleType | None:
    """One library's code for a task, if it has the operator."""
    names = [f"{__name__}.{task.operator}.{module}"]
    names += [f"benchmarks.peers.formula_{module}"] * isinstance(task, FormulaTask)
    return next(map(importlib.import_module, filter(importlib.util.find_spec, names)), None)
