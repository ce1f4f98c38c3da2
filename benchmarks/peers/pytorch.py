"""PyTorch and torchvision."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from benchmarks.tasks import Task, Variant

LAYOUTS = {"channels_first": torch.contiguous_format, "channels_last": torch.channels_last}


def planar(array: np.ndarray, layout: str, device: str, dtype: Any) -> torch.Tensor:
    moved = torch.from_numpy(array).to(device, dtype).movedim(-1, 1)
    is_volume = array.ndim == 5 and layout == "channels_last"
    return moved.contiguous(memory_format=torch.channels_last_3d if is_volume else LAYOUTS[layout])


def on_cpu(task: Task, make_variant: Callable[..., Variant]) -> dict[str, Variant]:
    """`make_variant(task, layout, device, dtype)` also serves the GPU's benchmark."""
    torch.set_num_threads(task.threads)
    return {layout: make_variant(task, layout, "cpu", torch.float32) for layout in LAYOUTS}


def without_layouts(task: Task, make_variant: Callable[..., Variant]) -> dict[str, Variant]:
    """Likewise, for a task without images."""
    torch.set_num_threads(task.threads)
    return {"eager": make_variant(task, "", "cpu", torch.float32)}


def differentiated(
    task: Task,
    function: Callable[..., torch.Tensor],
    inputs: list[torch.Tensor],
    upstream: torch.Tensor,
    restore: Callable[[list[torch.Tensor]], list[torch.Tensor]] = list,
) -> Variant:
    """Calls `function`, and for a backward task also takes the gradient of every input."""
    inputs = [x.requires_grad_(task.backward) for x in inputs]

    def run() -> list[torch.Tensor]:
        result = function(*inputs)
        return [result, *(torch.autograd.grad(result, inputs, upstream) if task.backward else ())]

    return Variant(run, lambda found: [x.detach().float().cpu().numpy() for x in restore(found)])
