"""Boxes like a detector's, as xyxy."""

import numpy as np


def random_boxes(
    rng: np.random.Generator, count: int, image_size: tuple[int, int], sides: tuple[float, float]
) -> np.ndarray:
    """Boxes inside the image, with aspect ratios from 1:2 to 2:1."""
    height, width = image_size
    side = np.exp(rng.uniform(np.log(sides[0]), np.log(sides[1]), count))
    stretch = np.sqrt(np.exp(rng.uniform(np.log(0.5), np.log(2), count)))
    w, h = np.minimum(side * stretch, width - 1), np.minimum(side / stretch, height - 1)
    x, y = rng.uniform(0, width - 1 - w), rng.uniform(0, height - 1 - h)
    return np.stack([x, y, x + w, y + h], axis=1).astype(np.float32)


def pyramid_anchors(image_size: tuple[int, int]) -> np.ndarray:
    """Three shapes at each pixel of each of five levels."""
    levels = []
    for stride in (4, 8, 16, 32, 64):
        y, x = np.meshgrid(*(np.arange(0, side, stride) for side in image_size), indexing="ij")
        half = 4 * stride * np.array([[r**-0.5, r**0.5] for r in (0.5, 1, 2)], np.float32)
        centers = np.stack([x, y], -1)[:, :, None]
        levels.append(np.concatenate([centers - half, centers + half], -1).reshape(-1, 4))
    return np.concatenate(levels).astype(np.float32)
