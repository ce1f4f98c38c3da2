"""Max pooling with a mask, and unpooling, in stock ops."""

from collections.abc import Sequence

import tensorflow as tf

from tf_roi.core.maths import tensors, windows
from tf_roi.core.maths.tensors import Size


def _place(
    length: Size, size: int, stride: int, padding: int | None, ceil_mode: bool
) -> tuple[Size, Size]:
    """Returns the number of windows, and the padding before them. A padding of None is "same"."""
    if padding is None:
        count = (length + stride - 1) // stride
        return count, tensors.larger((count - 1) * stride + size - length, 0) // 2
    # No window starts past the input, and an empty input has none.
    overhang = min(2 * padding - size + (stride - 1) * ceil_mode, padding - 1)
    count = tensors.larger(length + overhang + stride, 0) // stride
    return count * (1 - tensors.larger(1 - length, 0)), padding


def place_windows(
    lengths: Sequence[Size],
    pool_size: Sequence[int],
    strides: Sequence[int],
    padding_size: Sequence[int],
    ceil_mode: bool,
) -> tuple[Sequence[Size], Sequence[Size]]:
    """`_place`, for each axis."""
    padding: Sequence[int | None] = padding_size or [None for _ in lengths]
    axes = zip(lengths, pool_size, strides, padding, strict=True)
    counts, margins = zip(*(_place(*own, ceil_mode) for own in axes), strict=True)
    return counts, margins


def max_pool_with_mask(
    inputs: tf.Tensor,
    *,
    pool_size: Sequence[int],
    strides: Sequence[int],
    padding_size: Sequence[int],
    ceil_mode: bool,
    Tindex: tf.DType,
    channels_first: bool,
) -> tuple[tf.Tensor, tf.Tensor]:
    rank = len(pool_size)
    maps = tensors.to_channels_last(inputs, channels_first, rank)
    images, *lengths, channels = tensors.sizes(maps, rank + 2)
    counts, margins = place_windows(lengths, pool_size, strides, padding_size, ceil_mode)
    axes = []
    for length, size, stride, margin, number in zip(
        lengths, pool_size, strides, margins, tensors.bin_numbers(counts), strict=True
    ):
        start = number * stride - margin
        longest = size if size <= 3 else size - tensors.larger(size - length, 0)
        axes.append(
            windows.Windows(
                tf.maximum(start, 0), tf.minimum(start + size, length) - 1, longest, length
            )
        )
    first_row = tf.reshape(1 + tf.range(images) * tensors.product(lengths), [images, 1, 1, 1])
    shape = [images, tensors.product(counts[:-1]), counts[-1], channels]
    found = windows.maximum(tensors.pixel_table([maps], rank), first_row, axes, shape)

    def finish(result: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
        result = result if rank == 2 else tf.reshape(result, [images, *counts, channels])
        return tensors.to_layout(tf.cast(result, dtype), channels_first, rank)

    return finish(found[0], inputs.dtype), finish(found[1], Tindex)


def unpool_targets(
    output_size: tf.Tensor, indices: tf.Tensor, channels_first: bool
) -> tuple[tf.Tensor, Size, list[Size]]:
    """Returns each value's offset in the result, flat; the offset of skipped ones, which is the
    result's size; and the result's shape."""
    axes = output_size.shape[0] or indices.shape.rank - 2
    sides = tensors.sides_in(output_size, axes)
    shape, ones = tensors.sizes(indices, axes + 2), [1] * axes
    images, channels, pixels = shape[0], shape[1 if channels_first else -1], tensors.product(sides)
    pixel = tensors.small_indices(indices)
    offsets = tf.reshape(tf.range(images) * (channels * pixels), [images, 1, *ones])
    if channels_first:
        offsets += tf.reshape(tf.range(channels) * pixels, [1, channels, *ones]) + pixel
    else:
        offsets += pixel * channels + tf.range(channels)
    total = images * channels * pixels
    targets = tf.reshape(tf.where((pixel >= 0) & (pixel < pixels), offsets, total), [-1])
    return (
        targets,
        total,
        [images, channels, *sides] if channels_first else [images, *sides, channels],
    )


def max_unpool(
    output_size: tf.Tensor, values: tf.Tensor, indices: tf.Tensor, *, channels_first: bool
) -> tf.Tensor:
    targets, total, shape = unpool_targets(output_size, indices, channels_first)
    ranks = tf.range(1, tf.size(targets) + 1)
    owners = tf.maximum(tf.math.unsorted_segment_max(ranks, targets, total + 1)[:-1], 0)
    candidates = tf.concat([tf.zeros([1], values.dtype), tf.reshape(values, [-1])], 0)
    return tf.reshape(tf.gather(candidates, owners), shape)
