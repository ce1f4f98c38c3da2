"""Paddle."""

from typing import Any

import paddle

from benchmarks.operators.box_coder import CoderTask
from benchmarks.peers.paddlepaddle import use_cpu
from benchmarks.tasks import Variant


def variants(task: CoderTask) -> dict[str, Variant]:
    use_cpu(task.threads)
    rows, anchors = paddle.to_tensor(task.rows), paddle.to_tensor(task.anchors)
    kind = "decode_center_size" if task.decodes else "encode_center_size"

    def run() -> Any:
        return paddle.vision.ops.box_coder(anchors, list(task.variance), rows, kind)

    return {"fused": Variant(run, lambda result: [result.numpy()])}
