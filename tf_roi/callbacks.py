"""Keras 3 callbacks."""

from tf_roi.families.scoring.callback import Evaluate

__all__ = ["Evaluate"]
