"""Finds the best points of some boxes, without pairing each box with every point.

Neighbours in the list of points lie near each other. So the list is cut into runs, and a box looks
only into the runs whose hull it touches, a few in each round. Every shape is fixed, as XLA needs.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_roi.core import forms
from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import figures, hidden, tensors
from tf_roi.families.anchor_free.distances import distances_to_sides

_POINTS_OF_RUN = 8
_RUNS_OF_ROUND = 16


class Choices(NamedTuple):
    """Each is [boxes, count]. An alignment of 0 is no choice."""

    points: tf.Tensor
    overlaps: tf.Tensor
    alignments: tf.Tensor


class Runs:
    def __init__(self, points: tf.Tensor) -> None:
        self._point_count = tensors.sizes(points, 2)[0]
        self._count = (self._point_count + _POINTS_OF_RUN - 1) // _POINTS_OF_RUN
        self._of_round = tensors.smaller(self._count, _RUNS_OF_ROUND)
        numbers = tf.minimum(tf.range(self._count * _POINTS_OF_RUN), self._point_count - 1)
        numbers = tf.reshape(numbers, [self._count, _POINTS_OF_RUN])
        self._axes = [tf.gather(axis, numbers) for axis in tf.unstack(points, 2, 1)]
        self._hulls = [(-_highest(-axis), _highest(axis)) for axis in self._axes]
        # Earlier runs have higher ranks, from 1. XLA has a fast top_k only for floats.
        self._ranks = hidden.cast(self._count - tf.range(self._count), tf.float32)[None]

    def best_points(
        self,
        boxes: tf.Tensor,
        is_wanted: tf.Tensor,
        box_format: BoxFormat,
        count: int,
        judge: Callable[[tf.Tensor], Choices],
    ) -> Choices:
        """`judge` takes the numbers [boxes, n] of some points for each box."""
        touches = is_wanted[:, None]
        hulls = figures.read_boxes(boxes[:, None], box_format).hull()
        for (low, high), (first, last) in zip(hulls, self._hulls, strict=True):
            touches &= (low <= last) & (high >= first)
        ranks = tensors.choose(touches, self._ranks, 0)
        columns = tf.split(boxes, box_format.columns, 1)

        def take_round(_: tf.Tensor, left: tf.Tensor, *best: tf.Tensor) -> list[tf.Tensor]:
            taken = tf.math.top_k(left, self._of_round).values
            points, is_inside = self._points_of(taken, columns, box_format)
            found = judge(points)
            found = found._replace(alignments=tensors.choose(is_inside, found.alignments, 0))
            left = tensors.choose(left < taken[:, -1:], left, 0)
            return [left, *_best_of(Choices(*best), found, count)]

        shape = [tensors.sizes(boxes, 2)[0], count]
        nothing = [tf.zeros(shape, dtype) for dtype in (tf.int32, boxes.dtype, boxes.dtype)]
        _, *best = tensors.repeat(
            take_round, [ranks, *nothing], lambda _, left, *__: tf.reduce_max(left) > 0
        )
        return Choices(*best)

    def _points_of(
        self, ranks: tf.Tensor, columns: list[tf.Tensor], box_format: BoxFormat
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The points of each box's runs, in their order, and whether they lie inside that box."""
        shape = [tensors.sizes(ranks, 2)[0], self._of_round * _POINTS_OF_RUN]
        runs = self._count - tf.cast(ranks, tf.int32)
        points = tf.reshape(runs[:, :, None] * _POINTS_OF_RUN + tf.range(_POINTS_OF_RUN), shape)
        runs = tf.minimum(runs, self._count - 1)
        x, y = (tf.reshape(tf.gather(axis, runs), shape) for axis in self._axes)
        is_inside = points < self._point_count
        for distance in distances_to_sides(columns, (x, y), box_format):
            is_inside &= distance > 0
        return tf.minimum(points, self._point_count - 1), is_inside


def _highest(values: tf.Tensor) -> tf.Tensor:
    """[1, runs]. Runtimes differ on what a maximum makes of NaN."""
    return tf.reduce_max(tensors.choose(tf.equal(values, values), values, -math.inf), 1)[None]


def _best_of(earlier: Choices, later: Choices, count: int) -> Choices:
    """Of equal ones the first, which are the lower points."""
    both = Choices(*(tf.concat(pair, 1) for pair in zip(earlier, later, strict=True)))
    if forms.target.get() in ("onnx", "plain_onnx"):  # Whose top_k may not be stable.
        places = tensors.marked_places(tensors.mark_highest(both.alignments, count), count)
    else:
        places = tf.math.top_k(both.alignments, count).indices
    return Choices(*(tensors.take(values, places) for values in both))
