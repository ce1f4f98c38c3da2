"""A drop-in for TensorFlow Model Garden's pooler."""

from collections.abc import Mapping

import tensorflow as tf

from tf_roi.core.arguments import TensorLike
from tf_roi.core.checks import IntOrPair
from tf_roi.core.pyramid import Pyramid
from tf_roi.core.regions.inputs import GivenBoxes
from tf_roi.core.regions.settings import pyramid_attributes
from tf_roi.families.roi_align.functions import align
from tf_roi.families.roi_align.settings import garden_attributes


def multilevel_crop_and_resize(
    features: Mapping[str, TensorLike] | Mapping[int, TensorLike],
    boxes: TensorLike,
    output_size: IntOrPair = 7,
    sample_offset: float = 0.5,
) -> tf.Tensor:
    """TensorFlow Model Garden's function of this name, with its sampling and its borders.

    Use it with weights that were trained there. For a new model, use `multilevel_roi_align`.

    Args:
        features: Maps `[B, H_level, W_level, C]`, keyed by level as `"2"` or `2`. Level `n` has the
            stride `2**n`. Their sizes may be unknown while tracing.
        boxes: `[B, N, 4]`, as `yxyx` in image pixels.
        output_size: `(h, w)`, or one integer for both.
        sample_offset: Where in its bin the one sample lies, from 0 to 1.

    Returns:
        `[B, N, h, w, C]`.

    Example:

    >>> features = {"0": tf.reshape(tf.range(16.0), [1, 4, 4, 1])}
    >>> crops = tf_roi.compat.multilevel_crop_and_resize(features, [[[0, 0, 2, 2]]], 2)
    >>> crops[0, 0, :, :, 0].numpy().tolist()
    [[2.5, 3.5], [6.5, 7.5]]
    """
    if not isinstance(features, Mapping):
        raise TypeError("features must be a dict of maps, keyed by level")
    if not features or not all(str(key).isdecimal() and int(key) < 31 for key in features):
        raise ValueError(f"features has keys {list(features)}, but must have levels from 0 to 30")
    attributes = garden_attributes(output_size, sample_offset)
    pyramid = Pyramid.of_strides({key: 2 ** int(key) for key in features})
    attributes |= pyramid_attributes(pyramid, canonical_size=224, canonical_stride=16)
    maps = pyramid.in_order("features", features)
    return align(maps, GivenBoxes(boxes), attributes, "multilevel_crop_and_resize")
