"""tf_roi, called through its public functions."""

import tf_roi
from benchmarks.peers.gathers import timed
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant


def variants(task: SamplingTask) -> dict[str, Variant]:
    return timed(task, tf_roi.grid_sample, "eager", "graph")
