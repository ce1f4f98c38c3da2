"""RoIAlign's raw ops on a mosaic. TensorFlow's transposes, which make it, are not timed."""

import copy

import numpy as np

from benchmarks.gpu import settings
from benchmarks.gpu.device import Device, as_variant
from benchmarks.gpu.regions import Regions
from benchmarks.operators.position_sensitive import SensitiveTask
from benchmarks.operators.roi_align.cuda import raw_ops
from benchmarks.tasks import Variant


def as_mosaic(maps: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """[B, H, W, C * rows * columns] becomes [B, rows * H, columns * W, C]."""
    images, height, width, _ = maps.shape
    parts = maps.reshape(images, height, width, -1, rows, columns).transpose(0, 4, 1, 5, 2, 3)
    return parts.reshape(images, rows * height, columns * width, -1)


def _from_mosaic(mosaic: np.ndarray, bins: int) -> np.ndarray:
    images, height, width, channels = mosaic.shape
    parts = mosaic.reshape(images, bins, height // bins, bins, width // bins, channels)
    return parts.transpose(0, 2, 4, 5, 1, 3).reshape(images, height // bins, width // bins, -1)


def variant(device: Device, task: SensitiveTask, dtype: str) -> Variant:
    bins, layout = task.work.output_size, "channels_last"
    if task.function == "roi_pool":
        own = settings.roi_pool.pool_attributes(bins, "xyxy", False, True, layout)
    else:
        own = settings.roi_align.align_attributes(
            bins, "xyxy", position_sensitive=True, **task.settings
        )
    rearranged = copy.copy(task)
    rearranged.maps = [as_mosaic(maps, bins, bins) for maps in task.maps]
    return as_variant(
        raw_ops(Regions.of_task(device, rearranged, dtype, own), task.backward),
        finish=lambda found: [found[0], *(_from_mosaic(x, bins) for x in found[1:])],
    )
