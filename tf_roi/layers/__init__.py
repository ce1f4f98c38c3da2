"""Keras 3 layers. Settings go to the constructor, and tensors go to the call."""

from tf_roi.layers.box_coder import BoxDecoder, BoxEncoder
from tf_roi.layers.max_pool import MaxPoolWithMask, MaxUnpool
from tf_roi.layers.roi_align import MultilevelRoIAlign, RoIAlign
from tf_roi.layers.roi_pool import RoIPool

__all__ = [
    "BoxDecoder",
    "BoxEncoder",
    "MaxPoolWithMask",
    "MaxUnpool",
    "MultilevelRoIAlign",
    "RoIAlign",
    "RoIPool",
]
