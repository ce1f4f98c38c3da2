"""RoIAlign in stock ops. Each step reads one sample of every bin of every box."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf

from tf_roi.core.maths import hidden, tensors
from tf_roi.core.maths.tensors import Size
from tf_roi.core.regions.stock import Regions
from tf_roi.families.roi_align import stock_axes as axes
from tf_roi.families.roi_align import stock_huge_bins as huge_bins
from tf_roi.families.roi_align.settings import MAXIMA
from tf_roi.families.roi_align.stock_axes import Sampling, Taps
from tf_roi.families.roi_align.stock_rotated import RotatedGrid


class _Pixels:
    """A pixel without weight must not spread a NaN, yet the boxes' gradient needs its value. It is
    read from a second copy of the maps, which holds only finite numbers."""

    def __init__(self, regions: Regions) -> None:
        self._shape, self._planes = regions.crops_shape, regions.planes
        table = tensors.pixel_table(regions.maps, regions.axes)
        self._finite_copy = tensors.sizes(table, 2)[0]
        finite = tf.where(tensors.is_finite(table), table, tf.zeros([], table.dtype))
        self.table = tf.concat([table, finite], 0)

    def combine(self, *of_axes: Taps) -> Taps:
        weights = tensors.product([taps.weights for taps in of_axes])
        # Three unread ones would overflow.
        rows = functools.reduce(
            lambda a, b: tf.maximum(a, axes.UNREAD) + b, (x.rows for x in of_axes)
        )
        rows = tf.where(tf.equal(weights, 0), rows + self._finite_copy, rows)
        return Taps(tf.maximum(rows, 0), weights)

    def corners(
        self, of_axes: Sequence[Taps], share: Any = None
    ) -> Iterable[tuple[tf.Tensor, tf.Tensor]]:
        """The rows and weights of each corner of one sample."""
        rows, weights = self.combine(*of_axes)
        weights = weights if share is None else weights * share
        return zip(*(tf.split(x, 2 ** len(of_axes), 3) for x in (rows, weights)), strict=True)

    def read(self, rows: tf.Tensor) -> tf.Tensor:
        if self._planes == 1:
            return tensors.read(self.table, rows)
        bins = tf.reshape(tf.range(self._planes), [1, *self._shape[1:3], 1])
        length, channels = tensors.sizes(self.table, 2)
        places = rows * channels + (bins + tf.range(self._shape[3]) * self._planes)
        return tf.gather(tf.reshape(self.table, [length * channels]), places)

    def mean(
        self,
        taps_of: Callable[[list[Size]], Sequence[Taps]],
        steps: list[Size],
        divisions: list[Any],
    ) -> tf.Tensor:
        share = 1 / tensors.product(divisions)

        def add(places: list[Size], state: list[tf.Tensor]) -> list[tf.Tensor]:
            for rows, weights in self.corners(taps_of(places), share):
                with tf.control_dependencies(state):
                    state = [state[0] + self.read(rows) * weights]
            return state

        return tensors.fold_grid(add, steps, [tf.zeros(self._shape, self.table.dtype)])[0]


def _corner_taps(along: Sequence[axes.Axis], places: list[Size]) -> list[Taps]:
    return [axis.corner_taps(place) for axis, place in zip(along, places, strict=True)]


def _mean(regions: Regions, sampling: Sampling) -> tf.Tensor:
    if regions.box_format.is_rotated:
        grid = RotatedGrid(regions, sampling)
        return _Pixels(regions).mean(grid.corner_taps, grid.steps, grid.divisions)
    along = axes.of_each_axis(regions, sampling)
    steps, divisions = [axis.steps for axis in along], [axis.divisions for axis in along]
    return _Pixels(regions).mean(functools.partial(_corner_taps, along), steps, divisions)


class _Maxima:
    def __init__(self, regions: Regions, sampling: Sampling) -> None:
        self._regions, self._mode, self._pixels = regions, sampling.mode, _Pixels(regions)
        self._y, self._x = axes.of_each_axis(regions, sampling)

    def find_winners(self) -> list[tf.Tensor]:
        """The step down, the step across and the corner that win each maximum."""
        table, shape = tf.stop_gradient(self._pixels.table), self._regions.crops_shape
        # Never 1. XLA compiles the gradient very slowly if it knows a winner's step.
        radix = self._x.steps + 1

        def offer(places: list[Size], state: list[tf.Tensor]) -> list[tf.Tensor]:
            down, across = places
            corners = self._pixels.corners(_corner_taps([self._y, self._x], places))
            terms = [tf.stop_gradient(tensors.read(table, row) * weight) for row, weight in corners]
            exists = self._y.has_sample(down) & self._x.has_sample(across)
            for corner, values in enumerate(
                terms if self._mode == "onnx_max" else [sum(terms[1:], terms[0])]
            ):
                label = (down * radix + across) * 4 + corner
                state = tensors.keep_first_maximum(state, values, label, exists)
            return state

        start = [
            tf.fill(shape, hidden.constant(float("-inf"), table.dtype)),
            tf.zeros(shape, tf.int32),
        ]
        _, labels = tensors.fold_grid(offer, [self._y.steps, self._x.steps], start)
        return [labels // 4 // radix, labels // 4 % radix, labels % 4]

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
            row, weight = self._pixels.combine(*taps)
            takes_part = tf.equal(winner, corner) if self._mode == "onnx_max" else winner >= 0
            terms.append(
                tensors.read_each(self._pixels.table, tf.where(takes_part, row, 0)) * weight
            )
        return sum(terms[1:], terms[0])


def split_attributes(attributes: dict[str, Any]) -> tuple[dict[str, Any], Sampling]:
    shared = {key: x for key, x in attributes.items() if key not in (*Sampling._fields, "mosaic")}
    return shared, Sampling._make(attributes[key] for key in Sampling._fields)


def _parts_as_channels(maps: tf.Tensor, bins: Sequence[int], channels_first: bool) -> tf.Tensor:
    """[B, h * H, w * W, C] becomes [B, H, W, C * h * w], in either layout."""
    maps = tensors.to_channels_last(maps, channels_first)
    images, height, width, channels = tensors.sizes(maps, 4)
    height, width = height // bins[0], width // bins[1]
    parts = tf.reshape(maps, [images, bins[0], height, bins[1], width, channels])
    shape = [images, height, width, channels * bins[0] * bins[1]]
    maps = tf.reshape(tf.transpose(parts, [0, 2, 4, 5, 1, 3]), shape)
    return tensors.to_layout(maps, channels_first)


def roi_align(features: Sequence[tf.Tensor], *inputs: Any, **attributes: Any) -> tf.Tensor:
    shared, sampling = split_attributes(attributes)
    if attributes["mosaic"]:  # For a second derivative of a model of release 0.2.
        layout = shared["output_size"], shared["channels_first"]
        features = [_parts_as_channels(level, *layout) for level in features]
        shared["position_sensitive"] = True
    regions, winners = Regions(features, *inputs[:4], **shared), inputs[4]
    if not (sampling.garden_offset or sampling.mode in ("exact", "pixels")):
        regions.refuse(huge_bins.is_too_far(regions))
    # The largest of one sample is its mean. As a maximum, XLA takes minutes over its gradient.
    if sampling.mode not in MAXIMA or (sampling.mode == "max" and sampling.sampling_ratio == 1):
        return regions.in_callers_form(_mean(regions, sampling))
    maxima = _Maxima(regions, sampling)
    found = (
        maxima.unpack_winners(regions.from_callers_form(winners[0]))
        if winners
        else maxima.find_winners()
    )
    return regions.in_callers_form(maxima.read_winners(*found))
