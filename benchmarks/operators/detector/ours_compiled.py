"""The same, compiled as a whole."""

from benchmarks.operators.detector import InferenceTask, ours, program
from benchmarks.tasks import Variant


def variants(task: InferenceTask) -> dict[str, Variant]:
    return {"compiled": program.variant(task, ours.Steps(), compiles=True)}
