"""Where the samples of a huge box cross the map. The kernels find that in float64."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_roi.core.maths import hidden
from tf_roi.core.maths.wide import Wide
from tf_roi.core.regions.stock import Regions, Side, per_box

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
    real = regions.x.low.dtype
    far = hidden.constant(_FARTHEST_START * (2.0**16 if real == tf.float64 else 1), real)
    found = []
    for side in regions.sides:
        start, end = side.low * side.scale, side.high * side.scale
        found.append((tf.abs(start) > far) & ((start * end < 0) | (tf.abs(end) <= far)))
    return functools.reduce(tf.logical_or, found)


def locate(regions: Regions, side: Side, ratio: int, aligned: bool) -> HugeBins:
    real, bins = side.low.dtype, side.bins
    lost = np.subtract(side.scales, np.asarray(side.scales, real.as_numpy_dtype))
    lost = tf.gather(hidden.constant(lost, real), regions.level)
    most = hidden.constant(_LARGEST_EDGE, real) / tf.maximum(side.scale, 1)
    edges = (tf.maximum(tf.minimum(x, most), -most) for x in (side.low, side.high))
    inputs = [per_box(x) for x in (*edges, side.scale, lost)] + [hidden.cast(side.numbers, real)]
    inputs += [hidden.constant(number, real) for number in (bins, ratio, 0.5 * aligned)]
    found = _traced(real, ratio > 0)(*map(tf.stop_gradient, inputs))
    # The function does not know the sizes.
    shape = tf.broadcast_static_shape(inputs[0].shape, inputs[4].shape)
    for part in found:
        if part.shape.rank:
            part.set_shape(inputs[0].shape if part is found.gap else shape)
    return found


@functools.cache
def _traced(real: tf.DType, has_fixed_count: bool) -> Callable[..., HugeBins]:
    """Its hundreds of small ops take longer to trace than the rest of RoIAlign."""
    shapes: list[Any] = [*[[None, 1, 1, 1]] * 4, [1, None, None, 1], [], [], []]
    specs = [tf.TensorSpec(shape, real) for shape in shapes]
    return tf.function(lambda *x: _locate(has_fixed_count, *x), specs, autograph=False)


def _locate(has_fixed_count: bool, *inputs: tf.Tensor) -> HugeBins:
    low, high, scale = Wide(inputs[0]), Wide(inputs[1]), Wide(inputs[2], inputs[3])
    numbers, bins, ratio, shift = inputs[4:]
    span = high.minus(low).times(scale).over(Wide(bins))
    count = Wide(ratio) if has_fixed_count else span.ceiling()
    gap = span.over(Wide(tf.maximum(count.high, 1), count.low))
    first = low.times(scale).plus(span.times(Wide(numbers)))
    first = first.plus(Wide(gap.high / 2, gap.low / 2 - shift))
    unit = tf.where(tf.equal(gap.high, 0), tf.ones_like(gap.high), gap.high)
    step = tf.maximum(tf.minimum(tf.floor(0.5 - first.rounded() / unit), count.high - 1), 0)
    position = first.plus(gap.times(Wide(step))).rounded()
    if has_fixed_count:
        return HugeBins(step, position, gap.high, count.high)
    # A count in the millions is rounded, so a second, short move ends just before the map.
    left = count.minus(Wide(step)).rounded()
    move = tf.maximum(tf.minimum(tf.floor((-1 - position) / unit) - 2, left - 1), -step)
    return HugeBins(tf.zeros([], step.dtype), position + move * gap.high, gap.high, left - move)
