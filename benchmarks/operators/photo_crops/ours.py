"""tf_roi, called through its public function."""

import functools

import tensorflow as tf

import tf_roi
from benchmarks.operators.photo_crops import PhotoTask
from benchmarks.peers.tensorflow_common import arrays, use_cpu
from benchmarks.tasks import Variant


def variants(task: PhotoTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    run = functools.partial(
        tf_roi.roi_align,
        tf.constant(task.photo),
        tf.constant(task.boxes),
        task.side,
        box_format=task.box_format,
        sampling_ratio=task.sampling_ratio,
    )
    return {"eager": Variant(run, arrays)}
