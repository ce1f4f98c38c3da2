"""The kinds of setting that several families take."""

import math
import numbers
import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

IntOrPair = int | Sequence[int]

_SIDES = {1: "(length,)", 2: "(height, width)", 3: "(depth, height, width)"}


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(choices)}")
    return value.lower()


def is_channels_first(data_format: str) -> bool:
    layouts = ("channels_last", "channels_first")
    return check_choice("data_format", data_format, layouts) == "channels_first"


def check_flag(name: str, value: bool) -> bool:
    if not isinstance(value, (int, np.bool_)) or value not in (0, 1):
        raise TypeError(f"{name} is {value!r}, but must be True or False")
    return bool(value)


def check_int(name: str, value: Any, low: int, high: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}, but must be an integer") from None
    if isinstance(value, bool) or not low <= number <= high:
        raise ValueError(f"{name} is {value!r}, but must be from {low} to {high}")
    return number


def is_one_number(value: Any) -> bool:
    return isinstance(value, (int, float)) or np.ndim(value) == 0


def check_sides(name: str, value: Any, low: int, high: int, axes: int = 2) -> tuple[int, ...]:
    """Returns an integer for each axis, from those or from one for all."""
    if is_one_number(value):
        return (check_int(name, value, low, high),) * axes
    if len(value) != axes:
        raise ValueError(f"{name} is {value!r}, but must be an integer or {_SIDES[axes]}")
    return tuple(check_int(f"{name}[{i}]", side, low, high) for i, side in enumerate(value))


def check_padding(padding: Any, high: int, axes: int = 2) -> tuple[int, ...]:
    """Returns the margin of each axis, or none for "same"."""
    if not isinstance(padding, str):
        return check_sides("padding", padding, 0, high, axes)
    return () if check_choice("padding", padding, ("valid", "same")) == "same" else (0,) * axes


def count_axes(*sizes: Any) -> int | None:
    """The length of the first of these settings that has a number for each axis."""
    lengths = (len(x) for x in sizes if isinstance(x, (tuple, list, np.ndarray)) and np.ndim(x))
    return next((min(max(length, 1), 3) for length in lengths), None)


def check_scale(name: str, value: Any, axes: int) -> Any:
    """A positive number, or for a volume one for each axis."""
    if axes == 2 or is_one_number(value):
        return check_positive(name, value)
    if len(value) != axes:
        raise ValueError(f"{name} is {value!r}, but must be a number or {_SIDES[axes]}")
    return tuple(check_positive(f"{name}[{i}]", part) for i, part in enumerate(value))


def for_each_axis(scale: Any, axes: int) -> tuple[float, ...]:
    """What the raw ops take of a checked scale: one number for an image, and three for a volume."""
    return scale if isinstance(scale, tuple) else (scale,) * (3 if axes == 3 else 1)


def _as_float(name: str, value: Any) -> float:
    if not isinstance(value, (float, int, numbers.Real)) or isinstance(value, bool):
        raise TypeError(f"{name} is {value!r}, but must be a Python or NumPy number")
    return float(value)


def check_positive(name: str, value: Any) -> float:
    if not 0 < _as_float(name, value) < math.inf:
        raise ValueError(f"{name} is {value!r}, but must be positive and finite")
    return float(value)


def check_number(name: str, value: Any, low: float, high: float) -> float:
    if not low <= _as_float(name, value) <= high:
        raise ValueError(f"{name} is {value!r}, but must be from {low:g} to {high:g}")
    return float(value)


def check_index_dtype(dtype: Any) -> str:
    name = np.dtype(dtype).name if isinstance(dtype, type) else getattr(dtype, "name", dtype)
    return check_choice("index_dtype", name, ("int32", "int64"))


def check_columns(name: str, shape: Any, columns: int, reason: str = "") -> None:
    """For a `TensorShape`, in a function that has no op to check it."""
    if shape.rank == 0 or not shape[-1:].is_compatible_with([columns]):
        raise ValueError(f"{name} has shape {shape}, but {reason}must be [..., {columns}]")


def check_broadcast(shapes: Mapping[str, Any], own_axes: int = 1) -> None:
    """Likewise, for two shapes by name. Their last `own_axes` need not agree."""
    leading: list[list[int | None]] = [
        x[:-own_axes].as_list()[::-1] if x.rank else [] for x in shapes.values()
    ]
    if any(len({*pair} - {1, None}) > 1 for pair in zip(*leading, strict=False)):
        both = " and ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
        raise ValueError(f"{both}, but their leading dimensions must broadcast")
