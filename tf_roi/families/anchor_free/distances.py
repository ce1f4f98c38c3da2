"""Boxes as their distances from a point, in stock ops."""

import math

import tensorflow as tf

from tf_roi.core import arguments, checks, forms, padded
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.box_format import PLANAR, BoxFormat
from tf_roi.core.maths import hidden, tensors
from tf_roi.core.maths.rotation import Point, Rotation


@has_layer("DistanceEncoder")
def encode_distances(
    boxes: TensorLike, points: TensorLike, *, box_format: str, name: str | None = None
) -> tf.Tensor:
    """Gives the distances from each point to the four sides of its box.

    Args:
        boxes: `[..., 4]`, or rotated `[..., 5]`.
        points: `[..., 2]`, as `(x, y)` in the boxes' unit. The leading dimensions broadcast, so
            `[A, 2]` serves boxes `[B, A, 4]`.
        box_format: Upright or rotated.
        name: A name for the ops.

    Returns:
        `[..., 4]`, as `(left, top, right, bottom)` in every format. All are positive for a point
        inside its box. For a rotated box they lie in its own frame, and its angle follows
        unchanged; an infinite centre or point gives NaN. float32, or float64 if an argument is.

    Example:

    >>> tf_roi.encode_distances([0, 0, 10, 20], [4, 5], box_format="xyxy").numpy().tolist()
    [4.0, 5.0, 6.0, 15.0]
    """
    box_format, real = BoxFormat.of(box_format, *PLANAR), arguments.real_type(boxes, points)
    boxes = padded.without_labels("boxes", boxes, real, box_format.columns)
    boxes, points = _converted("boxes", boxes, points, box_format, real)
    with tf.name_scope(name or "encode_distances"), forms.hidden_constants([boxes, points]):
        numbers, point = _columns(boxes, points, box_format)
        if box_format.is_rotated:
            numbers[:2], point = _turnable(*numbers[:2]), _turnable(*point)
        return _stacked(distances_to_sides(numbers, point, box_format), numbers[4:])


@has_layer("DistanceDecoder")
def decode_distances(
    distances: TensorLike, points: TensorLike, *, box_format: str, name: str | None = None
) -> tf.Tensor:
    """Gives the boxes whose sides lie at these distances from the points.

    It is the inverse of `encode_distances`, and is differentiable in both arguments.

    Args:
        distances: `[..., 4]`, as `(left, top, right, bottom)`. For a rotated format, a fifth number
            is the angle. If a head predicts in strides, multiply the four by those first.
        points: `[..., 2]`, as `(x, y)`. The leading dimensions broadcast.
        box_format: Of the result: upright or rotated.
        name: A name for the ops.

    Returns:
        `[..., 4]`, or rotated `[..., 5]`, whose centre is NaN if a distance is infinite. float32,
        or float64 if an argument is.

    Example:

    >>> tf_roi.decode_distances([4, 5, 6, 15], [4, 5], box_format="xywh").numpy().tolist()
    [0.0, 0.0, 10.0, 20.0]
    """
    box_format, real = BoxFormat.of(box_format, *PLANAR), arguments.real_type(distances, points)
    # A half type is fine for these. Only positions need every digit.
    distances = arguments.as_real("distances", distances, real)
    distances, points = _converted("distances", distances, points, box_format, real)
    with tf.name_scope(name or "decode_distances"), forms.hidden_constants([distances, points]):
        (left, top, right, bottom, *angle), (x, y) = _columns(distances, points, box_format)
        if box_format.is_rotated:
            turn = Rotation.of(angle[0], box_format)
            across, down = turn.from_own_frame(*_turnable((right - left) / 2, (bottom - top) / 2))
            return _stacked([x + across, y + down], [left + right, top + bottom, *angle])
        axes = [
            box_format.from_interval(x - left, x + right),
            box_format.from_interval(y - top, y + bottom),
        ]
        first, second = reversed(axes) if box_format.is_y_first else axes
        return tf.stack([first[0], second[0], first[1], second[1]], -1)


def distances_to_sides(
    numbers: list[tf.Tensor], point: Point, box_format: BoxFormat
) -> list[tf.Tensor]:
    """Left, top, right and bottom, from the columns of boxes."""
    x, y = point
    if box_format.is_rotated:
        turn = Rotation.of(numbers[4], box_format)
        across, down = turn.to_own_frame(x - numbers[0], y - numbers[1])
        half_width, half_height = numbers[2] / 2, numbers[3] / 2
        return [half_width + across, half_height + down, half_width - across, half_height - down]
    axes = [box_format.to_interval(numbers[axis], numbers[axis + 2]) for axis in (0, 1)]
    columns, rows = reversed(axes) if box_format.is_y_first else axes
    return [x - columns.low, y - rows.low, columns.high - x, rows.high - y]


def _turnable(x: tf.Tensor, y: tf.Tensor) -> Point:
    """Near a right angle, rounding would decide whether infinity stays or turns into NaN."""
    x, y = (tensors.choose(tensors.is_finite(own), own, math.nan) for own in (x, y))
    return x, y


def _converted(
    name: str, given: TensorLike, points: TensorLike, box_format: BoxFormat, real: tf.DType
) -> tuple[tf.Tensor, tf.Tensor]:
    given = arguments.as_coordinates(name, given, real)
    points = arguments.as_coordinates("points", points, real)
    checks.check_columns(name, given.shape, box_format.columns, f"as {box_format} ")
    checks.check_columns("points", points.shape, 2)
    checks.check_broadcast({name: given.shape, "points": points.shape})
    return given, points


def _columns(
    given: tf.Tensor, points: tf.Tensor, box_format: BoxFormat
) -> tuple[list[tf.Tensor], Point]:
    x, y = tf.unstack(hidden.if_constant(points), 2, -1)
    return tf.unstack(hidden.if_constant(given), box_format.columns, -1), (x, y)


def _stacked(whole: list[tf.Tensor], rest: list[tf.Tensor]) -> tf.Tensor:
    """The `rest` do not depend on the points, and so may lack some dimensions."""
    return tf.stack([*whole, *(x + tf.zeros_like(whole[0]) for x in rest)], -1)
