"""PyTorch and torchvision."""

import functools
from typing import Any

import numpy as np
import torch
import torchvision
from torchvision.models.detection._utils import BoxCoder

from benchmarks.tasks import CoderTask, MaxPoolTask, RoiTask, Variant, channels_last

VERSION = f"{torch.__version__}, torchvision {torchvision.__version__}"
LAYOUTS = {"channels_first": torch.contiguous_format, "channels_last": torch.channels_last}


def _planar(array: np.ndarray, layout: str, device: str, dtype: Any) -> torch.Tensor:
    planar = torch.from_numpy(array).to(device, dtype).permute(0, 3, 1, 2)
    return planar.contiguous(memory_format=LAYOUTS[layout])


def _region_variant(task: RoiTask, layout: str, device: str, dtype: Any) -> Variant:
    tensor = functools.partial(_planar, device=device, dtype=dtype)
    crop = getattr(torchvision.ops, task.operator)
    if task.operator == "roi_align":
        crop = functools.partial(crop, sampling_ratio=task.work.sampling_ratio, aligned=True)
    work = task.work
    maps = [tensor(level.features, layout).requires_grad_(task.backward) for level in task.levels]
    rois = [
        torch.from_numpy(np.column_stack([level.images, level.boxes])).to(device, dtype)
        for level in task.levels
    ]
    if task.backward:
        gradient = [
            tensor(task.crops_gradient[level.rows], "channels_first") for level in task.levels
        ]

    def run() -> Any:
        crops = [
            crop(features, boxes, work.output_size, 1 / stride)
            for features, boxes, stride in zip(maps, rois, work.strides, strict=True)
        ]
        return crops, torch.autograd.grad(crops, maps, gradient) if task.backward else ()

    def results(returned: Any) -> list[np.ndarray]:
        crops, gradients = (
            [channels_last(item.detach().float().cpu()) for item in items] for items in returned
        )
        return [task.merge(crops), *gradients]

    return Variant(run, results)


def _max_pool_variant(task: MaxPoolTask, layout: str, device: str, dtype: Any) -> Variant:
    maps = _planar(task.maps, layout, device, dtype).requires_grad_(task.backward)
    gradient = _planar(task.values_gradient, layout, device, dtype)

    def run() -> Any:
        window = task.size, task.stride, task.padding
        values, indices = torch.nn.functional.max_pool2d(maps, *window, return_indices=True)
        gradients = torch.autograd.grad(values, maps, gradient) if task.backward else ()
        return values, indices, *gradients

    return Variant(run, lambda returned: [channels_last(x.detach().cpu()) for x in returned])


def _coder_variant(task: CoderTask, layout: str, device: str, dtype: Any) -> Variant:
    """It does not broadcast, so the inputs are repeated for it, untimed."""
    coder = BoxCoder([1 / variance for variance in task.variance])
    rows, anchors = (
        torch.from_numpy(array).to(device, dtype).expand(task.shape).reshape(-1, 4)
        for array in (task.rows if task.decodes else task.rows[:, None], task.anchors)
    )
    code = coder.decode_single if task.decodes else coder.encode_single
    return Variant(lambda: code(rows, anchors), lambda x: [x.reshape(task.shape).cpu().numpy()])


def make_variant(
    task: Any, layout: str, device: str = "cpu", dtype: Any = torch.float32
) -> Variant:
    makers: dict[str, Any] = {"max_pool": _max_pool_variant, "box_coder": _coder_variant}
    return makers.get(task.operator, _region_variant)(task, layout, device, dtype)


def _any_operator(task: Any) -> dict[str, Variant]:
    if isinstance(task, RoiTask) and task.work.mode != "avg":
        return {}
    torch.set_num_threads(task.threads)
    return {layout: make_variant(task, layout) for layout in LAYOUTS}


roi_align = roi_pool = max_pool = box_coder = _any_operator
