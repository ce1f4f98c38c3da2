"""A task's formula in TensorFlow, as a graph and under XLA."""

import functools
import types

import tensorflow as tf

from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import FormulaTask, Variant

_SAME_NAMES = ["minimum", "maximum", "abs", "matmul", "equal", "less", "greater_equal", "where"]
OPS = types.SimpleNamespace(
    **{name: getattr(tf, name) for name in [*_SAME_NAMES, "logical_or", "subtract"]},
    length=lambda tensor: tensor.shape[0],
    max=functools.partial(tf.reduce_max, keepdims=True),
    argmax=lambda tensor, axis: tf.expand_dims(tf.argmax(tensor, axis), axis),
    any=functools.partial(tf.reduce_any, keepdims=True),
)


def variants(task: FormulaTask) -> dict[str, Variant]:
    use_cpu(task.threads)

    def variant(compiles: bool, whole: bool) -> Variant:
        inputs = list(map(tf.constant, task.formula_inputs(whole)))
        formula = functools.partial(task.formula, OPS)
        traced = tf.function(formula, jit_compile=compiles, autograph=False)
        return Variant(lambda: traced(inputs), lambda found: task.summary(arrays(found)))

    found = {"graph": variant(False, False), "XLA": variant(True, True)}
    if len(task.formula_inputs(whole=False)) > len(task.formula_inputs(whole=True)):
        found["XLA, in parts"] = variant(True, False)
    return found
