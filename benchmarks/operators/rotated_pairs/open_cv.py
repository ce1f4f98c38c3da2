"""OpenCV, which has only the suppression: its overlap takes one pair for each call."""

import cv2

from benchmarks.operators.rotated_pairs import PairsTask
from benchmarks.tasks import Variant


def variants(task: PairsTask) -> dict[str, Variant]:
    if not task.suppresses:
        return {}
    cv2.setNumThreads(task.threads)
    boxes = [((x, y), (w, h), angle) for x, y, w, h, angle in task.boxes.tolist()]
    scores = task.scores.tolist()
    return {
        "lists": Variant(
            lambda: cv2.dnn.NMSBoxesRotated(boxes, scores, 0, task.iou_threshold),
            # It counts a box inside another as an IoU of 1, so it keeps fewer and has less to do.
            lambda _: None,
        )
    }
