"""tf_roi's metric, which is updated batch by batch."""

from typing import Any

import numpy as np
from pycocotools import mask

import tf_roi
from benchmarks.operators.scoring import ScoreTask
from benchmarks.peers.tensorflow_common import use_cpu
from benchmarks.tasks import Variant

_BATCH_SIZE = 16


def variants(task: ScoreTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    whole = task.batches(mask)
    batches = [
        [{name: x[first : first + _BATCH_SIZE] for name, x in own.items()} for own in whole]
        for first in range(0, task.images, _BATCH_SIZE)
    ]

    def run() -> Any:
        metric = tf_roi.metrics.MeanAveragePrecision(box_format="xywh", of=task.of)
        for truth, found in batches:
            metric.update_state(truth, found)
        return metric.result()

    return {"eager": Variant(run, lambda numbers: [np.array(list(numbers.values()))])}
