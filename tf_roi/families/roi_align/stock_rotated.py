"""RoIAlign's samples in rotated boxes, in tensors that broadcast to [K, h, w, C]."""

import tensorflow as tf

from tf_roi.core.maths import hidden, tensors
from tf_roi.core.maths.rotation import Rotation
from tf_roi.core.maths.tensors import Size
from tf_roi.core.regions.stock import Regions, per_box
from tf_roi.families.roi_align import stock_axes as axes
from tf_roi.families.roi_align.stock_axes import Sampling, Taps

_SAMPLES_OF_ANY_MAP = 64


class RotatedGrid:
    """It walks all of a box's samples, in the boxes' type. So it refuses a huge box."""

    def __init__(self, regions: Regions, sampling: Sampling) -> None:
        real, ratio = regions.angle.dtype, sampling.sampling_ratio
        most = tf.maximum(
            hidden.cast(2 * (regions.y.length + regions.x.length), real), _SAMPLES_OF_ANY_MAP
        )
        self._origins, self._gaps, counts = [], [], []
        for side in regions.sides:
            size = side.size * side.scale
            span = tensors.divide(size if sampling.aligned else tf.maximum(size, 1), side.bins)
            fixed = tf.zeros_like(span) + hidden.constant(ratio, real)
            count = fixed if ratio > 0 else tf.stop_gradient(tf.math.ceil(span))
            regions.refuse((tf.abs(size) > axes.HUGE_SIZE) | ((count > most) & (ratio <= 0)))
            self._origins.append(
                hidden.cast(side.numbers, real) * per_box(span) - per_box(size) / 2
            )
            self._gaps.append(per_box(span / tf.maximum(count, 1)))
            counts.append(count)
        self._counts = [per_box(tensors.choose(regions.usable, count, 0)) for count in counts]
        self.steps = [
            ratio if ratio > 0 else tensors.largest(tf.cast(x, tf.int32)) for x in self._counts
        ]
        self.divisions = [tf.maximum(count, 1) for count in self._counts]
        self._regions, self._turn = regions, Rotation.of(per_box(regions.angle), regions.box_format)
        self._center = [
            per_box(center * regions.x.scale) - (0.5 if sampling.aligned else 0)
            for center in (regions.center_y, regions.center_x)
        ]

    def corner_taps(self, places: list[Size]) -> list[Taps]:
        """Those of y and of x, with one sample's four corners along the last axis."""
        regions = self._regions
        steps = [hidden.cast(place, regions.angle.dtype) for place in places]
        v, u = (
            origin + (step + 0.5) * gap
            for origin, step, gap in zip(self._origins, steps, self._gaps, strict=True)
        )
        offsets, found = self._turn.from_own_frame(u, v)[::-1], []
        for axis, corners in enumerate(([0, 0, 1, 1], [0, 1, 0, 1])):
            side, position = regions.sides[axis], self._center[axis] + offsets[axis]
            length = per_box(hidden.cast(side.length, position.dtype))
            on_map = (steps[axis] < self._counts[axis]) & (position >= -1) & (position <= length)
            first = 0 if axis else per_box(regions.first_row)
            both = axes.taps_at(position, on_map, length, first, per_box(side.stride))
            # LiteRT's converter crashes on a concat of these.
            is_high = tf.constant(corners) > 0
            found.append(
                Taps(*(tf.where(is_high, high, low) for low, high in zip(*both, strict=True)))
            )
        return found
