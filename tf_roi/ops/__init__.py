"""The operators: one module for each family, with its functions and their gradients."""

from tf_roi.ops import vectorized  # noqa: F401
