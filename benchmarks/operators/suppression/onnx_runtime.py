"""ONNX Runtime."""

import numpy as np
from onnx import helper

from benchmarks.operators.suppression import NmsTask
from benchmarks.peers.onnx_runtime import runner
from benchmarks.tasks import Variant


def variants(task: NmsTask) -> dict[str, Variant]:
    inputs = dict(zip(["boxes", "scores"], task.onnx_inputs(), strict=True)) | {
        "most": np.array([task.work.max_detections]),
        "iou": np.array([task.work.iou_threshold], np.float32),
        "score": np.array([task.work.score_threshold], np.float32),
    }
    run = runner(
        [helper.make_node("NonMaxSuppression", list(inputs), ["kept"])], inputs, task.threads
    )
    return {"classes_first": Variant(run, lambda found: task.summary_of_onnx(found[0]))}
