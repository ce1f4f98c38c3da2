"""Turns the nuclei of the 2018 Data Science Bowl, with one PNG for each mask, into a COCO folder.

It takes the images of 256 by 256 pixels. Those whose names start with 0, 1 or 2 are for testing.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as run_lengths

from examples.faster_rcnn import coco
from examples.faster_rcnn.labels import DataError, load_image

_SIDE = 256


def _annotation(path: Path) -> dict[str, Any]:
    mask = run_lengths.encode(np.asfortranarray(load_image(path)[..., 0] > 0, np.uint8))
    return {
        "category_id": 1,
        "segmentation": mask | {"counts": mask["counts"].decode()},
        "bbox": run_lengths.toBbox(mask).tolist(),
        "area": int(run_lengths.area(mask)),
        "iscrowd": 0,
    }


def convert(source: Path, target: Path) -> None:
    paths = sorted(source.glob("*/images/*.png"))
    paths = [path for path in paths if load_image(path).shape[:2] == (_SIDE, _SIDE)]
    if not paths:
        raise DataError(f"{source} has no NAME/images/NAME.png of {_SIDE} by {_SIDE} pixels")
    for split in ("train", "test"):
        (target / split).mkdir(parents=True, exist_ok=True)
        own = [path for path in paths if (path.name[0] in "012") == (split == "test")]
        images, annotations = [], list[dict[str, Any]]()
        for number, path in enumerate(own, 1):
            shutil.copyfile(path, target / split / path.name)
            images.append({"id": number, "file_name": path.name, "height": _SIDE, "width": _SIDE})
            for mask in sorted(path.parent.parent.glob("masks/*.png")):
                annotations.append(
                    {"id": len(annotations) + 1, "image_id": number} | _annotation(mask)
                )
        content = {"images": images, "annotations": annotations}
        written = coco.annotations_path(target, split)
        written.parent.mkdir(exist_ok=True)
        written.write_text(json.dumps(content | {"categories": [{"id": 1, "name": "nucleus"}]}))
        print(f"{split}: {len(images)} images, {len(annotations)} masks.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m examples.faster_rcnn.nuclei", description=__doc__)
    parser.add_argument("source", type=Path, help="the folder stage1_train")
    parser.add_argument("target", type=Path, help="the COCO folder to write")
    try:
        convert(**vars(parser.parse_args()))
    except DataError as error:
        raise SystemExit(str(error)) from None
