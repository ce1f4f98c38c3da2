"""Suppression in well-known detectors, and on the inputs that are hardest for it."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from benchmarks.tasks import AS_GIVEN, Task, Variant
from harness.boxes import random_boxes

_IMAGE_SIZE = (800, 1344)
_OBJECTS = 30


@dataclass(frozen=True)
class NmsWorkload:
    images: int
    boxes: int
    classes: int
    boxes_per_class: bool  # whether each class has its own refinement of a box
    iou_threshold: float
    score_threshold: float
    max_detections: int
    hardship: str = ""  # "apart", "same" or "ties"


def _image(rng: np.random.Generator, work: NmsWorkload) -> tuple[np.ndarray, np.ndarray]:
    """Half of the boxes crowd on a few objects, and score by how near they are."""
    near = work.boxes // 2
    truth = random_boxes(rng, _OBJECTS, _IMAGE_SIZE, (24, 400))
    label = rng.integers(work.classes, size=_OBJECTS)
    owner, shift = rng.integers(_OBJECTS, size=near), rng.normal(0, 0.12, (near, 4))
    crowd = truth[owner] + shift * np.tile(truth[owner, 2:] - truth[owner, :2], 2)
    rows = np.r_[crowd, random_boxes(rng, work.boxes - near, _IMAGE_SIZE, (16, 400))][:, None]
    if work.boxes_per_class:
        sides = np.tile(rows[..., 2:] - rows[..., :2], 2)
        rows = rows + rng.normal(0, 0.02, (work.boxes, work.classes, 4)) * sides
    logits = rng.normal(-9, 1.5, (work.boxes, work.classes))
    nearness = 4 - 50 * np.abs(shift).mean(1)
    logits[np.arange(near), label[owner]] = nearness + rng.normal(0, 0.7, near)
    order = rng.permutation(work.boxes)
    return rows[order], 1 / (1 + np.exp(-logits[order]))


class NmsTask(Task):
    """`boxes` are [B, N, 1 or C, 4], and `scores` are [B, N, C]."""

    operator = "suppression"
    has_backward = False

    def __init__(self, work: NmsWorkload, backward: bool, threads: int) -> None:
        self.work, self.backward, self.threads = work, backward, threads
        rng = np.random.default_rng(0)
        images = [_image(rng, work) for _ in range(work.images)]
        self.boxes, self.scores = (np.array(x, np.float32) for x in zip(*images, strict=True))
        if work.hardship == "apart":  # Each overlaps its neighbours a little.
            corners = 3 * np.stack(np.divmod(np.arange(work.boxes), math.isqrt(work.boxes)), 1) + 1
            self.boxes[:] = np.tile(corners, 2)[:, None] + [0, 0, 4, 4]
        elif work.hardship == "same":
            self.boxes[:] = [10, 20, 110, 90]
        elif work.hardship == "ties":
            self.scores[:] = 0.5

    def traffic(self) -> list[tuple[int, int]]:
        """Every score must be read, but few of the boxes."""
        return [(self.scores.nbytes, self.work.images * self.work.max_detections * 36)]

    def summary(self, images: Iterable[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
        """From each image's kept boxes and scores, in any order and possibly too many."""
        found = np.zeros((self.work.images, self.work.max_detections, 5), np.float32)
        for rows, (boxes, scores) in zip(found, images, strict=True):
            best = np.lexsort([*boxes.T, -scores])[: len(rows)]
            rows[: len(best)] = np.column_stack([scores, boxes])[best]
        # Libraries take equal scores in different orders.
        return [found[..., 0], found[..., 1:]][: 1 if self.work.hardship == "ties" else 2]

    def summary_of_padded(self, *results: np.ndarray) -> list[np.ndarray]:
        """From boxes [B, M, 4], scores [B, M] and counts [B]."""
        return self.summary((x[:count], y[:count]) for x, y, count in zip(*results, strict=True))

    def onnx_inputs(self) -> list[np.ndarray]:
        """Classes first. With a box for each class, each class of an image is an image."""
        boxes, scores = (np.moveaxis(x, 2, 1) for x in (self.boxes, self.scores))
        boxes = boxes.reshape(-1, self.work.boxes, 4)
        return [x.copy() for x in (boxes, scores.reshape(len(boxes), -1, self.work.boxes))]

    def by_limit_of_class(self, variant: Callable[[int], Variant]) -> dict[str, Variant]:
        """ONNX's operator limits each class and not the image, so it would do more work than ours.

        Where ours stops at a full result, a second variant is told the least limit that gives it.
        """
        most, scores = self.work.max_detections, self.onnx_inputs()[1]
        as_given = variant(most)
        selected = as_given.run()[0]
        batch, label, row = selected[selected[:, 0] >= 0].T
        classes = batch * self.work.classes + label
        least = 1
        for image in range(self.work.images):
            is_own = batch // self.boxes.shape[2] == image
            best = np.argsort(-scores[batch, label, row][is_own], kind="stable")[:most]
            of_class = np.bincount(classes[is_own][best]).max() if len(best) == most else most
            least = max(least, of_class)
        return {AS_GIVEN: as_given} | ({"least limit": variant(least)} if least < most else {})

    def summary_of_onnx(self, selected: np.ndarray) -> list[np.ndarray]:
        """Merging the classes is part of the job, but these peers are not timed for it."""
        boxes, scores = self.onnx_inputs()
        batch, label, row = selected[selected[:, 0] >= 0].T
        owners = batch // self.boxes.shape[2] == np.arange(self.work.images)[:, None]
        return self.summary((boxes[batch, row][x], scores[batch, label, row][x]) for x in owners)


WORKLOADS = {
    # A proposal network in training, then Faster R-CNN's head, then two one-stage detectors.
    "nms_rpn": NmsWorkload(2, 12000, 1, False, 0.7, 0.0, 2000),
    "nms_head": NmsWorkload(2, 1000, 80, True, 0.5, 0.05, 100),
    "nms_yolo": NmsWorkload(4, 8400, 80, False, 0.7, 0.001, 300),
    "nms_retina": NmsWorkload(1, 76725, 80, False, 0.5, 0.05, 100),
    "worst_nms_all_survive": NmsWorkload(1, 100_000, 1, False, 0.5, 0.0, 100_000, "apart"),
    "worst_nms_same_box": NmsWorkload(1, 100_000, 1, False, 0.5, 0.0, 2000, "same"),
    "worst_nms_equal_scores": NmsWorkload(1, 100_000, 1, False, 0.5, 0.0, 2000, "ties"),
}
TASKS = {name: functools.partial(NmsTask, work) for name, work in WORKLOADS.items()}
