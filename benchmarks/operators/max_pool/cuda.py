"""Max pooling's raw ops, for the GPU's benchmark and the tests of the backends."""

from typing import Any

from benchmarks.gpu import settings
from benchmarks.gpu.device import Array, Device, Op, as_variant
from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.tasks import Variant


def raw_ops(maps: Array, upstream: Array, **arguments: Any) -> list[Op]:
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


def variant(device: Device, task: MaxPoolTask, dtype: str) -> Variant:
    sequence = raw_ops(
        device.upload(task.maps, dtype),
        device.upload(task.values_gradient, dtype),
        pool_size=task.size,
        strides=task.stride,
        padding=task.padding,
        ceil_mode=False,
        index_dtype="int64",
        data_format="channels_last",
    )
    return as_variant(sequence[: 1 + task.backward], shown=2)
