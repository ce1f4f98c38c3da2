"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.peers.tensorflow_common import eager_variants, use_cpu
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

    return eager_variants(task, forward, features, task.crops_gradient)
