"""tf_roi, called through its public function."""

import functools

import tf_roi
from benchmarks.operators.task_alignment import AlignmentTask, stock_tensorflow
from benchmarks.tasks import Variant

match = functools.partial(tf_roi.match_points, box_format="xyxy")


def variants(task: AlignmentTask) -> dict[str, Variant]:
    return stock_tensorflow.traced(task, match, jit_compile=False)
