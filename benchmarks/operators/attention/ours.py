"""tf_roi, called through its public functions."""

import functools

import tf_roi
from benchmarks.operators.attention import AttentionTask
from benchmarks.peers.gathers import timed
from benchmarks.tasks import Variant


def variants(task: AttentionTask) -> dict[str, Variant]:
    attend = functools.partial(
        tf_roi.deformable_attention,
        map_sizes=task.work.map_sizes,
        points_per_level=task.work.points_per_level,
    )
    return timed(task, attend, "eager", "graph")
