"""Keras 3 layers. Settings go to the constructor, and tensors go to the call."""

from tf_roi.layers.box_coder import BoxDecoder, BoxEncoder
from tf_roi.layers.corners import BoxCorners, BoxesFromCorners
from tf_roi.layers.matching import BoxMatcher, MatchSampler
from tf_roi.layers.max_pool import MaxPoolWithMask, MaxUnpool
from tf_roi.layers.overlap import BoxIoU
from tf_roi.layers.paste import MaskPaster
from tf_roi.layers.proposals import AnchorGenerator, BoxProposer
from tf_roi.layers.roi_align import MultilevelRoIAlign, RoIAlign
from tf_roi.layers.roi_pool import RoIPool
from tf_roi.layers.suppression import NonMaxSuppression

__all__ = [
    "AnchorGenerator",
    "BoxCorners",
    "BoxDecoder",
    "BoxEncoder",
    "BoxIoU",
    "BoxMatcher",
    "BoxProposer",
    "BoxesFromCorners",
    "MaskPaster",
    "MatchSampler",
    "MaxPoolWithMask",
    "MaxUnpool",
    "MultilevelRoIAlign",
    "NonMaxSuppression",
    "RoIAlign",
    "RoIPool",
]
