"""Scores detections with pycocotools, and draws them."""

import contextlib
import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from examples.faster_rcnn.labels import Example, load_image

Detections = dict[str, list[Any]]
KINDS = [("AP50", "bbox"), ("mask AP50", "segm")]
_COLOURS = ["#0969da", "#cf222e", "#1a7f37", "#8250df", "#bc4c00", "#1b7c83"]
_LEAST_PICTURE_SIDE = 512


def compact(found: dict[str, Any]) -> Detections:
    """As lists, with masks as run lengths, so that those of a whole split fit in memory."""
    own = {name: np.asarray(found[name]).tolist() for name in ("boxes", "labels", "scores")}
    if "masks" in found:
        masks = np.asarray(found["masks"])
        own["masks"] = [run_lengths.encode(np.asfortranarray(mask, np.uint8)) for mask in masks]
    return own


def _annotation(image: int, box: list[float], label: int, mask: Any) -> dict[str, Any]:
    y1, x1, y2, x2 = box
    return {
        "image_id": image,
        "category_id": label,
        "bbox": [x1, y1, x2 - x1, y2 - y1],
        "area": (x2 - x1) * (y2 - y1),
        "segmentation": mask or [[x1, y1, x2, y1, x2, y2, x1, y2]],
    }


def _as_coco(annotations: list[dict[str, Any]], examples: list[Example], classes: int) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [
            {"id": number, "height": example.size[0], "width": example.size[1]}
            for number, example in enumerate(examples)
        ],
        "categories": [{"id": 1 + number} for number in range(classes)],
        "annotations": [{"id": number} | own for number, own in enumerate(annotations, 1)],
    }
    coco.createIndex()
    return coco


def average_precisions(
    examples: list[Example], found: list[Detections], classes: list[str], kind: str = "bbox"
) -> dict[str, float]:
    """At an overlap of 0.5, for each class that occurs.

    Crowds and difficult objects are ignored. When masks are scored, so are objects without one.
    """
    truth = [
        _annotation(image, own.box, 1 + classes.index(own.name), own.mask)
        | {"iscrowd": int(own.is_crowd or own.is_difficult or (kind == "segm" and not own.mask))}
        for image, example in enumerate(examples)
        for own in example.objects
    ]
    guesses = [
        _annotation(image, box, own["labels"][row], own["masks"][row] if "masks" in own else None)
        | {"score": own["scores"][row]}
        for image, own in enumerate(found)
        for row, box in enumerate(own["boxes"])
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(*(_as_coco(x, examples, len(classes)) for x in (truth, guesses)), kind)
        scorer.params.iouThrs, scorer.params.areaRng = [0.5], scorer.params.areaRng[:1]
        scorer.evaluate()
        scorer.accumulate()
    # Over every recall, for each class, with the most detections.
    means = scorer.eval["precision"][0, :, :, 0, -1].mean(axis=0)
    return {name: float(mean) for name, mean in zip(classes, means, strict=True) if mean >= 0}


def draw(example: Example, found: Detections, classes: list[str], path: Path) -> None:
    """Masks get a colour each. Without them, boxes get their class's colour and name."""
    zoom = max(_LEAST_PICTURE_SIDE // max(example.size), 1)
    picture = Image.fromarray(load_image(example.image))
    picture = picture.resize((zoom * picture.width, zoom * picture.height))
    pen = ImageDraw.Draw(picture)
    for row, (label, score) in enumerate(zip(found["labels"], found["scores"], strict=True)):
        if score < 0.5:
            continue
        y1, x1, y2, x2 = np.multiply(found["boxes"][row], zoom)
        colour = _COLOURS[(row if "masks" in found else label - 1) % len(_COLOURS)]
        if "masks" in found:
            opacity = Image.fromarray(run_lengths.decode(found["masks"][row]) * 150)
            picture.paste(colour, mask=opacity.resize(picture.size))
        pen.rectangle((x1, y1, x2, y2), outline=colour, width=1 if "masks" in found else 2)
        if len(classes) > 1:
            pen.text((x1 + 4, y1 + 2), f"{classes[label - 1]} {score:.2f}", colour, font_size=13)
    picture.save(path)
