"""The sides of maps, as the int64 shape inputs that the ops read on the host."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf_roi.core import arguments, checks, gradients


def as_size(name: str, size: Any, max_side: int, axes: int = 2) -> tf.Tensor:
    """From a number for each axis, or one for all. Each may be a tensor."""

    def side(value: Any) -> tf.Tensor:
        if arguments.is_tensor(value):
            return tf.cast(arguments.as_indices(name, value), tf.int64)
        return tf.constant(checks.check_int(name, value, 1, max_side), tf.int64)

    if arguments.is_tensor(size):
        with gradients.on_host():
            return tf.stack([side(size)] * axes) if size.shape.rank == 0 else side(size)
    if isinstance(size, Sequence) and any(map(arguments.is_tensor, size)):
        with gradients.on_host():
            return tf.stack([side(value) for value in size])
    return gradients.constant_shape(checks.check_sides(name, size, 1, max_side, axes))


def of_axes(tensor: tf.Tensor, axes: Sequence[int]) -> tf.Tensor:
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


def sides_of(maps: tf.Tensor, channels_first: bool) -> tf.Tensor:
    """Likewise, of maps with one, two or three axes."""
    if maps.shape.rank is not None:
        return of_axes(maps, range(1 + channels_first, maps.shape.rank - 1 + channels_first))
    shape = tf.shape(maps, tf.int64)
    with gradients.on_host():
        return shape[2:] if channels_first else shape[1:-1]


def count_axes(name: str, maps: tf.Tensor) -> int:
    """Maps of unknown rank are taken for images."""
    if maps.shape.rank not in (3, 4, 5, None):
        raise ValueError(
            f"{name} has shape {maps.shape}, but must have rank 4, 3 for sequences or 5 for volumes"
        )
    return (maps.shape.rank or 4) - 2
