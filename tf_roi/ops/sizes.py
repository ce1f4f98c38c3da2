"""Heights and widths, as the int64 shape inputs that the ops read on the host."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf_roi.ops import arguments, gradients
from tf_roi.settings import checks


def as_size(name: str, size: Any, max_side: int) -> tf.Tensor:
    """From (height, width) or one number for both. Each may be a tensor."""

    def side(value: Any) -> tf.Tensor:
        if arguments.is_tensor(value):
            return tf.cast(arguments.as_indices(name, value), tf.int64)
        return tf.constant(checks.check_int(name, value, 1, max_side), tf.int64)

    if arguments.is_tensor(size):
        with gradients.on_host():
            return tf.stack([side(size)] * 2) if size.shape.rank == 0 else side(size)
    if isinstance(size, Sequence) and any(map(arguments.is_tensor, size)):
        with gradients.on_host():
            return tf.stack([side(value) for value in size])
    return gradients.constant_shape(checks.check_pair(name, size, 1, max_side))


def of_axes(tensor: tf.Tensor, axes: tuple[int, int]) -> tf.Tensor:
    """Built so that shape inference sees what is known of it."""
    known = tuple(tensor.shape[axis] for axis in axes)
    if None not in known:
        return gradients.constant_shape(known)
    shape = tf.shape(tensor, tf.int64)
    with gradients.on_host():
        sides = zip(axes, known, strict=True)
        return tf.stack(
            [shape[axis] if side is None else tf.constant(side, tf.int64) for axis, side in sides]
        )


def spatial_size(maps: tf.Tensor, channels_first: bool) -> tf.Tensor:
    maps.shape.assert_is_compatible_with([None] * 4)
    return of_axes(maps, (2, 3) if channels_first else (1, 2))
