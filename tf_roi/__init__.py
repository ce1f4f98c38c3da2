"""Detection operators for TensorFlow and Keras 3."""

from tf_roi import callbacks, compat, layers, litert, metrics, onnx
from tf_roi._library import build_info, library_path
from tf_roi.core.forms import portable
from tf_roi.families.anchor_free.distances import decode_distances, encode_distances
from tf_roi.families.anchor_free.matching import PointMatches, match_points
from tf_roi.families.anchor_free.points import Points, make_points
from tf_roi.families.assignment.functions import Assignment, linear_assignment
from tf_roi.families.assignment.queries import QueryMatches, match_queries
from tf_roi.families.box_coder.functions import decode_boxes, encode_boxes
from tf_roi.families.corners.functions import box_corners, boxes_from_corners
from tf_roi.families.matching.functions import Matches, match_boxes
from tf_roi.families.matching.sampling import Samples, sample_matches
from tf_roi.families.max_pool.functions import max_pool_with_mask, max_unpool
from tf_roi.families.overlap.functions import box_iou
from tf_roi.families.paste.encoding import encode_masks
from tf_roi.families.paste.functions import paste_masks
from tf_roi.families.proposals.anchors import make_anchors
from tf_roi.families.proposals.functions import propose_boxes
from tf_roi.families.roi_align.functions import multilevel_roi_align, roi_align
from tf_roi.families.roi_pool.functions import roi_pool
from tf_roi.families.sampling.convolution import deform_conv2d
from tf_roi.families.sampling.functions import deformable_attention, grid_sample
from tf_roi.families.suppression.functions import Detections, non_max_suppression
from tf_roi.families.suppression.merging import MergedBoxes, merge_boxes

__all__ = [
    "Assignment",
    "Detections",
    "Matches",
    "MergedBoxes",
    "PointMatches",
    "Points",
    "QueryMatches",
    "Samples",
    "box_corners",
    "box_iou",
    "boxes_from_corners",
    "build_info",
    "callbacks",
    "compat",
    "decode_boxes",
    "decode_distances",
    "deform_conv2d",
    "deformable_attention",
    "encode_boxes",
    "encode_distances",
    "encode_masks",
    "grid_sample",
    "layers",
    "library_path",
    "linear_assignment",
    "litert",
    "make_anchors",
    "make_points",
    "match_boxes",
    "match_points",
    "match_queries",
    "max_pool_with_mask",
    "max_unpool",
    "merge_boxes",
    "metrics",
    "multilevel_roi_align",
    "non_max_suppression",
    "onnx",
    "paste_masks",
    "portable",
    "propose_boxes",
    "roi_align",
    "roi_pool",
    "sample_matches",
]
