"""The raw ops of grid sampling, for the GPU's benchmark."""

from benchmarks.gpu.variants import as_variant
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant
from harness import settings
from harness.device import Device
from harness.raw_ops.sampling import raw_ops


def variant(device: Device, task: SamplingTask, dtype: str) -> Variant:
    features, grid, upstream = map(device.upload, [*task.inputs, task.upstream])
    ops = raw_ops(features, grid, upstream, settings.sampling.grid_attributes())
    return as_variant(ops if task.backward else ops[:1], gradient_ops=2)
