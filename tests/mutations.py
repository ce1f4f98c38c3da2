"""Calls every raw op with real arguments, spoilt at random. None may crash or hang."""

import collections

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute

from tests import programs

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


def main(rounds=300):
    rng, outcomes = np.random.default_rng(0), collections.defaultdict(set)
    for op, arrays in _real_calls():
        attributes = {item.name: op.get_attr(item.name) for item in op.op_def.attr}
        # The types and counts of tensors are TensorFlow's to check.
        settings = [name for name in attributes if not name.startswith(("T", "num_"))]
        for _ in range(rounds):
            own, inputs = dict(attributes), list(arrays)
            for _ in range(rng.integers(1, 3)):
                name, position = rng.choice(settings), rng.integers(len(inputs))
                if rng.random() < 0.3:
                    own[name] = _spoil_attribute(rng, attributes[name])
                else:
                    inputs[position] = _spoil_array(rng, inputs[position])
            flat = tuple(part for pair in own.items() for part in pair)
            try:
                execute.execute(
                    op.type,
                    len(op.outputs),
                    list(map(tf.constant, inputs)),
                    flat,
                    context.context(),
                )
                outcomes[op.type].add("ran")
            except (tf.errors.InvalidArgumentError, tf.errors.ResourceExhaustedError):
                outcomes[op.type].add("refused")
    print(*(name for name, seen in outcomes.items() if len(seen) == 2))
