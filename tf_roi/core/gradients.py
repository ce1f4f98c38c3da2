"""What the gradient functions share."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tf_roi import _tf_private
from tf_roi.core import forms
from tf_roi.core.box_format import BoxFormat


def on_host() -> contextlib.AbstractContextManager[None]:
    """For making shapes. Our ops read them on the host, so one that was made on a GPU would be
    copied back, and the host would wait for that. Take `tf.shape` outside, where its input is."""
    return tf.device("CPU:0")


def _make_shape(dims: tuple[int, ...]) -> tf.Tensor:
    with on_host():
        return tf.constant(dims, tf.int64)


# Making a constant takes as long as a small kernel.
_eager_shape = functools.lru_cache(maxsize=256)(_make_shape)


def constant_shape(dims: tuple[int, ...]) -> tf.Tensor:
    return _eager_shape(dims) if tf.executing_eagerly() else _make_shape(dims)


def attributes_of(op: tf.Operation, *names: str) -> dict[str, Any]:
    """As the function passed them. A graph would give text as bytes."""
    get_attr = _tf_private.attribute_reader(op)
    found = {x: own.decode() if isinstance(own := get_attr(x), bytes) else own for x in names}
    if "box_format" in found:
        found["box_format"] = BoxFormat.of(found["box_format"])
    return found


def shape_of(tensor: tf.Tensor) -> tf.Tensor:
    """As int64. A constant where possible, so that a gradient does not keep the tensor alive."""
    if tensor.shape.is_fully_defined():
        return constant_shape(tuple(tensor.shape))
    return tf.shape(tensor, tf.int64)


def pull_back(
    function: Callable[..., Any], sources: Sequence[tf.Tensor], upstream: Any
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


def pull_back_unless_zero(
    function: Callable[..., tf.Tensor], sources: Sequence[tf.Tensor], upstream: tf.Tensor
) -> list[tf.Tensor]:
    """For a costly one. Forward mode passes zeros for an input that nobody watches."""
    if _tf_private.is_compiling() or tf.executing_eagerly():
        return pull_back(function, sources, upstream)

    def in_full(upstream: tf.Tensor, *sources: tf.Tensor) -> list[tf.Tensor]:
        return list(map(tf.convert_to_tensor, pull_back(function, sources, upstream)))

    @tf.custom_gradient
    def shortcut(*inputs: tf.Tensor) -> tuple[list[tf.Tensor], Callable[..., Any]]:
        results = tf.cond(
            tf.reduce_all(tf.equal(inputs[0], 0)),
            lambda: list(map(tf.zeros_like, inputs[1:])),
            lambda: in_full(*inputs),
        )
        # Zeros have a derivative too.
        return results, lambda *more: pull_back(
            in_full, inputs, list(map(tf.convert_to_tensor, more))
        )

    return shortcut(upstream, *sources)


def call_with_indices(
    op: Callable[[], Any], source: tf.Tensor, backward: Callable[..., tf.Tensor]
) -> tuple[tf.Tensor, tf.Tensor]:
    """Calls an op that gives values from `source`, and their indices.

    An eager tape gets `backward(shape of source, gradient, indices)` as its gradient.
    """
    if tf.executing_eagerly() and not forms.is_exporting() and _tf_private.is_recorded(source):
        return _tf_private.record_values_only(
            op, source, functools.partial(backward, shape_of(source))
        )
    values, indices = op()
    return values, indices


def spread(tensor: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """Broadcasts `tensor` early, so that its gradient has the same bits for any number of threads.

    TensorFlow's sums depend on that number unless they run along the last axis, so the copies are
    made there and then moved. XLA's do not, and it needs the order of the axes to be a constant.
    """
    if _tf_private.is_compiling() or (
        tensor.shape.is_fully_defined() and tensor.shape == like.shape
    ):
        return tensor
    target, shape, size = tf.shape(like), tf.shape(tensor), tf.size(tensor)
    with on_host():
        own = tf.concat([tf.ones([tf.size(target) - tf.size(shape)], tf.int32), shape], 0)
        is_copied = tf.cast(tf.equal(own, 1), tf.int32)
        copies = tf.reduce_prod(is_copied * (target - 1) + 1)
        kept_count = tf.reduce_sum(1 - is_copied)
        # Where each axis goes when the kept ones come first and the copied ones last.
        places = (
            is_copied * (kept_count + tf.cumsum(is_copied))
            + (1 - is_copied) * tf.cumsum(1 - is_copied)
            - 1
        )
        moved_shape = tf.gather(target, tf.math.invert_permutation(places))
    moved = tf.reshape(tf.broadcast_to(tf.reshape(tensor, [size, 1]), [size, copies]), moved_shape)
    return tf.ensure_shape(tf.transpose(moved, places), like.shape)


def sum_to(gradient: tf.Tensor, source: tf.Tensor) -> tf.Tensor:
    """The gradient of `source`, from that of a broadcast copy."""
    if source.shape.is_fully_defined() and source.shape == gradient.shape:
        return gradient

    def broadcast(source: tf.Tensor) -> tf.Tensor:
        return tf.broadcast_to(spread(source, gradient), tf.shape(gradient))

    return pull_back(broadcast, [source], gradient)[0]
