"""Average precision over a validation set like COCO's: 80 classes, and 100 detections an image."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.tasks import Task, Variant
from harness import coco
from harness.boxes import random_boxes

IMAGE_SIZE = (480, 640)
_CLASSES, _DETECTIONS, _MOST_OBJECTS = 80, 100, 40


def _as_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[..., :2], boxes[..., 2:] - boxes[..., :2]], -1).astype(np.float32)


def _ellipse(box: np.ndarray) -> dict[str, Any]:
    """The plain run lengths of the one that fills an xywh box."""
    (height, width), half = IMAGE_SIZE, box[2:] / 2
    x, y = box[:2] + half
    columns = np.arange(max(int(x - half[0]), 0), min(int(x + half[0]), width))
    reach = half[1] * np.sqrt(np.clip(1 - ((columns + 0.5 - x) / half[0]) ** 2, 0, 1))
    ends = np.clip(y + reach[:, None] * [-1, 1], 0, height - 1).astype(int)
    bounds = (ends + height * columns[:, None])[ends[:, 0] < ends[:, 1]].ravel()
    return {"size": [height, width], "counts": np.diff([0, *bounds, height * width]).tolist()}


class ScoreTask(Task):
    """An image has 7 objects on average, of a few classes. Two detections in five lie near one."""

    operator = "scoring"
    has_backward = False

    def __init__(self, images: int, of: str, backward: bool, threads: int) -> None:
        self.images, self.of, self.backward, self.threads = images, of, backward, threads
        os.environ["RAYON_NUM_THREADS"] = str(threads)  # For hotcoco.
        rng, shape = np.random.default_rng(0), (images, _DETECTIONS)

        def anywhere(rows: int) -> np.ndarray:
            return random_boxes(rng, images * rows, IMAGE_SIZE, (8, 400)).reshape(images, rows, 4)

        def classes(*size: int) -> np.ndarray:
            shares = 1 / np.arange(1, _CLASSES + 1)
            return rng.choice(_CLASSES, size, p=shares / shares.sum())

        image = np.arange(images)[:, None]
        counts = np.minimum(rng.geometric(1 / 7.3, (images, 1)), _MOST_OBJECTS)
        boxes = anywhere(_MOST_OBJECTS)
        labels = classes(images, 3)[image, rng.integers(3, size=boxes.shape[:2])]
        self.truth: coco.Batch = {
            "boxes": _as_xywh(boxes),
            "labels": np.where(np.arange(_MOST_OBJECTS) < counts, labels, -1),
            "is_crowd": rng.random(labels.shape) < 0.01,
        }
        source, is_near = (image, rng.integers(counts, size=shape)), rng.random(shape) < 0.4
        shifts = rng.uniform(-1, 1, (*shape, 4)) * rng.uniform(0, 0.45, (*shape, 1))
        near = boxes[source] + shifts * np.tile(self.truth["boxes"][source][..., 2:], 2)
        logits = np.where(is_near, 1 - 20 * np.abs(shifts).mean(-1), -3) + rng.normal(0, 1, shape)
        self.found: coco.Batch = {
            "boxes": _as_xywh(np.where(is_near[..., None], near, anywhere(_DETECTIONS))),
            "labels": np.where(is_near, labels[source], classes(*shape)),
            "scores": np.float32(1 / (1 + np.exp(-logits))),
        }

    def traffic(self) -> list[tuple[int, int]]:
        text = 300 * self.images * _DETECTIONS * (self.of == "masks")
        return [(text + sum(x.nbytes for x in [*self.truth.values(), *self.found.values()]), 96)]

    def batches(self, run_lengths: Any) -> list[coco.Batch]:
        """The truth and the detections. `run_lengths` is a module like `pycocotools.mask`."""

        def with_masks(batch: coco.Batch) -> coco.Batch:
            areas, masks = np.zeros(batch["labels"].shape), []
            for image, is_real in enumerate(batch["labels"] >= 0):
                plain = map(_ellipse, batch["boxes"][image, is_real])
                masks.append([run_lengths.frPyObjects(x, *IMAGE_SIZE) for x in plain])
                areas[image, is_real] = [run_lengths.area(x) for x in masks[-1]]
            return batch | {"masks": masks, "areas": areas}

        return [with_masks(x) if self.of == "masks" else x for x in (self.truth, self.found)]

    def peer_variants(
        self, run_lengths: Any, load: Callable[..., Any], evaluator: Callable[..., Any]
    ) -> dict[str, Variant]:
        """Loading is not timed."""
        classes, kind = list(range(_CLASSES)), "segm" if self.of == "masks" else "bbox"
        loaded = [load(coco.dataset(x, classes, IMAGE_SIZE)) for x in self.batches(run_lengths)]
        return {
            "loaded": Variant(
                lambda: coco.run(evaluator(*loaded, kind)), lambda x: [np.array(x.stats)[:12]]
            )
        }


TASKS = {
    "score_boxes": functools.partial(ScoreTask, 5000, "boxes"),
    "score_masks": functools.partial(ScoreTask, 5000, "masks"),
}
