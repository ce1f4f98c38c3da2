"""The settings of max pooling and unpooling."""

from typing import Any

from ...core import checks
from ...core.checks import IntOrPair

MAX_SIDE = 2**27


def pool_attributes(
    pool_size: IntOrPair,
    strides: IntOrPair | None,
    padding: str | IntOrPair,
    ceil_mode: bool,
    index_dtype: Any,
    data_format: str,
    axes: int = 2,
) -> dict[str, Any]:
    """`axes` counts only if each setting is one number for all axes."""
    axes = checks.count_axes(pool_size, strides, padding) or axes
    size = checks.check_sides("pool_size", pool_size, 1, MAX_SIDE, axes)
    margins = checks.check_padding(padding, MAX_SIDE, axes)
    if any(margin >= side for margin, side in zip(margins, size, strict=False)):
        raise ValueError(f"padding is {padding!r}, but must be smaller than pool_size, {size}")
    steps = size if strides is None else checks.check_sides("strides", strides, 1, MAX_SIDE, axes)
    return {
        "pool_size": size,
        "strides": steps,
        "padding_size": margins,
        "ceil_mode": checks.check_flag("ceil_mode", ceil_mode),
        "Tindex": checks.check_index_dtype(index_dtype),
        "channels_first": checks.is_channels_first(data_format),
    }


def unpool_attributes(data_format: str) -> dict[str, Any]:
    return {"channels_first": checks.is_channels_first(data_format)}
