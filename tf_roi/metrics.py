"""Keras 3 metrics."""

from tf_roi.families.scoring.metric import MeanAveragePrecision

__all__ = ["MeanAveragePrecision"]
