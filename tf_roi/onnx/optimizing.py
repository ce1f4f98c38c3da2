"""Adapts the steps with which tf2onnx simplifies a graph. No argument of it does that."""

import contextlib
from collections.abc import Iterator
from typing import Any

from tf2onnx import optimizer


def _wiring(graph: Any) -> list[Any]:
    """What is connected to what, in the graph and in the bodies of its loops and branches."""
    wiring: list[Any] = list(graph.outputs)
    for node in graph.get_nodes():
        bodies = graph.contained_graphs.get(node.name, {}).values()
        wiring.append((node.type, *node.input, *node.output, *map(_wiring, bodies)))
    return wiring


@contextlib.contextmanager
def own_steps() -> Iterator[None]:
    """Inside, tf2onnx keeps computed shapes as they are, and wastes less time."""
    tidy_wiring = None

    def tidying_only_after_a_change(step: Any) -> type:
        """Most steps find nothing to do, and tidying after each is much of an export's time."""

        class Step(step):
            def optimize(self, graph: Any, iteration: int) -> Any:
                nonlocal tidy_wiring
                self.opt_iteration = iteration
                graph = self._optimize(graph)
                if _wiring(graph) != tidy_wiring:
                    graph.update_proto()
                    graph.delete_unused_nodes(graph.outputs)
                    tidy_wiring = _wiring(graph)
                return graph

        return Step

    steps = optimizer._optimizers
    optimizer._optimizers = {
        name: tidying_only_after_a_change(step)
        for name, step in steps.items()
        # That step puts -1 into computed shapes, which fail for no boxes.
        if name != "reshape_optimizer"
    }
    try:
        yield
    finally:
        optimizer._optimizers = steps
