"""Turns every batching form and box format into an image, a level and intervals."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core import forms
from tf_roi.core.box_format import BoxFormat, Interval
from tf_roi.core.maths import hidden, tensors


class Side(NamedTuple):
    """The boxes along one axis, in image pixels, and the length of their maps. Each is [K]."""

    low: tf.Tensor
    high: tf.Tensor
    size: tf.Tensor
    length: tf.Tensor
    scale: tf.Tensor
    stride: Any  # From one pixel to the next, in rows of `tensors.pixel_table`.
    scales: list[float]  # Of each level.
    bins: int
    numbers: tf.Tensor  # Of the bins, as `tensors.bin_numbers` gives them.


class Regions:
    """Takes a region op's arguments. Padding and bad boxes get harmless values."""

    def __init__(
        self,
        features: Sequence[tf.Tensor],
        boxes: tf.Tensor,
        box_indices: Sequence[tf.Tensor],
        boxes_per_image: Sequence[tf.Tensor],
        levels: Sequence[tf.Tensor],
        *,
        output_size: Sequence[int],
        box_format: BoxFormat,
        scales: Sequence[str],
        min_areas: Sequence[str],
        channels_first: bool,
        position_sensitive: bool = False,
    ) -> None:
        self.output_size, self.channels_first = output_size, channels_first
        self.box_format = box_format
        # The maps have this many times the crops' channels.
        self.planes = math.prod(output_size) if position_sensitive else 1
        self.axes, self._columns = box_format.axes, box_format.columns
        self.maps = [tensors.to_channels_last(x, channels_first, self.axes) for x in features]
        by_level = np.array(scales, float).reshape(len(features), -1)
        self.scales = by_level.prod(1).tolist()  # They put the levels in order.
        shapes = [tensors.sizes(level, self.axes + 2) for level in self.maps]
        self.images, self.channels = shapes[0][0], shapes[0][-1]
        if position_sensitive:
            self.channels //= self.planes
        *self._rows_shape, columns = tensors.all_sizes("boxes", boxes)
        self.count = self._rows_shape[0] * (self._rows_shape[1] if boxes.shape.rank == 3 else 1)
        boxes = tf.reshape(boxes, [self.count, columns])

        image = self._find_images(boxes, box_indices, boxes_per_image)
        self._true_count = self.count
        is_for_xla = forms.target.get() == "stock" and _tf_private.is_compiling()
        self._pads_rows = is_for_xla and not isinstance(self.count, int)
        if self._pads_rows:
            boxes, image = self._padded(boxes, 0), self._padded(image, -1)
            self.count = tf.shape(image)[0]
        lengths = [shape[1:-1] for shape in shapes]
        finest = int(np.argmax(self.scales))
        self.image_size = [
            hidden.cast(side, boxes.dtype) * hidden.constant(1 / self.scales[finest], boxes.dtype)
            for side in lengths[finest]
        ]
        numbers = tf.unstack(boxes[:, -self._columns :], self._columns, axis=1)
        edges = self._read_edges(numbers)
        if levels:
            level = self._padded(
                tf.reshape(tensors.small_indices(levels[0]), [self._true_count]), 0
            )
        else:
            sizes = [edge.size for edge in edges]
            level = self._level_for_area(tensors.product(sizes[-2:] + sizes[:-2]), min_areas)

        self.level = tf.minimum(tf.maximum(level, 0), len(shapes) - 1)
        pixels = self._of_level([tensors.product(shape[1:-1]) for shape in shapes])
        self.usable = (
            (image >= 0) & (image < self.images) & tf.equal(level, self.level) & (pixels > 0)
        )
        axis_scales = np.broadcast_to(by_level, (len(shapes), self.axes)).T.tolist()
        box_scales = [tf.gather(hidden.constant(x, boxes.dtype), self.level) for x in axis_scales]
        for (low, _, size), scale in zip(edges, box_scales, strict=True):
            self.usable &= tensors.is_finite(low * scale) & tensors.is_finite(size * scale)
        if box_format.is_rotated:
            self.usable &= tensors.is_finite(numbers[4])
            self.center_x, self.center_y, self.angle = (
                self._harmless(numbers[i]) for i in (0, 1, 4)
            )
        self.is_bad = tf.not_equal(image, -1) & ~self.usable
        self.image = tf.where(self.usable, image, 0)
        self.sides = [
            Side(
                **{name: self._harmless(x) for name, x in edges[axis]._asdict().items()},
                length=self._of_level([own[axis] for own in lengths]),
                scale=box_scales[axis],
                stride=self._of_level([tensors.product(shape[axis + 2 : -1]) for shape in shapes]),
                scales=axis_scales[axis],
                bins=output_size[axis],
                numbers=bins,
            )
            for axis, bins in enumerate(tensors.bin_numbers(output_size))
        ]
        self.y, self.x = self.sides[-2:]
        starts = [1]
        for shape in shapes[:-1]:
            starts.append(starts[-1] + tensors.product(shape[:-1]))
        # Of each box's image, in `tensors.pixel_table`.
        self.first_row = self._of_level(starts) + self.image * pixels

    def _harmless(self, values: tf.Tensor) -> tf.Tensor:
        return tf.where(self.usable, values, tf.zeros([], values.dtype))

    def _padded(self, rows: tf.Tensor, value: int) -> tf.Tensor:
        if not self._pads_rows:
            return rows
        rows = _tf_private.with_rows_at_bound(rows)
        is_real = tf.range(tf.shape(rows)[0]) < self._true_count
        return tensors.choose(tf.reshape(is_real, [-1] + [1] * (rows.shape.rank - 1)), rows, value)

    def refuse(self, is_refused: tf.Tensor) -> None:
        """Gives these boxes a crop of NaN."""
        self.is_bad |= self.usable & is_refused
        self.usable &= ~is_refused

    def _of_level(self, values: list[tensors.Size]) -> tf.Tensor:
        return tf.gather(tf.stack(values), self.level)

    def _find_images(
        self,
        boxes: tf.Tensor,
        box_indices: Sequence[tf.Tensor],
        boxes_per_image: Sequence[tf.Tensor],
    ) -> tf.Tensor:
        """-1 is padding, and -2 is wrong."""
        rows = tf.range(self.count)
        counts = tensors.small_indices(boxes_per_image[0]) if boxes_per_image else None
        if len(self._rows_shape) == 2:
            slots = tf.maximum(self._rows_shape[1], 1)
            image = rows // slots
            if counts is not None:
                used = tf.gather(counts, image)
                image = tf.where(
                    (used < 0) | (used > slots), -2, tf.where(rows % slots < used, image, -1)
                )
            return tf.where(tf.equal(self._rows_shape[0], self.images), image, -2)
        if box_indices:
            return tensors.small_indices(box_indices[0])
        if counts is not None:
            image = _count_at_most(tf.cumsum(counts), self.images, rows)
            in_range = tf.reduce_all((counts >= 0) & (counts <= self.count))
            return tf.where(in_range & tf.equal(tf.reduce_sum(counts), self.count), image, -2)
        only = rows * 0 + tf.where(tf.equal(self.images, 1), 0, -2)
        if boxes.shape[1] == self._columns:
            return only
        index = boxes[:, 0]
        whole = tf.equal(tf.floor(index), index) & (
            tf.abs(index) < hidden.constant(2**30, index.dtype)
        )
        named = tf.cast(tf.where(whole, index, tf.constant(-2, index.dtype)), tf.int32)
        return (
            named if boxes.shape[1] else tf.where(tf.shape(boxes)[1] > self._columns, named, only)
        )

    def _read_edges(self, columns: list[tf.Tensor]) -> list[Interval]:
        """For each axis, in the order of the maps'."""
        order, edges = range(self.axes)[:: 1 if self.box_format.is_y_first else -1], []
        for axis, image_length in zip(order, self.image_size, strict=True):
            first, second = columns[axis], columns[axis + self.axes]
            if self.box_format.is_relative:
                first, second = first * image_length, second * image_length
            edges.append(self.box_format.to_interval(first, second))
        return edges

    def _level_for_area(self, area: tf.Tensor, min_areas: Sequence[str]) -> tf.Tensor:
        # From the finest to the coarsest. Of levels with one stride, the first is used.
        order = [self.scales.index(scale) for scale in sorted(set(self.scales), reverse=True)]
        level = tf.fill([self.count], order[0])
        for coarser in order[1:]:
            level = tf.where(
                area >= hidden.constant(float(min_areas[coarser]), area.dtype), coarser, level
            )
        return level

    @property
    def crops_shape(self) -> list[Any]:
        """The rows of a volume's crop run through all of its slices."""
        return [self.count, math.prod(self.output_size[:-1]), self.output_size[-1], self.channels]

    @property
    def _callers_crop_shape(self) -> list[Any]:
        return (
            [self.channels, *self.output_size]
            if self.channels_first
            else [*self.output_size, self.channels]
        )

    def in_callers_form(self, crops: tf.Tensor, channels_first: bool = False) -> tf.Tensor:
        """From [K, h, w, C], or [K, C, h, w], to the boxes' batching and the features' layout."""
        if crops.dtype.is_floating:
            nan = hidden.constant(np.nan, crops.dtype)
            crops = tf.cast(tf.where(per_box(self.is_bad), nan, crops), self.maps[0].dtype)
        if channels_first != self.channels_first:
            crops = (tensors.to_channels_last if channels_first else tensors.to_layout)(crops, True)
        crops = crops[: self._true_count] if self._pads_rows else crops
        return tf.reshape(crops, [*self._rows_shape, *self._callers_crop_shape])

    def from_callers_form(self, crops: tf.Tensor) -> tf.Tensor:
        flat = tf.reshape(crops, [self._true_count, *self._callers_crop_shape])
        return tensors.to_channels_last(self._padded(flat, -1), self.channels_first)


def _count_at_most(ordered: tf.Tensor, length: tensors.Size, values: tf.Tensor) -> tf.Tensor:
    """`tf.searchsorted`, which LiteRT and ONNX lack."""
    table = tf.concat([[0], ordered, [2**31 - 1]], 0)
    found = tf.zeros_like(values)
    for bit in reversed(range(length.bit_length() if isinstance(length, int) else 29)):
        tried = tf.minimum(found + 2**bit, length + 1)
        found = tf.where(tf.gather(table, tried) <= values, tried, found)
    return found


def per_box(values: tf.Tensor) -> tf.Tensor:
    """[K] as [K, 1, 1, 1]."""
    return tf.reshape(values, [-1, 1, 1, 1])
