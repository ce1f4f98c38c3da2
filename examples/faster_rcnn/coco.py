"""Reads a COCO folder: `annotations/instances_SPLIT.json` beside `SPLIT/`."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from examples.faster_rcnn.labels import DataError, Example, Object, RunLengths

# pycocotools walks along every edge, in memory that grows with its length.
_MOST_IMAGES_ACROSS = 4


def is_folder(folder: Path) -> bool:
    return any(folder.glob("annotations/instances_*.json"))


def annotations_path(folder: Path, split: str) -> Path:
    return folder / "annotations" / f"instances_{split}.json"


@contextlib.contextmanager
def _blaming(where: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise DataError(f"{where} has no {error}") from None
    except (OSError, ValueError, TypeError, AttributeError, OverflowError) as error:
        raise DataError(f"cannot read {where}: {error}") from None


def read_split(folder: Path, split: str) -> list[Example]:
    path = annotations_path(folder, split)
    with _blaming(str(path)):
        content = json.loads(path.read_bytes())
        names = {entry["id"]: str(entry["name"]) for entry in content["categories"]}
        examples = {entry["id"]: _example(folder / split, entry) for entry in content["images"]}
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
    return list(examples.values())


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
    box = entry["bbox"] if mask is None or entry.get("bbox") else run_lengths.toBbox(mask)
    if np.shape(box) != (4,) or not np.isfinite(np.array(box, float)).all():
        raise ValueError(f"its bbox is {box!r}, but must be four numbers")
    x, y, width, height = map(float, box)
    is_crowd = bool(int(entry.get("iscrowd") or 0))
    return Object(name, [y, x, y + height, x + width], mask, is_crowd=is_crowd)


def _mask(given: Any, size: tuple[int, int]) -> RunLengths | None:
    """pycocotools trusts its input, and can hang on a wrong one."""
    if not given:
        return None
    if isinstance(given, list):
        polygons = [np.array(points, float).reshape(-1, 2) for points in given]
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
