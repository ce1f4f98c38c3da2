"""Constants that survive a converter.

With float16, TensorFlow's LiteRT converter rounds every float constant that it finds or can fold:
a level's least area, a threshold, infinity. It leaves integers alone. So inside `behind`, a
constant is put together at run time, from integers and a zero that the converter cannot know.
"""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

_zero: contextvars.ContextVar[tf.Tensor | None] = contextvars.ContextVar("zero", default=None)
_LONGEST_SHIFT = 30


@contextlib.contextmanager
def behind(inputs: Any) -> Iterator[None]:
    """The zero depends on the first number of each float tensor among `inputs`."""
    signs = []
    for tensor in tf.nest.flatten(inputs):
        if tensor.dtype.is_floating and tensor.shape.rank and tf.get_static_value(tensor) is None:
            first = tf.cast(tensor[(slice(1),) * tensor.shape.rank], tf.float32)
            signs.append(tf.cast(tf.reduce_sum(first) > 0, tf.int32))
    token = _zero.set(tf.minimum(sum(signs[1:], signs[0]), 0) if signs else _zero.get())
    try:
        yield
    finally:
        _zero.reset(token)


def cast(integers: Any, dtype: tf.DType) -> tf.Tensor:
    """For int32 that may be known while converting, such as a size or a range."""
    zero = _zero.get()
    return tf.cast(integers if zero is None else integers + zero, dtype)


def constant(value: Any, dtype: tf.DType) -> tf.Tensor:
    if _zero.get() is None or dtype != tf.float32 or np.isin(value, (-1, 0, 1)).all():
        return tf.constant(value, dtype)
    values = np.asarray(value, np.float32)
    is_finite = np.isfinite(values)
    fractions, exponents = np.frexp(np.where(is_finite, values, np.nan_to_num(np.sign(values))))
    result = cast(np.asarray(fractions * 2**24, np.int32), dtype)
    shifts = np.asarray(exponents - 24)
    for sign, apply in ((1, tf.multiply), (-1, tf.divide)):
        while (step := np.clip(sign * shifts, 0, _LONGEST_SHIFT)).any():
            # Infinity and NaN come from a division by 0.
            result = apply(result, cast(np.asarray(2**step * (is_finite | (sign > 0)), "i"), dtype))
            shifts = shifts - sign * step
    return result


def if_constant(tensor: tf.Tensor) -> tf.Tensor:
    """For an input that may be a constant."""
    value = (
        None if _zero.get() is None or tensor.dtype != tf.float32 else tf.get_static_value(tensor)
    )
    return tensor if value is None else constant(value, tensor.dtype)
