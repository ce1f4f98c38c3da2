"""From a task to raw ops, and from those to what is timed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.regions import RoiTask
from benchmarks.tasks import Variant, channels_first
from harness.device import Device, Op
from harness.regions import Regions, level_attributes


def as_variant(
    sequence: Sequence[Op],
    shown: int = 1,
    finish: Callable[[Any], list[np.ndarray]] = list,
    gradient_ops: int = 1,
) -> Variant:
    """The results are `shown` outputs of the first op, and the gradients from the last ops."""

    def results(_: Any) -> list[np.ndarray]:
        gradients = [array for op in sequence[1:][-gradient_ops:] for array in op.outputs]
        arrays = [array.download() for array in [*sequence[0].outputs[:shown], *gradients]]
        return finish([x.astype(np.float32) if x.dtype == np.float16 else x for x in arrays])

    def run() -> None:
        for op in sequence:
            op()

    return Variant(run, results)


def upload_regions(
    device: Device, task: RoiTask, dtype: str, own: dict[str, Any], boxes: Any = None
) -> Regions:
    """`boxes` take the place of the task's upright ones."""
    store = channels_first if own["channels_first"] else np.asarray
    return Regions(
        [device.upload(store(level), dtype) for level in task.maps],
        device.upload(task.boxes if boxes is None else boxes),
        {"box_indices": device.upload(np.where(task.is_padding, -1, task.images))},
        device.upload(store(task.crops_gradient), dtype),
        own | level_attributes(task.work.strides, own["box_format"]),
    )
