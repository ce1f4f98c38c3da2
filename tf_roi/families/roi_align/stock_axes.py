"""RoIAlign's samples along one axis, in tensors that broadcast to [K, h, w, C]."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core.maths import hidden, tensors
from tf_roi.core.maths.tensors import Size
from tf_roi.core.regions.pixel_bins import pixel_bins
from tf_roi.core.regions.stock import Regions, per_box
from tf_roi.families.roi_align import stock_huge_bins as huge_bins

HUGE_SIZE = 2**14  # As in the kernels, which switch to float64 there.
UNREAD = -(2**30)  # Added to any row of the table, it gives a negative one.
_LEADING_SAMPLES = 4  # At most this many adaptive samples are visited before a bin reaches the map.


class Sampling(NamedTuple):
    sampling_ratio: int
    aligned: bool
    mode: str
    garden_offset: Sequence[str]


class Taps(NamedTuple):
    """Pixels, as their part of a row of the table, and their weights."""

    rows: tf.Tensor
    weights: tf.Tensor


def taps_at(
    position: tf.Tensor,
    on_map: tf.Tensor,
    length: tf.Tensor,
    first: Any,
    stride: Any,
    extrapolates: bool = False,
) -> tuple[Taps, Taps]:
    """The low and the high pixel of a sample. The axis's first pixel is the table's row `first`."""
    zero = tf.zeros([], position.dtype)
    position = tf.where(on_map, position, zero)
    low = tf.stop_gradient(tf.minimum(tf.maximum(tf.floor(position), 0), length - 1))
    has_slope = on_map & (low < length - 1)
    if not extrapolates:
        has_slope &= position >= 0
    fraction = tf.where(has_slope, position - low, zero)
    row = first + tf.cast(low, tf.int32) * stride
    return (
        Taps(tf.where(on_map, row, UNREAD), 1 - fraction),
        Taps(tf.where(has_slope, row + stride, UNREAD), fraction),
    )


class Axis(abc.ABC):
    steps: Size  # Of the loop that visits every bin's samples.
    divisions: Any = 1  # What a bin's sum is still to be divided by.
    _has_least_size, _extrapolates = True, False

    def __init__(self, regions: Regions, axis: int, sampling: Sampling) -> None:
        side = regions.sides[axis]
        real, scale = side.low.dtype, per_box(side.scale)
        self._usable = per_box(regions.usable)
        self._length = per_box(hidden.cast(side.length, real))
        self._size = per_box(side.size) * scale
        if self._has_least_size and not sampling.aligned:
            self._size = tf.maximum(self._size, 1)
        self._span = tensors.divide(self._size, side.bins)
        start = per_box(side.low) * scale - (0.5 if sampling.aligned else 0)
        self._origin = start + hidden.cast(side.numbers, real) * self._span
        self._stride = per_box(side.stride)
        self._first_row = per_box(regions.first_row) if axis == 0 else 0
        self._plan(regions, axis, sampling)
        # Whether each corner of a sample takes this axis's high pixel.
        self._corners = tf.constant(
            [x >> regions.axes - 1 - axis & 1 for x in range(2**regions.axes)]
        )
        # All steps at once, along the last axis, so that a loop only looks them up. XLA cannot make
        # a table whose length depends on the boxes.
        self._all_taps: list[tf.Tensor] = []
        if isinstance(self.steps, int) or not _tf_private.is_compiling():
            both = self.taps(tf.range(self.steps))
            self._all_taps = [tf.concat(pair, 3) for pair in zip(*both, strict=True)]

    @abc.abstractmethod
    def _plan(self, regions: Regions, axis: int, sampling: Sampling) -> None: ...

    @abc.abstractmethod
    def _sample(self, step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]:
        """Its position, whether it exists, and any share of its own in the mean."""

    def _is_on_map(self, position: tf.Tensor) -> tf.Tensor:
        return (position >= -1) & (position <= self._length)

    def taps(self, step: Any) -> Sequence[Taps]:
        position, exists, share = self._sample(tf.cast(step, self._size.dtype))
        on_map = self._usable & exists & self._is_on_map(position)
        both = taps_at(
            position, on_map, self._length, self._first_row, self._stride, self._extrapolates
        )
        return both if share is None else [Taps(rows, weights * share) for rows, weights in both]

    def corner_taps(self, step: Size) -> Taps:
        """With a sample's corners along the last axis."""
        if not self._all_taps:
            pairs = zip(*self.taps(step), strict=True)
            return Taps(*(tf.where(self._corners > 0, high, low) for low, high in pairs))
        places = step + self._corners * self.steps
        return Taps(*(tf.gather(part, places, axis=3) for part in self._all_taps))


class SpacedAxis(Axis):
    """Evenly spaced samples, which count alike."""

    def __init__(self, huge: huge_bins.HugeBins, *arguments: Any) -> None:
        self._huge = huge
        super().__init__(*arguments)

    def _plan(self, regions: Regions, axis: int, sampling: Sampling) -> None:
        real, self._ratio = self._size.dtype, sampling.sampling_ratio
        count = hidden.constant(self._ratio, real)
        count = count if self._ratio > 0 else tf.stop_gradient(tf.math.ceil(self._span))
        self.divisions = tf.maximum(count, 1)
        self._is_huge = tf.abs(self._size) > HUGE_SIZE
        self._skipped, self._left = tf.zeros([], real), count
        self.steps = self._ratio
        if self._ratio <= 0:
            self._skip_far_samples(count)

    def _skip_far_samples(self, count: tf.Tensor) -> None:
        """Bounds the steps by the map's size. A sample off the map stays at either end, since its
        zero takes part in a maximum."""
        origin, last = tf.stop_gradient(self._origin), tf.maximum(count - 1, 0)
        gap = tf.maximum(tf.stop_gradient(self._span) / (last + 1), 0.5)
        self._skipped = tf.minimum(tf.maximum(tf.floor((-1 - origin) / gap) - 2, 0), last)
        self._left = tf.where(self._is_huge, self._huge.left, count - self._skipped)
        first = tf.where(self._is_huge, self._huge.position, origin + self._skipped * gap)
        reach = tf.minimum(tf.floor((self._length - first) / gap) + 4, 2 * self._length + 10)
        self.steps = tensors.largest(
            tf.cast(tf.maximum(tf.minimum(self._left, reach), 0), tf.int32)
        )

    def _position(self, step: tf.Tensor) -> tf.Tensor:
        within = self._skipped + step + 0.5
        ordinary = self._origin + within * self._span / self.divisions
        huge = self._huge.position + (step - self._huge.step) * self._huge.gap
        # The difference is 0, and gives a huge box its gradient.
        return tf.where(self._is_huge, huge + (ordinary - tf.stop_gradient(ordinary)), ordinary)

    def _sample(self, step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, None]:
        return self._position(step), step < self._left, None

    def has_sample(self, step: Size) -> tf.Tensor:
        return self._usable & (tf.cast(step, self._size.dtype) < self._left)

    def first_step_on_map(self) -> tf.Tensor:
        steps = tf.range(
            self._ratio if self._ratio > 0 else _LEADING_SAMPLES + 1, dtype=self._size.dtype
        )
        is_off = tf.cast(~self._is_on_map(self._position(steps)), tf.int32)
        return tf.reduce_sum(tf.math.cumprod(is_off, 3), 3, keepdims=True)


class GardenAxis(Axis):
    """Model Garden's one sample. It extrapolates before the map, and clamps after it."""

    steps, _has_least_size, _extrapolates = 1, False, True

    def _plan(self, regions: Regions, axis: int, sampling: Sampling) -> None:
        border = tf.floor(regions.image_size[axis] * per_box(regions.sides[axis].scale))
        self._length = tf.minimum(self._length, tf.maximum(border, 1))
        self._offset = hidden.constant(float(sampling.garden_offset[0]), self._size.dtype)

    def _is_on_map(self, position: tf.Tensor) -> tf.Tensor:
        return tensors.is_finite(position)

    def _sample(self, step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, None]:
        return self._origin + (step + self._offset) * self._span, step < 1, None


class IntegralAxis(Axis):
    """A sample in the middle of each piece between two pixels, which counts by its length."""

    def _plan(self, regions: Regions, axis: int, sampling: Sampling) -> None:
        ends, is_mirrored = (self._origin, self._origin + self._span), self._span < 0
        low, high = tf.where(is_mirrored, *ends[::-1]), tf.where(is_mirrored, *ends)
        self._has_length = high - low > hidden.constant(1e-30, low.dtype)
        self._whole = tensors.choose(self._has_length, high - low, 1)
        self._from = tensors.choose(low >= -1, low, -1)
        self._to = tf.where(high < self._length, high, self._length)
        self._cell = tf.stop_gradient(tf.floor(self._from))
        self.steps = tensors.largest(
            tf.cast(tf.maximum(tf.math.ceil(self._to) - self._cell, 0), tf.int32)
        )

    def _sample(self, step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        cell, is_first = self._cell + step, tf.equal(step, 0)
        low, high = (
            tf.where(is_first, self._from, cell),
            tf.where(cell + 1 < self._to, cell + 1, self._to),
        )
        is_piece = self._has_length & (low < high)
        position = tf.where(self._has_length, (low + high) / 2, self._origin + self._span / 2)
        share = tensors.choose(is_piece, (high - low) / self._whole, 1)
        return position, is_piece | (is_first & ~self._has_length), share


class PixelAxis(Axis):
    """A sample on each whole pixel of a bin."""

    def _plan(self, regions: Regions, axis: int, sampling: Sampling) -> None:
        first, last, self.steps, _ = pixel_bins(
            regions, regions.sides[axis], includes_far_edge=False
        )
        self._first, self._count = (tf.cast(x, self._size.dtype) for x in (first, last + 1 - first))
        self.divisions = tf.maximum(self._count, 1)

    def _sample(self, step: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, None]:
        return self._first + step, step < self._count, None


def of_each_axis(regions: Regions, sampling: Sampling) -> list[Any]:
    """The axes of the kind that these settings ask for."""
    kinds = {"exact": IntegralAxis, "pixels": PixelAxis}
    if kind := GardenAxis if sampling.garden_offset else kinds.get(sampling.mode):
        return [kind(regions, axis, sampling) for axis in range(regions.axes)]
    located = huge_bins.locate(regions, sampling.sampling_ratio, sampling.aligned)
    return [SpacedAxis(huge, regions, axis, sampling) for axis, huge in enumerate(located)]
