"""The one switch between the native ops and their stock forms."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.polymorphic_function import function_context

from tf_roi.stock import box_coder, max_pool, roi_align, roi_pool

Forms = Mapping[str, Callable[..., Any]]

# By the name of the raw op's Python function.
STOCK_FORMS: Forms = {
    "tf_roi_roi_align": roi_align.roi_align,
    "tf_roi_roi_pool": roi_pool.roi_pool,
    "tf_roi_roi_pool_with_argmax": roi_pool.roi_pool_with_argmax,
    "tf_roi_encode_boxes": box_coder.encode_boxes,
    "tf_roi_decode_boxes": box_coder.decode_boxes,
    "tf_roi_max_pool_with_mask": max_pool.max_pool_with_mask,
    "tf_roi_max_unpool": max_pool.max_unpool,
}
_active: contextvars.ContextVar[Forms | None] = contextvars.ContextVar("forms", default=None)


def portable() -> contextlib.AbstractContextManager[None]:
    """Makes every function and layer use stock TensorFlow ops, in this thread, while it is active.

    What is exported inside runs without tf_roi: in TensorFlow Serving, in LiteRT or on a TPU. A
    `tf.function` that was traced outside is traced again. The stock forms are slower, and
    give a crop of NaN for a bad box instead of an error.

    Example:

    >>> pool = tf.function(lambda maps: tf_roi.max_pool_with_mask(maps))
    >>> with tf_roi.portable():
    ...     graph = pool.get_concrete_function(tf.TensorSpec([1, 4, 4, 3])).graph
    >>> any("TfRoi" in op.type for op in graph.get_operations())
    False
    """
    return use_forms(STOCK_FORMS)


@contextlib.contextmanager
def use_forms(forms: Forms) -> Iterator[None]:
    _keep_traces_apart()
    token = _active.set(forms)
    try:
        yield
    finally:
        _active.reset(token)


def is_on() -> bool:
    return _active.get() is not None


@functools.cache
def _keep_traces_apart() -> None:
    """Adds the switch to the key of tf.function's cache, which has no public way to do so."""
    original = function_context.make_function_context

    def with_switch(*args: Any, **kwargs: Any) -> Any:
        key = original(*args, **kwargs)
        return key._replace(context=(key.context, id(_active.get()))) if is_on() else key

    function_context.make_function_context = with_switch


def _native_shapes(op: Callable[..., Any], inputs: Any, attributes: dict[str, Any]) -> list[Any]:
    """Asks the op's shape function, in a graph of its own, which also checks the inputs."""
    known = [
        tf.get_static_value(x) if x.dtype.is_integer and x.shape == [2] else None
        for x in tf.nest.flatten(inputs)
    ]
    with tf.Graph().as_default():
        stand_ins = [
            tf.compat.v1.placeholder(x.dtype, x.shape) if value is None else tf.constant(value)
            for x, value in zip(tf.nest.flatten(inputs), known, strict=True)
        ]
        results = op(*tf.nest.pack_sequence_as(inputs, stand_ins), **attributes)
    return [result.shape for result in tf.nest.flatten(results)]


def call(op: Callable[..., Any], *inputs: Any, name: str, **attributes: Any) -> Any:
    """Calls the active form of a raw op."""
    shapes, forms = _native_shapes(op, inputs, attributes), _active.get() or STOCK_FORMS
    with tf.name_scope(name):
        results = forms[op.__name__](*inputs, **attributes)
    for result, shape in zip(tf.nest.flatten(results), shapes, strict=True):
        result.set_shape(shape)
    return results
