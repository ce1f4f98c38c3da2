"""Region-of-interest operators for TensorFlow and Keras 3."""

from tf_roi import compat, layers, onnx
from tf_roi._library import build_info, library_path
from tf_roi.forms import portable
from tf_roi.ops.box_coder import decode_boxes, encode_boxes
from tf_roi.ops.max_pool import max_pool_with_mask, max_unpool
from tf_roi.ops.roi_align import multilevel_roi_align, roi_align
from tf_roi.ops.roi_pool import roi_pool

__all__ = [
    "build_info",
    "compat",
    "decode_boxes",
    "encode_boxes",
    "layers",
    "library_path",
    "max_pool_with_mask",
    "max_unpool",
    "multilevel_roi_align",
    "onnx",
    "portable",
    "roi_align",
    "roi_pool",
]
