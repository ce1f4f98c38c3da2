"""Grid sampling and deformable attention."""

from collections.abc import Sequence
from typing import Any

from harness.device import Array, Op, Shape


def raw_ops(
    values: Array,
    points: Array,
    upstream: Array,
    attributes: dict[str, Any],
    weights: Array | None = None,
    map_sizes: Sequence[Shape] = (),
) -> list[Op]:
    """The sums, the values' gradient, and that of the points and any weights."""
    positions = [points, *filter(None, [weights])]

    def op(name: str, shapes: Sequence[Shape], tensors: list[Array], outputs: list[Array]) -> Op:
        counts = {"num_shapes": len(shapes), "num_weights": len(positions) - 1}
        types = {"T": values.dtype, "Tpoints": points.dtype}
        return Op(name, attributes | counts | types, [*shapes, *tensors], outputs)

    gradients = [x.like() for x in positions]
    return [
        op("Sample", map_sizes, [values, *positions], [upstream.like()]),
        op("SampleGrad", [values.shape, *map_sizes], [*positions, upstream], [values.like()]),
        op("SamplePointGrad", map_sizes, [values, *positions, upstream], gradients),
    ]
