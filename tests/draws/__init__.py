"""Random calls of the public functions. Each module has a family's, as functions of a `Draw`.

Numbers are either exact in binary, so that they tie in every form of an op, or arbitrary, so that
nothing ties. Between those, the last bit would decide a result.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from tests.reference import boxes as formats

NOT_FINITE = [np.nan, np.inf, -np.inf]


@dataclasses.dataclass(eq=False)
class Call:
    function: Callable
    arrays: dict  # The arguments that are tensors, by name.
    settings: dict  # The other arguments.
    sources: tuple = ()  # The names of the arrays that it is differentiated in.
    traits: set = dataclasses.field(default_factory=set)  # As tests/support/limits.py knows them.

    def __call__(self, *tensors):
        """The results, in a flat list."""
        results = self.function(**dict(zip(self.arrays, tensors, strict=True)), **self.settings)
        return list(results) if isinstance(results, (tuple, list)) else [results]

    def __repr__(self):
        shown = {
            name: f"{x.dtype}{x.tolist() if x.size < 13 else x.shape}"
            for name, x in self.arrays.items()
        }
        return f"{self.function.__name__}({shown}, {self.settings}, {self.traits})"


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def one_of(self, *values):
        return values[self.rng.integers(len(values))]

    def chance(self, share=0.5):
        return bool(self.rng.random() < share)

    def flags(self, *names):
        return {name: self.chance() for name in names}

    def count(self):
        return self.one_of(0, 1, 1, 2, 2, 2, 3, 3, 5, 5)

    def sides(self, axes=2):
        return tuple(self.one_of(1, 2, 5, 6, 6, 9) for _ in range(axes))

    def real(self):
        return self.one_of("float32", "float32", "float32", "float64")

    def layout(self):
        return self.one_of("channels_last", "channels_first")

    def box_format(self, *kinds):
        """Each of "upright", "rotated" and "volume" is as likely as it is often named."""
        return self.one_of(*_FORMATS[self.one_of(*kinds or ("upright", *_FORMATS))])

    def boxes(self, box_format, leading, exact, size=(8, 8)):
        """Around a map of `size`. Some are inverted. Exact ones often share edges, or are equal."""
        axes = 3 if box_format in formats.VOLUME_FORMATS else 2
        low = self.rng.uniform(-2, 6, (*leading, axes))
        sides = self.rng.uniform(-0.5, 8, low.shape)
        if exact:
            low, sides = np.round(low / 2) * 2, np.round(sides / 2) * 2
        if box_format not in formats.ROTATED_FORMATS:
            return formats.from_xyxy(np.concatenate([low, low + sides], -1), box_format, *size)
        angles = self.rng.uniform(-400, 400, (*leading, 1))
        is_right = self.rng.random(angles.shape) < (1 if exact else self.one_of(0, 0.5, 1))
        angles = np.where(is_right, np.round(angles / 90) * 90, angles)
        return formats.from_xyxy(np.concatenate([low + sides / 2, sides, angles], -1), box_format)

    def spoil(self, values, share=0.1):
        """With some of them NaN or infinite."""
        odd = self.rng.choice(NOT_FINITE, values.shape)
        return np.where(self.rng.random(values.shape) < share, odd, values)

    def pad(self, *arrays):
        """Returns a count for each image of [B, N, ...], and fills the other rows with junk."""
        images, rows = arrays[0].shape[:2]
        counts = self.rng.integers(0, rows + 1, images)
        is_padding = np.arange(rows) >= counts[:, None]
        for array in arrays:
            array[is_padding] = self.spoil(array[is_padding], 0.7)
        return counts


_FORMATS = {
    "upright": formats.ALL_FORMATS,
    "rotated": formats.ROTATED_FORMATS,
    "volume": formats.VOLUME_FORMATS,
}


def kind_of(box_format):
    return next(kind for kind, names in _FORMATS.items() if box_format in names)


def in_type(dtype, **arrays):
    """Integers stay as they are."""
    return {name: x.astype(dtype) if x.dtype.kind == "f" else x for name, x in arrays.items()}


def traits(**flags):
    return {name for name, is_set in flags.items() if is_set}
