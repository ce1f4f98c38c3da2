"""PyTorch and torchvision."""

from typing import Any

import numpy as np
import torch
import torchvision

from benchmarks.tasks import RoiTask, Variant, channels_last

VERSION = f"{torch.__version__}, torchvision {torchvision.__version__}"
LAYOUTS = {"channels_first": torch.contiguous_format, "channels_last": torch.channels_last}


def roi_align_variant(
    task: RoiTask, layout: str, device: str = "cpu", dtype: Any = torch.float32
) -> Variant:
    def tensor(array: np.ndarray, layout: str) -> torch.Tensor:
        planar = torch.from_numpy(array).to(device, dtype).permute(0, 3, 1, 2)
        return planar.contiguous(memory_format=LAYOUTS[layout])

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
            torchvision.ops.roi_align(
                features, boxes, work.output_size, 1 / stride, work.sampling_ratio, aligned=True
            )
            for features, boxes, stride in zip(maps, rois, work.strides, strict=True)
        ]
        return crops, torch.autograd.grad(crops, maps, gradient) if task.backward else ()

    def results(returned: Any) -> list[np.ndarray]:
        crops, gradients = (
            [channels_last(item.detach().float().cpu()) for item in items] for items in returned
        )
        return [task.merge(crops), *gradients]

    return Variant(run, results)


def roi_align(task: RoiTask) -> dict[str, Variant]:
    torch.set_num_threads(task.threads)
    return {layout: roi_align_variant(task, layout) for layout in LAYOUTS}
