"""Cases of pasting masks."""

import dataclasses
import functools

import numpy as np

from tests.cases import Case, numbers
from tests.reference import boxes as formats
from tests.reference import detection
from tests.support.lazy import tf_roi


@dataclasses.dataclass
class PasteCase(Case):
    masks: np.ndarray
    boxes: np.ndarray  # xyxy
    image_size: tuple
    threshold: float = None
    counts: np.ndarray = None
    box_format: str = "xyxy"
    dtype: str = "float32"

    @property
    def settings(self):
        return {name: getattr(self, name) for name in ("image_size", "threshold", "box_format")}

    @functools.cached_property
    def upstream(self):
        if self.threshold is None:
            shape = *self.masks.shape[:-2], *self.image_size
            return np.random.default_rng(1).integers(-8, 9, shape) / 8

    def arguments(self, tensor):
        boxes = formats.from_xyxy(self.boxes, self.box_format, *self.image_size)
        counts = {} if self.counts is None else {"boxes_per_image": tensor(self.counts, "int64")}
        return [tensor(self.masks, self.dtype), tensor(boxes, self.dtype), counts]

    def call(self, masks, boxes, counts):
        return tf_roi.paste_masks(masks, boxes, **counts, **self.settings)

    @functools.cached_property
    def expected(self):
        """The probabilities, whether a mask reaches each pixel, and the masks' gradient."""
        leading, (height, width) = self.masks.shape[:-2], self.masks.shape[-2:]
        planes, gradient = np.zeros((*leading, *self.image_size)), np.zeros(self.masks.shape)
        is_pasted = np.zeros(planes.shape, bool)
        for at in np.ndindex(*leading):
            x1, y1, x2, y2 = self.boxes[at]
            if x2 > x1 and y2 > y1 and (self.counts is None or at[1] < self.counts[at[0]]):
                rows = detection.paste_weights(y1, y2, height, self.image_size[0])
                columns = detection.paste_weights(x1, x2, width, self.image_size[1])
                planes[at] = rows @ self.masks[at] @ columns.T
                is_pasted[at] = np.outer(rows.any(1), columns.any(1))
                if self.upstream is not None:
                    gradient[at] = rows.T @ self.upstream[at] @ columns
        return planes, is_pasted, gradient

    def check(self, planes, gradient=None):
        expected, is_pasted, expected_gradient = self.expected
        if self.threshold is None:
            numbers.assert_close(planes, expected, self.dtype)
            numbers.assert_close(gradient, expected_gradient, self.dtype)
            return
        # Rounding decides a pixel this near to the threshold.
        is_clear = (np.abs(expected - self.threshold) > 1e-5) | (self.threshold == 0)
        assert planes.dtype == bool
        assert planes.shape == expected.shape
        is_set = (expected >= self.threshold) & is_pasted
        np.testing.assert_array_equal(planes[is_clear], is_set[is_clear])


def scattered(leading, mask_size, image_size, seed=0, **more):
    """Boxes cross every border, and some are inverted or smaller than a pixel."""
    rng = np.random.default_rng(seed)
    low = rng.uniform(-0.3, 0.9, (*leading, 2)) * image_size[::-1]
    sides = rng.uniform(-0.05, 0.9, low.shape) * image_size[::-1]
    boxes = np.round(np.concatenate([low, low + sides], -1) * 16) / 16
    return PasteCase(rng.integers(0, 257, (*leading, *mask_size)) / 256, boxes, image_size, **more)


def _random(seed):
    rng = np.random.default_rng([seed, 1])
    leading = [(5,), (2, 3), (), (3, 4), (2, 1, 2)][seed % 5]
    case = scattered(
        leading,
        rng.integers(1, 15, 2),
        tuple(rng.integers(1, 70, 2).tolist()),
        seed,
        threshold=[None, 0.5, None, 0.3, 0.0, None][seed % 6],
        box_format=str(rng.choice(formats.ALL_FORMATS)),
        dtype="float64" if seed % 4 == 3 else "float32",
    )
    if len(leading) == 2 and seed % 2:
        case.counts = rng.integers(0, leading[1] + 1, leading[0])
        for array in (case.masks, case.boxes):
            array[np.arange(leading[1]) >= case.counts[:, None]] = np.nan
    return case


@functools.cache
def cases():
    odd = [[-1e9, -1e9, 1e9, 1e9], [2, 2, 2, 9], [3.25, 3.25, 3.75, 3.75], [50, 0, 60, 9]]
    return {f"random_{seed}": _random(seed) for seed in range(36)} | {
        "no_masks": scattered((2, 0), (3, 3), (4, 5)),
        "empty_masks": scattered((2,), (0, 3), (4, 5)),
        "odd_boxes": dataclasses.replace(scattered((4,), (3, 4), (9, 8)), boxes=np.array(odd)),
        "wide_image": scattered((2,), (5, 28), (40, 600), threshold=0.5),
    }
