"""Reads a Pascal VOC folder."""

import codecs
import math
from pathlib import Path
from xml.etree import ElementTree

from examples.faster_rcnn.labels import DataError, Example, Object, check_units

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".JPG", ".JPEG", ".PNG")


def read_split(folder: Path, split: str) -> list[Example]:
    path = folder / "ImageSets" / "Main" / f"{split}.txt"
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise DataError(f"cannot read {path}: {error}") from None
    stems = [line.strip() for line in lines if line.strip()]
    if not stems:
        raise DataError(f"{path} lists no images")
    examples = [
        read_annotation(folder / "Annotations" / f"{stem}.xml", _find_image(folder, stem))
        for stem in stems
    ]
    check_units(examples, folder / "Annotations")
    return examples


def _find_image(folder: Path, stem: str) -> Path:
    candidates = [folder / "JPEGImages" / (stem + suffix) for suffix in _IMAGE_SUFFIXES]
    return next((path for path in candidates if path.exists()), candidates[0])


def read_annotation(path: Path, image: Path) -> Example:
    try:
        root = ElementTree.fromstring(path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip())
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"cannot read {path}: {error}") from None
    if root.tag != "annotation":
        raise DataError(f"{path} starts with <{root.tag}>, but must start with <annotation>")
    example = Example.of_image(image)
    for number, item in enumerate(root.findall("object"), 1):
        where = f"{path}: object {number}"
        name = " ".join(item.findtext("name", "").split())
        if not name:
            raise DataError(f"{where} has no <name>")
        box = [_coordinate(item, edge, where) for edge in ("ymin", "xmin", "ymax", "xmax")]
        is_difficult = item.findtext("difficult", "").strip().lower() in ("1", "true")
        try:
            example.add(Object(name, box, is_difficult=is_difficult))
        except ValueError as error:
            raise DataError(f"{where}: {error}") from None
    return example


def _coordinate(item: ElementTree.Element, edge: str, where: str) -> float:
    text = item.findtext(f"bndbox/{edge}", "")
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise DataError(f"{where} has {text!r} as <{edge}>, but must have a number such as 12 or 12.5")
