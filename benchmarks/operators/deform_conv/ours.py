"""tf_roi, called through its public functions."""

from typing import Any

import tf_roi
from benchmarks.peers.gathers import timed
from benchmarks.sampling import SamplingTask
from benchmarks.tasks import Variant


def _convolve(maps: Any, offsets: Any, kernel: Any, mask: Any) -> Any:
    return tf_roi.deform_conv2d(maps, offsets, kernel, mask=mask, padding="same")


def variants(task: SamplingTask) -> dict[str, Variant]:
    return timed(task, _convolve, "graph", "xla")
