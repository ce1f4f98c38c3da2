"""The same call under XLA."""

from benchmarks.operators.task_alignment import AlignmentTask, ours, stock_tensorflow
from benchmarks.tasks import Variant


def variants(task: AlignmentTask) -> dict[str, Variant]:
    return stock_tensorflow.traced(task, ours.match, jit_compile=True)
