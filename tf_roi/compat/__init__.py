"""Drop-ins for other libraries' functions and layers, on the native kernels."""

from tf_roi.compat import keras_hub
from tf_roi.compat.model_garden import multilevel_crop_and_resize
from tf_roi.compat.tf_image import combined_non_max_suppression

__all__ = ["combined_non_max_suppression", "keras_hub", "multilevel_crop_and_resize"]
