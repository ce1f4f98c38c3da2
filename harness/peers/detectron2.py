"""Pasting masks as Detectron2 does, in PyTorch."""

import torch
from torch.nn import functional


def sample(masks: torch.Tensor, boxes: torch.Tensor, rows: slice, columns: slice) -> torch.Tensor:
    def places(pixels: slice, low: torch.Tensor, high: torch.Tensor) -> torch.Tensor:
        centers = torch.arange(pixels.start + 0.5, pixels.stop, device=boxes.device)
        return (centers - low) / (high - low) * 2 - 1

    x1, y1, x2, y2 = boxes.split(1, 1)
    x, y = places(columns, x1, x2)[:, None], places(rows, y1, y2)[:, :, None]
    grid = torch.stack(torch.broadcast_tensors(x, y), 3)
    return functional.grid_sample(masks[:, None], grid, align_corners=False)[:, 0]
