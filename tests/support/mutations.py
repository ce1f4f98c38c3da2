"""Calls every raw op with real arguments, spoilt at random. None may crash or hang."""

import collections
import inspect
from itertools import islice

import numpy as np
import tensorflow as tf

from tests.support import programs
from tf_roi._library import raw_ops

INTEGERS = [-(2**63), -(2**31), -2, -1, 0, 1, 2, 3, 7, 2**31 - 1, 2**31, 2**32 + 1, 2**63 - 1]
REALS = [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e9, -1e9, 1e-40, 0, -1, 0.5, 20000.5]
TEXTS = [
    "",
    "nan",
    "inf",
    "-1",
    "0",
    "1e-300",
    "1e300",
    "0.5",
    "max",
    "onnx_max",
    "rel_center_yxhw",
]


def _real_calls():
    """Returns (op, inputs) for each node of a program that has every op."""
    nodes = []

    @tf.function(autograph=False)
    def inputs_of_nodes(maps, boxes):
        programs.every_op(maps, boxes)
        nodes.extend(op for op in maps.graph.get_operations() if op.type.startswith("TfRoi"))
        return [list(op.inputs) for op in nodes]

    inputs = inputs_of_nodes(*programs.inputs())
    return [(op, [x.numpy() for x in own]) for op, own in zip(nodes, inputs, strict=True)]


def _spoil_array(rng, array):
    shape, kind = list(array.shape), rng.integers(5)
    if kind == 0 and shape:
        shape[rng.integers(len(shape))] = rng.integers(6)
    elif kind == 1:
        shape = shape[1:] if rng.random() < 0.5 else [1, *shape]
    else:
        with np.errstate(over="ignore"):
            values = rng.choice(REALS if array.dtype.kind == "f" else INTEGERS, shape)
            return np.where(rng.random(shape) < 0.3, values.astype(array.dtype), array)
    return np.resize(array, shape)


def _spoil_attribute(rng, value):
    if isinstance(value, list):
        spoilt = [_spoil_attribute(rng, item) for item in value]
        return spoilt if rng.random() < 0.8 else spoilt[1:]
    if isinstance(value, bytes):
        return str(rng.choice(TEXTS))
    return not value if isinstance(value, bool) else int(rng.choice(INTEGERS))


def _call(op, inputs, settings):
    """Calls the raw op of a node, with other flat inputs."""
    remaining, named = map(tf.constant, inputs), {}
    for argument in op.op_def.input_arg:
        if argument.number_attr:
            named[argument.name] = list(islice(remaining, op.get_attr(argument.number_attr)))
        elif argument.type_list_attr:
            named[argument.name] = list(
                islice(remaining, len(op.get_attr(argument.type_list_attr)))
            )
        else:
            named[argument.name] = next(remaining)
    getattr(raw_ops, op.type.replace(">", "_"))(**named, **settings)


def main(rounds=300):
    rng, outcomes = np.random.default_rng(0), collections.defaultdict(set)
    for op, arrays in _real_calls():
        taken = inspect.signature(getattr(raw_ops, op.type.replace(">", "_"))).parameters
        attributes = {x.name: op.get_attr(x.name) for x in op.op_def.attr if x.name in taken}
        # The types and counts of tensors are TensorFlow's to check.
        settings = [name for name in attributes if not name.startswith("T")]
        for _ in range(rounds):
            own, inputs = dict(attributes), list(arrays)
            for _ in range(rng.integers(1, 3)):
                name, position = rng.choice(settings), rng.integers(len(inputs))
                if rng.random() < 0.3:
                    own[name] = _spoil_attribute(rng, attributes[name])
                else:
                    inputs[position] = _spoil_array(rng, inputs[position])
            try:
                _call(op, inputs, own)
                outcomes[op.type].add("ran")
            except (tf.errors.InvalidArgumentError, tf.errors.ResourceExhaustedError):
                outcomes[op.type].add("refused")
    print(*(name for name, seen in outcomes.items() if len(seen) == 2))
