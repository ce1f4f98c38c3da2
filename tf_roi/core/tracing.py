"""What the exporters share: a model or function, as a function of flat tensors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf


class Flat:
    """A model or function that takes flat tensors, and returns a dict of them."""

    def __init__(self, source: Callable[..., Any], input_signature: Sequence[Any] | None) -> None:
        self._source, self._signature = source, _signature(source, input_signature)
        specs = _by_name("input", self._signature, lambda spec: spec.name)
        self.specs = [tf.TensorSpec(x.shape, x.dtype, name) for name, x in specs.items()]
        # In order, which a traced function's dict does not keep. Known once it has been called.
        self.result_names: list[str] = []

    def __call__(self, *flat: tf.Tensor) -> dict[str, tf.Tensor]:
        inputs = tf.nest.pack_sequence_as(self._signature, flat)
        if isinstance(self._source, keras.Model):
            results = self._source(inputs[0] if len(inputs) == 1 else inputs, training=False)
        else:
            results = self._source(*inputs)
        named = _by_name("output", results)
        self.result_names = list(named)
        return named


def _by_name(
    kind: str, structure: Any, own_name: Callable[[Any], str | None] = lambda _: None
) -> dict[str, Any]:
    """The leaves in the order of `tf.nest`, named by the keys and fields that lead to them."""
    leaves = [(path, leaf) for path, leaf in _with_paths(structure) if leaf is not None]
    names = [own_name(leaf) or "_".join(path) for path, leaf in leaves]
    # A list has no names for its items, so those of one key are numbered.
    names = [
        f"{name}_{names[:i].count(name)}"
        if name and names.count(name) > 1
        else name or f"{kind}_{i}"
        for i, name in enumerate(names)
    ]
    if len(set(names)) < len(names):
        raise ValueError(f"the {kind}s would be named {names}, but each name must be its own")
    return {name: leaf for name, (_, leaf) in zip(names, leaves, strict=True)}


def _with_paths(
    structure: Any, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    if hasattr(structure, "_asdict") or isinstance(structure, Mapping):
        is_mapping = isinstance(structure, Mapping)
        for key in sorted(structure) if is_mapping else structure._fields:
            part = structure[key] if is_mapping else getattr(structure, key)
            yield from _with_paths(part, (*path, str(key)))
    elif isinstance(structure, (list, tuple)):
        for part in structure:
            yield from _with_paths(part, path)
    else:
        yield from ((path, leaf) for leaf in tf.nest.flatten(structure, expand_composites=True))


def nodes_of(function: Any) -> list[Any]:
    """With those of the functions that it calls."""
    graph = function.graph.as_graph_def()
    return [*graph.node, *(node for part in graph.library.function for node in part.node_def)]


def refuse_bfloat16(function: Any, target: str) -> None:
    """The converters would make it float16, which overflows, or fail."""
    for node in nodes_of(function):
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
