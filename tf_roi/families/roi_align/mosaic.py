"""Position-sensitive maps as a mosaic, in which each bin has a part of its own."""

import tensorflow as tf

from tf_roi.core import forms, gradients
from tf_roi.core.maths import tensors


def of_channels(maps: tf.Tensor, output_size: tuple[int, int], channels_first: bool) -> tf.Tensor:
    """[B, H, W, C * h * w] becomes [B, h * H, w * W, C], in either layout."""
    rows, columns = output_size
    if maps.shape.rank not in (4, None):
        raise ValueError(f"features has shape {maps.shape}, but must have rank 4")
    sizes, bins = tensors.sizes(maps, 4), rows * columns
    given = sizes.pop(1 if channels_first else 3)
    images, height, width = sizes
    advice = f"position_sensitive needs channels that the {rows} by {columns} bins divide, and not"
    if isinstance(given, int) and given % bins:
        raise ValueError(f"{advice} {given}")
    if not (isinstance(given, int) or forms.is_exporting()):
        with (
            gradients.on_host(),
            tf.control_dependencies([tf.Assert(given % bins == 0, [advice, given])]),
        ):
            given = tf.identity(given)
    channels = given // bins
    if channels_first:
        parts = tf.reshape(maps, [images * channels * rows, columns, height, width])
        shape = [images, channels, rows * height, columns * width]
    else:
        planes = tf.transpose(
            tf.reshape(maps, [images, height * width * channels, bins]), [0, 2, 1]
        )
        parts = tf.reshape(planes, [images * rows, columns, height, width * channels])
        shape = [images, rows * height, columns * width, channels]
    return tf.reshape(tf.transpose(parts, [0, 2, 1, 3]), shape)
