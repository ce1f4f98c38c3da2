"""The anchors of a pyramid, in stock ops."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core import forms, gradients
from tf_roi.core import sizes as size_inputs
from tf_roi.core.arguments import has_layer
from tf_roi.core.maths import hidden, tensors
from tf_roi.core.pyramid import Levels, Pyramid, Strides
from tf_roi.families.paste.settings import MAX_IMAGE_SIDE
from tf_roi.families.proposals.settings import Sizes, anchor_settings

_MOST_VALUES = 2**31 - 1  # Of one level's anchors.


@has_layer("AnchorGenerator")
def make_anchors(
    map_sizes: Levels,
    *,
    box_format: str,
    strides: Strides,
    sizes: Sizes,
    aspect_ratios: Sequence[float] = (0.5, 1, 2),
    offset: float = 0.5,
    rounded: bool = False,
    ratios_first: bool = False,
    angles: Sequence[float] | None = None,
    name: str | None = None,
) -> list[tf.Tensor] | dict[Any, tf.Tensor]:
    """Puts an anchor of each size and shape on every pixel of every level.

    Detectron2's are those of `offset=0`. torchvision's also need `rounded` and `ratios_first`.

    Args:
        map_sizes: A list or dict with each level's `(H, W)`, at most 65,536. They may be tensors.
            One level's anchors must hold fewer than 2³¹ numbers.
        box_format: Upright or rotated. Relative anchors are fractions of the finest map
            times its stride.
        strides: Image pixels per map pixel; a list, or a dict with the keys of `map_sizes`.
        sizes: Likewise for each level, one or several square roots of an anchor's area.
        aspect_ratios: Heights over widths.
        offset: Where in its pixel an anchor's centre lies, from 0 to 1.
        rounded: Whether half of each side is rounded to a whole number.
        ratios_first: Whether a pixel's anchors run through all sizes of one ratio before the next
            ratio. Otherwise they run through all ratios of one size.
        angles: For a rotated format, in its unit. Each shape comes at each of them in turn, as in
            Detectron2. None is the angle 0 alone.
        name: A name for the ops.

    Returns:
        A list or dict of float32 `[H * W * K, 4]`, in the order of a map `[H, W, K]`. Rotated
        anchors have five columns.

    Example:

    >>> [anchors] = tf_roi.make_anchors(
    ...     [(1, 2)], box_format="xyxy", strides=[8], sizes=[16], aspect_ratios=[1]
    ... )
    >>> anchors.numpy().tolist()
    [[-4.0, -4.0, 12.0, 12.0], [4.0, -4.0, 20.0, 12.0]]
    """
    own = anchor_settings(
        box_format,
        strides,
        sizes,
        aspect_ratios=aspect_ratios,
        offset=offset,
        rounded=rounded,
        ratios_first=ratios_first,
        angles=angles,
    )
    pyramid, box_format = Pyramid.of_strides(strides), own["box_format"]
    steps = list(pyramid.levels.values())
    with tf.name_scope(name or "make_anchors"):
        turns, level_sizes = own["angles"] or [0], pyramid.in_order("sizes", own["sizes"])
        of_size = len(own["aspect_ratios"]) * len(turns) * box_format.columns
        given = pyramid.in_order("map_sizes", map_sizes)
        shapes = [
            checked_sides(x, len(y) * of_size) for x, y in zip(given, level_sizes, strict=True)
        ]
        finest = int(np.argmin(steps))
        units = [hidden.cast(side, tf.float32) * _number(steps[finest]) for side in shapes[finest]]
        levels = []
        for shape, step, sides in zip(shapes, steps, level_sizes, strict=True):
            halves = _half_sides(sides, own["aspect_ratios"], own["ratios_first"])
            halves = np.round(halves) if own["rounded"] else halves
            angle, halves = np.tile(turns, len(halves)), np.repeat(halves, len(turns), 0)
            axes = []
            for length, half, unit in zip(shape, map(_number, halves.T), units, strict=True):
                centers = pixel_centers(length, own["offset"], step)
                numbers = box_format.from_interval(centers - half, centers + half)
                axes.append([x / unit for x in numbers] if box_format.is_relative else numbers)
            grid = _on_grid(axes[0], axes[1], box_format.is_y_first)
            if box_format.is_rotated:
                grid = tf.concat([grid, tf.zeros_like(grid[..., :1]) + _number(angle)[:, None]], 3)
            levels.append(tf.reshape(grid, [-1, box_format.columns]))
    return pyramid.as_given(levels)


def _number(value: Any) -> tf.Tensor:
    return hidden.constant(value, tf.float32)


def pixel_centers(length: tensors.Size, offset: float, stride: float) -> tf.Tensor:
    """[length, 1], along one axis of a map, in the image's pixels."""
    places = hidden.cast(tf.range(length), tf.float32)[:, None] + _number(offset)
    return places * _number(stride)


def checked_sides(size: Any, values_of_pixel: int) -> list[Any]:
    """One item of `map_sizes`, as numbers where those are known, and else as int32 tensors."""
    given = size_inputs.as_size("map_sizes", size, MAX_IMAGE_SIDE)
    if not given.shape.is_compatible_with([2]):
        raise ValueError(f"map_sizes holds a size of shape {given.shape}, but each must be (H, W)")
    most_pixels = _MOST_VALUES // values_of_pixel
    rule = (
        f"but each side must be from 0 to {MAX_IMAGE_SIDE}, and with these shapes a map may have "
        f"at most {most_pixels} pixels"
    )
    known = tf.get_static_value(given)
    if known is not None:
        if known.min() < 0 or known.max() > MAX_IMAGE_SIDE or known.prod() > most_pixels:
            raise ValueError(f"map_sizes holds {tuple(known.tolist())}, {rule}")
        return known.tolist()
    with gradients.on_host():
        sides = tf.unstack(given, 2)
        fits = sides[0] * sides[1] <= most_pixels
        for side in sides:
            fits &= (side >= 0) & (side <= MAX_IMAGE_SIDE)
        checks = []
        if not (forms.is_exporting() or _tf_private.is_compiling()):
            checks.append(tf.raw_ops.Assert(condition=fits, data=["map_sizes holds", given, rule]))
        # Where nothing can assert, a range of -1 rows fails or is empty.
        with tf.control_dependencies(checks):
            return [tensors.choose(fits, tf.cast(side, tf.int32), -1) for side in sides]


def _half_sides(sizes: list[float], ratios: list[float], ratios_first: bool) -> np.ndarray:
    """[K, 2]: half of each anchor's height and width."""
    pairs = (
        [pair[::-1] for pair in itertools.product(ratios, sizes)]
        if ratios_first
        else itertools.product(sizes, ratios)
    )
    return np.array([[size * x**0.5, size / x**0.5] for size, x in pairs], np.float32) / 2


def _on_grid(rows: list[tf.Tensor], columns: list[tf.Tensor], y_first: bool) -> tf.Tensor:
    """[H, W, K, 4], from each axis's two numbers, as [H, K] and [W, K]."""

    def with_gaps(numbers: list[tf.Tensor], is_first: bool) -> tf.Tensor:
        gap = tf.zeros_like(numbers[0])
        return tf.stack([x for n in numbers for x in ((n, gap) if is_first else (gap, n))], 2)

    return with_gaps(rows, y_first)[:, None] + with_gaps(columns, not y_first)[None]
