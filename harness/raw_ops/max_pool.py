"""Max pooling and unpooling."""

from typing import Any

from harness import settings
from harness.device import Array, Op, Shape


def pool_ops(maps: Array, upstream: Array, **arguments: Any) -> list[Op]:
    """The pool, its gradient, and the gradient of that. `arguments` are the public function's."""
    attributes = settings.max_pool.pool_attributes(**arguments, axes=len(maps.shape) - 2) | {
        "T": maps.dtype
    }
    indices = upstream.like(attributes["Tindex"])
    return [
        Op("MaxPoolWithMask", attributes, [maps], [upstream.like(), indices]),
        Op("MaxPoolGrad", attributes, [maps.shape, upstream, indices], [maps.like()]),
        Op("MaxPoolGradGrad", attributes, [maps, indices], [upstream.like()]),
    ]


def unpool_ops(
    values: Array, indices: Array, upstream: Array, size: Shape, data_format: str
) -> list[Op]:
    types = {"T": values.dtype, "Tindex": indices.dtype}
    attributes = settings.max_pool.unpool_attributes(data_format) | types
    return [
        Op("MaxUnpool", attributes, [size, values, indices], [upstream.like()]),
        Op("MaxUnpoolGrad", attributes, [upstream, indices], [values.like()]),
    ]
