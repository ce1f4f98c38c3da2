"""The rows of the GPU's benchmark, which are timed on a GPU and counted on the emulator."""

import copy
import fnmatch
import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from benchmarks import operators
from benchmarks.gpu.variants import as_variant
from benchmarks.tasks import Variant
from harness.device import Device, Op


@dataclass
class Row:
    name: str
    ours: Callable[[Device], Variant]
    task: Any = None  # What the peers are given, if they can do it.
    dtype: str = "float32"


def of_task(name: str, task: Any) -> list[Row]:
    """One for each type, with float32 first. None if no raw ops do the whole task."""
    ours: Any = operators.contestant(task, "cuda")
    return [
        Row(
            f"{name}{' + backward' * task.backward}, {dtype}",
            functools.partial(ours.variant, task=task, dtype=dtype),
            task,
            dtype,
        )
        for dtype in (task.dtypes if hasattr(ours, "variant") else ())
    ]


def _without_peers() -> dict[str, Callable[[Device], Op]]:
    folders = (f"{operators.__name__}.{x.name}" for x in pkgutil.iter_modules(operators.__path__))
    names = (f"{folder}.cuda" for folder in folders)
    modules = map(importlib.import_module, filter(importlib.util.find_spec, names))
    return {name: op for x in modules for name, op in getattr(x, "LONE_OPS", {}).items()}


def _lone_row(name: str, make_op: Callable[[Device], Op]) -> Row:
    return Row(f"{name}, float32", lambda device: as_variant([make_op(device)]))


def matching(patterns: Sequence[str]) -> Iterator[Row]:
    """The rows of each workload whose name matches a pattern. Inputs are made as they are due."""
    lone = _without_peers()
    for name in sorted([*operators.TASKS, *lone]):
        if not any(fnmatch.fnmatch(name, pattern) for pattern in patterns):
            continue
        if name in lone:
            yield _lone_row(name, lone[name])
            continue
        task = operators.TASKS[name](False, 1)
        for backward in operators.passes(name):
            task = copy.copy(task)
            task.backward = backward
            yield from of_task(name, task)
