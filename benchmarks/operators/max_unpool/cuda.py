"""Unpooling's raw ops, for the GPU's benchmark."""

from benchmarks.gpu.variants import as_variant
from benchmarks.operators.max_unpool import UnpoolTask
from benchmarks.tasks import Variant
from harness.device import Device
from harness.raw_ops.max_pool import unpool_ops


def variant(device: Device, task: UnpoolTask, dtype: str) -> Variant:
    values, upstream = (device.upload(array, dtype) for array in (task.values, task.maps_gradient))
    sequence = unpool_ops(values, device.upload(task.indices), upstream, task.size, "channels_last")
    return as_variant(sequence[: 1 + task.backward])
