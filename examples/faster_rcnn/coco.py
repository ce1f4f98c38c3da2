"""Reads a COCO folder, laid out as by COCO itself, CVAT or Roboflow."""

import contextlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from examples.faster_rcnn.labels import DataError, Example, Object, RunLengths, check_units

# pycocotools walks along every edge, in memory that grows with its length.
_MOST_IMAGES_ACROSS = 4
_OF_ROBOFLOW = "_annotations.coco.json"


def is_folder(folder: Path) -> bool:
    return any(folder.glob("annotations/instances_*.json")) or any(folder.glob(f"*/{_OF_ROBOFLOW}"))


def annotations_path(folder: Path, split: str) -> Path:
    if any(folder.glob(f"*/{_OF_ROBOFLOW}")):
        return folder / split / _OF_ROBOFLOW
    return folder / "annotations" / f"instances_{split}.json"


def _images_folder(folder: Path, split: str) -> Path:
    places = [folder / split, folder / "images" / split, folder / "images"]
    return next((place for place in places if place.is_dir()), places[0])


@contextlib.contextmanager
def _blaming(where: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise DataError(f"{where} has no {error}") from None
    except (OSError, ValueError, TypeError, AttributeError, OverflowError) as error:
        raise DataError(f"cannot read {where}: {error}") from None


def read_split(folder: Path, split: str) -> list[Example]:
    path, images = annotations_path(folder, split), _images_folder(folder, split)
    with _blaming(str(path)):
        content = json.loads(path.read_bytes())
        names = _names(content["categories"])
        examples = {entry["id"]: _example(images, entry) for entry in content["images"]}
        if not examples or len(examples) != len(content["images"]):
            raise ValueError("it must list images, each with an id of its own")
        annotations = list(content["annotations"])
    for number, entry in enumerate(annotations, 1):
        with _blaming(f"{path}: annotation {number}"):
            for key, known in (("image_id", examples), ("category_id", names)):
                if entry[key] not in known:
                    raise ValueError(f"its {key}, {entry[key]!r}, is not listed")
            example = examples[entry["image_id"]]
            example.add(_object(entry, names[entry["category_id"]], example.size))
    check_units(list(examples.values()), path)
    return list(examples.values())


def _names(categories: list[dict[str, Any]]) -> dict[Any, str]:
    names: dict[Any, str] = {}
    for entry in categories:
        number, name = entry["id"], str(entry["name"])
        if names.setdefault(number, name) != name:
            raise ValueError(f"the categories {names[number]!r} and {name!r} have one id, {number}")
    return names


def _example(folder: Path, entry: dict[str, Any]) -> Example:
    example = Example.of_image(folder / entry["file_name"].replace("\\", "/"))
    stated = tuple(int(entry.get(side) or 0) for side in ("height", "width"))
    if all(stated) and stated != example.size:
        raise ValueError(
            f"it gives {example.image} the height and width {stated}, but upright it has "
            f"{example.size}"
        )
    return example


def _object(entry: dict[str, Any], name: str, size: tuple[int, int]) -> Object:
    mask = _mask(entry.get("segmentation"), size)
    box = _box(entry, mask)
    return Object(name, box, mask, is_crowd=bool(int(entry.get("iscrowd") or 0)))


def _box(entry: dict[str, Any], mask: RunLengths | None) -> list[float]:
    """As yxyx. CVAT states a turned box as the upright one, and how far that is turned."""
    given = entry["bbox"] if mask is None else entry.get("bbox") or [0] * 4
    if np.shape(given) != (4,) or not np.isfinite(np.array(given, float)).all():
        raise ValueError(f"its bbox is {given!r}, but must be four numbers")
    x, y, width, height = map(float, given)
    attributes = entry.get("attributes")
    degrees = float(attributes.get("rotation") or 0) if isinstance(attributes, dict) else 0
    if not math.isfinite(degrees):
        raise ValueError(f"its rotation is {degrees}, but must be a number of degrees")
    if mask is not None and (degrees or not width * height):
        x, y, width, height = run_lengths.toBbox(mask).tolist()
    elif degrees and width * height:
        cos, sin = (abs(round(f(math.radians(degrees)), 15)) for f in (math.cos, math.sin))
        across, down = abs(width) * cos + abs(height) * sin, abs(width) * sin + abs(height) * cos
        x, y, width, height = x + (width - across) / 2, y + (height - down) / 2, across, down
    return [y, x, y + height, x + width]


def _mask(given: Any, size: tuple[int, int]) -> RunLengths | None:
    """pycocotools trusts its input, and can hang on a wrong one."""
    if not given:
        return None
    if isinstance(given, list):
        # Some tools write a lone polygon without the list around it, as numbers or as points.
        is_lone = all(np.size(part) <= 2 for part in given)
        polygons = [np.array(x, float).reshape(-1, 2) for x in ([given] if is_lone else given)]
        if not all((np.abs(x) <= _MOST_IMAGES_ACROSS * max(size)).all() for x in polygons):
            raise ValueError("a polygon has a point that lies far outside the image")
        with_area = [points.ravel().tolist() for points in polygons if len(points) > 2]
        return run_lengths.merge(run_lengths.frPyObjects(with_area, *size)) if with_area else None
    if tuple(given["size"]) != size:
        raise ValueError(f"its mask has the size {given['size']}, but the image has {size}")
    counts = given["counts"]
    if isinstance(counts, list):
        if min(counts) >= 0 and sum(counts) == size[0] * size[1]:
            return run_lengths.frPyObjects(given, *size)
    else:
        mask = {"size": list(size), "counts": counts.encode("ascii")}
        if run_lengths.encode(run_lengths.decode(mask)) == mask:
            return mask
    raise ValueError("its run lengths do not add up to the image's pixels")
