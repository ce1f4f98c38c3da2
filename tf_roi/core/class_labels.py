"""The labels of true boxes, as places along a prediction's axis of classes."""

from typing import NamedTuple

import tensorflow as tf

from tf_roi.core import forms
from tf_roi.core.maths import tensors


class Labels(NamedTuple):
    classes: tf.Tensor  # [B, G]: a class for each label, also for padding and for a bad one.
    is_real: tf.Tensor  # [B, G]: neither padding, nor in a bad image.
    is_bad: tf.Tensor  # [B, 1]: whether an image has a label that is no class.


def checked(labels: tf.Tensor, classes: tensors.Size, source: str) -> Labels:
    """`source` is the argument that has the classes. A bad label raises where that is possible."""
    # TensorFlow computes int32 on the host, and some runtimes lack int64.
    labels = tensors.small_indices(labels) if forms.is_exporting() else tf.cast(labels, tf.int64)
    last = tf.cast(classes - 1, labels.dtype)
    is_bad = tf.reduce_sum(tf.cast(labels > last, labels.dtype), 1, keepdims=True) > 0
    places = tf.maximum(labels, 0)
    if not forms.is_exporting():
        # A gather raises on a CPU, and unlike an assertion does not make the host wait for a GPU.
        known = tf.range(tf.cast(classes, labels.dtype))
        places = tf.gather(known, places, name=f"labels_must_be_classes_of_the_{source}")
    return Labels(tf.minimum(places, last), (labels >= 0) & ~is_bad, is_bad)
