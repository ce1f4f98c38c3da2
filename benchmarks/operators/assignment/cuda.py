"""The raw op of assignment, for the GPU's benchmark."""

from benchmarks.gpu.variants import as_variant
from benchmarks.operators.assignment import AssignTask
from benchmarks.tasks import Variant
from harness.device import Device
from harness.raw_ops.assignment import raw_op


def variant(device: Device, task: AssignTask, dtype: str) -> Variant:
    op = raw_op(
        device.upload(task.costs),
        column_counts=device.upload(task.counts),
        maximize=False,
        max_cost=None,
        index_dtype="int64",
    )
    return as_variant([op], 2, lambda found: task.summary(found[1]))
