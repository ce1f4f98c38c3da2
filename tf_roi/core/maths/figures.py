"""Upright boxes, rotated ones and volumes, and what two of a kind share."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from tf_roi.core.box_format import BoxFormat
from tf_roi.core.maths import tensors
from tf_roi.core.maths.rotation import Point, Rotation

Pick = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def at_least_zero(values: tf.Tensor) -> tf.Tensor:
    """In this order, the slope at 0 is 0."""
    return tf.maximum(tf.zeros([], values.dtype), values)


def _area(width: tf.Tensor, height: tf.Tensor) -> tf.Tensor:
    # The outer step changes no value. It keeps XLA from fusing the product into a sum.
    return at_least_zero(at_least_zero(width) * at_least_zero(height))


def ratio(dividend: tf.Tensor, divisor: tf.Tensor) -> tf.Tensor:
    """0 where the divisor is."""
    is_defined = tf.not_equal(divisor, 0)
    return tensors.choose(is_defined, dividend / tensors.choose(is_defined, divisor, 1), 0)


@dataclasses.dataclass
class Figure:
    size: tf.Tensor  # Its area or volume: 0 if it is inverted, and NaN if it is not usable.

    def __iter__(self) -> Iterator[tf.Tensor]:
        return iter(vars(self).values())

    def map(self, function: Callable[[tf.Tensor], tf.Tensor]) -> "Figure":
        return type(self)(*map(function, self))

    def is_usable(self) -> tf.Tensor:
        return tf.equal(self.size, self.size)

    def intersection(self, other: Any, least: Pick, most: Pick) -> tf.Tensor:
        raise NotImplementedError

    def hull(self) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """Along each axis, two edges that it lies between."""
        raise NotImplementedError


@dataclasses.dataclass
class Box(Figure):
    x1: tf.Tensor
    x2: tf.Tensor
    y1: tf.Tensor
    y2: tf.Tensor

    def intersection(self, other: Any, least: Pick, most: Pick) -> tf.Tensor:
        mine, theirs = list(self)[1:], list(other)[1:]
        sides = (
            least(mine[i + 1], theirs[i + 1]) - most(mine[i], theirs[i])
            for i in range(0, len(mine), 2)
        )
        return functools.reduce(_area, sides)

    def hull(self) -> list[tuple[tf.Tensor, tf.Tensor]]:
        edges = list(self)[1:]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def hull_size(self, other: Any, least: Pick, most: Pick) -> tf.Tensor:
        return self.intersection(other, most, least)


@dataclasses.dataclass
class Cuboid(Box):
    z1: tf.Tensor
    z2: tf.Tensor


@dataclasses.dataclass
class Rotated(Figure):
    """cc/core/rotated_box.h explains the area."""

    x: tf.Tensor
    y: tf.Tensor
    half_width: tf.Tensor
    half_height: tf.Tensor
    cos: tf.Tensor
    sin: tf.Tensor

    def hull(self) -> list[tuple[tf.Tensor, tf.Tensor]]:
        x, y = Rotation(self.cos, self.sin).reach(self.half_width, self.half_height)
        return [(self.x - x, self.x + x), (self.y - y, self.y + y)]

    def seen_from(self, other: "Rotated") -> tuple[Point, Rotation]:
        """Its centre and its turn, in the frame of `other`."""
        frame = Rotation(other.cos, other.sin)
        center = frame.to_own_frame(self.x - other.x, self.y - other.y)
        return center, Rotation(self.cos, self.sin).minus(frame)

    def intersection(self, other: Any, least: Pick, most: Pick) -> tf.Tensor:
        """For its value alone. `rotated_slopes` has its derivatives."""
        own, half = (self.half_width, self.half_height), (other.half_width, other.half_height)
        center, turn = self.seen_from(other)
        p, q = turn.from_own_frame(*own), turn.from_own_frame(-own[0], own[1])
        # The four edges, along a new last axis.
        starts = [
            tf.stack([c - a, c - b, c + a, c + b], -1) for c, a, b in zip(center, p, q, strict=True)
        ]
        ends = [tf.gather(values, [1, 2, 3, 0], axis=-1) for values in starts]
        limits = [tf.expand_dims(side, -1) for side in half]
        area = tf.add_n(tf.unstack(_clamped_edge_area(starts, ends, limits, least, most), 4, -1))
        meet, is_inside = self.compare(other)
        smaller = tf.minimum(self.size, other.size)
        bounded = tf.where(is_inside, smaller, at_least_zero(tf.minimum(area, smaller)))
        return tensors.choose(meet, bounded, 0)

    def compare(self, other: "Rotated") -> tuple[tf.Tensor, tf.Tensor]:
        """Whether they meet, and whether one lies inside the other."""
        own, half = (self.half_width, self.half_height), (other.half_width, other.half_height)
        center, turn = self.seen_from(other)
        first = _compare(center, turn.reach(*own), half)
        second = _compare(turn.to_own_frame(*center), turn.reach(*half), own)
        return first[0] & second[0], first[1] | second[1]


def _compare(center: Point, reach: Point, half: Point) -> tuple[tf.Tensor, tf.Tensor]:
    """Along one box's own axes: whether the other reaches it, and whether that lies inside it."""
    x, y = map(tf.abs, center)
    meets = (x < reach[0] + half[0]) & (y < reach[1] + half[1])
    return meets, (x + reach[0] <= half[0]) & (y + reach[1] <= half[1])


def _clamped_edge_area(start: Any, end: Any, half: Any, least: Pick, most: Pick) -> tf.Tensor:
    def clamp(values: tf.Tensor, axis: int) -> tf.Tensor:
        return least(most(values, -half[axis]), half[axis])

    def crossing(point: Any, y: tf.Tensor) -> tf.Tensor:
        """Each end is moved from itself, so that a level edge keeps its ends."""
        share = tf.maximum(tf.minimum(ratio(y - point[1], end[1] - start[1]), 1), -1)
        return point[0] + tensors.choose(tf.not_equal(y, point[1]), share, 0) * (end[0] - start[0])

    top, bottom = clamp(start[1], 1), clamp(end[1], 1)
    first, last = crossing(start, top), crossing(end, bottom)
    left, right = clamp(first, 0), clamp(last, 0)
    beyond = ratio(right - left, last - first) * ((first - left) + (last - right))
    return (bottom - top) * (left + right + beyond) / 2


def iou_of(shared: tf.Tensor, a: Figure, b: Figure) -> tf.Tensor:
    return ratio(shared, a.size + b.size - shared)


def ios_of(shared: tf.Tensor, a: Figure, b: Figure, least: Pick = tf.minimum) -> tf.Tensor:
    smaller = tensors.choose(a.is_usable() & b.is_usable(), least(a.size, b.size), math.nan)
    return ratio(shared, smaller)


def iou(a: Figure, b: Figure, mode: str = "iou") -> tf.Tensor:
    """Or the IoS. For where no gradient is taken."""
    shared = a.intersection(b, tf.minimum, tf.maximum)
    return iou_of(shared, a, b) if mode == "iou" else ios_of(shared, a, b)


def _bounded(size: tf.Tensor, is_finite: tf.Tensor) -> tf.Tensor:
    """NaN too for a size so large that a union could overflow."""
    return tensors.choose(is_finite & tensors.is_finite(size + size), size, math.nan)


def read_boxes(numbers: tf.Tensor, box_format: BoxFormat, sorts_corners: bool = False) -> Figure:
    columns, count = tf.unstack(numbers, box_format.columns, axis=-1), box_format.axes
    axes = [list(box_format.to_interval(columns[i], columns[i + count])[:2]) for i in range(count)]
    axes = axes[::-1] if box_format.is_y_first else axes
    checked = [edge for axis in axes for edge in axis] + columns[2 * count :]
    is_finite = functools.reduce(tf.logical_and, map(tensors.is_finite, checked))
    if box_format.is_rotated:
        x, y, width, height, angle = columns
        size = _bounded(_area(width, height), is_finite)
        halves = at_least_zero(width) / 2, at_least_zero(height) / 2
        return Rotated(size, x, y, *halves, *Rotation.of(angle, box_format))
    if sorts_corners:
        axes = [[tf.minimum(*axis), tf.maximum(*axis)] for axis in axes]
    size = functools.reduce(_area, (high - low for low, high in axes))
    edges = (edge for axis in axes for edge in axis)
    return (Box if count == 2 else Cuboid)(_bounded(size, is_finite), *edges)
