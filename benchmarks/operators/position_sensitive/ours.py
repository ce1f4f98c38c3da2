"""tf_roi, called through its public functions."""

import tensorflow as tf

import tf_roi
from benchmarks.operators.position_sensitive import SensitiveTask
from benchmarks.operators.roi_align import ours
from benchmarks.peers.tensorflow_common import as_program, use_cpu
from benchmarks.tasks import Variant


def variants(task: SensitiveTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    settings = {
        "spatial_scale": 1 / task.work.strides[0],
        "position_sensitive": True,
        **task.settings,
    }

    def forward(maps: list[tf.Tensor], boxes: tf.Tensor) -> tf.Tensor:
        return getattr(tf_roi, task.function)(
            maps[0], boxes, task.work.output_size, box_format="xyxy", **settings
        )

    return ours.eager_and_graph(task, *as_program(task, forward, [task.maps, task.boxes]))
