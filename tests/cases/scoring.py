"""Batches full of ties, crowds, empty images and missing classes, with pycocotools' scores."""

import dataclasses
import functools

import numpy as np

from harness import coco
from tests.reference import detection

IMAGE_SIZE = (44, 37)
BOX_FORMATS = {
    "boxes": "xywh",
    "masks": "xywh",
    "rotated": "center_xywhr_deg_ccw",
    "volume": "xyzxyz",
}
_LABELS = [0, 1, 5, 2**40]  # The last is never true.


def encoded(planes):
    """Lists of COCO's dicts, from [B, N, H, W]."""
    from pycocotools import mask  # A machine that only runs the GPU's checks may lack it.

    return [[mask.encode(np.asfortranarray(x, np.uint8)) for x in own] for own in planes]


@dataclasses.dataclass
class ScoringCase:
    kind: str
    truth: dict
    found: dict
    settings: dict = dataclasses.field(default_factory=dict)

    @property
    def all_settings(self):
        of = "masks" if self.kind == "masks" else "boxes"
        return {"box_format": BOX_FORMATS[self.kind], "of": of} | self.settings

    def _loaded(self, batch):
        if self.kind == "masks":
            batch = {"areas": batch["masks"].sum((2, 3))} | batch
            batch["masks"] = encoded(batch["masks"])
        elif self.kind == "volume":
            batch = {"areas": (batch["boxes"][..., 3:] - batch["boxes"][..., :3]).prod(-1)} | batch
        return coco.load(coco.dataset(batch, _LABELS, IMAGE_SIZE))

    @functools.cached_property
    def evaluation(self):
        from pycocotools.cocoeval import COCOeval

        kind = "segm" if self.kind == "masks" else "bbox"
        evaluation = COCOeval(self._loaded(self.truth), self._loaded(self.found), kind)
        params = evaluation.params
        params.iouThrs = np.array(self.settings.get("iou_thresholds", params.iouThrs))
        params.maxDets = list(self.settings.get("max_detections", params.maxDets))
        params.areaRng[1:] = self.settings.get("area_ranges", params.areaRng[1:])
        if self.kind in ("rotated", "volume"):
            evaluation.computeIoU = functools.partial(_overlaps_of_figures, evaluation)
        return coco.run(evaluation)

    @property
    def expected(self):
        numbers = dict(zip(coco.NAMES, self.evaluation.stats, strict=True))
        limits = self.evaluation.params.maxDets
        # pycocotools looks for a limit of 100 here, and gives -1 without one.
        precisions = self.evaluation.eval["precision"][:, :, :, 0, -1]
        numbers["AP"] = precisions[precisions >= 0].mean() if precisions.max() >= 0 else -1
        names = {f"AR{old}": f"AR{new}" for old, new in zip((1, 10, 100), limits, strict=True)}
        return {names.get(name, name): value for name, value in numbers.items()}


def _overlaps_of_figures(evaluation, image, label):
    truth, found = (x[image, label] for x in (evaluation._gts, evaluation._dts))
    if not truth or not found:
        return []
    found = sorted(found, key=lambda x: -x["score"])[: evaluation.params.maxDets[-1]]
    a, b = np.array([x["bbox"] for x in found])[:, None], np.array([x["bbox"] for x in truth])
    is_crowd = [x["iscrowd"] for x in truth]
    return np.where(is_crowd, detection.overlap(a, b, "ioa"), detection.overlap(a, b))


def _shapes(rng, kind, whole, unit):
    """From whole numbers, [B, N, 6]: the low corner and the sides of a cuboid."""
    low, sides = whole[..., :3] * float(unit), np.maximum(whole[..., 3:], 0) * float(unit)
    if kind == "volume":
        return {"boxes": np.concatenate([low, low + sides], -1)}
    boxes = np.concatenate([low[..., :2], sides[..., :2]], -1)
    if kind == "rotated":  # These must not tie, since the reference rounds them differently.
        turned = np.concatenate([boxes, rng.uniform(20, 40, (*whole.shape[:2], 1))], -1)
        return {"boxes": turned + rng.random(turned.shape)}
    if kind == "boxes":
        return {"boxes": boxes}
    x, y, width, height = np.moveaxis(boxes, -1, 0)[..., None, None]
    rows, columns = np.indices(IMAGE_SIZE)
    masks = (x <= columns) & (columns < x + width) & (y <= rows) & (rows < y + height)
    has_holes = rng.random((*whole.shape[:2], 1, 1)) < 0.3
    return {"boxes": boxes, "masks": masks & ~(has_holes & (rng.random(masks.shape) < 0.1))}


def drawn(kind, seed):
    rng = np.random.default_rng(seed)
    images, rows, guesses = rng.integers(2, 8), rng.integers(4, 14), (12, 40, 130)[seed % 3]
    true_numbers = np.concatenate(
        [rng.integers(0, 4, (images, rows, 3)), rng.integers(1, 9, (images, rows, 3))], -1
    )
    true_numbers[:, 1] = true_numbers[:, 0]
    true_labels = rng.choice([-1, 0, 0, 0, 1, 5], (images, rows))
    source = np.arange(images)[:, None], rng.integers(rows, size=(images, guesses))
    numbers = true_numbers[source] + rng.choice([-1, 0, 0, 0, 0, 1], (images, guesses, 6))
    labels = np.where(
        rng.random((images, guesses)) < 0.7,
        np.maximum(true_labels[source], 0),
        rng.choice([-1, 0, *_LABELS], (images, guesses)),
    )
    true_labels[rng.random(images) < 0.2], labels[rng.random(images) < 0.2] = -1, -1
    if seed % 4 == 1:
        labels[labels == 5] = 0
    # Areas often lie on an end of a range. With the odd unit, overlaps tie but for rounding.
    unit = {"masks": 6, "volume": 4}.get(kind, 16.1 if seed % 5 == 4 else 16)
    truth = _shapes(rng, kind, true_numbers, unit) | {"labels": true_labels}
    found = _shapes(rng, kind, numbers, unit) | {"labels": labels}
    found["scores"] = (
        rng.integers(-2, 9, labels.shape) / 8 if seed % 4 else rng.random(labels.shape)
    )
    if seed % 3:
        truth["is_crowd"] = rng.random(true_labels.shape) < 0.25
    if seed % 7 == 3:
        truth["areas"] = rng.choice([0, 32**2, 5000, 96**2, 1e5], true_labels.shape)
    settings = {}
    if kind == "masks" or seed % 6 == 2:
        settings["area_ranges"] = [(0, 144), (144, 576), (576, 4096)]
    if seed % 5 == 3:
        settings["max_detections"] = (2, 3, 7)
    if seed % 8 == 5 and kind != "rotated":
        settings["iou_thresholds"] = [0.75, 0, 0.25, 1]
    return ScoringCase(kind, truth, found, settings)


@functools.cache
def cases():
    counts = {"boxes": 40, "masks": 16, "rotated": 5, "volume": 6}
    return {f"{kind}_{seed}": drawn(kind, seed) for kind in counts for seed in range(counts[kind])}
