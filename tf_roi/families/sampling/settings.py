"""The settings of sampling."""

from collections.abc import Sequence
from typing import Any

from ...core import checks
from ...core.checks import IntOrPair

MAX_SIDE = 2**24
_MAX_POINTS = 2**31 - 1


def grid_settings(
    mode: str, padding_mode: str, align_corners: bool, units: str, data_format: str
) -> dict[str, Any]:
    """Under the function's names."""
    checks.is_channels_first(data_format)
    return {
        "mode": checks.check_choice("mode", mode, ("bilinear", "nearest", "bicubic")),
        "padding_mode": checks.check_choice(
            "padding_mode", padding_mode, ("zeros", "border", "reflection")
        ),
        "align_corners": checks.check_flag("align_corners", align_corners),
        "units": checks.check_choice("units", units, ("signed", "relative", "pixels")),
        "data_format": data_format,
    }


def grid_attributes(
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = False,
    units: str = "signed",
    data_format: str = "channels_last",
) -> dict[str, Any]:
    settings = grid_settings(mode, padding_mode, align_corners, units, data_format)
    channels_first = checks.is_channels_first(settings.pop("data_format"))
    return settings | {"channels_first": channels_first, "points_per_level": ()}


def attention_attributes(
    points_per_level: Sequence[int] | None = None, mode: str = "bilinear", units: str = "relative"
) -> dict[str, Any]:
    mode = checks.check_choice("mode", mode, ("bilinear", "discrete"))
    if points_per_level is not None and (
        checks.is_one_number(points_per_level) or len(points_per_level) == 0
    ):
        raise ValueError(
            f"points_per_level is {points_per_level!r}, but must have a number for each level"
        )
    counts = () if points_per_level is None else points_per_level
    return grid_attributes(units=units) | {
        "mode": mode,
        "padding_mode": "border" if mode == "discrete" else "zeros",
        "points_per_level": tuple(
            checks.check_int(f"points_per_level[{level}]", count, 0, _MAX_POINTS)
            for level, count in enumerate(counts)
        ),
    }


def window_settings(
    strides: IntOrPair, padding: str | IntOrPair, dilation_rate: IntOrPair
) -> list[dict[str, Any]]:
    """For each axis of a convolution. A margin of None is "same"."""
    margins = checks.check_padding(padding, MAX_SIDE) or (None, None)
    steps = checks.check_sides("strides", strides, 1, MAX_SIDE)
    dilations = checks.check_sides("dilation_rate", dilation_rate, 1, MAX_SIDE)
    return [
        {"stride": stride, "dilation": dilation, "margin": margin}
        for stride, dilation, margin in zip(steps, dilations, margins, strict=True)
    ]
