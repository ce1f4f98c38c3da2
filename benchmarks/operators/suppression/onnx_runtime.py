"""ONNX Runtime."""

import numpy as np
from onnx import helper

from benchmarks.operators.suppression import NmsTask
from benchmarks.peers.onnx_runtime import runner
from benchmarks.tasks import Variant


def variants(task: NmsTask) -> dict[str, Variant]:
    def variant(of_class: int) -> Variant:
        inputs = dict(zip(["boxes", "scores"], task.onnx_inputs(), strict=True)) | {
            "most": np.array([of_class]),
            "iou": np.array([task.work.iou_threshold], np.float32),
            "score": np.array([task.work.score_threshold], np.float32),
        }
        node = helper.make_node("NonMaxSuppression", list(inputs), ["kept"])
        return Variant(runner([node], inputs, task.threads), lambda x: task.summary_of_onnx(x[0]))

    return task.by_limit_of_class(variant)
