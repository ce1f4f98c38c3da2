"""The order and the layout of a pyramid's levels, which users give as a list or as a dict."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import checks

Levels = Sequence[Any] | Mapping[Any, Any]
Strides = Levels  # Of numbers, or for volumes of three each.


class Pyramid(NamedTuple):
    """Not in a dict's own order, which tf.function and saved files do not keep."""

    source: str  # The argument that named the levels.
    levels: dict[Any, Any]  # Its values in order, by their keys or their positions.
    is_dict: bool
    channels_first: bool

    @classmethod
    def of_strides(
        cls, strides: Strides, data_format: str = "channels_last", axes: int = 2
    ) -> "Pyramid":
        """A dict's levels go from the finest to the coarsest."""
        if not isinstance(strides, (Mapping, Sequence, np.ndarray)):
            raise TypeError(f"strides is {strides!r}, but must be a list or a dict of numbers")
        if len(strides) == 0:
            raise ValueError("strides is empty, but must have at least one level")
        own = {
            key: checks.check_scale(f"strides[{key!r}]", stride, axes)
            for key, stride in _by_key(strides).items()
        }
        if is_dict := isinstance(strides, Mapping):
            keys = sorted(
                own, key=lambda x: (math.prod(checks.for_each_axis(own[x], axes)), str(x))
            )
            own = {key: own[key] for key in keys}
        return cls("strides", own, is_dict, checks.is_channels_first(data_format))

    @classmethod
    def of_levels(cls, name: str, levels: Levels, data_format: str) -> "Pyramid":
        """For where there are no strides. A dict's levels go by their keys."""
        if not isinstance(levels, (Mapping, Sequence)) or not levels:
            raise TypeError(f"{name} must be a list or a dict, with a tensor for each level")
        own = _by_key(levels)
        own = {key: own[key] for key in sorted(own, key=_in_natural_order)}
        return cls(name, own, isinstance(levels, Mapping), checks.is_channels_first(data_format))

    def in_order(self, name: str, given: Levels) -> list[Any]:
        """Another argument's levels. The key 2 matches "2", since a saved model makes it that."""
        own = _by_key(given) if isinstance(given, (Mapping, Sequence)) else {}
        by_text = {str(key): level for key, level in own.items()}
        if len(own) == len(self.levels) and by_text.keys() == set(map(str, self.levels)):
            return [own.get(key, by_text[str(key)]) for key in self.levels]
        if not isinstance(given, Mapping if self.is_dict else Sequence):
            kind = "a dict" if self.is_dict else "a list"
            raise TypeError(f"{self.source} is {kind}, so {name} must be {kind} with those levels")
        found, wanted = (
            f"keys {list(x)}" if self.is_dict else f"{len(x)} levels" for x in (own, self.levels)
        )
        raise ValueError(f"{name} has {found}, but {self.source} has {wanted}")

    def as_given(self, values: Any = None) -> Any:
        """A list or a dict with a value for each level: these, or else its own."""
        values = self.levels.values() if values is None else values
        return dict(zip(self.levels, values, strict=True)) if self.is_dict else list(values)


def _by_key(levels: Any) -> dict[Any, Any]:
    return dict(levels if isinstance(levels, Mapping) else enumerate(levels))


def _in_natural_order(key: Any) -> list[Any]:
    """Puts 4 before 16 and "p2" before "p10", whether or not a saved model has made them text."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(key)))]
