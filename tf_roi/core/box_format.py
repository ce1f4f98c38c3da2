"""The meaning of a box's numbers, as in cc/core/box_format.h."""

import enum
import functools
import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from . import checks

Kind = enum.Enum("Kind", "UPRIGHT ROTATED VOLUME")
PLANAR = (Kind.UPRIGHT, Kind.ROTATED)

_IN_PIXELS = ("xyxy", "yxyx", "xywh", "center_xywh", "center_yxhw")
_NAMES = {
    Kind.UPRIGHT: _IN_PIXELS + tuple(f"rel_{name}" for name in _IN_PIXELS),
    Kind.ROTATED: tuple(f"center_xywhr_{x}" for x in ("deg_ccw", "deg_cw", "rad_ccw", "rad_cw")),
    Kind.VOLUME: ("xyzxyz", "zyxzyx"),
}


class Interval(NamedTuple):
    """Boxes along one axis."""

    low: Any
    high: Any
    size: Any


class BoxFormat(str):
    """A format's name, which knows what it means. Being text, it is also an op's attribute."""

    def __init__(self, name: str) -> None:
        self.kind = next(kind for kind, names in _NAMES.items() if name in names)
        self.is_rotated = self.kind == Kind.ROTATED
        self.axes = 3 if self.kind == Kind.VOLUME else 2
        self.columns = 2 * self.axes + self.is_rotated
        self.is_y_first = name.endswith(("yxyx", "yxhw", "zyxzyx"))
        self.is_relative = name.startswith("rel_")
        self.has_center = "center" in name
        self.has_size = self.has_center or name.endswith("wh")
        self.is_clockwise, self.is_in_degrees = name.endswith("_cw"), "_deg_" in name
        self.full_turn = 360 if self.is_in_degrees else 2 * math.pi

    @staticmethod
    def of(name: str, *kinds: Kind) -> "BoxFormat":
        """Checks a user's argument. `kinds` are those that are allowed, or else all are."""
        formats = _formats(kinds or tuple(_NAMES))
        return formats[checks.check_choice("box_format", name, formats)]

    def check_mode(
        self, mode: str, modes: Mapping[Kind, Collection[str]], name: str = "mode"
    ) -> str:
        name = name if self.kind == Kind.UPRIGHT else f"with {self}, {name}"
        return checks.check_choice(name, mode, modes[self.kind])

    def to_interval(self, first: Any, second: Any) -> Interval:
        """From a box's two numbers for one axis."""
        if self.has_center:
            return Interval(first - second / 2, first + second / 2, second)
        if self.has_size:
            return Interval(first, first + second, second)
        return Interval(first, second, second - first)

    def from_interval(self, low: Any, high: Any) -> list[Any]:
        return [(low + high) / 2 if self.has_center else low, high - low if self.has_size else high]


@functools.cache
def _formats(kinds: tuple[Kind, ...]) -> dict[str, BoxFormat]:
    return {name: BoxFormat(name) for kind in kinds for name in _NAMES[kind]}
