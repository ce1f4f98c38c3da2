"""torchvision, whose two region operators are called alike."""

from benchmarks.operators.roi_align.pytorch import make_variant, variants

__all__ = ["make_variant", "variants"]
