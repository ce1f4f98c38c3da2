"""Hands batches to pycocotools, or to a library with its interface."""

import contextlib
import io
from typing import Any

import numpy as np

Batch = dict[str, Any]  # As the metric takes it, with xywh boxes and masks as COCO's dicts.

NAMES = ["AP", "AP50", "AP75", "AP_small", "AP_medium", "AP_large"]
NAMES += ["AR1", "AR10", "AR100", "AR_small", "AR_medium", "AR_large"]
_KEYS = {"boxes": "bbox", "labels": "category_id", "scores": "score", "areas": "area"}


def dataset(batch: Batch, classes: list[int], size: tuple[int, int] = (1, 1)) -> dict[str, Any]:
    """What a COCO file holds."""
    shape = batch["labels"].shape
    is_real = batch["labels"] >= 0
    given = {"areas": np.float64(batch["boxes"][..., 2:4]).prod(-1)} | batch
    columns = {key: given[name][is_real].tolist() for name, key in _KEYS.items() if name in given}
    columns["iscrowd"] = batch.get("is_crowd", np.zeros(shape))[is_real].astype(int).tolist()
    places = np.argwhere(is_real).tolist()
    columns["id"], columns["image_id"] = range(1, len(places) + 1), [x[0] for x in places]
    if "masks" in batch:
        columns["segmentation"] = [batch["masks"][image][row] for image, row in places]
    rows = zip(*columns.values(), strict=True)
    return {
        "images": [{"id": i, "height": size[0], "width": size[1]} for i in range(shape[0])],
        "categories": [{"id": label, "name": str(label)} for label in classes],
        "annotations": [dict(zip(columns, row, strict=True)) for row in rows],
    }


def load(content: dict[str, Any]) -> Any:
    from pycocotools.coco import COCO

    with contextlib.redirect_stdout(io.StringIO()):
        loaded = COCO()
        loaded.dataset = content
        loaded.createIndex()
    return loaded


def run(evaluation: Any, summarizes: bool = True) -> Any:
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation.evaluate()
        evaluation.accumulate()
        if summarizes:
            evaluation.summarize()
    return evaluation
