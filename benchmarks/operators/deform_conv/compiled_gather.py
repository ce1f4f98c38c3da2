"""The same gathers under XLA."""

from benchmarks.operators.deform_conv import stock_tensorflow
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant


def variants(task: SamplingTask) -> dict[str, Variant]:
    return stock_tensorflow.variants(task, "xla")
