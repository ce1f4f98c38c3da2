"""What the exporters share: a model or function, as a function of flat tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf


def flat_function(
    source: Callable[..., Any], input_signature: Sequence[Any] | None
) -> tuple[Callable[..., Any], list[tf.TensorSpec]]:
    """Also returns a spec for each argument."""
    signature = _signature(source, input_signature)

    def call(*flat: tf.Tensor) -> Any:
        inputs = tf.nest.pack_sequence_as(signature, flat)
        if isinstance(source, keras.Model):
            return source(inputs[0] if len(inputs) == 1 else inputs, training=False)
        return source(*inputs)

    return call, tf.nest.flatten(signature)


def op_types(function: Any) -> set[str]:
    graph = function.graph.as_graph_def()
    return {node.op for part in graph.library.function for node in part.node_def} | {
        node.op for node in graph.node
    }


def refuse_bfloat16(function: Any, target: str) -> None:
    """The converters would make it float16, which overflows, or fail."""
    graph = function.graph.as_graph_def()
    for node in [*graph.node, *(node for part in graph.library.function for node in part.node_def)]:
        if any(value.type == tf.bfloat16.as_datatype_enum for value in node.attr.values()):
            raise ValueError(
                f"{node.name} is in bfloat16, which cannot be exported to {target}. Build the "
                "model with the dtype policy 'float32', load its weights, and export that."
            )


FROZEN_NATIVE_OP = (
    "the model has a native op in a graph that cannot be traced again, such as a loaded "
    "SavedModel. Export the Keras model or Python function that it came from."
)


def _signature(source: Any, given: Sequence[Any] | None) -> list[Any]:
    if given is None and isinstance(source, keras.Model) and getattr(source, "inputs", None):
        inputs = source.inputs[0] if isinstance(source, keras.Sequential) else source.input
        given = [keras.tree.map_structure(_spec_of, inputs)]
    given = getattr(source, "input_signature", None) if given is None else given
    if given is None:
        raise ValueError("input_signature is needed: a tf.TensorSpec for each argument")
    for spec in tf.nest.flatten(given):
        if not isinstance(spec, tf.TensorSpec):
            raise TypeError(
                f"input_signature holds {spec!r}, but an export takes only dense tensors, each "
                "given as a tf.TensorSpec. For ragged boxes, pass flat ones with boxes_per_image."
            )
    return list(given) if isinstance(given, Sequence) else [given]


def _spec_of(tensor: keras.KerasTensor) -> Any:
    if tensor.ragged:
        return tf.RaggedTensorSpec(tensor.shape, tensor.dtype)
    return tf.TensorSpec(tensor.shape, tensor.dtype, tensor.name)
