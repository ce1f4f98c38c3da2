"""An image with its objects, whichever kind of folder it came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

RunLengths = dict[str, Any]  # A mask, as pycocotools encodes it.
_LEAST_CONTRAST = 0.25


class DataError(Exception):
    """A file is missing or malformed. The message names it."""


@dataclass
class Object:
    name: str
    box: list[float]
    mask: RunLengths | None = None
    is_difficult: bool = False  # Learnt from, but not scored.
    is_crowd: bool = False  # Neither learnt from nor scored.


@dataclass
class Example:
    image: Path
    size: tuple[int, int]
    objects: list[Object] = field(default_factory=list)
    skipped: int = 0  # Boxes without area.
    mended: int = 0  # Boxes whose corners were swapped.

    @classmethod
    def of_image(cls, path: Path) -> "Example":
        """Decodes it once now, so that a broken file stops the run before the training starts."""
        height, width, _ = load_image(path).shape
        return cls(path, (height, width))

    def add(self, found: Object) -> None:
        (top, bottom), (left, right) = sorted(found.box[::2]), sorted(found.box[1::2])
        if top == bottom or left == right:
            self.skipped += 1
            return
        if bottom <= 0 or right <= 0 or top >= self.size[0] or left >= self.size[1]:
            raise ValueError(
                f"its box, from x {left:g} and y {top:g} to x {right:g} and y {bottom:g}, lies "
                f"outside {self.image}, which is {self.size[1]} wide and {self.size[0]} high"
            )
        self.mended += found.box != [top, left, bottom, right]
        found.box = [top, left, bottom, right]
        self.objects.append(found)

    @property
    def learnt(self) -> list[Object]:
        return [found for found in self.objects if not found.is_crowd]


def check_units(examples: list[Example], where: Path) -> None:
    edges = [edge for example in examples for found in example.objects for edge in found.box]
    # Rounding can leave a fraction a little above 1.
    if edges and max(edges) <= 1.01:
        raise DataError(f"{where} has boxes from 0 to 1, but their unit must be the pixel")


def _to_eight_bits(values: np.ndarray) -> np.ndarray:
    """A sensor often fills only a small part of its file's range, which is then stretched."""
    shares = values / (1 if values.dtype.kind == "f" else 65535)
    low, high = shares.min(), shares.max()
    if not np.isfinite([low, high]).all():
        raise ValueError("it has pixels that are NaN or infinite")
    if low < high and (high - low < _LEAST_CONTRAST or low < 0 or high > 1):
        shares = (shares - low) / (high - low)
    return np.round(255 * shares.clip(0, 1)).astype(np.uint8)


def load_image(path: Path | str) -> np.ndarray:
    """Upright, as labelling tools show it. TensorFlow's decoder ignores a photo's orientation."""
    try:
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith(("I", "F")):  # Converting would clip these, and not scale them.
            upright = Image.fromarray(_to_eight_bits(np.asarray(upright)))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise DataError(f"cannot read {path}: {error}") from None
    return np.asarray(upright.convert("RGB"))
