"""Every use of TensorFlow's internals in the package, each with the reason that it needs them.

They may change in any TensorFlow release. tests/integration/test_tf_private.py has a test for each.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.python.distribute import mirrored_run
from tensorflow.python.eager import record
from tensorflow.python.eager.polymorphic_function import function_context
from tensorflow.python.framework import config
from tensorflow.python.ops import control_flow_util, gradients_util
from tensorflow.python.ops.parallel_for import pfor


def attribute_reader(op: tf.Operation) -> Callable[[str], Any]:
    """`op.get_attr`, for a gradient function.

    What an eager tape passes as the op searches a list and asks the runtime for each attribute,
    which for a region op takes longer than a small kernel.
    """
    flat = getattr(op, "attrs", None)
    return (
        op.get_attr if flat is None else dict(zip(flat[::2], flat[1::2], strict=True)).__getitem__
    )


def wants_gradient(op: tf.Operation, position: int) -> bool:
    """Whether a gradient function has to compute the gradient of an input.

    A tape would otherwise pay for the boxes' gradient in every step. A graph always says yes, and
    drops what is unused.
    """
    return position not in (getattr(op, "skip_input_indices", None) or ())


def is_recorded(tensor: tf.Tensor) -> bool:
    """Whether a tape or a forward accumulator may ask for a derivative in `tensor`.

    With that, inference need not find the winners that only a backward pass reads.
    """
    return bool(gradients_util.PossibleTapeGradientTypes([tensor]))


def is_compiling() -> bool:
    """Whether what is being traced is for XLA, which cannot compile every form of a gradient."""
    graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
    return graph is not None and control_flow_util.GraphOrParentsInXlaContext(graph)


def with_rows_at_bound(tensor: tf.Tensor) -> tf.Tensor:
    """Under XLA, pads rows whose number depends on data to a fixed one, with any values.

    Through a long chain of ops on such rows, XLA compiles for exponentially long, or wrongly.
    """

    @tf.custom_gradient
    def pad(rows: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        padded = gen_xla_ops.xla_remove_dynamic_dimension_size(rows, 0)
        padded.set_shape(rows.shape)
        return padded, lambda gradient: gradient[: tf.shape(rows)[0]]

    return pad(tensor)


def record_values_only(
    op: Callable[[], Any], source: tf.Tensor, backward: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]
) -> tuple[tf.Tensor, tf.Tensor]:
    """Eagerly calls an op that gives values from `source`, and their indices.

    A tape would fill a tensor of zeros as the gradient of the indices, which takes longer than both
    passes. So it is shown the values alone, with `backward(gradient, indices)`.
    """
    with record.stop_recording():
        values, indices = op()
    record.record_operation("TfRoi>Values", [values], [source], lambda g: [backward(g, indices)])
    return values, indices


def add_to_trace_key(read_state: Callable[[], Hashable | None]) -> None:
    """Makes every tf.function keep a trace for each value of `read_state()`.

    Its cache has no public hook. Without this, an export would reuse a trace with native ops.
    """
    original = function_context.make_function_context

    def with_state(*args: Any, **kwargs: Any) -> Any:
        key, state = original(*args, **kwargs), read_state()
        return key if state is None else key._replace(context=(key.context, state))

    function_context.make_function_context = with_state


def pass_context_to_replicas() -> None:
    """Gives each replica of a mirrored strategy the context variables of the thread that runs it.

    Each has a thread of its own, which would otherwise trace native ops during an export.
    """
    thread = mirrored_run._MirroredReplicaThread
    start = thread.start

    def start_in_context(self: Any) -> None:
        self.run = functools.partial(contextvars.copy_context().run, self.run)
        start(self)

    thread.start = start_in_context


def vectorize_by_looping(op_type: str) -> None:
    """Lets `tf.vectorized_map` and `tape.jacobian` run an op, once for each item.

    TensorFlow's own fallback does the same, but warns, and XLA cannot differentiate its loop.
    """

    @pfor.RegisterPFor(op_type)
    def run_for_each_item(node: Any) -> list[Any]:
        types = [output.dtype for output in node.op.outputs]

        def run(items: list[tf.Tensor]) -> list[tf.Tensor]:
            remaining = iter(items)
            inputs = [next(remaining) if given.is_stacked else given.t for given in node.inputs]
            made = pfor._create_op(op_type, inputs, types, attrs=node.op.node_def.attr)
            return list(made.outputs)

        stacked = [given.t for given in node.inputs if given.is_stacked]
        results = tf.map_fn(run, stacked, fn_output_signature=types)
        return [pfor.wrap(result, True) for result in results]


def read_litert_model(data: bytearray) -> Any:
    """A view of a LiteRT file, through which its arrays can be changed.

    The converter has no setting for the order of inputs and results, and the public reader is in a
    package that exporting does not otherwise need.
    """
    from tensorflow.lite.python import schema_py_generated

    return schema_py_generated.Model.GetRootAs(data)


@contextlib.contextmanager
def deterministic_ops() -> Iterator[None]:
    """For the benchmark. The public API can turn op determinism on, but not off again."""
    was_on = config.is_op_determinism_enabled()
    config.enable_op_determinism()
    try:
        yield
    finally:
        if not was_on:
            config.disable_op_determinism()
