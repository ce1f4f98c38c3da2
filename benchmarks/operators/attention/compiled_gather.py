"""The same gathers under XLA."""

from benchmarks.operators.attention import AttentionTask, stock_tensorflow
from benchmarks.tasks import Variant


def variants(task: AttentionTask) -> dict[str, Variant]:
    return stock_tensorflow.variants(task, "xla")
