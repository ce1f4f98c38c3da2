"""Converts the arguments that are tensors."""

import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import keras
import numpy as np
import tensorflow as tf

TensorLike = Any  # Whatever tf.convert_to_tensor takes.

_Function = TypeVar("_Function", bound=Callable[..., Any])
_FEATURE_TYPES = frozenset((tf.float16, tf.bfloat16, tf.float32, tf.float64))
BYTE_TYPES = frozenset((tf.uint8, tf.bool))
_warned_of_half_precision = False


class _Symbolic(ValueError):
    """Holds the name of an argument that is a Keras tensor."""


def has_layer(layer: str) -> Callable[[_Function], _Function]:
    """Makes a function name its layer, when it is called on a Keras tensor."""

    def decorate(function: Any) -> Any:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except _Symbolic as error:
                raise ValueError(
                    f"{error} is a symbolic Keras tensor, which a function cannot take. In a "
                    f"Functional model, use tf_roi.layers.{layer}"
                ) from None

        return tf.autograph.experimental.do_not_convert(call)

    return decorate


def is_tensor(value: Any) -> bool:
    """`tf.is_tensor` alone takes longer than a small kernel to say no."""
    return not isinstance(value, (int, float, tuple, list, type(None))) and tf.is_tensor(value)


def to_tensor(name: str, value: TensorLike, hint: tf.DType) -> tf.Tensor:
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
    except (TypeError, ValueError, tf.errors.InvalidArgumentError) as error:
        if isinstance(value, keras.KerasTensor):
            raise _Symbolic(name) from None
        if isinstance(value, (list, tuple)) and _has_uneven_rows(value):
            raise ValueError(
                f"{name} is a list of parts with different lengths. For each image's own rows, "
                f"pass tf.ragged.stack({name})"
            ) from None
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} is not a dense tensor of numbers: {error}") from None


def _has_uneven_rows(parts: Any) -> bool:
    lengths = {
        len(x) if isinstance(x, (list, tuple)) else tuple(getattr(x, "shape", ()))[:1]
        for x in parts
    }
    return len(lengths) > 1


def as_features(name: str, value: TensorLike, takes_bytes: bool = False) -> tf.Tensor:
    tensor = to_tensor(name, value, tf.float32)
    if tensor.dtype not in _FEATURE_TYPES and not (takes_bytes and tensor.dtype in BYTE_TYPES):
        raise TypeError(
            f"{name} has type {tensor.dtype.name}, but must be {'uint8, bool, ' * takes_bytes}"
            "float16, bfloat16, float32 or float64"
        )
    return tensor


def real_type(*values: TensorLike) -> tf.DType:
    """What boxes and scores are worked on in: float32, unless one of them is wider."""
    for value in values:
        dtype = getattr(value.get("boxes") if isinstance(value, Mapping) else value, "dtype", None)
        if dtype is tf.float32:
            continue
        if getattr(dtype, "name", dtype) in ("float64", "float128"):
            return tf.float64
    return tf.float32


def as_real(name: str, value: TensorLike, dtype: tf.DType) -> tf.Tensor:
    """Converts numbers of any type to `dtype`."""
    tensor = to_tensor(name, value, dtype)
    if tensor.dtype == dtype:
        return tensor
    if not (tensor.dtype.is_floating or tensor.dtype.is_integer):
        raise TypeError(f"{name} has type {tensor.dtype.name}, but must hold real numbers")
    return tf.cast(tensor, dtype)


def as_coordinates(name: str, value: TensorLike, dtype: tf.DType) -> tf.Tensor:
    """`as_real`, for pixel positions, which a half type is too coarse for."""
    global _warned_of_half_precision
    tensor = to_tensor(name, value, dtype)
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


def as_indices(name: str, value: TensorLike, hint: tf.DType = tf.int64) -> tf.Tensor:
    tensor = to_tensor(name, value, hint)
    if not tensor.dtype.is_integer:
        raise TypeError(f"{name} has type {tensor.dtype.name}, but must hold integers")
    return tensor if tensor.dtype in (tf.int32, tf.int64) else tf.saturate_cast(tensor, tf.int64)
