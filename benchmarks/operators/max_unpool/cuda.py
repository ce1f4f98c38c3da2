"""Unpooling's raw ops, for the GPU's benchmark and the tests of the backends."""

from benchmarks.gpu import settings
from benchmarks.gpu.device import Array, Device, Op, Shape, as_variant
from benchmarks.operators.max_unpool import UnpoolTask
from benchmarks.tasks import Variant


def raw_ops(
    values: Array, indices: Array, upstream: Array, size: Shape, data_format: str
) -> list[Op]:
    types = {"T": values.dtype, "Tindex": indices.dtype}
    attributes = settings.max_pool.unpool_attributes(data_format) | types
    return [
        Op("MaxUnpool", attributes, [size, values, indices], [upstream.like()]),
        Op("MaxUnpoolGrad", attributes, [upstream, indices], [values.like()]),
    ]


def variant(device: Device, task: UnpoolTask, dtype: str) -> Variant:
    values, upstream = (device.upload(array, dtype) for array in (task.values, task.maps_gradient))
    sequence = raw_ops(values, device.upload(task.indices), upstream, task.size, "channels_last")
    return as_variant(sequence[: 1 + task.backward])
