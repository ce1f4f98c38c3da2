"""Where the samples of a huge box cross the map. The kernels find that in float64."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_roi.core.maths import hidden
from tf_roi.core.maths.wide import Wide
from tf_roi.core.regions.stock import Regions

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


def locate(regions: Regions, ratio: int, aligned: bool) -> list[HugeBins]:
    """For each axis. That takes hundreds of ops, so the bins of all axes share them."""
    real, sides = regions.x.low.dtype, regions.sides
    counts = np.array(regions.output_size, np.int32)
    axis_of_bin = np.repeat(np.arange(regions.axes, dtype=np.int32), counts)
    first_of_axis = np.cumsum(counts, dtype=np.int32) - counts
    numbers = np.arange(len(axis_of_bin), dtype=np.int32) - first_of_axis[axis_of_bin]

    scales = np.transpose([side.scales for side in sides])
    lost = hidden.constant(scales - scales.astype(real.as_numpy_dtype), real)
    low, high, scale = (
        tf.stack([getattr(side, name) for side in sides], 1) for name in ("low", "high", "scale")
    )
    most = hidden.constant(_LARGEST_EDGE, real) / tf.maximum(scale, 1)
    low, high = (tf.maximum(tf.minimum(edge, most), -most) for edge in (low, high))
    of_boxes = low, high, scale, tf.gather(lost, regions.level)
    inputs = [tf.gather(tf.stop_gradient(x), axis_of_bin, axis=1) for x in of_boxes]
    inputs += [hidden.cast(x, real) for x in (numbers, counts[axis_of_bin], ratio)]
    found = _traced(real, ratio > 0)(*inputs, hidden.constant(0.5 * aligned, real))

    def of_axis(part: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        if not part.shape.rank:
            return part
        part.set_shape(inputs[0].shape)  # The function does not know the sizes.
        return tf.gather(part, places, axis=1)

    places = [first + side.numbers[0] for first, side in zip(first_of_axis, sides, strict=True)]
    return [HugeBins(*(of_axis(part, own) for part in found)) for own in places]


@functools.cache
def _traced(real: tf.DType, has_fixed_count: bool) -> Callable[..., HugeBins]:
    """Its small ops take longer to trace than the rest of RoIAlign."""
    shapes: list[Any] = [*[[None, None]] * 4, [None], [None], [], []]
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
