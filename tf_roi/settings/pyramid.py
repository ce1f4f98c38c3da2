"""Turns a feature pyramid's strides into the order and thresholds that the ops take."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import checks

Strides = Sequence[float] | Mapping[Any, float]
Features = Sequence[Any] | Mapping[Any, Any]


def check_strides(strides: Strides) -> list[float] | dict[Any, float]:
    """Returns a plain list, or a dict in order from the finest level to the coarsest."""
    if not isinstance(strides, (Mapping, Sequence, np.ndarray)):
        raise TypeError(f"strides is {strides!r}, but must be a list or a dict of numbers")
    if len(strides) == 0:
        raise ValueError("strides is empty, but must have at least one level")
    items = strides.items() if isinstance(strides, Mapping) else enumerate(strides)
    checked = {key: checks.check_positive(f"strides[{key!r}]", value) for key, value in items}
    if not isinstance(strides, Mapping):
        return list(checked.values())
    # Not the dict's own order, which tf.function and saved files do not keep.
    return dict(sorted(checked.items(), key=lambda item: (item[1], str(item[0]))))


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
    strides: list[float] | dict[Any, float], canonical_size: float, canonical_stride: float
) -> dict[str, Any]:
    size = checks.check_positive("canonical_size", canonical_size)
    unit = checks.check_positive("canonical_stride", canonical_stride)
    values = list(strides.values()) if isinstance(strides, dict) else strides
    min_sides = [stride * size / unit for stride in values]
    return {
        "scales": [repr(1 / stride) for stride in values],
        "min_areas": [repr(side * side) for side in min_sides],
    }
