"""Scores detections with pycocotools, and draws them."""

import contextlib
import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from examples.faster_rcnn.voc import Example

Detections = dict[str, np.ndarray]
_COLOURS = ["#0969da", "#cf222e", "#1a7f37", "#8250df", "#bc4c00", "#1b7c83"]


def _as_coco(rows: list[tuple[int, Any, int, dict[str, Any]]], images: int, classes: int) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(images)],
        "categories": [{"id": 1 + number} for number in range(classes)],
        "annotations": [
            {
                "id": number,
                "image_id": image,
                "category_id": label,
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                "area": (x2 - x1) * (y2 - y1),
            }
            | more
            for number, (image, (y1, x1, y2, x2), label, more) in enumerate(rows, 1)
        ],
    }
    coco.createIndex()
    return coco


def average_precisions(
    examples: list[Example], found: list[Detections], classes: list[str]
) -> dict[str, float]:
    """At an overlap of 0.5, for each class that occurs. Difficult objects are ignored."""
    truth = [
        (image, box, 1 + classes.index(name), {"iscrowd": int(difficult)})
        for image, example in enumerate(examples)
        for box, name, difficult in zip(
            example.boxes, example.names, example.difficult, strict=True
        )
    ]
    guesses = [
        (image, box, label, {"score": score})
        for image, own in enumerate(found)
        for box, label, score in zip(
            *(own[key].tolist() for key in ("boxes", "labels", "scores")), strict=True
        )
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(
            *(_as_coco(x, len(examples), len(classes)) for x in (truth, guesses)), "bbox"
        )
        scorer.evaluate()
        scorer.accumulate()
    # The first threshold, every recall and class, all sizes, and the most detections.
    means = scorer.eval["precision"][0, :, :, 0, -1].mean(axis=0)
    return {name: float(mean) for name, mean in zip(classes, means, strict=True) if mean >= 0}


def draw(example: Example, found: Detections, classes: list[str], path: Path) -> None:
    picture = Image.open(example.image).convert("RGB")
    pen = ImageDraw.Draw(picture)
    for (y1, x1, y2, x2), label, score in zip(
        found["boxes"], found["labels"], found["scores"], strict=True
    ):
        if score >= 0.5:
            colour = _COLOURS[(label - 1) % len(_COLOURS)]
            pen.rectangle((x1, y1, x2, y2), outline=colour, width=2)
            pen.text(
                (x1 + 4, y1 + 2), f"{classes[label - 1]} {score:.2f}", fill=colour, font_size=13
            )
    picture.save(path)
