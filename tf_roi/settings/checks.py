"""The kinds of setting that several families take."""

import math
import numbers
import operator
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

IntOrPair = int | Sequence[int]

_PIXEL_FORMATS = ("xyxy", "yxyx", "xywh", "center_xywh", "center_yxhw")
_BOX_FORMATS = _PIXEL_FORMATS + tuple(f"rel_{name}" for name in _PIXEL_FORMATS)


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ValueError(f"{name} is {value!r}, but must be one of {', '.join(choices)}")
    return value.lower()


def check_box_format(box_format: str) -> str:
    return check_choice("box_format", box_format, _BOX_FORMATS)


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


def check_pair(name: str, value: Any, low: int, high: int) -> tuple[int, int]:
    """Returns (height, width) from those or from one integer."""
    if isinstance(value, int) or np.ndim(value) == 0:
        return (check_int(name, value, low, high),) * 2
    if len(value) != 2:
        raise ValueError(f"{name} is {value!r}, but must be an integer or (height, width)")
    height, width = value
    return check_int(f"{name}[0]", height, low, high), check_int(f"{name}[1]", width, low, high)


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
