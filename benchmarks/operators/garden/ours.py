"""tf_roi, called through its public functions."""

import functools

import tf_roi
from benchmarks.operators.garden import GardenTask
from benchmarks.operators.garden.program import garden_program
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant


def variants(task: GardenTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    function, inputs = garden_program(task, tf_roi.compat.multilevel_crop_and_resize)
    return {"eager": Variant(functools.partial(function, *inputs), arrays)}
