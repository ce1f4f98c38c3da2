"""Sampling in stock ops. Each step gathers one tap of every point."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_roi.core.maths import tensors
from tf_roi.core.maths.tensors import Size
from tf_roi.families.sampling.stock_axis import Axis, Rule


class Points:
    """Takes the op's arguments, and sees a grid as attention with one head, level and point.

    A row is one head of one query. `axes` and `weights` hold [rows, points of a row].
    """

    def __init__(
        self,
        sizes: Sequence[tf.Tensor],
        values: tf.Tensor,
        points: tf.Tensor,
        weights: Sequence[tf.Tensor],
        *,
        points_per_level: Sequence[int],
        channels_first: bool,
        **rule: Any,
    ) -> None:
        self.rule, self._channels_first = Rule(**rule), channels_first
        self.images, *self._query_shape, _ = tensors.all_sizes(
            "points" if sizes else "grid", points
        )
        if sizes:
            _, _, self.heads, self.channels = tensors.sizes(values, 4)
            self.sides = list(map(tensors.sides_in, sizes))
            self.counts = list(points_per_level) or [self._query_shape[-1]] * len(sizes)
            del self._query_shape[1:]
        else:
            axes = len(tensors.all_sizes("features", values)) - 2
            values = tensors.to_channels_last(values, channels_first, axes)
            _, *sides, self.channels = tensors.sizes(values, axes + 2)
            self.heads, self.sides, self.counts = 1, [sides], [1]
        self.queries = tensors.product(self._query_shape)
        self.starts = [0, *itertools.accumulate(map(tensors.product, self.sides))]
        # An export cannot raise, but this fails for sizes that do not add up to the values.
        self.values = tf.reshape(values, [self.images, self.starts[-1], self.heads, self.channels])
        shape = [self.images * self.queries * self.heads, sum(self.counts)]
        self.weights = tf.reshape(weights[0], shape) if weights else None
        axes = len(self.sides[0])
        coordinates = tf.unstack(tf.reshape(points, [*shape, axes]), axes, 2)[::-1]
        self.lengths = [self.of_each_point(own) for own in zip(*self.sides, strict=True)]
        self.axes = [Axis(self.rule, *x) for x in zip(coordinates, self.lengths, strict=True)]

    def of_each_point(self, of_levels: Sequence[Size]) -> tf.Tensor:
        """Broadcasts against [rows, points of a row]."""
        if len(of_levels) == 1:
            return tf.convert_to_tensor(of_levels[0])
        if all(isinstance(count, int) for count in self.counts):
            return tf.gather(
                of_levels, np.repeat(np.arange(len(of_levels), dtype="i"), self.counts)
            )
        return tf.gather(of_levels, tf.range(sum(self.counts)) // tf.maximum(self.counts[0], 1))

    def in_callers_form(self, sums: tf.Tensor) -> tf.Tensor:
        """From what has the order of [B, Q, M, D]."""
        shape = [self.images, *self._query_shape, self.heads * self.channels]
        sums = tf.reshape(tf.cast(sums, self.values.dtype), shape)
        return tensors.to_layout(sums, self._channels_first, len(self._query_shape))


def sample(*inputs: Any, **attributes: Any) -> tf.Tensor:
    points = Points(*inputs, **attributes)
    table, heads = tensors.pixel_table([points.values]), points.heads
    image, _, head = tensors.unravel(
        tf.range(points.images * points.queries * heads)[:, None],
        [points.images, points.queries, heads],
    )
    first_pixel = image * points.starts[-1] + points.of_each_point(points.starts[:-1])
    sums: list[tf.Tensor] = []
    for taps in itertools.product(*(axis.taps() for axis in points.axes)):
        pixel, factor = taps[0]
        least = pixel
        for (place, weight), length in zip(taps[1:], points.lengths[1:], strict=True):
            pixel, least, factor = pixel * length + place, tf.minimum(least, place), factor * weight
        rows = tf.where(least < 0, 0, 1 + (first_pixel + pixel) * heads + head)
        factor = factor if points.weights is None else factor * points.weights
        with tf.control_dependencies(sums):  # One at a time, to bound the memory.
            own = tf.reduce_sum(tf.gather(table, rows) * factor[:, :, None], 1)
        sums = [sum(sums, own)]
    return points.in_callers_form(sums[0])
