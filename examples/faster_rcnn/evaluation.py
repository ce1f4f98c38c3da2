"""Scores detections, and draws them."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as run_lengths

import tf_roi
from examples.faster_rcnn.labels import Example, Object, RunLengths, load_image

Detections = dict[str, list[Any]]
KINDS = [("", "boxes"), ("mask ", "masks")]  # What goes before a number's name, and what it scores.
_COLOURS = ["#0969da", "#cf222e", "#1a7f37", "#8250df", "#bc4c00", "#1b7c83"]
_LEAST_PICTURE_SIDE = 512


def compact(found: dict[str, Any]) -> Detections:
    """As lists, with masks as run lengths, so that those of a whole split fit in memory."""
    own = {name: np.asarray(found[name]).tolist() for name in ("boxes", "labels", "scores")}
    if "masks" in found:
        masks = np.asarray(found["masks"])
        own["masks"] = [run_lengths.encode(np.asfortranarray(mask, np.uint8)) for mask in masks]
    return own


def _mask_of(own: Object, size: tuple[int, int]) -> RunLengths:
    top, left, bottom, right = own.box
    polygon = [left, top, right, top, right, bottom, left, bottom]
    return own.mask or run_lengths.frPyObjects([polygon], *size)[0]


def _truth(example: Example, classes: list[str], of: str) -> dict[str, Any]:
    """Crowds and difficult objects are ignored. For masks, so are objects without one."""
    objects, needs_masks = example.objects, of == "masks"
    return {
        "boxes": [own.box for own in objects],
        "labels": [1 + classes.index(own.name) for own in objects],
        "is_crowd": [x.is_crowd or x.is_difficult or (needs_masks and not x.mask) for x in objects],
        "masks": [_mask_of(own, example.size) for own in objects] if needs_masks else None,
    }


def score(
    examples: list[Example], found: list[Detections], classes: list[str], of: str = "boxes"
) -> tf_roi.metrics.MeanAveragePrecision:
    """Every detection counts, however many an image has."""
    rows = [len(own["labels"]) for own in found] + [len(own.objects) for own in examples]
    metric = tf_roi.metrics.MeanAveragePrecision(
        box_format="yxyx", of=of, max_detections=max(1, *rows)
    )
    for example, own in zip(examples, found, strict=True):
        metric.update_state(_truth(example, classes, of), own)
    return metric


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
