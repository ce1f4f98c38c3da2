"""The calls that are exported. Most are rows of the CPU benchmark."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import tf_roi
from benchmarks import operators
from benchmarks.gpu import box_kinds
from benchmarks.operators import suppression
from benchmarks.operators.roi_align import ours as roi_align


class Call(NamedTuple):
    function: Callable[..., Any]
    arrays: list[np.ndarray]
    task: Any = None  # For a runtime's own operator, if it has one that does the same.


def _suppression(task: Any, kind: str = "upright", **changes: Any) -> Call:
    work = task.work
    settings = {"iou_threshold": work.iou_threshold, "score_threshold": work.score_threshold}

    def suppress(boxes: Any, scores: Any) -> Any:
        return tf_roi.non_max_suppression(
            boxes,
            scores,
            work.max_detections,
            box_format=box_kinds.FORMATS[kind],
            **settings | changes,
        )

    boxes = box_kinds.convert(task.boxes, kind).astype(np.float32)
    return Call(suppress, [boxes, task.scores], task if kind == "upright" else None)


def _usual_threshold(task: Any) -> Call:
    task.work = dataclasses.replace(task.work, score_threshold=0.25)
    return _suppression(task)


def _no_threshold(task: Any) -> Call:
    task.work = dataclasses.replace(task.work, score_threshold=0.0)  # Every score is above it.
    return _suppression(task, score_threshold=None)


def _crops(task: Any) -> Call:
    crop, ([maps], *others) = roi_align.align_program(task)
    arrays = [x.numpy() for x in (maps, *others)]
    return Call(lambda maps, *others: crop([maps], *others), arrays, task)


def _attention(task: Any) -> Call:
    sizes = {"map_sizes": task.work.map_sizes, "points_per_level": task.work.points_per_level}
    return Call(functools.partial(tf_roi.deformable_attention, **sizes), task.inputs, task)


def _pool(task: Any) -> Call:
    windows = {"pool_size": task.size, "strides": task.stride, "padding": task.padding}
    return Call(functools.partial(tf_roi.max_pool_with_mask, **windows), [task.maps], task)


def _of_row(name: str, make: Callable[[Any], Call]) -> Callable[[int], Call]:
    return lambda threads: make(operators.TASKS[name](False, threads))


def _of_one_yolo_image(make: Callable[[Any], Call]) -> Callable[[int], Call]:
    work = dataclasses.replace(suppression.WORKLOADS["nms_yolo"], images=1)
    return lambda threads: make(suppression.NmsTask(work, False, threads))


_ROWS: dict[str, Callable[[Any], Call]] = {
    "nms_yolo": _suppression,
    "nms_retina": _suppression,
    "nms_rpn": _suppression,
    "nms_head": _suppression,
    "align_box": _crops,
    "attend_decoder": _attention,
    "sample_flow": lambda task: Call(tf_roi.grid_sample, task.inputs, task),
    "maxpool_stem": _pool,
    "iou_pairs": lambda task: Call(
        functools.partial(tf_roi.box_iou, box_format="xyxy"), [task.boxes, task.others]
    ),
}
_ON_ONE_YOLO_IMAGE: dict[str, Callable[[Any], Call]] = {
    "yolo_usual": _usual_threshold,
    "yolo_no_threshold": _no_threshold,
    "yolo_rotated": functools.partial(_suppression, kind="rotated", max_candidates=30_000),
    "yolo_soft": lambda task: _suppression(task, soft_sigma=0.25, max_candidates=1000)._replace(
        task=None
    ),
}
# By name, a function from the number of threads to the call.
CALLS = {name: _of_row(name, make) for name, make in _ROWS.items()} | {
    name: _of_one_yolo_image(make) for name, make in _ON_ONE_YOLO_IMAGE.items()
}
