"""All of Mask R-CNN's work outside its convolutions and dense layers, at COCO's size.

What those layers would give is made up here, so that the proposals crowd on the objects as a
trained model's do. In training, so are the gradients that the heads would send back to the crops.
"""

import functools
from typing import Any

import numpy as np

from benchmarks import formulas
from benchmarks.tasks import Task
from harness.boxes import pyramid_anchors, random_boxes

IMAGE_SIZE = (800, 1344)
STRIDES = (4, 8, 16, 32, 64)  # Crops come from all but the last.
CHANNELS, CLASSES, MASK_SIDE = 256, 81, 28
SAMPLES, MOST_OBJECTS, DETECTIONS = 512, 128, 100
VARIANCE = (0.1, 0.1, 0.2, 0.2)
MAP_SIZES = [tuple(-(-side // stride) for side in IMAGE_SIZE) for stride in STRIDES]


def _proposal_network(rng: np.random.Generator, boxes: np.ndarray) -> list[np.ndarray]:
    """One image's logits and deltas, for every anchor."""
    anchors = pyramid_anchors(IMAGE_SIZE)
    ious = formulas.iou_matrix(np, formulas.columns(anchors, 0), formulas.columns(boxes, 1))
    nearest, best = boxes[ious.argmax(1)], ious.max(1)
    sides, wanted = anchors[:, 2:] - anchors[:, :2], nearest[:, 2:] - nearest[:, :2]
    shift = (nearest[:, :2] + wanted / 2 - anchors[:, :2] - sides / 2) / sides
    deltas = np.hstack([shift, np.log(wanted / sides)]) * 0.6 * (best > 0.2)[:, None]
    # By rank, so that no two of the best tie, even as probabilities in float32.
    ranks = np.argsort(np.argsort(-best - rng.normal(0, 0.08, len(best))))
    return [
        3 - 3e-4 * np.minimum(ranks, 3e4 + ranks / 20),
        deltas + rng.normal(0, 0.1, deltas.shape),
    ]


def _ellipses(boxes: np.ndarray) -> np.ndarray:
    x1, y1, x2, y2 = boxes.T[:, :, None, None]
    y, x = np.ogrid[: IMAGE_SIZE[0], : IMAGE_SIZE[1]]
    across, down = (2 * x + 1 - x1 - x2) / (x2 - x1), (2 * y + 1 - y1 - y2) / (y2 - y1)
    return (down.astype("f") ** 2 < 1 - across.astype("f") ** 2).view(np.uint8)


class InferenceTask(Task):
    """One image: proposals, crops, decoding, suppression, crops again, and pasting."""

    operator = "detector"
    dtypes = ()
    has_backward = False
    counts: tuple[int, ...] = (35,)  # Of each image's objects.
    proposals, head_rows, mask_rows = 1000, 1000, DETECTIONS

    def __init__(self, backward: bool, threads: int) -> None:
        self.backward, self.threads = backward, threads
        self.rng = rng = np.random.default_rng(0)
        images = len(self.counts)
        self.boxes = [random_boxes(rng, count, IMAGE_SIZE, (24, 400)) for count in self.counts]
        flat = zip(*(_proposal_network(rng, boxes) for boxes in self.boxes), strict=True)
        ends = np.cumsum([3 * height * width for height, width in MAP_SIZES])[:-1]
        logits, deltas = (
            [
                level.reshape(images, *size, -1).copy()
                for level, size in zip(np.split(np.float32(x), ends, 1), MAP_SIZES, strict=True)
            ]
            for x in flat
        )
        class_logits = self.normal(self.head_rows, CLASSES)
        class_logits[..., 0] += 5
        class_logits[:, :400, 1:6] += 3 * np.abs(self.normal(400, 5))
        line = np.linspace(-1, 1, MASK_SIDE, dtype=np.float32)
        self.network: dict[str, Any] = {
            "maps": [self.normal(*size, CHANNELS) for size in MAP_SIZES[:-1]],
            "logits": logits,
            "deltas": deltas,
            "class_logits": class_logits,
            "class_deltas": self.normal(self.head_rows, CLASSES, 4) / 2,
            # Of each box's own class.
            "mask_logits": self.normal(self.mask_rows, MASK_SIDE, MASK_SIDE)
            + 8 * (0.8 - np.hypot(line, line[:, None])),
        }

    def normal(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal((len(self.counts), *shape), np.float32)

    @property
    def crops_bytes(self) -> int:
        return 4 * len(self.counts) * CHANNELS * (self.head_rows * 7**2 + self.mask_rows * 14**2)

    def traffic(self) -> list[tuple[int, int]]:
        """The maps are left out, since the proposals decide what is read of them."""
        planes = DETECTIONS * IMAGE_SIZE[0] * IMAGE_SIZE[1]
        return [(sum(x.nbytes for x in self.network["logits"]), self.crops_bytes + planes)]

    def summary(self, boxes: Any, scores: Any, crops: Any, mask_crops: Any, planes: Any) -> Any:
        """PyTorch pastes only inside each box, which can change the areas a little."""
        area = np.count_nonzero(planes) / np.prod(boxes[:, 2:] - boxes[:, :2], 1).sum()
        return [boxes, scores, crops, mask_crops, np.array([area / 30], "f")]


class TrainingTask(InferenceTask):
    """Two images: proposals, the targets and losses of both stages, crops, and all gradients.

    Libraries draw different samples. So where results are compared, each takes its first rows.
    """

    has_forward, has_backward = False, True
    counts = (12, 35)
    proposals, head_rows, mask_rows = 2000, SAMPLES, MOST_OBJECTS

    def __init__(self, backward: bool, threads: int) -> None:
        super().__init__(backward, threads)
        self.labels = [self.rng.integers(1, CLASSES, count) for count in self.counts]
        self.masks = list(map(_ellipses, self.boxes))
        self.upstream = [
            self.normal(rows, side, side, CHANNELS)
            for rows, side in ((SAMPLES, 7), (MOST_OBJECTS, 14))
        ]

    def traffic(self) -> list[tuple[int, int]]:
        levels = sum(x.nbytes for name in ("maps", "logits", "deltas") for x in self.network[name])
        return [(0, self.crops_bytes), (self.crops_bytes, levels)]


TASKS = {
    "mask_rcnn_training": functools.partial(TrainingTask),
    "mask_rcnn_inference": functools.partial(InferenceTask),
}
