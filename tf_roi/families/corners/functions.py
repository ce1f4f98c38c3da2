"""From boxes to their four corners and back, in stock ops."""

import functools
import itertools
import math

import numpy as np
import tensorflow as tf

from tf_roi.core import arguments, checks, forms, padded, ragged
from tf_roi.core.arguments import TensorLike, has_layer
from tf_roi.core.box_format import PLANAR, BoxFormat
from tf_roi.core.maths import hidden, rotation, tensors
from tf_roi.core.maths.rotation import Point, Rotation

_PAIRS = list(zip(*itertools.combinations(range(4), 2), strict=True))


@has_layer("BoxCorners")
def box_corners(
    boxes: TensorLike, *, box_format: str, name: str | None = None
) -> tf.Tensor | tf.RaggedTensor:
    """Gives the corners of each box, for drawing it or for another library.

    Args:
        boxes: `[..., 4]`, or rotated `[..., 5]`. They may be ragged.
        box_format: Upright or rotated.
        name: A name for the ops.

    Returns:
        `[..., 4, 2]`, as `(x, y)`. In the box's own frame they start at the top left, and go on to
        the top right. float32, or float64 if the boxes are. A rotated box with an infinite side
        gives NaN.

    Example:

    >>> tf_roi.box_corners([10, 20, 4, 2, 90], box_format="center_xywhr_deg_ccw").numpy().tolist()
    [[9.0, 22.0], [9.0, 18.0], [11.0, 18.0], [11.0, 22.0]]
    """
    box_format, real = BoxFormat.of(box_format, *PLANAR), arguments.real_type(boxes)
    columns = box_format.columns
    boxes = padded.without_labels("boxes", boxes, real, columns)
    if isinstance(boxes, tf.RaggedTensor):
        flat = ragged.flat_rows("boxes", boxes, columns)
        return boxes.with_values(box_corners(flat, box_format=box_format, name=name))
    boxes = arguments.as_coordinates("boxes", boxes, real)
    checks.check_columns("boxes", boxes.shape, columns, f"as {box_format} ")
    with tf.name_scope(name or "box_corners"), forms.hidden_constants([boxes]):
        numbers = tf.split(boxes, columns, -1)
        if box_format.is_rotated:
            signs = tf.constant([[-1, 1, 1, -1], [-1, -1, 1, 1]], real)
            own = numbers[2] / 2 * signs[0], numbers[3] / 2 * signs[1]
            x, y = Rotation.of(numbers[4], box_format).from_own_frame(*own)
            # Near a right angle, rounding would decide between infinity and NaN.
            has_size = tensors.is_finite(numbers[2]) & tensors.is_finite(numbers[3])
            x, y = (tensors.choose(has_size, offset, math.nan) for offset in (x, y))
            return tf.stack([numbers[0] + x, numbers[1] + y], -1)
        axes = [box_format.to_interval(numbers[axis], numbers[axis + 2]) for axis in (0, 1)]
        (x1, x2, _), (y1, y2, _) = reversed(axes) if box_format.is_y_first else axes
        return tf.stack([tf.concat([x1, x2, x2, x1], -1), tf.concat([y1, y1, y2, y2], -1)], -1)


@has_layer("BoxesFromCorners")
def boxes_from_corners(
    corners: TensorLike, *, box_format: str, name: str | None = None
) -> tf.Tensor | tf.RaggedTensor:
    """Gives the smallest box around each four points, which is how DOTA and ICDAR are labelled.

    Args:
        corners: `[..., 4, 2]`, as `(x, y)` and in any order. They may be ragged `[B, None, 4, 2]`.
        box_format: Upright or rotated.
        name: A name for the ops.

    Returns:
        `[..., 4]`, or rotated `[..., 5]`. A rotated box's width is its side that runs most nearly
        from the first point to the second, so this inverts `box_corners`. Of equally small boxes,
        it is the most nearly upright. A NaN among the points gives NaN.

    Example:

    >>> corners = [[9, 22], [9, 18], [11, 18], [11, 22]]
    >>> tf_roi.boxes_from_corners(corners, box_format="center_xywhr_deg_ccw").numpy().tolist()
    [10.0, 20.0, 4.0, 2.0, 90.0]
    """
    box_format = BoxFormat.of(box_format, *PLANAR)
    if isinstance(corners, tf.RaggedTensor):
        flat = corners.values
        flat = flat.to_tensor(math.nan) if isinstance(flat, tf.RaggedTensor) else flat
        return corners.with_values(boxes_from_corners(flat, box_format=box_format, name=name))
    corners = arguments.as_coordinates("corners", corners, arguments.real_type(corners))
    if not corners.shape[-2:].is_compatible_with([4, 2]):
        raise ValueError(f"corners has shape {corners.shape}, but must be [..., 4, 2]")
    with tf.name_scope(name or "boxes_from_corners"), forms.hidden_constants([corners]):
        x, y = tf.unstack(corners, 2, -1)
        if box_format.is_rotated:
            return _smallest_rotated(x, y, box_format)
        axes = [box_format.from_interval(*_ends(own)) for own in (x, y)]
        first, second = reversed(axes) if box_format.is_y_first else axes
        return tf.concat([first[0], second[0], first[1], second[1]], -1)


def _ends(values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The least and the largest of four along the last axis, which stays."""
    a, b, c, d = tf.split(values, 4, -1)
    # Runtimes differ on what a minimum makes of NaN.
    are_numbers = tf.equal(a, a) & tf.equal(b, b) & tf.equal(c, c) & tf.equal(d, d)
    low, high = (pick(pick(a, b), pick(c, d)) for pick in (tf.minimum, tf.maximum))
    return tensors.choose(are_numbers, low, math.nan), tensors.choose(are_numbers, high, math.nan)


def _smallest_rotated(x: tf.Tensor, y: tf.Tensor, box_format: BoxFormat) -> tf.Tensor:
    origin = x[..., :1], y[..., :1]
    x, y = x - origin[0], y - origin[1]
    run, fall = (
        tf.gather(own, _PAIRS[1], axis=-1) - tf.gather(own, _PAIRS[0], axis=-1) for own in (x, y)
    )
    run = tensors.choose(tf.not_equal(run, 0) | tf.not_equal(fall, 0), run, 1)
    # One of the box's sides runs through two of the points.
    lines = list(zip(*(tf.split(own, len(_PAIRS[0]), -1) for own in (run, fall)), strict=True))
    run, fall = _turned_towards(_best_line(x, y, lines), lines[0])
    length = tf.sqrt(run * run + fall * fall)
    turn = Rotation(run / length, -fall / length)
    (left, right), (top, bottom) = map(_ends, turn.to_own_frame(x, y))
    center = turn.from_own_frame((left + right) / 2, (top + bottom) / 2)
    full = box_format.full_turn
    unit = hidden.constant(full / (2 * math.pi) * (1 if box_format.is_clockwise else -1), x.dtype)
    angle = rotation.wrap(tf.atan2(fall, run) * unit, full)
    # Rounding would decide the sign of half a turn.
    half_turn = hidden.constant(-full / 2, x.dtype) + angle - tf.stop_gradient(angle)
    angle = tf.where(tf.equal(fall, 0) & (run < 0), half_turn, angle)
    width, height = right - left, bottom - top
    box = tf.concat([origin[0] + center[0], origin[1] + center[1], width, height, angle], -1)
    return tensors.choose(tensors.is_finite(width) & tensors.is_finite(height), box, math.nan)


def _best_line(x: tf.Tensor, y: tf.Tensor, lines: list[Point]) -> Point:
    """The direction of the smallest box around the points.

    Several boxes often have one area, as all three around an acute triangle do. Rounding must not
    choose among them, so the most nearly upright of those that it could confuse wins.
    """
    areas, tilts, squares = [], [], [run * run + fall * fall for run, fall in lines]
    for (run, fall), square in zip(lines, squares, strict=True):
        (left, right), (top, bottom) = map(_ends, Rotation(run, -fall).to_own_frame(x, y))
        areas.append((right - left) / square * (bottom - top))
        # The sine of twice the angle, from an upright that leans a little to part mirror images.
        lean = hidden.constant(2**-9, x.dtype) * (run * run - fall * fall)
        tilts.append(tf.abs(2 * run * fall - lean) / square)
    rounding = hidden.constant(8 * np.finfo(x.dtype.as_numpy_dtype).eps, x.dtype)
    limit = functools.reduce(tf.minimum, areas) + rounding * functools.reduce(tf.maximum, squares)
    (best_run, best_fall), least_tilt = lines[0], tf.zeros_like(limit) + 2
    for (run, fall), area, tilt in zip(lines, areas, tilts, strict=True):
        wins = (area <= limit) & (tilt < least_tilt)
        best_run, best_fall = tf.where(wins, run, best_run), tf.where(wins, fall, best_fall)
        least_tilt = tf.where(wins, tilt, least_tilt)
    return best_run, best_fall


def _turned_towards(line: Point, wanted: Point) -> Point:
    """`line`, after the quarter turns that bring it nearest to `wanted`."""
    run, fall = line
    along, across = Rotation(run, -fall).to_own_frame(*wanted)
    stays = tf.abs(along) >= tf.abs(across)
    sign = 1 - 2 * tf.cast(tf.where(stays, along, across) < 0, run.dtype)
    return sign * tf.where(stays, run, -fall), sign * tf.where(stays, fall, run)
