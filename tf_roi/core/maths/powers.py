"""The exponential and the logarithm. LiteRT's give finite numbers for NaN, and one for infinity."""

import tensorflow as tf

from tf_roi.core import forms
from tf_roi.core.maths import tensors


def exp(values: tf.Tensor) -> tf.Tensor:
    if not forms.is_exporting():
        return tf.exp(values)
    return tf.where(tf.equal(values, values), tf.exp(values), values)


def log(values: tf.Tensor) -> tf.Tensor:
    """For values that are not minus infinity."""
    if not forms.is_exporting():
        return tf.math.log(values)
    return tf.where(tensors.is_finite(values), tf.math.log(values), values)
