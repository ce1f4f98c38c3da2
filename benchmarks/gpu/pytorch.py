"""PyTorch and torchvision as the peer of the CUDA kernels."""

import sys
from typing import Any

import torch
import torchvision

from benchmarks import operators
from benchmarks.operators.roi_align import WORKLOADS
from benchmarks.peers import pytorch
from benchmarks.tasks import Variant

_DETERMINISTIC = [WORKLOADS[name] for name in ("align_box", "align_fpn", "align_mask")]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def description() -> str:
    name = torch.cuda.get_device_name() if DEVICE == "cuda" else "No GPU"
    return f"{name}; PyTorch {torch.__version__}, torchvision {torchvision.__version__}."


def _deterministic(variant: Variant) -> Variant:
    def run() -> Any:
        torch.use_deterministic_algorithms(True)
        try:
            return variant.run()
        finally:
            torch.use_deterministic_algorithms(False)

    return Variant(run, variant.results)


def _works(variant: Variant) -> bool:
    """Some ops lack a type or a deterministic form, or run out of memory in it."""
    try:
        variant.run()
    except RuntimeError as error:
        print(f"Left out of PyTorch's column: {str(error).splitlines()[0][:150]}", file=sys.stderr)
        return False
    return True


def variants(task: Any, dtype: str, deterministic: bool) -> list[Variant]:
    peer = operators.contestant(task, "pytorch")
    if peer is None or (task.operator == "roi_align" and task.work.mode != "avg"):
        return []
    make = peer.make_variant
    if not deterministic:
        found = [make(task, layout, DEVICE, getattr(torch, dtype)) for layout in pytorch.LAYOUTS]
    elif task.backward and dtype == "float32" and getattr(task, "work", None) in _DETERMINISTIC:
        # It is compiled anew for each shape and type, which takes a long time.
        torch.compiler.reset()
        found = [_deterministic(make(task, "channels_first", DEVICE, torch.float32))]
    else:
        found = []
    return list(filter(_works, found))
