"""The settings of max pooling and unpooling."""

from collections.abc import Sequence
from typing import Any

from . import checks
from .checks import IntOrPair

MAX_SIDE = 2**27


def pool_attributes(
    pool_size: IntOrPair,
    strides: IntOrPair | None,
    padding: str | IntOrPair,
    ceil_mode: bool,
    index_dtype: Any,
    data_format: str,
) -> dict[str, Any]:
    size = checks.check_pair("pool_size", pool_size, 1, MAX_SIDE)
    margins: Sequence[int]
    if isinstance(padding, str):
        margins = (
            () if checks.check_choice("padding", padding, ("valid", "same")) == "same" else (0, 0)
        )
    else:
        margins = checks.check_pair("padding", padding, 0, MAX_SIDE)
        if margins[0] >= size[0] or margins[1] >= size[1]:
            raise ValueError(f"padding is {padding!r}, but must be smaller than pool_size, {size}")
    return {
        "pool_size": size,
        "strides": size if strides is None else checks.check_pair("strides", strides, 1, MAX_SIDE),
        "padding_size": margins,
        "ceil_mode": checks.check_flag("ceil_mode", ceil_mode),
        "Tindex": checks.check_index_dtype(index_dtype),
        "channels_first": checks.is_channels_first(data_format),
    }


def unpool_attributes(data_format: str) -> dict[str, Any]:
    return {"channels_first": checks.is_channels_first(data_format)}
