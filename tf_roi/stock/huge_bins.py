"""Where the samples of a huge box cross the map. The kernels find that in float64."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_roi.stock import exact, tensors
from tf_roi.stock.regions import Regions, Side, bin_numbers, per_box
from tf_roi.stock.wide import Wide

# In map pixels. From further away, twice the digits of float32 cannot place a sample on the map.
_FARTHEST_START = 2.0**32
_LARGEST_EDGE = 2.0**100


class HugeBins(NamedTuple):
    """Each bin's sample number `step` lies at `position`, as near to the map's start as it gets."""

    step: tf.Tensor
    position: tf.Tensor
    gap: tf.Tensor  # Between samples.
    left: tf.Tensor  # Adaptive samples are numbered from that one, and this many exist.


def is_too_far(regions: Regions) -> tf.Tensor:
    """[K]: whether a box starts too far off, and still reaches across the map."""
    real = regions.scale.dtype
    far = exact.constant(_FARTHEST_START * (2.0**16 if real == tf.float64 else 1), real)
    found = []
    for side in (regions.y, regions.x):
        start, end = side.low * regions.scale, side.high * regions.scale
        found.append((tf.abs(start) > far) & ((start * end < 0) | (tf.abs(end) <= far)))
    return found[0] | found[1]


def locate(regions: Regions, side: Side, axis: int, ratio: int, aligned: bool) -> HugeBins:
    real, bins = side.low.dtype, regions.output_size[axis - 1]
    lost = np.subtract(regions.scales, np.asarray(regions.scales, real.as_numpy_dtype))
    scale = Wide(
        per_box(regions.scale), per_box(tf.gather(exact.constant(lost, real), regions.level))
    )
    most = exact.constant(_LARGEST_EDGE, real) / tf.maximum(scale.high, 1)
    low, high = (
        Wide(tf.maximum(tf.minimum(per_box(tf.stop_gradient(edge)), most), -most))
        for edge in (side.low, side.high)
    )
    span = high.minus(low).times(scale).over(Wide(exact.constant(bins, real)))
    count = Wide(exact.constant(ratio, real)) if ratio > 0 else span.ceiling()
    gap = span.over(Wide(tf.maximum(count.high, 1), count.low))
    first = low.times(scale).plus(span.times(Wide(bin_numbers(bins, axis, real))))
    first = first.plus(Wide(gap.high / 2, gap.low / 2 - 0.5 * aligned))
    unit = tensors.choose(tf.not_equal(gap.high, 0), gap.high, 1)
    step = tf.maximum(tf.minimum(tf.floor(0.5 - first.rounded() / unit), count.high - 1), 0)
    position = first.plus(gap.times(Wide(step))).rounded()
    if ratio > 0:
        return HugeBins(step, position, gap.high, count.high)
    # A count in the millions is rounded, so a second, short move ends just before the map.
    left = count.minus(Wide(step)).rounded()
    move = tf.maximum(tf.minimum(tf.floor((-1 - position) / unit) - 2, left - 1), -step)
    return HugeBins(tf.zeros([], real), position + move * gap.high, gap.high, left - move)
