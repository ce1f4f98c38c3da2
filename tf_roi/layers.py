"""Keras 3 layers. Settings go to the constructor, and tensors go to the call."""

from tf_roi.families.anchor_free.layers import (
    DistanceDecoder,
    DistanceEncoder,
    PointGenerator,
    PointMatcher,
)
from tf_roi.families.assignment.layers import LinearAssignment, QueryMatcher
from tf_roi.families.box_coder.layers import BoxDecoder, BoxEncoder
from tf_roi.families.corners.layers import BoxCorners, BoxesFromCorners
from tf_roi.families.matching.layers import BoxMatcher, MatchSampler
from tf_roi.families.max_pool.layers import MaxPoolWithMask, MaxUnpool
from tf_roi.families.overlap.layers import BoxIoU
from tf_roi.families.paste.layers import MaskPaster
from tf_roi.families.proposals.layers import AnchorGenerator, BoxProposer
from tf_roi.families.roi_align.layers import MultilevelRoIAlign, RoIAlign
from tf_roi.families.roi_pool.layers import RoIPool
from tf_roi.families.sampling.attention_layer import DeformableAttention
from tf_roi.families.sampling.layers import DeformConv2D, GridSample
from tf_roi.families.suppression.layers import BoxMerger, NonMaxSuppression

__all__ = [
    "AnchorGenerator",
    "BoxCorners",
    "BoxDecoder",
    "BoxEncoder",
    "BoxIoU",
    "BoxMatcher",
    "BoxMerger",
    "BoxProposer",
    "BoxesFromCorners",
    "DeformConv2D",
    "DeformableAttention",
    "DistanceDecoder",
    "DistanceEncoder",
    "GridSample",
    "LinearAssignment",
    "MaskPaster",
    "MatchSampler",
    "MaxPoolWithMask",
    "MaxUnpool",
    "MultilevelRoIAlign",
    "NonMaxSuppression",
    "PointGenerator",
    "PointMatcher",
    "QueryMatcher",
    "RoIAlign",
    "RoIPool",
]
