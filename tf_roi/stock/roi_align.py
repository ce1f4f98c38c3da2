"""RoIAlign in stock ops. Each step reads one sample of every bin of every box."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf_roi.stock import exact, huge_bins, tensors
from tf_roi.stock.regions import Regions, Side, bin_numbers, per_box
from tf_roi.stock.tensors import Size

_HUGE_SIZE = 2**14  # As in the kernels, which switch to float64 there.
_UNREAD = -(2**30)  # Added to any row of the table, it gives a negative one.
_CORNERS = {1: [0, 0, 1, 1], 2: [0, 1, 0, 1]}  # Along each axis, whether they take the high pixel.
_LEADING_SAMPLES = 4  # At most this many adaptive samples are visited before a bin reaches the map.


class Sampling(NamedTuple):
    sampling_ratio: int
    aligned: bool
    mode: str
    garden_offset: Sequence[str] = ()


class _Taps(NamedTuple):
    """Pixels, as their part of a row of the table, and their weights."""

    rows: tf.Tensor
    weights: tf.Tensor


class _Axis:
    """The samples along one axis, in tensors that broadcast to [K, h, w, C]."""

    def __init__(self, regions: Regions, side: Side, axis: int, sampling: Sampling) -> None:
        real, scale = side.low.dtype, per_box(regions.scale)
        self._ratio, self._bins = sampling.sampling_ratio, regions.output_size[axis - 1]
        self._is_garden = bool(sampling.garden_offset)
        self._phase = (
            exact.constant(float(sampling.garden_offset[0]), real) if self._is_garden else 0.5
        )
        self._usable, self._length = per_box(regions.usable), per_box(exact.cast(side.length, real))
        self._start = per_box(side.low) * scale - (0.5 if sampling.aligned else 0)
        self._size = per_box(side.size) * scale
        if self._is_garden:
            border = tf.maximum(tf.floor(regions.image_size[axis - 1] * scale), 1)
            self._length = tf.minimum(self._length, border)
        elif not sampling.aligned:
            self._size = tf.maximum(self._size, 1)
        self._span = tensors.divide(self._size, self._bins)
        self._number = bin_numbers(self._bins, axis, real)
        self._origin = self._start + self._number * self._span
        count = exact.constant(self._ratio, real)
        count = count if self._ratio > 0 else tf.stop_gradient(tf.math.ceil(self._span))
        self.divisions = tf.maximum(count, 1)
        self._is_huge = (tf.abs(self._size) > _HUGE_SIZE) & (not self._is_garden)
        self._huge = huge_bins.locate(regions, side, axis, self._ratio, sampling.aligned)
        self._skipped, self._left = tf.zeros([], real), count
        self.steps: Size = self._ratio
        if self._ratio <= 0:
            self._skip_far_samples(count)
        self._corners = tf.constant(_CORNERS[axis])
        self._first_row = per_box(regions.first_row) if axis == 1 else 0
        self._stride = per_box(regions.x.length) if axis == 1 else 1
        # All steps at once, along the last axis, so that a loop only looks them up.
        steps = tf.range(self.steps)
        self._all_taps = _Taps(
            *(tf.concat(pair, 3) for pair in zip(*self.taps(steps), strict=True))
        )
        self._all_exist = tf.cast(self._exists(steps), tf.int32)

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
        within = self._skipped + step + self._phase
        ordinary = self._origin + within * self._span / self.divisions
        huge = self._huge.position + (step - self._huge.step) * self._huge.gap
        # The difference is 0, and gives a huge box its gradient.
        return tf.where(self._is_huge, huge + (ordinary - tf.stop_gradient(ordinary)), ordinary)

    def _exists(self, step: Any) -> tf.Tensor:
        return self._usable & (tf.cast(step, self._size.dtype) < self._left)

    def _is_on_map(self, position: tf.Tensor) -> tf.Tensor:
        if self._is_garden:
            return tensors.is_finite(position)
        return (position >= -1) & (position <= self._length)

    def taps(self, step: Any) -> tuple[_Taps, _Taps]:
        """The low and the high pixel of a sample."""
        position = self._position(tf.cast(step, self._size.dtype))
        on_map, zero = self._exists(step) & self._is_on_map(position), tf.zeros([], position.dtype)
        position = tf.where(on_map, position, zero)
        low = tf.stop_gradient(tf.minimum(tf.maximum(tf.floor(position), 0), self._length - 1))
        has_slope = on_map & (low < self._length - 1)
        if not self._is_garden:
            has_slope &= position >= 0
        fraction = tf.where(has_slope, position - low, zero)
        row = self._first_row + tf.cast(low, tf.int32) * self._stride
        return (
            _Taps(tf.where(on_map, row, _UNREAD), 1 - fraction),
            _Taps(tf.where(has_slope, row + self._stride, _UNREAD), fraction),
        )

    def corner_taps(self, step: Size) -> _Taps:
        """With a sample's four corners along the last axis."""
        places = step + self._corners * self.steps
        return _Taps(*(tf.gather(part, places, axis=3) for part in self._all_taps))

    def has_sample(self, step: Size) -> tf.Tensor:
        return tf.gather(self._all_exist, tf.reshape(step, [1]), axis=3) > 0

    def first_step_on_map(self) -> tf.Tensor:
        steps = tf.range(
            self._ratio if self._ratio > 0 else _LEADING_SAMPLES + 1, dtype=self._size.dtype
        )
        is_off = tf.cast(~self._is_on_map(self._position(steps)), tf.int32)
        return tf.reduce_sum(tf.math.cumprod(is_off, 3), 3, keepdims=True)


class Grid:
    """The samples of all boxes, and the pixels that they read."""

    def __init__(self, regions: Regions, sampling: Sampling) -> None:
        self._regions, self._mode = regions, sampling.mode
        self._y, self._x = (
            _Axis(regions, regions.y, 1, sampling),
            _Axis(regions, regions.x, 2, sampling),
        )
        # A pixel without weight must not spread a NaN, yet the boxes' gradient needs its value. It
        # is read from a second copy of the maps, which holds only finite numbers.
        table = tensors.pixel_table(regions.maps)
        self._finite_copy = tensors.sizes(table, 2)[0]
        finite = tf.where(tensors.is_finite(table), table, tf.zeros([], table.dtype))
        self._table = tf.concat([table, finite], 0)

    def _combine(self, y: _Taps, x: _Taps) -> _Taps:
        weights, rows = y.weights * x.weights, y.rows + x.rows
        rows = tf.where(tf.equal(weights, 0), rows + self._finite_copy, rows)
        return _Taps(tf.maximum(rows, 0), weights)

    def _corners(
        self, down: Size, across: Size, share: Any = None
    ) -> Iterable[tuple[tf.Tensor, tf.Tensor]]:
        """The rows and weights of each corner of one sample."""
        rows, weights = self._combine(self._y.corner_taps(down), self._x.corner_taps(across))
        weights = weights if share is None else weights * share
        return zip(tf.split(rows, 4, 3), tf.split(weights, 4, 3), strict=True)

    def mean(self) -> tf.Tensor:
        share = 1 / (self._y.divisions * self._x.divisions)

        def add(down: Size, across: Size, state: list[tf.Tensor]) -> list[tf.Tensor]:
            for rows, weights in self._corners(down, across, share):
                with tf.control_dependencies(state):
                    state = [state[0] + tensors.read(self._table, rows) * weights]
            return state

        zeros = tf.zeros(self._regions.crops_shape, self._table.dtype)
        return tensors.fold_grid(add, self._y.steps, self._x.steps, [zeros])[0]

    def find_winners(self) -> list[tf.Tensor]:
        """The step down, the step across and the corner that win each maximum."""
        table, shape = tf.stop_gradient(self._table), self._regions.crops_shape

        def offer(down: Size, across: Size, state: list[tf.Tensor]) -> list[tf.Tensor]:
            corners = self._corners(down, across)
            terms = [tf.stop_gradient(tensors.read(table, row) * weight) for row, weight in corners]
            exists = self._y.has_sample(down) & self._x.has_sample(across)
            for corner, values in enumerate(
                terms if self._mode == "onnx_max" else [sum(terms[1:], terms[0])]
            ):
                label = (down * self._x.steps + across) * 4 + corner
                state = tensors.keep_first_maximum(state, values, label, exists)
            return state

        start = [
            tf.fill(shape, exact.constant(float("-inf"), table.dtype)),
            tf.zeros(shape, tf.int32),
        ]
        _, labels = tensors.fold_grid(offer, self._y.steps, self._x.steps, start)
        return [labels // 4 // self._x.steps, labels // 4 % self._x.steps, labels % 4]

    def unpack_winners(self, winners: tf.Tensor) -> list[tf.Tensor]:
        """From the native op's, which count only samples on the map. -1 becomes no corner."""
        down, term = (tf.cast(part, tf.int32) for part in (winners // 2**32, winners % 2**32))
        return [
            down + self._y.first_step_on_map(),
            term // 4 + self._x.first_step_on_map(),
            tf.where(winners < 0, -1, term % 4),
        ]

    def read_winners(self, down: tf.Tensor, across: tf.Tensor, winner: tf.Tensor) -> tf.Tensor:
        terms = []
        for corner, taps in enumerate(itertools.product(self._y.taps(down), self._x.taps(across))):
            row, weight = self._combine(*taps)
            takes_part = tf.equal(winner, corner) if self._mode == "onnx_max" else winner >= 0
            terms.append(tensors.read_each(self._table, tf.where(takes_part, row, 0)) * weight)
        return sum(terms[1:], terms[0])


def split_attributes(attributes: dict[str, Any]) -> tuple[dict[str, Any], Sampling]:
    shared = {key: value for key, value in attributes.items() if key not in Sampling._fields}
    return shared, Sampling(**{key: attributes[key] for key in attributes.keys() - shared.keys()})


def roi_align(*inputs: Any, **attributes: Any) -> tf.Tensor:
    shared, sampling = split_attributes(attributes)
    regions, winners = Regions(*inputs[:5], **shared), inputs[5]
    regions.refuse(huge_bins.is_too_far(regions) & (not sampling.garden_offset))
    grid = Grid(regions, sampling)
    if sampling.mode != "avg":
        found = (
            grid.unpack_winners(regions.from_callers_form(winners[0]))
            if winners
            else grid.find_winners()
        )
        return regions.in_callers_form(grid.read_winners(*found))
    return regions.in_callers_form(grid.mean())
