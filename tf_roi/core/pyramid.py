"""Turns a feature pyramid's strides into the order and thresholds that the ops take."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import checks

Strides = Sequence[Any] | Mapping[Any, Any]  # Of numbers, or for volumes of three each.
Features = Sequence[Any] | Mapping[Any, Any]


def check_strides(strides: Strides, axes: int = 2) -> list[Any] | dict[Any, Any]:
    """Returns a plain list, or a dict in order from the finest level to the coarsest."""
    if not isinstance(strides, (Mapping, Sequence, np.ndarray)):
        raise TypeError(f"strides is {strides!r}, but must be a list or a dict of numbers")
    if len(strides) == 0:
        raise ValueError("strides is empty, but must have at least one level")
    items = strides.items() if isinstance(strides, Mapping) else enumerate(strides)
    checked = {key: checks.check_scale(f"strides[{key!r}]", value, axes) for key, value in items}
    if not isinstance(strides, Mapping):
        return list(checked.values())
    # Not the dict's own order, which tf.function and saved files do not keep.
    return dict(
        sorted(
            checked.items(), key=lambda x: (math.prod(checks.for_each_axis(x[1], axes)), str(x[0]))
        )
    )


def list_levels(
    levels: Features, strides: list[float] | dict[Any, float], name: str = "features"
) -> list[Any]:
    """Returns the levels in the order of `strides`, which `check_strides` returned."""
    if isinstance(strides, dict):
        if not isinstance(levels, Mapping):
            raise TypeError(f"strides is a dict, so {name} must be a dict with the same keys")
        if set(levels) != set(strides):
            raise ValueError(
                f"{name} has keys {list(levels)}, but must have those of strides: {list(strides)}"
            )
        return [levels[key] for key in strides]
    if not isinstance(levels, Sequence):
        raise TypeError(f"strides is a list, so {name} must be a list with one entry for each")
    if len(levels) != len(strides):
        raise ValueError(f"{name} has {len(levels)} levels, but there are {len(strides)} strides")
    return list(levels)


def pyramid_attributes(
    strides: list[float] | dict[Any, float],
    canonical_size: float,
    canonical_stride: float,
    axes: int = 2,
) -> dict[str, Any]:
    size = checks.check_positive("canonical_size", canonical_size)
    unit = checks.check_positive("canonical_stride", canonical_stride)
    values = list(strides.values()) if isinstance(strides, dict) else strides
    levels = [checks.for_each_axis(stride, axes) for stride in values]
    min_sides = ([step * size / unit for step in level] * (axes // len(level)) for level in levels)
    return {
        "scales": [repr(1 / step) for level in levels for step in level],
        "min_areas": [repr(math.prod(sides)) for sides in min_sides],
    }
