"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.peers.tensorflow_common import arrays, use_cpu, with_gradients
from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant


def variants(task: RoiTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    features, boxes, images = map(tf.constant, (task.maps[0], task.boxes, task.images))
    size, scale = task.work.output_size, 1 / task.work.strides[0]

    def forward() -> tf.Tensor:
        return tf_roi.roi_pool(
            features, boxes, size, box_format="xyxy", box_indices=images, spatial_scale=scale
        )

    run = (
        with_gradients(forward, features, tf.constant(task.crops_gradient))
        if task.backward
        else forward
    )
    return {"eager": Variant(run, arrays)}
