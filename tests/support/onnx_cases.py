"""The node tests that the onnx package defines."""

import importlib

import onnx
from onnx.backend.test.case import node as node_cases


def load(op_type):
    """Returns (name, attributes, inputs, outputs) for each test of one operator."""
    # Importing the module registers its cases. The public collector imports every operator's.
    importlib.import_module(f"{node_cases.__name__}.{op_type.lower()}")
    found = []
    for case in node_cases._NodeTestCases:
        node = case.model.graph.node[0]
        if node.op_type == op_type:
            attributes = {
                item.name: onnx.helper.get_attribute_value(item) for item in node.attribute
            }
            found.append((case.name, attributes, *case.data_sets[0]))
    assert found
    return found
