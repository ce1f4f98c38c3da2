"""Lets `tf.vectorized_map` and `tape.jacobian` run the ops, once for each item.

TensorFlow's own fallback does the same, but warns, and XLA cannot differentiate its loop.
"""

from typing import Any

import tensorflow as tf
from tensorflow.python.ops.parallel_for import pfor

from tf_roi._library import OP_NAMES


def _run_for_each_item(node: Any) -> list[Any]:
    types = [output.dtype for output in node.op.outputs]

    def run(items: list[tf.Tensor]) -> list[tf.Tensor]:
        remaining = iter(items)
        inputs = [next(remaining) if given.is_stacked else given.t for given in node.inputs]
        return list(
            pfor._create_op(node.op_type, inputs, types, attrs=node.op.node_def.attr).outputs
        )

    stacked = [given.t for given in node.inputs if given.is_stacked]
    return [
        pfor.wrap(result, True) for result in tf.map_fn(run, stacked, fn_output_signature=types)
    ]


for _name in OP_NAMES:
    pfor.RegisterPFor(_name)(_run_for_each_item)
