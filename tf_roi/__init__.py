"""Region-of-interest operators for TensorFlow and Keras 3."""

from tf_roi import layers
from tf_roi._library import build_info, library_path
from tf_roi.ops.roi_align import multilevel_roi_align, roi_align

__all__ = ["build_info", "layers", "library_path", "multilevel_roi_align", "roi_align"]
