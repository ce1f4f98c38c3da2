"""What the gradient functions share, and all their use of TensorFlow's private interfaces."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import record
from tensorflow.python.ops import gradients_util


def attribute_reader(op: tf.Operation) -> Callable[[str], Any]:
    """`op.get_attr`, for a gradient function. On an eager tape, that is slow."""
    flat = getattr(op, "attrs", None)
    return (
        op.get_attr if flat is None else dict(zip(flat[::2], flat[1::2], strict=True)).__getitem__
    )


def wants_gradient(op: tf.Operation, position: int) -> bool:
    """For a gradient function. Only a tape says; a graph asks for all and drops what is unused."""
    return position not in (getattr(op, "skip_input_indices", None) or ())


def is_recorded(tensor: tf.Tensor) -> bool:
    """Whether a tape or a forward accumulator may ask for a derivative in `tensor`."""
    return bool(gradients_util.PossibleTapeGradientTypes([tensor]))


def shape_of(tensor: tf.Tensor) -> tf.Tensor:
    """As int64. A constant where possible, so that a gradient does not keep the tensor alive."""
    if tensor.shape.is_fully_defined():
        return tf.constant(tensor.shape.as_list(), tf.int64)
    return tf.shape(tensor, tf.int64)


def call_with_indices(
    op: Callable[[], Any], source: tf.Tensor, backward: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
) -> tuple[tf.Tensor, tf.Tensor]:
    """Calls an op that gives values from `source`, and their indices.

    An eager tape would fill a tensor of zeros as the gradient of the indices, which takes longer
    than both passes. So it is shown the values alone, with `backward(gradient, indices)`.
    """
    if not (tf.executing_eagerly() and is_recorded(source)):
        values, indices = op()
        return values, indices
    with record.stop_recording():
        values, indices = op()
    record.record_operation("TfRoi>Values", [values], [source], lambda g: [backward(g, indices)])
    return values, indices
