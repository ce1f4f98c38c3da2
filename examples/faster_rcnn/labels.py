"""An image with its objects, whichever kind of folder it came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

RunLengths = dict[str, Any]  # A mask, as pycocotools encodes it.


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
        self.mended += found.box != [top, left, bottom, right]
        found.box = [top, left, bottom, right]
        self.objects.append(found)

    @property
    def learnt(self) -> list[Object]:
        return [found for found in self.objects if not found.is_crowd]


def load_image(path: Path | str) -> np.ndarray:
    """Upright, as labelling tools show it. TensorFlow's decoder ignores a photo's orientation."""
    try:
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise DataError(f"cannot read {path}: {error}") from None
    if upright.mode.startswith("I"):  # Converting would clip its 16 bits, and not scale them.
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    return np.asarray(upright.convert("RGB"))
