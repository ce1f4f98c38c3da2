"""What the gradient functions share, and all their use of TensorFlow's private interfaces."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import record
from tensorflow.python.ops import control_flow_util, gradients_util

from tf_roi.stock import switch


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


def is_compiling() -> bool:
    """Whether what is being traced is for XLA."""
    graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
    return graph is not None and control_flow_util.GraphOrParentsInXlaContext(graph)


@functools.lru_cache(maxsize=256)
def _eager_shape(dims: tuple[int, ...]) -> tf.Tensor:
    """Making a constant takes as long as a small kernel."""
    with tf.device("CPU:0"):
        return tf.constant(dims, tf.int64)


def shape_of(tensor: tf.Tensor) -> tf.Tensor:
    """As int64. A constant where possible, so that a gradient does not keep the tensor alive."""
    if not tensor.shape.is_fully_defined():
        return tf.shape(tensor, tf.int64)
    dims = tuple(tensor.shape)
    return _eager_shape(dims) if tf.executing_eagerly() else tf.constant(dims, tf.int64)


def pull_back(
    function: Callable[..., tf.Tensor], sources: Sequence[tf.Tensor], upstream: tf.Tensor
) -> list[tf.Tensor]:
    """The gradients of `function(*sources)`, for a gradient function that is built on stock ops."""
    # Copies, since one tensor may be several of the sources, or come from another of them.
    copies = [tf.identity(source) for source in sources]
    if not tf.executing_eagerly():
        # Not a tape, which records nothing while TensorFlow builds a function's forward mode.
        return tf.gradients(function(*copies), copies, upstream, unconnected_gradients="zero")
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(copies)
        result = function(*copies)
    return tape.gradient(result, copies, upstream, unconnected_gradients="zero")


def call_with_indices(
    op: Callable[[], Any], source: tf.Tensor, backward: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
) -> tuple[tf.Tensor, tf.Tensor]:
    """Calls an op that gives values from `source`, and their indices.

    An eager tape would fill a tensor of zeros as the gradient of the indices, which takes longer
    than both passes. So it is shown the values alone, with `backward(gradient, indices)`.
    """
    if switch.is_on() or not (tf.executing_eagerly() and is_recorded(source)):
        values, indices = op()
        return values, indices
    with record.stop_recording():
        values, indices = op()
    record.record_operation("TfRoi>Values", [values], [source], lambda g: [backward(g, indices)])
    return values, indices


def spread(tensor: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Broadcasts `tensor` early, so that its gradient has the same bits for any number of threads.

    TensorFlow's sums depend on that number unless they run along the last axis, so the copies are
    made there and then moved. XLA's do not, and it needs the order of the axes to be a constant.
    """
    if is_compiling() or (tensor.shape.is_fully_defined() and tensor.shape == like.shape):
        return tensor
    target = tf.shape(like)
    own = tf.concat([tf.ones([tf.rank(like) - tf.rank(tensor)], tf.int32), tf.shape(tensor)], 0)
    is_copied = tf.cast(tf.equal(own, 1), tf.int32)
    copies = tf.reduce_prod(is_copied * (target - 1) + 1)
    kept_count = tf.reduce_sum(1 - is_copied)
    # Where each axis goes when the kept ones come first and the copied ones last.
    places = (
        is_copied * (kept_count + tf.cumsum(is_copied))
        + (1 - is_copied) * tf.cumsum(1 - is_copied)
        - 1
    )
    repeated = tf.broadcast_to(tf.reshape(tensor, [tf.size(tensor), 1]), [tf.size(tensor), copies])
    moved = tf.reshape(repeated, tf.gather(target, tf.math.invert_permutation(places)))
    return tf.ensure_shape(tf.transpose(moved, places), like.shape)
