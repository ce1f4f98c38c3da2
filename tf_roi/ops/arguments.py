"""Checks and converts the arguments that several operators take."""

import math
import numbers
import operator
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_roi import _library
from tf_roi.stock import switch

TensorLike = Any  # Whatever tf.convert_to_tensor takes.
IntOrPair = int | Sequence[int]

_PIXEL_FORMATS = ("xyxy", "yxyx", "xywh", "center_xywh", "center_yxhw")
_BOX_FORMATS = _PIXEL_FORMATS + tuple(f"rel_{name}" for name in _PIXEL_FORMATS)
_FEATURE_TYPES = frozenset((tf.float16, tf.bfloat16, tf.float32, tf.float64))
_warned_of_half_precision = False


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


def check_positive(name: str, value: Any) -> float:
    if not isinstance(value, (float, int, numbers.Real)) or isinstance(value, bool):
        raise TypeError(f"{name} is {value!r}, but must be a Python or NumPy number")
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{name} is {value!r}, but must be positive and finite")
    return float(value)


def _to_tensor(name: str, value: TensorLike, hint: tf.DType) -> tf.Tensor:
    """`hint` is the type that plain Python numbers get, if they fit it."""
    if isinstance(value, tf.Tensor):
        return value
    if isinstance(value, np.ndarray):
        # TensorFlow takes neither extended precision nor the other byte order.
        extended = value.dtype == np.longdouble
        native = np.float64 if extended else value.dtype.newbyteorder("=")
        value, hint = value.astype(native, copy=False), None
    try:
        return tf.convert_to_tensor(value, dtype_hint=hint)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} is not a dense tensor of numbers: {error}") from None


def as_features(name: str, value: TensorLike) -> tf.Tensor:
    tensor = _to_tensor(name, value, tf.float32)
    if tensor.dtype not in _FEATURE_TYPES:
        raise TypeError(
            f"{name} has type {tensor.dtype.name}, "
            "but must be float16, bfloat16, float32 or float64"
        )
    return tensor


def as_real(name: str, value: TensorLike, dtype: tf.DType) -> tf.Tensor:
    """Converts numbers of any type to `dtype`."""
    tensor = _to_tensor(name, value, dtype)
    if tensor.dtype == dtype:
        return tensor
    if not (tensor.dtype.is_floating or tensor.dtype.is_integer):
        raise TypeError(f"{name} has type {tensor.dtype.name}, but must hold real numbers")
    return tf.cast(tensor, dtype)


def as_coordinates(name: str, value: TensorLike, dtype: tf.DType) -> tf.Tensor:
    """`as_real`, for pixel positions, which a half type is too coarse for."""
    global _warned_of_half_precision
    tensor = _to_tensor(name, value, dtype)
    if tensor.dtype == dtype:
        return tensor
    if tensor.dtype in (tf.float16, tf.bfloat16) and not _warned_of_half_precision:
        _warned_of_half_precision = True
        warnings.warn(
            f"{name} has type {tensor.dtype.name}, which can move an edge by pixels. Under mixed "
            "precision a Keras layer or model casts its inputs: give the one that passes these on "
            "autocast=False, or dtype='float32'.",
            stacklevel=2,
        )
    return as_real(name, tensor, dtype)


def as_indices(name: str, value: TensorLike) -> tf.Tensor:
    tensor = _to_tensor(name, value, tf.int64)
    if not tensor.dtype.is_integer:
        raise TypeError(f"{name} has type {tensor.dtype.name}, but must hold integers")
    return tensor if tensor.dtype in (tf.int32, tf.int64) else tf.saturate_cast(tensor, tf.int64)


def call_op(op: Callable[..., Any], *inputs: Any, **attributes: Any) -> Any:
    """Calls a raw op or its stock form. Wrong shapes raise ValueError eagerly, as when tracing."""
    if switch.is_on():
        return switch.call(op, *inputs, **attributes)
    _library.warn_if_gpu_is_unused()
    try:
        return op(*inputs, **attributes)
    except tf.errors.InvalidArgumentError as error:
        message = error.experimental_payloads.get(b"tf_roi.bad_signature")
        if message is None:
            raise
        raise ValueError(message.decode()) from None
