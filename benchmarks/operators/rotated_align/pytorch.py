"""PyTorch has no such operator. On a GPU, it is timed with `grid_sample`, as for volumes."""

from benchmarks.operators.rotated_align import RotatedTask
from benchmarks.operators.volume_align.pytorch import make_variant
from benchmarks.tasks import Variant

__all__ = ["can_do", "make_variant", "variants"]


def can_do(task: RotatedTask) -> bool:
    return len(task.maps) == task.work.images == 1


def variants(task: RotatedTask) -> dict[str, Variant]:
    return {}
