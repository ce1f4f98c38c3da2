"""Reads a Pascal VOC folder."""

import codecs
import math
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".JPG", ".JPEG", ".PNG")


class DataError(Exception):
    """A file is missing or malformed. The message names it."""


@dataclass
class Example:
    image: Path
    boxes: list[list[float]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    difficult: list[bool] = field(default_factory=list)
    skipped: int = 0  # Boxes without area.
    mended: int = 0  # Boxes whose corners were swapped.


def read_split(folder: Path, split: str) -> list[Example]:
    path = folder / "ImageSets" / "Main" / f"{split}.txt"
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise DataError(f"cannot read {path}: {error}") from None
    stems = [line.strip() for line in lines if line.strip()]
    if not stems:
        raise DataError(f"{path} lists no images")
    return [
        read_annotation(folder / "Annotations" / f"{stem}.xml", _find_image(folder, stem))
        for stem in stems
    ]


def _find_image(folder: Path, stem: str) -> Path:
    candidates = [folder / "JPEGImages" / (stem + suffix) for suffix in _IMAGE_SUFFIXES]
    path = next((path for path in candidates if path.exists()), candidates[0])
    try:
        with Image.open(path, formats=["JPEG", "PNG"]) as image:
            image.load()  # Here, since an error from inside tf.data would not name the file.
    except OSError as error:
        raise DataError(f"cannot read {path}: {error}") from None
    return path


def read_annotation(path: Path, image: Path) -> Example:
    try:
        root = ElementTree.fromstring(path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip())
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"cannot read {path}: {error}") from None
    if root.tag != "annotation":
        raise DataError(f"{path} starts with <{root.tag}>, but must start with <annotation>")
    example = Example(image)
    for number, item in enumerate(root.findall("object"), 1):
        where = f"{path}: object {number}"
        name = " ".join(item.findtext("name", "").split())
        if not name:
            raise DataError(f"{where} has no <name>")
        given = [_coordinate(item, edge, where) for edge in ("ymin", "xmin", "ymax", "xmax")]
        (top, bottom), (left, right) = sorted(given[::2]), sorted(given[1::2])
        box = [top, left, bottom, right]
        if top == bottom or left == right:
            example.skipped += 1
            continue
        example.mended += box != given
        example.boxes.append(box)
        example.names.append(name)
        example.difficult.append(item.findtext("difficult", "").strip().lower() in ("1", "true"))
    return example


def _coordinate(item: ElementTree.Element, edge: str, where: str) -> float:
    text = item.findtext(f"bndbox/{edge}", "")
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise DataError(f"{where} has {text!r} as <{edge}>, but must have a number such as 12 or 12.5")
