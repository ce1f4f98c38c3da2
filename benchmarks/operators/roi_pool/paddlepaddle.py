"""Paddle, whose two region operators are called alike."""

from benchmarks.operators.roi_align.paddlepaddle import variants

__all__ = ["variants"]
