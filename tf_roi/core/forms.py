"""The forms of an op: native, in stock ops and for ONNX; and the one switch between them."""

import contextlib
import contextvars
import functools
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, Literal

import tensorflow as tf

from tf_roi import _library, _tf_private
from tf_roi.core.maths import hidden
from tf_roi.core.onnx_form import OnnxForm

# "plain_onnx" is ONNX with every op in its stock form.
Target = Literal["stock", "onnx", "plain_onnx", "litert"]
# What is being exported to, if anything.
target: contextvars.ContextVar[Target | None] = contextvars.ContextVar("target", default=None)
ALL_OPS: list["Op"] = []
# In a stock form, the name of the points at which it samples. Quantising spares what gives them.
POSITIONS_SCOPE = "sample_positions"


class Op:
    """A raw op with its other forms, which all take its inputs and attributes.

    A family makes one for each op that its functions call. Without an ONNX form, an ONNX export
    takes the stock one.
    """

    def __init__(
        self, native: Callable[..., Any], stock: Callable[..., Any], onnx: OnnxForm | None = None
    ) -> None:
        self.native, self.stock, self.onnx = native, stock, onnx
        ALL_OPS.append(self)

    def __call__(self, *inputs: Any, **attributes: Any) -> Any:
        """Calls the active form. Wrong shapes raise ValueError in each, eagerly as when tracing."""
        if is_exporting():
            return self._call_for_export(*inputs, **attributes)
        return call_native(self.native, *inputs, **attributes)

    def _call_for_export(self, *inputs: Any, name: str, **attributes: Any) -> Any:
        shapes = _native_shapes(self.native, inputs, attributes)
        onnx = self.onnx if target.get() == "onnx" else None
        with tf.name_scope(name), hidden_constants(inputs):
            inputs = tf.nest.map_structure(hidden.if_constant, inputs)
            results = onnx.trace(*inputs, **attributes) if onnx else None
            if results is None:
                results = self.stock(*inputs, **attributes)
        for result, shape in zip(tf.nest.flatten(results), shapes, strict=True):
            result.set_shape(shape)
        return results


def call_native(op: Callable[..., Any], *inputs: Any, **attributes: Any) -> Any:
    _library.warn_if_gpu_is_unused()
    if "tf2onnx" in sys.modules and not tf.executing_eagerly():
        _refuse_foreign_onnx_export()
    try:
        return op(*inputs, **attributes)
    except tf.errors.InvalidArgumentError as error:
        message = error.experimental_payloads.get(b"tf_roi.bad_signature")
        if message is None:
            raise
        raise ValueError(message.decode()) from None


def _refuse_foreign_onnx_export() -> None:
    """tf2onnx, which Keras's exporter calls, would report success and write an invalid file."""
    callers = {frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None)}
    if callers & {"tf2onnx.convert", "keras.src.export.onnx"}:
        raise ValueError(
            "this exporter does not know tf_roi's ops. Use tf_roi.onnx.export(model, path)"
        )


def hidden_constants(inputs: Any) -> contextlib.AbstractContextManager[None]:
    """For a graph that may go to TensorFlow's own LiteRT converter."""
    at_risk = target.get() == "stock" and not (tf.executing_eagerly() or _tf_private.is_compiling())
    return hidden.behind(inputs) if at_risk else contextlib.nullcontext()


def portable() -> contextlib.AbstractContextManager[None]:
    """Makes every function and layer use stock TensorFlow ops while it is active.

    It holds in this thread, and in the replicas of a distribution strategy that it runs.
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
    return exporting_to("stock")


@contextlib.contextmanager
def exporting_to(chosen: Target) -> Iterator[None]:
    _follow_the_switch()
    token = target.set(chosen)
    try:
        yield
    finally:
        target.reset(token)


def is_exporting() -> bool:
    return target.get() is not None


@functools.cache
def _follow_the_switch() -> None:
    """At first use, so that a program that exports nothing leaves TensorFlow as it is."""
    _tf_private.pass_context_to_replicas()
    _tf_private.add_to_trace_key(target.get)


def _native_shapes(op: Callable[..., Any], inputs: Any, attributes: dict[str, Any]) -> list[Any]:
    """Asks the op's shape function, in a graph of its own, which also checks the inputs."""
    known = [
        tf.get_static_value(x) if x.dtype.is_integer and x.shape in ([1], [2], [3]) else None
        for x in tf.nest.flatten(inputs)
    ]
    with tf.Graph().as_default():
        stand_ins = [
            tf.compat.v1.placeholder(x.dtype, x.shape) if value is None else tf.constant(value)
            for x, value in zip(tf.nest.flatten(inputs), known, strict=True)
        ]
        results = op(*tf.nest.pack_sequence_as(inputs, stand_ins), **attributes)
    return [result.shape for result in tf.nest.flatten(results)]
