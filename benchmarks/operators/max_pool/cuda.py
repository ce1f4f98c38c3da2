"""Max pooling's raw ops, for the GPU's benchmark."""

from benchmarks.gpu.variants import as_variant
from benchmarks.operators.max_pool import MaxPoolTask
from benchmarks.tasks import Variant
from harness.device import Device
from harness.raw_ops.max_pool import pool_ops


def variant(device: Device, task: MaxPoolTask, dtype: str) -> Variant:
    sequence = pool_ops(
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
