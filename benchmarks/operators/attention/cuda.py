"""The raw ops of deformable attention, for the GPU's benchmark."""

from benchmarks.gpu.variants import as_variant
from benchmarks.operators.attention import AttentionTask
from benchmarks.tasks import Variant
from harness import settings
from harness.device import Device
from harness.raw_ops.sampling import raw_ops


def variant(device: Device, task: AttentionTask, dtype: str) -> Variant:
    values, points, weights, upstream = map(device.upload, [*task.inputs, task.upstream])
    attributes = settings.sampling.attention_attributes(task.work.points_per_level)
    ops = raw_ops(values, points, upstream, attributes, weights, task.work.map_sizes)
    return as_variant(ops if task.backward else ops[:1], gradient_ops=2)
