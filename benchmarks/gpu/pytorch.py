"""PyTorch and torchvision as the peer of the CUDA kernels."""

import sys
from typing import Any

import torch
import torchvision

from benchmarks import operators
from benchmarks.peers import pytorch
from benchmarks.tasks import Variant

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
VERSIONS = f"PyTorch {torch.__version__}, torchvision {torchvision.__version__}"


def variants(task: Any, dtype: str) -> list[Variant]:
    """One for each layout. A peer's file has `can_do(task)` if it cannot do all its tasks."""
    peer = operators.contestant(task, "pytorch")
    if peer is None or not getattr(peer, "can_do", bool)(task):
        return []
    found = []
    for layout in pytorch.LAYOUTS:
        variant = peer.make_variant(task, layout, DEVICE, getattr(torch, dtype))
        try:
            variant.run()
            found.append(variant)
        except (RuntimeError, ValueError) as error:  # Some ops lack a type or a kind of box.
            print(f"PyTorch is left out: {str(error).splitlines()[0][:150]}", file=sys.stderr)
    return found
