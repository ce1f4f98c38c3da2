"""Keras 3 layers. Settings go to the constructor, and tensors go to the call."""

from tf_roi.layers.roi_align import MultilevelRoIAlign, RoIAlign

__all__ = ["MultilevelRoIAlign", "RoIAlign"]
